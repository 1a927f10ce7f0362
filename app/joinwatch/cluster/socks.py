"""Connections through a SOCKS5 proxy, such as `ssh -D`. Imported only where one is set."""

from typing import Any
from urllib.parse import unquote, urlsplit

import aiohttp_socks
from aiohttp.connector import Connection

from joinwatch.cluster.proxies import ProxyError
from joinwatch.model.text import printable


class SocksConnector(aiohttp_socks.ProxyConnector):
    def __init__(self, proxy: str, **options: Any) -> None:
        url = urlsplit(proxy)
        super().__init__(
            url.hostname or "",
            url.port or 1080,
            username=url.username and unquote(url.username),
            password=url.password and unquote(url.password),
            # The proxy resolves the name, as with kubectl.
            rdns=True,
            **options,
        )

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        try:
            return await super().connect(*arguments, **options)
        except (aiohttp_socks.ProxyConnectionError, aiohttp_socks.ProxyTimeoutError, EOFError):
            raise ProxyError("no connection through the SOCKS proxy can be made") from None
        except aiohttp_socks.ProxyError as error:
            raise ProxyError(f"the SOCKS proxy answered: {printable(str(error), 200)}") from None
