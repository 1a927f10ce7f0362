"""The switch that stops automation on every replica, and stays as set across restarts."""

import asyncio
from contextlib import suppress

from joinwatch.aio import QUIET_SECONDS, Wakeup
from joinwatch.cluster.client import Client
from joinwatch.model.actors import Actor
from joinwatch.model.decisions import written_reason
from joinwatch.model.text import printable
from joinwatch.model.value import Value
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.workflows.decisions.rights import Rights
from joinwatch.workflows.ledger import entries


class Pause:
    def __init__(
        self, store: ClusterStore, client: Client, by: str | None, read_only: bool
    ) -> None:
        self._store = store
        self._rights = Rights(client, read_only)
        self.by = by
        self._lock = asyncio.Lock()
        self._wakeup = Wakeup()

    def on_notice(self, _: Value | None = None) -> None:
        """Another replica may have paused or resumed."""
        self._wakeup.set()

    async def set(self, actor: Actor, paused: bool, reason: str | None = None) -> None:
        await (self._rights.require_to_stop if paused else self._rights.require_to_allow)(actor)
        by = printable(actor.name, 300) if paused else None
        async with self._lock:
            if bool((await self._store.row()).paused_by) != paused:
                draft = entries.pause(actor.name, paused, written_reason(reason))
                await self._store.set_paused(by, draft)
                self.by = by
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        failed = False
        while True:
            await self._wakeup.wait(watchdog, 5 if failed else QUIET_SECONDS)
            watchdog.back_within(3 * STATEMENT_SECONDS)
            failed = True
            with suppress(StoreError):
                await self.reload()
                failed = False

    async def reload(self) -> None:
        async with self._lock:
            self.by = (await self._store.row()).paused_by
