"""The node's version is outside the range that the control plane supports."""

import re
from functools import lru_cache

from joinwatch.diagnosis.common import KUBELET_STOPS
from joinwatch.diagnosis.definition import Advice, CauseDefinition, Folding
from joinwatch.diagnosis.log_rule import (
    Precedence,
)
from joinwatch.diagnosis.phrases import (
    REST,
)
from joinwatch.diagnosis.platforms import Platform
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.nodes import (
    advised_for,
)
from joinwatch.diagnosis.problems.wording import problem
from joinwatch.model.causes import Cause
from joinwatch.model.nodes import Node
from joinwatch.model.problems import Problem
from joinwatch.model.sources import NODES

CAUSE = CauseDefinition(
    Cause("version-skew"),
    title="The node's version does not fit the control plane",
    rank=125,
    advice=Advice(
        "Install the control plane's minor version on the node, and join again. A kubelet must not"
        " be newer than the API server. This shows the versions in the cluster:",
        ("{kubectl} version; {kubectl} get nodes",),
    ),
    ends_on_join=True,
    log_folding=Folding(symptoms=(*KUBELET_STOPS, Cause.BOOTSTRAP_RBAC_MISSING)),
)


_VERSION = re.compile(r"v?1\.(\d{1,3})\.")


@lru_cache(maxsize=64)
def _skew(kubelet: str, server: str) -> str:
    """How the kubelet breaks Kubernetes' version skew policy. Empty if it does not."""
    ours, theirs = _VERSION.match(kubelet), _VERSION.match(server)
    if not ours or not theirs:
        return ""
    minor, behind = int(ours[1]), int(theirs[1]) - int(ours[1])
    allowed = 3 if minor >= 25 else 2
    if behind < 0:
        return "is newer than"
    return f"is more than {allowed} minor versions behind" if behind > allowed else ""


@CAUSE.rule(subjects.staying_nodes(), (NODES,))
def kubelet_is_out_of_range(context: Context, node: Node) -> Problem | None:
    server = context.view.server_version
    if server is None or not (how := _skew(node.kubelet_version, server.text)):
        return None
    skew = f"{how} the API server's {server.text}"
    # During an upgrade, the version that we hold for the API server can be a minute old.
    since = context.lasting((CAUSE.id, node.name, ""))
    if since is None:
        return None
    return problem(
        CAUSE.id,
        node.name,
        since,
        f"The kubelet of {node.name} has the version {node.kubelet_version}, which {skew}.",
        ("Kubernetes does not support this, even if the Node is Ready.",),
        advised_for(context, CAUSE, node),
    )


CAUSE.log_rule(
    "kubeletversion",
    (r"\[ERROR KubeletVersion\]: (?:the k|K)ubelet version",),
    "kubeadm refuses the version of the kubelet on {who}.",
)

CAUSE.advise(
    Platform.EKS,
    Platform.GKE,
    Platform.AKS,
    next_step="Give the node pool an image or version that matches the control plane's minor"
    " version, and replace the node. This shows the versions in the cluster:",
)
CAUSE.advise(
    Platform.OPENSHIFT,
    next_step="Boot the machine from an image of the cluster's release, and update the boot"
    " image in its MachineSet. This shows the versions in the cluster:",
)

CAUSE.log_phrases(
    "The version on {who} does not fit the cluster: {reason}.",
    {
        "config": r'configmaps "?kubelet-config-1\.\d{1,2}"? (?:is forbidden|not found)'
        r'|configmaps "?kubelet-config"? not found',
        "kubeadm": rf"this version of kubeadm only supports{REST}"
        r"|is lower than kubeadm can support"
        r'|no kind "?\w{1,30}"? is registered for version'
        r' "?kubeadm[\w./]{1,30}|uses (?:an old'
        r"|a deprecated) API spec.{0,60}Please use kubeadm v1\.\d{1,2}"
        r" instead",
        "skew": r"not a supported version skew|(?:unsupported"
        r"|violates the) (?:\w{1,12} )?version skew",
        "csinode": r"CSINode.{0,200}the server could not find the requested resource",
        "runtimeclass": r"list \*v1\w{0,6}\.RuntimeClass: the server could not find the requested"
        r" resource",
        "csidriver": r"list \*v1\w{0,6}\.CSIDriver: the server could not find the requested"
        r" resource",
        "signing": r"cannot create certificate signing request: the server could not find the"
        r" requested resource",
        "unsupported": r"unsupported config version",
        "talos": r"version of Kubernetes \S{1,20} is too (?:old|new) to be used with Talos",
        "nodepoolmcversionincompatible": r"NodePoolMcVersionIncompatible",
        "supported": r"field label not supported: spec\.clusterIP",
    },
    unless=r"\[WARNING KubeletVersion",
    precedence=Precedence.IDENTITY,
)
