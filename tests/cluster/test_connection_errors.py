import errno
import socket
import ssl
from types import SimpleNamespace

import aiohttp
import pytest

from joinwatch.cluster.connection_errors import why_unreachable

KEY = SimpleNamespace(host="api.example", port=6443, ssl=True, is_ssl=True)
EXPIRED = ssl.SSLCertVerificationError(1, "[SSL: CERTIFICATE_VERIFY_FAILED] (_ssl.c:1000)")
EXPIRED.verify_message = "certificate has expired"


def connecting(cause):
    return aiohttp.ClientConnectorError(KEY, cause)


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (connecting(OSError(errno.ECONNREFUSED, "x")), "api.example:6443 refuses the connection"),
        (connecting(OSError(errno.EHOSTUNREACH, "x")), "there is no route to api.example:6443"),
        (connecting(OSError("several")), "no connection to api.example:6443 can be made"),
        (connecting(socket.gaierror(-2, "x")), "the name api.example does not resolve"),
        (connecting(ssl.SSLError(1, "x")), "the TLS handshake with api.example:6443 failed"),
        (
            aiohttp.ClientConnectorCertificateError(KEY, EXPIRED),
            "the certificate of api.example:6443 is not trusted (certificate has expired)",
        ),
        (aiohttp.ClientPayloadError("<TransferEncodingError: 400>"), "the connection was cut off"),
        (aiohttp.ServerDisconnectedError(), "the connection was cut off"),
    ],
)
def test_a_failed_connection_is_told_in_plain_words(error, said):
    assert why_unreachable(error) == said
