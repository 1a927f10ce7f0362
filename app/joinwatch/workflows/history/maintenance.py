"""The leader's slow chores: retention, and making good what an outage left undone."""

import asyncio
import time
from collections.abc import Callable
from datetime import datetime, timedelta

import structlog
from msgspec.structs import replace

from joinwatch.aio import Wakeup
from joinwatch.model.history import BlindSpell
from joinwatch.model.requests import Kind, Request
from joinwatch.model.sources import ClusterState
from joinwatch.model.value import now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.store.records import Record
from joinwatch.store.retention import Pruner
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import LeftOut
from joinwatch.workflows.events import BeganLeading
from joinwatch.workflows.history import snapshot
from joinwatch.workflows.history.recorder import Recorder

log = structlog.get_logger()

# Pruning runs four times in a retention period, within these bounds.
_PRUNE_SOONEST_SECONDS, _PRUNE_LATEST_SECONDS = 20.0, 3600.0
_BETWEEN_BATCHES_SECONDS = 0.05
_REWRITE_SECONDS = 600.0
_RECENT_SPELLS = 50


class Maintenance:
    def __init__(
        self,
        view: ClusterView,
        store: ClusterStore,
        recorder: Recorder,
        retention: timedelta,
        confirm: Callable[[Request], None],
    ) -> None:
        """`confirm` sees that the ledger has a request's decision."""
        self._confirm = confirm
        self._view = view
        self._store = store
        self._recorder = recorder
        self._retention = retention
        self._pruner = Pruner(store)
        quarter = retention.total_seconds() / 4
        self._prune_every = min(max(quarter, _PRUNE_SOONEST_SECONDS), _PRUNE_LATEST_SECONDS)
        self._may_have_orphans = True

    def on_leading(self, _: BeganLeading) -> None:
        self._may_have_orphans = True

    async def run(self, watchdog: Watchdog) -> None:
        prune_at = 0.0
        while True:
            await Wakeup().wait(watchdog, 5)
            try:
                if self._in_charge and self._may_have_orphans:
                    watchdog.back_within(2 * STATEMENT_SECONDS)
                    await self._end_orphaned_spells()
                if self._in_charge and (since := self._recorder.overflowed_at):
                    watchdog.back_within(_REWRITE_SECONDS)
                    await self._make_good(since)
            except StoreError as error:
                log.debug("the history cannot be mended yet", reason=str(error))
            if self._recorder.leading and time.monotonic() >= prune_at:
                try:
                    await self.prune(watchdog)
                    prune_at = time.monotonic() + self._prune_every
                except StoreError as error:
                    log.warning("old history was not pruned", reason=str(error))

    @property
    def _in_charge(self) -> bool:
        return self._recorder.leading and self._view.state is ClusterState.LIVE

    async def _end_orphaned_spells(self) -> None:
        """A leader that went away while it was blind cannot end its own."""
        await self._recorder.caught_up()
        recent = await self._store.history.blind_spells(_RECENT_SPELLS)
        unended = [spell for spell in recent if spell.ended_at is None]
        self._may_have_orphans = bool(unended) or not self._recorder.has_nothing_to_write
        for spell in unended:
            if self._in_charge:
                self._recorder.put(replace(spell, ended_at=now()))

    async def _make_good(self, since: datetime) -> None:
        await self._recorder.room()
        started = now()
        reason = "the database was unusable for longer than changes could be held"
        self._recorder.put(BlindSpell(since, reason, started))
        await snapshot.keep_everything(self._recorder, self._view)
        for record in await self._missed_departures():
            self._recorder.put(record)
            await self._recorder.room()
        for request in self._view.requests:
            if request.decision and request.kind is not Kind.OTHER:
                self._confirm(request)
        self._recorder.made_good(started)

    async def _missed_departures(self) -> list[Record]:
        """What the store holds as present and the view does not."""
        view, history = self._view, self._store.history

        def held() -> set[str]:
            return {
                each.uid for part in (view.nodes, view.requests, view.inventory) for each in part
            }

        # Whatever comes or goes during the read is recorded in the usual way.
        known = held()
        await self._recorder.caught_up()
        present = history.present_nodes(), history.present_requests(), history.present_inventory()
        missing = [each for part in present async for each in part if each.uid not in known]
        known = held()
        return [
            LeftOut(each)
            if isinstance(each, Request) and view.requests.left_out
            else replace(each, deleted_at=now())
            for each in missing
            if each.uid not in known
        ]

    async def prune(self, watchdog: Watchdog) -> None:
        before = now() - self._retention
        snapshot.forget_unclaimed_certificates(self._view, before)
        keep = {held.request_uid for held in self._view.certificates.values()}
        watchdog.back_within(10 * STATEMENT_SECONDS)
        await self._recorder.caught_up()
        async for nodes in self._pruner.steps(before, now(), keep):
            for name, uid in nodes:
                self._view.forget_departed(name, uid)
            if not self._recorder.leading:
                return
            watchdog.back_within(10 * STATEMENT_SECONDS)
            await asyncio.sleep(_BETWEEN_BATCHES_SECONDS)
