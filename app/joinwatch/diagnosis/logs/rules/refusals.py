"""Messages in which the API server turns a node away."""

from joinwatch.diagnosis.logs.rules.rule import OTHER_SERVICE, Q, Rule
from joinwatch.model.causes import Cause

_TOKEN_ID = rf"{Q}(?P<token_id>[a-z0-9]{{6}})\b{Q}"
_LABELS = r"(?P<labels>[\w./-]{1,317}(?:,? [\w.-]{1,253}/[\w.-]{1,63}){0,9})"
_ACTION = rf"cannot (?P<verb>[a-z]{{3,6}}) (?:resource )?{Q}(?P<resource>[a-z]{{1,40}})"
_NOT_ALLOWED = "{user} may not {verb} {resource}, which joining needs."
_BAD_LABELS = "The kubelet of {who} asks for labels that a node may not give itself: {labels}."
_REJECTED = "The API server answers {who} with 401 Unauthorized."
_K3S = r"/v1-(?:k3s|rke2)/|to retrieve agent config"
_K3S_REFUSES = "The k3s or RKE2 server refuses the token of {who}."

RULES = (
    Rule(
        Cause.BOOTSTRAP_TOKEN_INVALID,
        "jws",
        (
            r"(?:not find a|not yet contain a|no) JWS sign"
            rf"(?:.{{0,80}}? token (?i:id) {_TOKEN_ID})?",
        ),
        "cluster-info has no signature for the bootstrap token: it expired or never existed."
        " Its id is {token_id}.",
    ),
    Rule(
        Cause.BOOTSTRAP_TOKEN_INVALID,
        "token",
        (rf"token (?i:id) {_TOKEN_ID} is invalid for this cluster or it has expired",),
        "The bootstrap token with id {token_id} has expired, or is from another cluster.",
    ),
    Rule(
        Cause.BOOTSTRAP_TOKEN_INVALID,
        "jws",
        (r"failed to verify JWS signature",),
        "The secret half of the bootstrap token is wrong.",
    ),
    Rule(
        Cause.BOOTSTRAP_TOKEN_INVALID,
        "bootstrap",
        (
            rf"[Ss]ecret (?:of name |kube-system/)?bootstrap-token-{_TOKEN_ID}",
            r"No secret of name|[Ee]xpired|has invalid token",
        ),
        "The API server has no valid bootstrap token with id {token_id}.",
        about_host=False,
    ),
    Rule(
        Cause.BOOTSTRAP_RBAC_MISSING,
        "cannot",
        (
            rf"User {Q}(?P<user>system:bootstrap:\w{{1,20}}|kubelet-bootstrap"
            rf"|system:serviceaccount:[\w-]{{1,63}}:node-bootstrapper){Q} {_ACTION}",
        ),
        _NOT_ALLOWED,
    ),
    Rule(
        Cause.BOOTSTRAP_RBAC_MISSING,
        "anonymous",
        (rf"cluster-info{Q} is forbidden: User {Q}(?P<user>system:anonymous){Q} {_ACTION}",),
        "Anonymous callers may not read cluster-info, which token discovery needs.",
    ),
    Rule(
        Cause.BOOTSTRAP_RBAC_MISSING,
        "certificatesigningrequests",
        (
            rf"User {Q}(?P<user>system:node:[\w.-]{{1,253}}){Q} cannot create (?:resource )?"
            rf"{Q}certificatesigningrequests",
        ),
        "{user} may not file certificate requests.",
    ),
    Rule(
        Cause.NODE_LABELS_REJECTED,
        "labels",
        (rf"labels specified with --node-labels: \[{_LABELS}",),
        _BAD_LABELS,
        # Up to 1.15 the same words were a warning, and the kubelet went on.
        unless=r"\bW\d{4} \d\d:",
    ),
    Rule(
        Cause.NODE_LABELS_REJECTED,
        "labels",
        (rf"is not allowed to (?:set the following|modify) labels: {_LABELS}",),
        _BAD_LABELS,
    ),
    Rule(
        Cause.CLIENT_CERT_MISSING,
        "anonymous",
        (rf"User {Q}system:anonymous{Q} cannot (?!get path)",),
        "The kubelet of {who} calls as system:anonymous, because it has no client certificate.",
    ),
    Rule(
        Cause.CREDENTIALS_REJECTED,
        "unauthorized",
        (
            r"""(?:: |[=:] ?["']|err=< )Unauthorized\b""",
            r"(?i)node|lease|certificate signing request|kubelet|failed to (?:list|watch)"
            r"|API ?server|rejected event",
        ),
        _REJECTED,
        unless=OTHER_SERVICE,
    ),
    Rule(
        Cause.CREDENTIALS_REJECTED,
        "credentials",
        (r"the server has asked for the client to provide credentials",),
        _REJECTED,
        unless=r"memcache\.go|You must be logged in",
    ),
    Rule(Cause.CREDENTIALS_REJECTED, "unauthorized", ("401 Unauthorized", _K3S), _K3S_REFUSES),
    Rule(Cause.CREDENTIALS_REJECTED, "authorized", (": not authorized", _K3S), _K3S_REFUSES),
)
