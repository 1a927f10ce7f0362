"""Takes the API server's audit events on any replica, folds them, and shares what is left."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta

import structlog
from msgspec.structs import replace

from joinwatch.aio import QUIET_SECONDS, Turn, Wakeup
from joinwatch.diagnosis.audit_events import decode_event, read_event, split_batch
from joinwatch.model.api_calls import SILENCE, Call, CallKind, CallSeries
from joinwatch.model.history import Fact
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.apiserver_audit.provenance import TOPIC, Provenance
from joinwatch.workflows.apiserver_audit.silence import WebhookSilence, WebhookStatus
from joinwatch.workflows.events import (
    CallsSeen,
)
from joinwatch.workflows.history.fact_reader import FactReader

log = structlog.get_logger()

MAX_CLAIMS = 1000
# Each has its own room, so neither strangers nor a large join can crowd out a proven refusal.
_ROOM = {"claim": MAX_CLAIMS, "refusal": 10_000, "success": 10_000}
# Stored, so it keeps the name that the first release gave it.
_KIND = "sighting"
_REMEMBERED_EVENTS = 50_000
_FORGET_AFTER = 3 * SILENCE
# A repeat is written this seldom, however fast a kubelet loops.
_REPEAT_EVERY = timedelta(seconds=30)


class Receipt(Value, frozen=True, omit_defaults=False):
    events: int
    unreadable: int


class AuditReceiver:
    def __init__(self, view: ClusterView, store: ClusterStore, enabled: bool) -> None:
        self._bus = view.events
        self._store = store
        self._enabled = enabled
        self._provenance = Provenance(view, store)
        self.current: dict[str, CallSeries] = {}
        self._held: Counter[str] = Counter()
        self._news = FactReader(store.history, _KIND, CallSeries, sum(_ROOM.values()))
        self._unwritten: set[str] = set()
        # For each series, the `last_at` that the store has.
        self._written: dict[str, datetime] = {}
        self._events: dict[int, None] = {}
        self.webhook = WebhookSilence(view, store, enabled)
        self._full_at: datetime | None = None
        self._reload = False
        self._wakeup = Wakeup()

    @property
    def status(self) -> WebhookStatus:
        return self.webhook.status

    def filed_from(self, uid: str) -> str | None:
        """The address from which a request was filed. It may be a load balancer's."""
        return self._provenance.addresses.get(uid)

    def decided_by(self, uid: str) -> str | None:
        """The user behind a decision that was made outside joinwatch."""
        return self._provenance.users.get(uid)

    @property
    def why_absent(self) -> str | None:
        if not self._enabled:
            return "The API server's audit webhook is not connected."
        if self.webhook.status.silent:
            return "The audit webhook has stopped posting."
        if self._full_at and now() - self._full_at < SILENCE:
            return "Audit events name more callers than are kept, so some are not shown."
        heard = self.webhook.status.last_heard_at
        if not (heard or self.current or self._provenance.addresses):
            return "The audit webhook is on, and no event has come from the API server yet."
        return None

    async def restore(self) -> None:
        for stored in await self._news.read():
            held = self.current.get(stored.key)
            if self._put(_merged(held, stored, max) if held else stored):
                self._written[stored.key] = stored.last_at
        await self._provenance.load()

    async def take(self, body: bytes | bytearray) -> Receipt:
        """One batch from the webhook. The store is written afterwards, so the answer is quick."""
        batch, at, unreadable, turn = split_batch(body), now(), 0, Turn()
        stamps = []
        for raw in batch:
            if (event := decode_event(raw)) and event.stage_timestamp:
                stamps.append(event.stage_timestamp)
            if event is None:
                unreadable += 1
            elif (found := list(read_event(event, at))) and self._is_new(
                event.audit_id, event.stage
            ):
                for each in found:
                    self._note(each, at)
            if turn.over:
                await turn.give_way()
        self.webhook.note_batch(max(stamps, default=None))
        self._wakeup.set()
        return Receipt(len(batch), unreadable)

    def _is_new(self, audit_id: str, stage: str) -> bool:
        key = hash((audit_id, stage))
        if key in self._events:
            return False
        if len(self._events) >= _REMEMBERED_EVENTS:
            self._events = dict.fromkeys(list(self._events)[_REMEMBERED_EVENTS // 2 :])
        self._events[key] = None
        return True

    def _note(self, found: CallSeries | Call, at: datetime) -> None:
        if isinstance(found, Call):
            self._provenance.note(found)
        elif at - found.last_at < _FORGET_AFTER:
            held = self.current.get(found.key)
            if self._put(_merged(held, found, int.__add__) if held else found):
                self._unwritten.add(found.key)
                self._bus.publish(CallsSeen())

    def _put(self, series: CallSeries) -> bool:
        if series.key not in self.current:
            room = _room(series)
            if self._held[room] >= _ROOM[room]:
                if room != "success":
                    self._full_at = now()
                return False
            self._held[room] += 1
        self.current[series.key] = series
        return True

    def on_notice(self) -> None:
        """Another replica has stored what it was sent."""
        self._reload = True
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        failing = False
        while True:
            usual = 5 if self._unwritten or self._reload else QUIET_SECONDS
            await self._wakeup.wait(watchdog, 1 if self._provenance.busy else usual)
            watchdog.back_within(10 * STATEMENT_SECONDS)
            try:
                await self._write()
                await self._provenance.settle(watchdog)
                if self._reload:
                    self._reload = False
                    await self.restore()
                    self._bus.publish(CallsSeen())
                failing = False
            except StoreError as error:
                if not failing:
                    log.warning("audit events are not being recorded", reason=str(error))
                failing = self._reload = True
            await Wakeup().wait(watchdog, 0.25)

    async def _write(self) -> None:
        at = now()
        due = [self.current[key] for key in self._unwritten if self._is_due(key, at)]
        gone = [each for each in self.current.values() if at - each.last_at > _FORGET_AFTER]
        facts = {each.key: Fact(_KIND, each.key, at, each) for each in due}
        facts |= {each.key: Fact(_KIND, each.key, at, None) for each in gone}
        if facts:
            await self._store.share(list(facts.values()), TOPIC)
        for each in due:
            self._written[each.key] = each.last_at
        for each in (*due, *gone):
            if self.current.get(each.key) is each:
                self._unwritten.discard(each.key)
        for each in gone:
            if self.current.get(each.key) is each:
                del self.current[each.key]
                self._written.pop(each.key, None)
                self._held[_room(each)] -= 1

    def _is_due(self, key: str, at: datetime) -> bool:
        return key not in self._written or at - self._written[key] >= _REPEAT_EVERY


def _room(series: CallSeries) -> str:
    if series.seen in (CallKind.ADDRESS_GOT_IN, CallKind.USER_GOT_IN):
        return "success"
    return "refusal" if series.user else "claim"


def _merged(one: CallSeries, other: CallSeries, count: Callable[[int, int], int]) -> CallSeries:
    """Events come in any order."""
    older, newer = sorted((one, other), key=lambda series: series.last_at)
    if newer.first_at - older.last_at > SILENCE:
        return newer
    first_at = min(older.first_at, newer.first_at)
    return replace(newer, first_at=first_at, count=count(older.count, newer.count))
