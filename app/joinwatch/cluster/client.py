"""Raw requests to one API server. Every call has a deadline, and fails with a ClusterError."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import msgspec
from multidict import CIMultiDict

from joinwatch.cluster.connection_errors import why_unreachable
from joinwatch.cluster.credentials import Credentials, Session
from joinwatch.cluster.proxies import ProxyError
from joinwatch.cluster.server_names import PeerResponse, ServerNames
from joinwatch.model.errors import UnavailableError
from joinwatch.model.redaction import redact
from joinwatch.model.text import printable

CALL_SECONDS = 15.0
_CONNECT_SECONDS = 5.0
_MAX_RETRY_AFTER = 60.0

Params = Mapping[str, str | int]


class ClusterError(UnavailableError):
    """`status` is None when no answer came, so a write may or may not have happened."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class NotConnectedError(ClusterError):
    """No connection could be made."""


class Client:
    def __init__(self, credentials: Credentials) -> None:
        self.credentials = credentials
        self.server_names = ServerNames()

    async def session(self) -> Session:
        """Renews the credentials if that is due."""
        try:
            return await self.credentials.session()
        except UnavailableError as error:
            raise ClusterError(str(error), 401) from None

    async def call(
        self,
        method: str,
        path: str,
        params: Params | None = None,
        body: Any = None,
        seconds: float = CALL_SECONDS,
    ) -> bytes:
        deadline = aiohttp.ClientTimeout(total=seconds, sock_connect=_CONNECT_SECONDS)
        async with self._response(method, path, params, body, deadline) as response:
            return await response.read()

    @asynccontextmanager
    async def stream(
        self, path: str, params: Params, silence: float
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """Fails after `silence` seconds without a byte, which is how a half-open socket looks."""
        deadline = aiohttp.ClientTimeout(connect=CALL_SECONDS, sock_read=silence)
        async with self._response("GET", path, params, None, deadline) as response:
            yield response.content.iter_any()

    @asynccontextmanager
    async def _response(
        self,
        method: str,
        path: str,
        params: Params | None,
        body: Any,
        deadline: aiohttp.ClientTimeout,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        session = await self.session()
        try:
            async with await _send(session, method, path, params, body, deadline) as response:
                if isinstance(response, PeerResponse):
                    tls_name = session.transport.server_hostname
                    self.server_names.note(response, tls_name, proxied=session.proxied)
                if response.status == 401:
                    self.credentials.rejected(session)
                if response.status >= 300:
                    raise await _refusal(response)
                yield response
        except TimeoutError:
            raise ClusterError("the API server did not answer in time") from None
        except aiohttp.ClientHttpProxyError as error:
            raise NotConnectedError(
                f"cannot reach the API server: the proxy answered {error.status}"
            ) from None
        except ProxyError as error:
            raise NotConnectedError(f"cannot reach the API server: {error}") from None
        except aiohttp.ClientResponseError as error:
            # Its repr holds the request's headers.
            raise ClusterError(
                f"the API server's answer is not valid HTTP ({error.status})"
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            reason = why_unreachable(error)
            unconnected = isinstance(error, aiohttp.ClientConnectorError)
            kind = NotConnectedError if unconnected else ClusterError
            raise kind(f"cannot reach the API server: {reason}") from None


async def _send(
    session: Session,
    method: str,
    path: str,
    params: Params | None,
    body: Any,
    deadline: aiohttp.ClientTimeout,
) -> aiohttp.ClientResponse:
    headers = CIMultiDict(session.headers)
    headers.update({"Accept": "application/json", "User-Agent": "joinwatch"})
    if method == "PATCH":
        headers["Content-Type"] = "application/merge-patch+json"
    response: aiohttp.ClientResponse = await session.transport.request(
        method,
        session.server + path,
        query_params=dict(params or {}),
        headers=headers,  # type: ignore[arg-type]  # A dict could not repeat a header.
        body=body,
        _preload_content=False,
        _request_timeout=deadline,
    )
    return response


async def _refusal(response: aiohttp.ClientResponse) -> ClusterError:
    text = await response.content.read(8192)
    try:
        message = str(msgspec.json.decode(text)["message"])
    except (msgspec.DecodeError, KeyError, TypeError):
        message = text.decode(errors="replace").strip() or str(response.reason)
    if response.status == 403 and "cannot impersonate resource" in message:
        # As a failure to sign in: callers take a 403 to mean that we lack the right for their call.
        return ClusterError(
            f'the kubeconfig\'s "as" is not allowed: {printable(redact(message), 400)}', 401
        )
    wait = response.headers.get("Retry-After", "")
    return ClusterError(
        f"the API server answered {response.status}: {printable(redact(message), 400)}",
        response.status,
        min(float(wait), _MAX_RETRY_AFTER) if wait.isdecimal() else 0,
    )
