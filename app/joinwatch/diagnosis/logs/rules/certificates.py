"""Messages about certificates: their dates, their issuer, their names and their absence."""

from joinwatch.diagnosis.logs.rules.rule import OTHER_SERVICE, Rule
from joinwatch.model.causes import Cause

_TIME = r"\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)"
_NOT_YET = rf"current time (?P<clock>{_TIME}) is before (?P<start>{_TIME})"
_NO_LONGER = rf"current time {_TIME} is after (?P<end>{_TIME})"
_SKEW = (
    "A certificate is valid from {start}, but the clock that checks it reads {clock}."
    " That clock is at least {skew} behind the issuer's."
)
_FROM_API_SERVER = r"Unable to authenticate the request"
_VALID_FOR = (
    r"certificate is valid for (?P<known>[\w.:*, -]{1,900}?), not (?P<address>[\w.:-]{1,253})"
)
_KUBELET_PORT = r":10250\b|dialing backend|Error from server"

RULES = (
    Rule(Cause.CLOCK_SKEW, "before", (_NOT_YET, _FROM_API_SERVER), _SKEW, about_host=False),
    Rule(Cause.CLOCK_SKEW, "before", (_NOT_YET,), _SKEW),
    Rule(
        Cause.CLIENT_CERT_EXPIRED,
        "expired",
        (
            r"bootstrap client certificate (?:in \S{1,300} )?is expired"
            r"(?:: (?P<end>[\d-]{10} [\d:]{8} [+-]\d{4}))?",
        ),
        "The client certificate of {who} has run out. It ended at {end}.",
    ),
    Rule(
        Cause.CLIENT_CERT_EXPIRED,
        "expired",
        (
            r"[Cc]urrent(?:ly active)? (?:client )?certificate (?:is|has) expired"
            r"|remote error: tls: expired certificate",
        ),
        "The client certificate of {who} has run out.",
        unless=rf"kubelet-serving|{OTHER_SERVICE}",
    ),
    Rule(
        Cause.CLIENT_CERT_EXPIRED,
        "expired",
        (rf"certificate has expired or is not yet valid(?:: {_NO_LONGER})?", _FROM_API_SERVER),
        "The API server refuses a client certificate for its dates. It ended at {end}.",
        about_host=False,
    ),
    Rule(
        Cause.CLIENT_CERT_EXPIRED,
        "expired",
        (_NO_LONGER,),
        "A certificate ended at {end}. This line is about the server's certificate, so check"
        " the control plane's too: they often run out together.",
        unless=OTHER_SERVICE,
    ),
    Rule(
        Cause.CLIENT_CERT_EXPIRED,
        "expired",
        (r"certificate has expired or is not yet valid",),
        "A certificate has expired, or a clock is wrong: the line gives no dates.",
        unless=OTHER_SERVICE,
    ),
    Rule(
        Cause.CA_MISMATCH,
        "hash",
        (r"CA hash does not match",),
        "The join token of {who} was made for another cluster's certificate authority.",
    ),
    Rule(
        Cause.CA_MISMATCH,
        "pinned",
        (r"none of the public keys .{0,600}?are pinned|public key \S{1,90} not pinned",),
        "The CA hash in the join command is not that of this cluster's certificate authority.",
    ),
    Rule(
        Cause.CA_MISMATCH,
        "authority",
        (r"certificate signed by unknown authority", _FROM_API_SERVER),
        "A client shows the API server a certificate from another certificate authority.",
        about_host=False,
    ),
    Rule(
        Cause.CA_MISMATCH,
        "authority",
        (r"certificate signed by unknown authority|tls: unknown certificate authority",),
        "The API server and {who} do not trust the same certificate authority.",
        unless=rf":10250\b|TLS handshake error from|{OTHER_SERVICE}",
    ),
    Rule(
        Cause.NODE_ADDRESS_CHANGED,
        "missing",
        (
            r"certificate is missing requested (?:IP addresses|DNS names)"
            r'(?:[^\[]{0,120}\["?(?P<address>[\w.:", -]{0,300}\w))?',
        ),
        "The serving certificate of {who} lacks one of its addresses. It needs {address}.",
    ),
    Rule(
        Cause.API_UNREACHABLE,
        "valid",
        (_VALID_FOR, r":6443\b|/apis?/v?\w|Unable to connect to the server"),
        "The API server is called as {address}, but its certificate covers only {known}.",
        unless=rf"{_KUBELET_PORT}|{OTHER_SERVICE}",
    ),
    Rule(
        Cause.NODE_ADDRESS_CHANGED,
        "valid",
        (_VALID_FOR,),
        "A kubelet is called at {address}, but its serving certificate covers only {known}.",
        unless=OTHER_SERVICE,
        about_host=False,
    ),
    Rule(
        Cause.SERVING_CERT_MISSING,
        "serving",
        (r"no serving certificate available for the kubelet",),
        "The kubelet of {who} has no serving certificate, so logs and exec fail.",
    ),
    Rule(
        Cause.SERVING_CERT_MISSING,
        "tls",
        (r"remote error: tls: internal error", _KUBELET_PORT),
        "A kubelet ends the TLS handshake, as it does while it has no serving certificate.",
        unless="webhook",
        about_host=False,
    ),
    Rule(
        Cause.SERVING_CERT_MISSING,
        "certificate",
        (r"doesn't contain any IP SANs|certificate signed by unknown authority", r":10250\b"),
        "A kubelet serves a certificate that the cluster did not sign, likely its self-signed one.",
        unless="webhook",
        about_host=False,
    ),
)

# These say only that time ran out, so any other rule is more telling.
WAITS = (
    Rule(
        Cause.CLIENT_CERT_MISSING,
        "certificate",
        (r"No valid client certificate is found|since a valid client cert was found",),
        "The kubelet of {who} has no valid client certificate.",
    ),
    Rule(
        Cause.CSR_NOT_SIGNED,
        "signed",
        (r"[Cc]ertificate request was not signed",),
        "The kubelet of {who} stopped waiting for a request, and will file another.",
    ),
    Rule(
        Cause.CSR_NOT_SIGNED,
        "timed",
        (r"timed out waiting for the condition", r"certificate signing request|TLS [Bb]ootstrap"),
        "The wait for a certificate for {who} timed out.",
    ),
)
