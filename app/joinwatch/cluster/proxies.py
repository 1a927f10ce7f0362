"""Which proxy leads to an API server, by the rules of Go's HTTP client."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp


class ProxyError(aiohttp.ClientError):
    """The message is fit to show: it has no password."""


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_proxy(proxy: str, setting: str) -> None:
    with suppress(ValueError):
        url = urlsplit(proxy)
        if url.scheme in ("http", "https", "socks5", "socks5h") and url.hostname and url.port != 0:
            return
    raise ValueError(f"{setting} must be an http, https or socks5 URL")


def proxy_from_environment(server: str) -> str | None:
    url, proxies = urlsplit(server), getproxies()
    host, proxy = url.hostname or "", proxies.get(url.scheme)
    if not proxy or is_loopback(host) or _in_a_network(host, proxies.get("no", "")):
        return None
    if proxy_bypass(host) or proxy_bypass(url.netloc):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    check_proxy(proxy, f"{url.scheme.upper()}_PROXY")
    return proxy


def _in_a_network(host: str, no_proxy: str) -> bool:
    """Clusters put their Service network in NO_PROXY, and Python reads only names there."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False
