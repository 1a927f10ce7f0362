"""Posts to one receiver, for all clusters. Its URL is a secret, and appears in no error."""

import asyncio
import errno
import ipaddress
import os
import ssl
import time
import urllib.request
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import aiohttp
from yarl import URL

from joinwatch.model.errors import InvalidInputError, JoinwatchError
from joinwatch.model.value import wall_clock

ANSWER_SECONDS = 10.0
_LONGEST_RETRY_AFTER = 3600.0
_MAX_ANSWER_BYTES = 4096
_HEADERS = {"Content-Type": "application/json", "User-Agent": "joinwatch"}


class DeliveryError(JoinwatchError):
    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


def checked_url(text: str, setting: str) -> URL:
    with suppress(ValueError):
        url = URL(text.strip())
        plain = text.strip().isprintable() and " " not in text.strip()
        if plain and url.scheme in ("http", "https") and url.host and url.port:
            return url
    raise InvalidInputError(f"{setting} must be a URL that starts with https:// or http://")


def retry_after(header: str | None, at: datetime) -> float:
    """In seconds. The header holds a number of them, or a date."""
    text, seconds = (header or "").strip(), 0.0
    with suppress(ValueError, OverflowError):
        if text.isdecimal():
            seconds = float(text)
        else:
            moment = parsedate_to_datetime(text)
            seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - at).total_seconds()
    return min(max(seconds, 0.0), _LONGEST_RETRY_AFTER)


def proxy_for(url: URL) -> str | None:
    """From HTTPS_PROXY, HTTP_PROXY and NO_PROXY."""
    host = url.host or ""
    with suppress(ValueError):
        if host == "localhost" or ipaddress.ip_address(host).is_loopback:
            return None
    proxy = urllib.request.getproxies().get(url.scheme)
    if proxy is None or urllib.request.proxy_bypass(f"{host}:{url.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


class Endpoint:
    def __init__(
        self,
        url: URL,
        tls: ssl.SSLContext | None = None,
        *,
        spacing: float = 0,
        known_answers: Collection[str] = (),
    ) -> None:
        """`spacing` is the least time between posts.

        An answer may repeat the URL, so an error quotes it only if it is in `known_answers`.
        """
        self._url = url
        self._proxy = proxy_for(url)
        self._tls = tls
        self._spacing = spacing
        self._known_answers = known_answers
        self._session: aiohttp.ClientSession | None = None
        self._next_slot = 0.0
        self._held_until = 0.0
        self._held_for = ""

    async def post(self, body: bytes, headers: Mapping[str, str] | None = None) -> None:
        """One attempt. Raises DeliveryError unless the answer is a 2xx."""
        await self._take_turn()
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                status, wait, answer = await self._exchange(body, {**_HEADERS, **(headers or {})})
        except Exception as error:  # The library's own messages quote the URL.
            raise DeliveryError(_why(error)) from None
        if 200 <= status < 300:
            return
        reason = f"it answered HTTP {status}"
        if 300 <= status < 400:
            reason += ", a redirect, which is not followed"
        elif answer in self._known_answers:
            reason += f" ({answer})"
        if wait:
            self._held_until, self._held_for = time.monotonic() + wait, reason
        raise DeliveryError(reason, wait)

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    async def _take_turn(self) -> None:
        if self._spacing:
            slot = max(self._next_slot, time.monotonic())
            self._next_slot = slot + self._spacing
            await asyncio.sleep(slot - time.monotonic())
        if (left := self._held_until - time.monotonic()) > 0:
            raise DeliveryError(self._held_for, left)

    async def _exchange(self, body: bytes, headers: dict[str, str]) -> tuple[int, float, str]:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                # Each cluster has one call at a time, and none should wait for another's.
                connector=aiohttp.TCPConnector(limit=0, ssl=self._tls or True),
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                skip_auto_headers=["Accept-Encoding"],
            )
        async with self._session.post(
            self._url, data=body, headers=headers, allow_redirects=False, proxy=self._proxy
        ) as response:
            answer = await response.content.read(_MAX_ANSWER_BYTES)
            wait = retry_after(response.headers.get("Retry-After"), wall_clock())
            return response.status, wait, answer.decode(errors="replace").strip()


def _why(error: Exception) -> str:
    match error:
        case TimeoutError():
            return f"it did not answer within {ANSWER_SECONDS:g} seconds"
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            return "the proxy gave no connection to it"
        case aiohttp.ClientConnectorCertificateError():
            return "its certificate is expired, for another name, or from a CA not in --notify-ca"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed"
        case aiohttp.ClientConnectorDNSError():
            return "its host name does not resolve"
        case OSError(errno=int(number)) if number in errno.errorcode:
            return os.strerror(number).lower()
        case aiohttp.ClientConnectionError():
            return "the connection failed or was closed"
        case aiohttp.ClientError():
            return "its answer was not HTTP"
    return f"the call failed with {type(error).__name__}"
