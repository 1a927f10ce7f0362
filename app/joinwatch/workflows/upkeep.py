"""The leader's slow chores: retention, and making good what a long store outage dropped."""

import asyncio
import time
from datetime import timedelta

import structlog

from joinwatch.model.history import BlindSpell
from joinwatch.model.pulse import Pulse
from joinwatch.model.value import now
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.store.retention import prune_batch
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows import memory
from joinwatch.workflows.health import Wakeup
from joinwatch.workflows.recorder import Recorder

log = structlog.get_logger()

_PRUNE_EVERY_SECONDS = 3600.0
_BETWEEN_BATCHES_SECONDS = 0.05
_REWRITE_SECONDS = 600.0


class Upkeep:
    def __init__(
        self, view: ClusterView, store: ClusterStore, recorder: Recorder, retention: timedelta
    ) -> None:
        self._view = view
        self._store = store
        self._recorder = recorder
        self._retention = retention

    async def run(self, pulse: Pulse) -> None:
        prune_at = 0.0
        while True:
            await Wakeup().wait(pulse, 5)
            if self._recorder.leading and self._recorder.overflowed_at:
                pulse.back_within(_REWRITE_SECONDS)
                await self._make_good()
            if self._recorder.leading and time.monotonic() >= prune_at:
                try:
                    await self.prune(pulse)
                    prune_at = time.monotonic() + _PRUNE_EVERY_SECONDS
                except StoreError as error:
                    log.warning("old history was not pruned", reason=str(error))

    async def _make_good(self) -> None:
        since, self._recorder.overflowed_at = self._recorder.overflowed_at, None
        await self._recorder.room()
        reason = "the database was unusable for longer than changes could be held"
        self._recorder.put(BlindSpell(since or now(), reason, now()))
        await memory.keep_everything(self._recorder, self._view)

    async def prune(self, pulse: Pulse) -> None:
        before = now() - self._retention
        memory.forget_unclaimed_certificates(self._view, before)
        keep = {held.request_uid for held in self._view.certificates.values()}
        while self._recorder.leading:
            pulse.back_within(6 * STATEMENT_SECONDS)
            if not await prune_batch(self._store, before, keep):
                return
            await asyncio.sleep(_BETWEEN_BATCHES_SECONDS)
