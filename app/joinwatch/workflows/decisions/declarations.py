"""Keeps the view's declarations equal to the store's."""

import asyncio
from contextlib import suppress
from typing import TypeVar

from joinwatch.aio import QUIET_SECONDS, Wakeup
from joinwatch.model.declarations import Declaration, Expectation, Quarantine
from joinwatch.model.ledger import Draft
from joinwatch.model.value import Value
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.store.declarations import DeclarationStore, Edit
from joinwatch.view.cluster import ClusterView

D = TypeVar("D", bound=Declaration)

_RETRY_SECONDS = 2.0
_REST_SECONDS = 0.1


class Declarations:
    def __init__(self, view: ClusterView, store: DeclarationStore) -> None:
        self._view = view
        self._store = store
        # Or a slow read could put back what a change has just replaced.
        self._lock = asyncio.Lock()
        self._wakeup = Wakeup()
        # How often the store may have changed without the view, and how many of those are read.
        self._doubts, self._doubts_read = 1, 0

    def on_notice(self, _: Value | None = None) -> None:
        self._doubts += 1
        self._wakeup.set()

    async def reload(self) -> None:
        async with self._lock:
            doubts = self._doubts
            self._view.declared.put_all(await self._store.all())
            self._doubts_read = doubts

    @property
    def surely_current(self) -> bool:
        """Only on SQLite, where this process makes every change."""
        quiet = self._doubts == self._doubts_read and not self._lock.locked()
        return quiet and not self._store.is_shared

    async def reload_name(self, node: str) -> None:
        async with self._lock:
            found = {type(each): each for each in await self._store.all(node)}
            for kind in (Quarantine, Expectation):
                self._view.declared.put(kind, node, found.get(kind))

    async def change(self, kind: type[D], key: str, edit: Edit[D]) -> D | None:
        async with self._lock:
            try:
                new = await self._store.change(kind, key, edit)
            except BaseException:
                # It may have been stored all the same.
                self.on_notice()
                raise
            self._view.declared.put(kind, key, new)
        return new

    async def swap(
        self, old: D, new: D | None, watchdog: Watchdog, draft: Draft | None = None
    ) -> None:
        """For a loop's housekeeping. It does nothing if the store no longer has `old`."""
        watchdog.back_within(4 * STATEMENT_SECONDS)
        try:
            async with asyncio.timeout(3 * STATEMENT_SECONDS):
                await self.change(
                    type(old), old.key, lambda held: (new, draft) if held == old else (held, None)
                )
        except TimeoutError:
            raise StoreError("the database did not answer in time") from None

    async def run(self, watchdog: Watchdog) -> None:
        failed = False
        while True:
            await self._wakeup.wait(watchdog, _RETRY_SECONDS if failed else QUIET_SECONDS)
            failed = True
            watchdog.back_within(4 * STATEMENT_SECONDS)
            # While the store is down, what we last read stays in force.
            with suppress(StoreError, TimeoutError):
                async with asyncio.timeout(3 * STATEMENT_SECONDS):
                    await self.reload()
                failed = False
            await asyncio.sleep(_REST_SECONDS)
