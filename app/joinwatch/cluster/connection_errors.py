"""Why a connection failed, in an operator's words and not the HTTP library's."""

import errno
import socket
import ssl

import aiohttp

from joinwatch.model.text import printable

_BY_ERRNO = {
    errno.ECONNREFUSED: "{place} refuses the connection",
    errno.EHOSTUNREACH: "there is no route to {place}",
    errno.ENETUNREACH: "there is no route to {place}",
    errno.ETIMEDOUT: "{place} does not answer",
}


def why_unreachable(error: aiohttp.ClientError | OSError) -> str:
    if not isinstance(error, aiohttp.ClientConnectorError):
        if isinstance(error, aiohttp.InvalidURL):
            return "its address in the kubeconfig is not a valid URL"
        tls = error.__cause__ or error
        if isinstance(tls, ssl.SSLCertVerificationError):  # Through a SOCKS proxy.
            return f"its certificate is not trusted ({printable(tls.verify_message, 300)})"
        if isinstance(tls, ssl.SSLError):
            return f"the TLS connection failed{_tls_reason(tls)}"
        return "the connection was cut off"
    host = printable(error.host, 253)
    place = f"[{host}]:{error.port}" if ":" in host else f"{host}:{error.port}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        place = f"the proxy {place}"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        why = getattr(error.certificate_error, "verify_message", None) or "no reason was given"
        return f"the certificate of {place} is not trusted ({printable(why, 300).rstrip('.')})"
    cause = error.os_error
    if isinstance(cause, ssl.SSLError):
        return f"the TLS handshake with {place} failed{_tls_reason(cause)}"
    if isinstance(cause, socket.gaierror) or isinstance(error, aiohttp.ClientConnectorDNSError):
        return f"the name {host} does not resolve"
    return _BY_ERRNO.get(cause.errno or 0, "no connection to {place} can be made").format(
        place=place
    )


def _tls_reason(error: ssl.SSLError) -> str:
    reason = getattr(error, "reason", None)
    return f" ({reason.replace('_', ' ').lower()})" if reason else ""
