"""Credentials that stay fresh: token files, certificates and plugins are read again as needed."""

import asyncio
import hashlib
import ssl
from datetime import timedelta
from pathlib import Path

import structlog

from joinwatch.cluster.exec_plugin import TIMEOUT_SECONDS, run_plugin
from joinwatch.cluster.kubeconfig import Context, Entry, load_context
from joinwatch.cluster.kubeconfig_options import impersonation_headers
from joinwatch.cluster.library import Configuration, KubeConfigLoader, RESTClientObject
from joinwatch.cluster.proxies import proxy_from_environment
from joinwatch.cluster.static_credentials import resolved
from joinwatch.cluster.transport import open_transport
from joinwatch.model.errors import InvalidInputError, JoinwatchError, UnavailableError
from joinwatch.model.value import Value, now

log = structlog.get_logger()

_REREAD = timedelta(minutes=1)
_RETRY = timedelta(seconds=2)
# For a plugin that gives no expiry. A 401 runs it again sooner.
_PLUGIN_LIFETIME = timedelta(hours=1)


class Session(Value, frozen=True):
    server: str
    # Pairs, because Impersonate-Group repeats.
    headers: tuple[tuple[str, str], ...]
    transport: RESTClientObject
    proxied: bool = False

    def __repr__(self) -> str:
        return f"Session({self.server!r})"


class Credentials:
    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        self._kubeconfig = kubeconfig
        # Remember the context's name, so that `kubectl config use-context` cannot move us to
        # another cluster.
        self.context = load_context(kubeconfig, context)
        self._session: Session | None = None
        # Rises whenever the API server may take us for somebody else.
        self.generation = 0
        self._loaded_at = self._fresh_until = now()
        self._failure: str | None = None
        self._tls_fingerprint = b""
        self._transports: list[RESTClientObject] = []
        self._lock = asyncio.Lock()

    async def check(self) -> None:
        """Refuse a broken kubeconfig. Plugins may need the network, so they wait for first use."""
        for note in self.context.notes:
            log.warning(f"kubeconfig: {note}", context=self.context.name)
        user = self.context.user
        await self._open(self.context, {} if user.get("exec") or "auth-provider" in user else user)

    async def session(self) -> Session:
        if now() >= self._fresh_until:
            async with self._lock:
                if now() >= self._fresh_until:
                    await self._refresh()
        if self._session is None:
            raise UnavailableError(self._failure)
        return self._session

    def rejected(self, session: Session) -> None:
        """The server answered 401: read the credentials again, though not in a tight loop."""
        if session is self._session:
            self._fresh_until = min(self._fresh_until, self._loaded_at + _RETRY)

    async def close(self) -> None:
        while self._transports:
            await self._transports.pop().close()

    async def _refresh(self) -> None:
        try:
            self.context = await asyncio.to_thread(
                load_context, self._kubeconfig, self.context.name
            )
            user, lifetime = self.context.user, _REREAD
            if user.get("exec"):
                user, expires = await run_plugin(self.context)
                lifetime = (expires - now()) * 0.9 if expires else _PLUGIN_LIFETIME
            session = await self._open(self.context, user)
            self.generation += session != self._session
            self._session, self._failure = session, None
        except JoinwatchError as error:
            if self._session and str(error) != self._failure:
                log.warning("keeping the earlier credentials", reason=str(error))
            # Keep the old credentials, which may still work. A file may only be half written.
            self._failure, lifetime = str(error), _RETRY
        self._loaded_at = now()
        self._fresh_until = self._loaded_at + max(lifetime, _RETRY)

    async def _open(self, context: Context, user: Entry) -> Session:
        configuration = Configuration()
        try:
            # The library's loader is a coroutine, but it reads and writes files as it goes.
            await asyncio.to_thread(lambda: asyncio.run(_load(context, user, configuration)))
            await self._renew_transport(configuration)
        except Exception as error:  # The library raises many types, and some quote secrets.
            raise InvalidInputError(
                f'cannot use the credentials of context "{context.name}": {_safe_reason(error)}'
            ) from None
        token = configuration.api_key.get("BearerToken", "").strip()
        if not token.isprintable():
            raise InvalidInputError(
                f'the token of context "{context.name}" is not one line of text'
            )
        headers = impersonation_headers(context.user) + (
            (("Authorization", token),) if token else ()
        )
        return Session(
            str(configuration.host), headers, self._transports[-1], bool(configuration.proxy)
        )

    async def _renew_transport(self, configuration: Configuration) -> None:
        server = str(configuration.host)
        try:
            configuration.proxy = configuration.proxy or proxy_from_environment(server)
        except ValueError as error:
            raise InvalidInputError(str(error)) from None
        fingerprint = await asyncio.to_thread(_fingerprint, configuration)
        if fingerprint != self._tls_fingerprint:
            self._transports.append(await open_transport(configuration))
            self._tls_fingerprint = fingerprint
            # Keep the previous transport open, because running watches still use it.
            if len(self._transports) > 2:
                await self._transports.pop(0).close()


async def _load(context: Context, user: Entry, configuration: Configuration) -> None:
    async with asyncio.timeout(TIMEOUT_SECONDS):
        await _loader(context, user).load_and_set(configuration)


def _loader(context: Context, user: Entry) -> KubeConfigLoader:
    return KubeConfigLoader(
        {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": dict(context.cluster)}],
            "users": [{"name": "it", "user": resolved(user)}],
        }
    )


def _fingerprint(configuration: Configuration) -> bytes:
    settings = (configuration.verify_ssl, configuration.tls_server_name, configuration.proxy)
    digest = hashlib.sha256(repr(settings).encode())
    for file in (configuration.ssl_ca_cert, configuration.cert_file, configuration.key_file):
        pem = Path(file).read_bytes() if file else b"-"
        # OpenSSL would ask for the passphrase at the terminal, and stop the event loop.
        if b"BEGIN ENCRYPTED" in pem or b"4,ENCRYPTED" in pem:
            raise InvalidInputError('"client-key" has a passphrase, which is not supported')
        digest.update(pem)
    return digest.digest()


def _safe_reason(error: Exception) -> str:
    if isinstance(error, InvalidInputError):
        return str(error)
    if isinstance(error, ssl.SSLError):
        return "a certificate or key is not valid PEM, or they do not match"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if str(error).startswith(("File does not exist", "oidc:", "Invalid kube-config")):
        return str(error)
    return f"its certificate, key or token cannot be decoded ({type(error).__name__})"
