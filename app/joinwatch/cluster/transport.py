"""The library's transport, with kubectl's rules for trust and proxies."""

import ssl
from typing import Any

from aiohttp import ClientSession, TCPConnector

from joinwatch.cluster.library import Configuration, RESTClientObject
from joinwatch.cluster.server_names import PeerResponse


class _Tls(ssl.SSLContext):
    """Applies `tls-server-name` itself, because the SOCKS connector drops a request's own."""

    name: str | None = None

    def wrap_bio(self, *arguments: Any, **options: Any) -> ssl.SSLObject:
        if self.name:
            options["server_hostname"] = self.name
        return super().wrap_bio(*arguments, **options)


def _tls(configuration: Configuration) -> ssl.SSLContext:
    tls = _Tls(ssl.PROTOCOL_TLS_CLIENT)
    tls.name = configuration.tls_server_name
    # Not Python 3.13's strict defaults, because many clusters' CAs lack key identifiers.
    # Go trusts each certificate that it is given, also one that is no root.
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not configuration.verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    elif configuration.ssl_ca_cert:
        tls.load_verify_locations(configuration.ssl_ca_cert)
    else:
        tls.load_default_certs()
    if configuration.cert_file:
        tls.load_cert_chain(configuration.cert_file, configuration.key_file)
    return tls


async def open_transport(configuration: Configuration) -> RESTClientObject:
    transport = RESTClientObject(configuration)
    await transport.close()
    options: dict[str, Any] = {
        "ssl": _tls(configuration),
        "limit": configuration.connection_pool_maxsize,
    }
    connector: TCPConnector
    if (configuration.proxy or "").lower().startswith("socks"):
        from joinwatch.cluster.socks import SocksConnector

        connector, transport.proxy = SocksConnector(str(configuration.proxy), **options), ""
    else:
        connector = TCPConnector(**options)
    # The same buffer size as the library's, because one watch event can be as large as an etcd
    # value.
    transport.pool_manager = ClientSession(
        connector=connector, read_bufsize=2**21, response_class=PeerResponse
    )
    return transport
