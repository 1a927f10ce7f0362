"""When the API server's audit webhook was last heard, and whether it has missed a change.

The shipped audit policy posts nothing in a quiet cluster, so silence alone proves nothing. It does
post every new request, decision and Node, and our watches show those too.
"""

from datetime import datetime, timedelta

import structlog

from joinwatch.aio import Wakeup
from joinwatch.model.history import Fact
from joinwatch.model.sources import NODES, REQUESTS, Role
from joinwatch.model.text import printable
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import NodeChanged, RequestChanged, SourceChanged

log = structlog.get_logger()

# By default the API server holds a batch for 30 s, and first retries a failed post after 10 s.
PATIENCE = timedelta(minutes=2)
EVERY_SECONDS = 5.0
_HEARD = "webhook-heard"
_MISSED = "webhook-missed"
TOPIC = "webhook"
# Whoever decides writes the decision's time, by their own clock.
_DECIDERS_SKEW = timedelta(seconds=45)
_SERVERS_SKEW = timedelta(minutes=5)


class Heard(Value, frozen=True):
    at: datetime
    # By the API server's clock.
    newest_event_at: datetime


class Change(Value, frozen=True):
    what: str
    seen_at: datetime
    # Its audit event bears this time or a later one.
    not_before: datetime

    def may_be_in(self, heard: Heard) -> bool:
        """A batch can outrun the watch, so one that came earlier may hold the change."""
        return heard.at >= self.seen_at or heard.newest_event_at >= self.not_before


class WebhookStatus(Value, frozen=True, omit_defaults=False):
    """The API server's audit webhook. It is `silent` once it has failed to report a change."""

    enabled: bool
    last_heard_at: datetime | None = None
    silent: bool = False
    missed_change: str | None = None
    missed_at: datetime | None = None


class WebhookSilence:
    def __init__(self, view: ClusterView, store: ClusterStore, enabled: bool) -> None:
        self._view = view
        self._store = store
        self._enabled = enabled
        self._heard: Heard | None = None
        # The first and the latest change that no batch has followed yet.
        self._awaited: list[Change] = []
        self._missed: Change | None = None
        self._wakeup = Wakeup()

    @property
    def status(self) -> WebhookStatus:
        if not self._enabled or self._heard is None:
            return WebhookStatus(self._enabled)
        if self._missed is None or self._missed.may_be_in(self._heard):
            return WebhookStatus(True, self._heard.at)
        return WebhookStatus(True, self._heard.at, True, self._missed.what, self._missed.seen_at)

    def note_batch(self, newest_event_at: datetime | None) -> None:
        at = now()
        self._hear(Heard(at, min(newest_event_at or at, at + _SERVERS_SKEW)))
        self._wakeup.set()

    def on_notice(self) -> None:
        """Another replica has heard a batch, or has missed one."""
        self._wakeup.set()

    def _hear(self, new: Heard) -> None:
        old = self._heard or new
        self._heard = Heard(max(old.at, new.at), max(old.newest_event_at, new.newest_event_at))

    def on_source(self, change: SourceChanged) -> None:
        if change.new.role is Role.CORE and change.new.blind:
            # An API server that stops loses the batch that it holds.
            self._awaited.clear()

    def on_node(self, change: NodeChanged) -> None:
        if change.old is None and self._should_report(NODES):
            self._await(f"the registration of Node {change.new.name}", change.new.created_at)

    def on_request(self, change: RequestChanged) -> None:
        if not self._should_report(REQUESTS):
            return
        old, new, name = change.old, change.new, printable(change.new.name, 80)
        if old is None and new.waiting:
            self._await(f"the new request {name}", new.created_at)
        elif old and new.decision and not old.decision:
            decided_at = max(min(new.decision.at, now()) - _DECIDERS_SKEW, new.created_at)
            self._await(f"the decision on {name}", decided_at)

    def _should_report(self, source: str) -> bool:
        # One token serves every cluster, so only a first batch shows that this one has a webhook.
        # A change that a list shows may be from a time when joinwatch could not take a batch.
        return self._enabled and self._heard is not None and self._view.is_live(source)

    def _await(self, what: str, not_before: datetime) -> None:
        self._awaited[1:] = [Change(what, now(), not_before)]
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        while True:
            if self._awaited:
                self._wakeup.set()
            await self._wakeup.next_tick(watchdog, EVERY_SECONDS)
            watchdog.back_within(4 * STATEMENT_SECONDS)
            await self.turn()

    async def turn(self) -> None:
        if not self._enabled:
            return
        try:
            await self._share_what_was_heard()
            await self._judge()
        except StoreError as error:
            # Another replica may be getting the batches, and only the store could tell us.
            self._awaited.clear()
            self._wakeup.set()
            log.debug("the webhook's silence cannot be judged", reason=str(error))

    async def _share_what_was_heard(self) -> None:
        stored = await self._store.history.all_facts(_HEARD, Heard)
        for heard in stored:
            self._hear(heard)
        if self._heard and [self._heard] != stored:
            await self._share(_HEARD, self._heard)

    async def _judge(self) -> None:
        if (heard := self._heard) is None:
            return
        self._awaited = [change for change in self._awaited if not change.may_be_in(heard)]
        overdue = [change for change in self._awaited if now() - change.seen_at >= PATIENCE]
        if self.status.silent:
            return
        self._missed = next(iter(await self._store.history.all_facts(_MISSED, Change)), None)
        if overdue and not self.status.silent:
            self._missed = overdue[0]
            log.warning("the audit webhook has gone silent", missed=self._missed.what)
            await self._share(_MISSED, self._missed)

    async def _share(self, kind: str, body: Value) -> None:
        await self._store.share([Fact(kind, "", now(), body, lasting=True)], TOPIC)
