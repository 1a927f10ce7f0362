"""Two loops that do for all clusters at once what each would otherwise poll the store for."""

import time
from collections.abc import Iterable
from typing import NamedTuple

import structlog

from joinwatch.aio import Wakeup
from joinwatch.model.value import now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.store.fleet import FleetStore, Glance
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.events import StoreChanged
from joinwatch.workflows.history.recorder import Recorder

log = structlog.get_logger()

_EVERY_SECONDS = 2.0


class Member(NamedTuple):
    store: ClusterStore
    view: ClusterView
    recorder: Recorder


class StoreWatch:
    def __init__(self, store: FleetStore, members: Iterable[Member]) -> None:
        self._store = store
        self._members = {member.store.id: member for member in members}
        self._seen: dict[int, Glance] = {}

    async def keep_leading(self, watchdog: Watchdog) -> None:
        """A loop of its own, because a slow read must not cost us our locks."""
        while True:
            await Wakeup().wait(watchdog, _EVERY_SECONDS)
            watchdog.back_within(6 * STATEMENT_SECONDS)
            await self._lead()

    async def _lead(self) -> None:
        recorders = {key: member.recorder for key, member in self._members.items()}
        try:
            if followers := [key for key, each in recorders.items() if each.follows]:
                await self._store.locks.take(followers)
            quiet = [key for key, each in recorders.items() if each.rests]
            complete = [key for key in quiet if recorders[key].is_whole]
            started = time.monotonic()
            written = await self._store.record_nothing_new(quiet, complete, now())
        except StoreError as error:
            for member in self._members.values():
                with structlog.contextvars.bound_contextvars(cluster=member.view.name):
                    member.recorder.note_failure(error)
            return
        for key, recorder in recorders.items():
            if key in written:
                recorder.note_written(started)
            elif not recorder.follows:
                recorder.wake()

    async def watch(self, watchdog: Watchdog) -> None:
        """Notices what other replicas write, and a database that is lost or restored."""
        while True:
            await Wakeup().wait(watchdog, _EVERY_SECONDS)
            watchdog.back_within(6 * STATEMENT_SECONDS)
            before, self._seen = self._seen, {}
            try:
                await self._look(watchdog)
                await self._store.database.checkpoint()
            except StoreError as error:
                # The recorder reports a database that cannot be used.
                log.debug("the database cannot be checked", reason=str(error))
            for key, member in self._members.items():
                if key not in self._seen or self._seen[key].differs_from(before.get(key)):
                    member.view.events.publish(StoreChanged())

    async def _look(self, watchdog: Watchdog) -> None:
        self._seen = await self._store.glances(self._members)
        for key, (store, view, recorder) in self._members.items():
            seen, guard = self._seen.get(key), store.ledger.guard
            if not (seen and guard.expects(seen.first_seen_at, seen.head_seq, seen.head_hash)):
                watchdog.back_within(6 * STATEMENT_SECONDS)
                with structlog.contextvars.bound_contextvars(cluster=view.name):
                    await guard.check()
            if seen and recorder.follows:
                recorder.drop_covered(seen.recorded_until)
