"""Keeps what a form's POST has to say, for the page that the browser is redirected to.

A result can quote a log or what a person typed. So it is encrypted with a key that only its
address holds, and it goes to the database only if another replica may be asked for it.
"""

import asyncio
import hashlib
from contextlib import suppress
from datetime import timedelta

from cryptography.fernet import Fernet, InvalidToken

from joinwatch.aio import Tasks
from joinwatch.model.history import Fact
from joinwatch.model.value import Value, wall_clock
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import StoreError
from joinwatch.store.keyed_facts import KeyedFacts

KEPT_FOR = timedelta(hours=1)
_MAX_BYTES = 8 * 1024 * 1024
_KIND = "form-result"
# A refusal must show promptly also when the database is what failed.
_STORE_SECONDS = 2.0


class _Sealed(Value, frozen=True):
    token: str


class KeptResults:
    def __init__(self, store: ClusterStore) -> None:
        self._facts = KeyedFacts(store) if store.database.is_postgres else None
        self._held: dict[str, str] = {}
        self._bytes = 0
        self._tasks = Tasks("form result")

    async def keep(self, account: str | None, result: bytes) -> str:
        """Returns the key that reads it back, for this account only."""
        key, at = Fernet.generate_key().decode().rstrip("="), wall_clock()
        name, token = _name(account, key), Fernet(f"{key}=").encrypt(result).decode()
        changes = [Fact(_KIND, name, at, _Sealed(token))]
        self._bytes += len(token)
        while self._bytes > _MAX_BYTES and self._held:
            oldest = next(iter(self._held))
            self._bytes -= len(self._held.pop(oldest))
            changes.append(Fact(_KIND, oldest, at, None))
        self._held[name] = token
        if self._facts and not self._tasks.closing:
            sharing = self._tasks.start(_share(self._facts, changes))
            await asyncio.wait([sharing], timeout=_STORE_SECONDS)
        return key

    async def read(self, account: str | None, key: str) -> bytes | None:
        name = _name(account, key)
        token = self._held.get(name)
        if token is None and self._facts:
            with suppress(StoreError):
                sealed = await self._facts.get(_KIND, name, _Sealed)
                token = sealed.token if sealed else None
        if token is not None:
            with suppress(InvalidToken):
                return Fernet(f"{key}=").decrypt(token, int(KEPT_FOR.total_seconds()))
        return None

    async def close(self, seconds: float) -> None:
        await self._tasks.close(seconds)


async def _share(facts: KeyedFacts, changes: list[Fact]) -> None:
    with suppress(StoreError):
        await facts.put(changes, drop_before=wall_clock() - KEPT_FOR)


def _name(account: str | None, key: str) -> str:
    return hashlib.sha256(repr((account, key)).encode()).hexdigest()
