"""Who is who in the sandbox, and the RBAC objects and kubeconfigs that say so."""

import base64
from collections.abc import Sequence

import yaml

from joinwatch.model.names import NODE_USER_PREFIX, NODES_GROUP
from joinwatch.model.value import Value
from joinwatch.sandbox.resources import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, SECRETS, Object

BOOTSTRAP_TOKEN_ID = "abcdef"
KUBEADM_GROUP = "system:bootstrappers:kubeadm:default-node-token"
_CSR_ROLE = "system:certificates.k8s.io:certificatesigningrequests"


class Identity(Value, frozen=True):
    """Someone to impersonate. The API server adds `system:authenticated`."""

    user: str
    groups: tuple[str, ...] = ()


BOOTSTRAPPER = Identity(
    f"system:bootstrap:{BOOTSTRAP_TOKEN_ID}", ("system:bootstrappers", KUBEADM_GROUP)
)
# The API server gives a service account its groups.
OPENSHIFT_BOOTSTRAPPER = Identity(
    "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
)


def node_identity(name: str) -> Identity:
    return Identity(NODE_USER_PREFIX + name, (NODES_GROUP,))


def rule(group: str, resources: str, verbs: str, names: str = "") -> Object:
    """An RBAC rule from lists with spaces: `rule("", "nodes events", "get list watch")`."""
    return {
        "apiGroups": [group],
        "resources": resources.split(),
        "verbs": verbs.split(),
        "resourceNames": names.split(),
    }


def role(name: str, rules: Sequence[Object]) -> Object:
    return CLUSTER_ROLES.new(name, rules=list(rules))


def binding(name: str, role_name: str, subject_kind: str, subject: str) -> Object:
    group = "rbac.authorization.k8s.io"
    return CLUSTER_ROLE_BINDINGS.new(
        name,
        roleRef={"apiGroup": group, "kind": "ClusterRole", "name": role_name},
        subjects=[{"apiGroup": group, "kind": subject_kind, "name": subject}],
    )


def bootstrap_objects(token: str) -> list[Object]:
    token_id, secret = token.split(".")
    filing = "sandbox:file-requests"
    return [
        SECRETS.new(
            f"bootstrap-token-{token_id}",
            type="bootstrap.kubernetes.io/token",
            stringData={
                "token-id": token_id,
                "token-secret": secret,
                "usage-bootstrap-authentication": "true",
                "auth-extra-groups": KUBEADM_GROUP,
            },
        ),
        binding("kubeadm:kubelet-bootstrap", "system:node-bootstrapper", "Group", KUBEADM_GROUP),
        # So that a request can be staged in anybody's name. It grants no reading.
        role(filing, [rule("certificates.k8s.io", "certificatesigningrequests", "create")]),
        binding(filing, filing, "Group", "system:authenticated"),
    ]


def auto_approval_bindings() -> list[Object]:
    """With these, as on kubeadm, the controller manager approves client requests by itself."""
    prefix = "kubeadm:node-autoapprove"
    return [
        binding(f"{prefix}-bootstrap", f"{_CSR_ROLE}:nodeclient", "Group", KUBEADM_GROUP),
        binding(
            f"{prefix}-certificate-rotation", f"{_CSR_ROLE}:selfnodeclient", "Group", NODES_GROUP
        ),
    ]


def kubeconfig_text(server: str, ca_pem: bytes, token: str, context: str) -> str:
    cluster = {"server": server, "certificate-authority-data": base64.b64encode(ca_pem).decode()}
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": context,
            "clusters": [{"name": context, "cluster": cluster}],
            "users": [{"name": context, "user": {"token": token}}],
            "contexts": [{"name": context, "context": {"cluster": context, "user": context}}],
        }
    )
