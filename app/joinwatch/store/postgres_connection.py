"""Connects to PostgreSQL without reading files on the event loop.

For each connection, asyncpg looks for ~/.pgpass and loads certificates. We let it do that in a
thread first, and then hand it the password and the TLS context that it found.
"""

import asyncio
import inspect
import ssl
from functools import partial
from pathlib import Path
from typing import Any

import asyncpg

from joinwatch.store.postgres_url import Host, PostgresUrl

_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl")
_REFUSALS = (
    OSError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.TargetServerAttributeNotMatched,
)


class Connector:
    """Tries a URL's hosts in turn. asyncpg would wait for one that is silent, and try no other."""

    def __init__(self, url: PostgresUrl) -> None:
        self._url = url
        self._last_good = url.hosts[0]

    async def connect(self, **options: Any) -> Any:
        url = self._url
        needs_files = any(key in url.parameters for key in _FILES)
        changes = await asyncio.to_thread(_find_files, url) if needs_files else {}
        changes["application_name"] = url.parameters.get("application_name", "joinwatch")
        wanted = url.parameters.get("target_session_attrs", "")
        failures: dict[Host, str] = {}
        for role in ("standby", "any") if wanted == "prefer-standby" else (wanted,):
            for host in dict.fromkeys((self._last_good, *url.hosts)):
                try:
                    async with asyncio.timeout(url.connect_seconds):
                        dsn = url.dsn(host, **changes, target_session_attrs=role)
                        connection = await connect(dsn, **options)
                except _REFUSALS as error:
                    failures[host] = _reason(error, role)
                else:
                    self._last_good = host
                    return connection
        if len(url.hosts) == 1:
            raise ConnectionError(failures[url.hosts[0]])
        raise ConnectionError("; ".join(f"{host}: {why}" for host, why in failures.items()))


def _reason(error: Exception, role: str) -> str:
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, asyncpg.TargetServerAttributeNotMatched):
        return f"it does not match target_session_attrs={role or 'PGTARGETSESSIONATTRS'}"
    return str(error).partition("\n")[0] or type(error).__name__


def _find_files(url: PostgresUrl) -> dict[str, str]:
    """OpenSSL's own error would not say which file is missing."""
    files = {key: url.parameters[key] for key in _FILES if key in url.parameters}
    if files.get("sslrootcert") == "system":
        paths = ssl.get_default_verify_paths()
        files["sslrootcert"] = paths.cafile or paths.openssl_cafile
    # Without TLS none of them is read.
    for key, file in files.items() if url.parameters.get("sslmode") != "disable" else ():
        if not Path(file).is_file():
            raise ConnectionError(f"{key}: there is no file {file}")
    return files


async def is_shared(connector: Connector, first: Any, **options: Any) -> bool:
    """Whether a pooler lends `first`'s session to others between transactions.

    It then hands out either the session that was used last, which another client gets too, or the
    one that has waited longest, so that a client's session changes.
    """
    ask = "SELECT pg_backend_pid()"
    # A pooler makes up the process id that it announces.
    if await first.fetchval(ask) == first.get_server_pid():
        return False
    second = await connector.connect(**options)
    try:
        seen: dict[Any, set[int]] = {first: set(), second: set()}
        for client in (first, first, second, second) * 3:
            seen[client].add(await client.fetchval(ask))
    finally:
        second.terminate()
    return seen[first] == seen[second] or any(len(pids) > 1 for pids in seen.values())


async def connect(dsn: str, **options: Any) -> Any:
    try:
        addresses, settings = await asyncio.to_thread(_read_settings, dsn)
        user, password, mode = settings.user, settings.password or "", settings.sslmode.name
    except (ImportError, AttributeError, TypeError):
        # Another version of asyncpg may have changed its private function. Connecting matters more.
        return await asyncpg.connect(dsn, **options)
    attempt = partial(asyncpg.connect, dsn, user=user, password=password, **options)
    if mode not in ("allow", "prefer"):
        return await attempt(ssl=settings.ssl or False)
    if mode == "allow" or len(addresses) > 1:
        # Only asyncpg can choose TLS host by host, so here it reads its files again.
        return await attempt()
    try:
        return await attempt(ssl=settings.ssl)
    except (asyncpg.InvalidAuthorizationSpecificationError, asyncpg.ConnectionDoesNotExistError):
        pass
    except ConnectionError as error:
        if "rejected SSL upgrade" not in str(error):
            raise
    return await attempt(ssl=False)


def _read_settings(dsn: str) -> Any:
    # asyncpg has no public way to read its settings without connecting.
    from asyncpg.connect_utils import _parse_connect_dsn_and_args

    unset = dict.fromkeys(inspect.signature(_parse_connect_dsn_and_args).parameters)
    return _parse_connect_dsn_and_args(**unset | {"dsn": dsn})
