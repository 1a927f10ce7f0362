"""Calls to a running joinwatch. Redirects and proxies are not used, as they would get the token."""

import http.client
import json
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from joinwatch.model.errors import InDoubtError, InvalidInputError, JoinwatchError, UnavailableError

Json = dict[str, Any]

PAGE_SIZE = 1000
# A decision can wait for the store, then for the cluster, more than once.
_ANSWER_SECONDS = 120.0
_CONNECT_SECONDS = 10.0


class RefusedError(JoinwatchError):
    """The server answered with an RFC 9457 problem."""

    def __init__(self, status: int, problem: Json) -> None:
        hint = " (JOINWATCH_TOKEN holds the token that is sent)" if status == 401 else ""
        super().__init__(f"{problem['detail']}{hint}")
        self.status = status
        self.problem = problem


class Server:
    def __init__(
        self, url: str, token: str, ca_cert: Path | None, patience: float = _ANSWER_SECONDS
    ) -> None:
        wrong = InvalidInputError("--server must look like https://HOST[:PORT][/PATH]")
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise wrong from None
        if parts.scheme not in ("http", "https") or not parts.hostname or not _is_plain(url):
            raise wrong
        if parts.query or parts.fragment or "@" in parts.netloc:
            raise wrong
        if not token:
            raise InvalidInputError(
                "set JOINWATCH_TOKEN to the server's token, or with --auth kubernetes to your own"
            )
        if not _is_plain(token):
            raise InvalidInputError("JOINWATCH_TOKEN holds a character that no token has")
        if ca_cert and parts.scheme != "https":
            raise InvalidInputError("--ca-cert needs an https:// --server")
        self._url = url
        self._patience = patience
        self._tls = _tls(ca_cert) if parts.scheme == "https" else None
        self._address = parts.hostname, port or (443 if self._tls else 80)
        self._root = f"{parts.path.rstrip('/')}/api/v1"
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def get(self, path: str) -> Json:
        return self._call("GET", path, None)

    def post(self, path: str, body: Json) -> Json:
        return self._call("POST", path, json.dumps(body))

    def delete(self, path: str) -> Json:
        return self._call("DELETE", path, None)

    def items(self, path: str, **query: str) -> list[Json]:
        """The items of all pages of a list."""
        found: list[Json] = []
        while True:
            page = self.get(f"{path}?{urlencode({**query, 'limit': PAGE_SIZE}, errors='replace')}")
            if not isinstance(page.get("items"), list):
                raise self._stranger(200)
            found += page["items"]
            if not page.get("next"):
                return found
            query["cursor"] = page["next"]

    def _call(self, method: str, path: str, body: str | None) -> Json:
        status, data = self._exchange(method, path, body)
        if 300 <= status < 400:
            raise UnavailableError(
                f"{self._url} answered with a redirect, which is not followed; "
                "give --server the address of joinwatch itself"
            )
        try:
            answer = json.loads(data)
        except ValueError:
            answer = None
        refused = status not in (200, 202)
        if not isinstance(answer, dict) or (refused and "detail" not in answer):
            # A proxy that gave up waiting says nothing of what joinwatch did.
            raise _in_doubt(self._stranger(status), method != "GET" and status >= 500)
        if refused:
            raise RefusedError(status, answer)
        return answer

    def _exchange(self, method: str, path: str, body: str | None) -> tuple[int, bytes]:
        link = (
            http.client.HTTPSConnection(*self._address, timeout=_CONNECT_SECONDS, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(*self._address, timeout=_CONNECT_SECONDS)
        )
        sent = False
        try:
            link.connect()
            sent = method != "GET"
            link.sock.settimeout(self._patience)
            link.request(method, self._root + path, body, self._headers)
            response = link.getresponse()
            return response.status, response.read()
        except ssl.SSLCertVerificationError as error:
            raise UnavailableError(
                f"{self._url} is not trusted ({error.verify_message}); give its CA with --ca-cert"
            ) from None
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            why = getattr(error, "strerror", None) or error
            raise _in_doubt(UnavailableError(f"no answer from {self._url}: {why}"), sent) from None
        finally:
            link.close()

    def _stranger(self, status: int) -> UnavailableError:
        return UnavailableError(f"{self._url} did not answer as joinwatch does (HTTP {status})")


def _in_doubt(error: UnavailableError, change_sent: bool) -> UnavailableError:
    if not change_sent:
        return error
    return InDoubtError(f"not known yet whether that was applied: {error}")


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and " " not in text


def _tls(ca_cert: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_cert)
    except OSError as error:
        why = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InvalidInputError(f"cannot use --ca-cert {ca_cert}: {why}") from None
