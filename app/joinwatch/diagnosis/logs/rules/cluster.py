"""Messages about the control plane, and about reaching it."""

from joinwatch.diagnosis.logs.rules.rule import NODE, OTHER_SERVICE, Q, Rule
from joinwatch.model.causes import Cause

_DELETED = "A cloud controller deleted {who}, because the provider knows no such instance."
_LEASE_LOST = "The controller manager lost its Lease and stopped, so nothing signs certificates."
_API = (
    r":(?:6443|16443|7445|9345)\b|/api/v1/(?:nodes|namespaces|services|pods|events|endpoints)"
    r"|/apis/[a-z.]{1,60}k8s\.io/|/cacerts\b|/v1-(?:k3s|rke2)/|register node|API [Ss]erver"
    r"|(?:connection|connect) to the server"
)
_ENDPOINT = (
    r"^(?:.{0,600}?(?:https://|dial tcp |the server (?=\S{1,260} was))"
    r"(?P<endpoint>[\w.:\[\]-]{1,260}\w))?"
)
_FAILURES = {
    "refused": "connection refused|was refused|actively refused",
    "timeout": r"i/o timeout|TLS handshake timeout|Client\.Timeout exceeded",
    "timed": "connection timed out",
    "deadline": "context deadline exceeded",
    "route": "no route to host",
    "unreachable": "network is unreachable",
    "lookup": "no such host|server misbehaving|[Tt]emporary failure in name resolution",
}

CONTROLLERS = (
    Rule(
        Cause.NODE_DELETED_BY_CLOUD,
        "cloud",
        (rf"no longer present in (?:the )?cloud provider(?:\)?: {NODE})?",),
        _DELETED,
        about_host=False,
    ),
    Rule(
        Cause.NODE_DELETED_BY_CLOUD,
        "cloud",
        (rf"Deleting [Nn]ode (?:{NODE} )?because it", r"not (?:exist|present).{1,20}cloud"),
        _DELETED,
        about_host=False,
    ),
    Rule(
        Cause.CONTROLLER_MANAGER_DOWN,
        "manager",
        (
            r"CrashLoopBackOff|[Bb]ack-off.{0,20} restarting failed",
            r"(?<![\w-])kube-controller-manager(?!-operator)",
        ),
        "The controller manager's pod keeps crashing, so nothing signs certificates.",
        about_host=False,
    ),
    Rule(
        Cause.CONTROLLER_MANAGER_DOWN,
        "manager",
        (r"[Ff]ailed to renew lease", r"kube-system/kube-controller-manager\b"),
        _LEASE_LOST,
        about_host=False,
    ),
    Rule(
        Cause.CONTROLLER_MANAGER_DOWN,
        "leaderelection",
        (r"leaderelection lost", r"(?<![\w-])controllermanager\.go|kube-controller-manager"),
        _LEASE_LOST,
        about_host=False,
    ),
    Rule(
        Cause.CONTROLLER_MANAGER_DOWN,
        "manager",
        (
            rf"kube-controller-manager{Q} (?:is not healthy|check failed|exited)"
            r"|^controller-manager Unhealthy",
        ),
        "The controller manager is not healthy, so nothing signs certificates.",
        # `kubectl get componentstatuses` probes this port, which healthy clusters keep closed.
        unless=r":10252\b",
        about_host=False,
    ),
)

NETWORK = tuple(
    Rule(
        Cause.API_UNREACHABLE,
        word,
        (rf"(?P<reason>{failure})", _API, _ENDPOINT),
        "Calls from {who} to the API server fail: {reason}. They go to {endpoint}.",
        unless=rf":10250\b|:10248\b|\.sock\b|{OTHER_SERVICE}",
    )
    for word, failure in _FAILURES.items()
)
