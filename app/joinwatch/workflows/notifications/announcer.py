"""Tells one target of one cluster's alerts, and remembers in the store what it has told."""

import math
import time
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from joinwatch.model.notifications import Change, Message
from joinwatch.model.value import Value, now
from joinwatch.store.cluster import ClusterStore
from joinwatch.workflows.notifications import wording
from joinwatch.workflows.notifications.alerts import Picture
from joinwatch.workflows.notifications.sender import Sender
from joinwatch.workflows.notifications.target import Target
from joinwatch.workflows.notifications.tracker import Pace, Told, Tracker

# Alertmanager ignores an end that its own clock has not reached, so ends are repeated for a while.
_REPEAT_RESOLVED = timedelta(minutes=5)


class Announcer(Sender):
    def __init__(
        self,
        target: Target,
        store: ClusterStore,
        leading: Callable[[], bool],
        picture: Callable[[], Picture],
        pace: Pace,
        dashboard: str | None,
    ) -> None:
        super().__init__(target.name, "alerts", store, leading)
        self._target = target
        self._picture = picture
        self._dashboard = dashboard
        self._kind = f"told:{target.name}"
        self._new_tracker = partial(Tracker, store.ledger.cluster, pace)
        self._tracker = self._new_tracker()
        self._unsaved: dict[str, Value | None] = {}
        self._attempts: Counter[str] = Counter()
        self._resolved: dict[str, Message] = {}
        self._repeat_at = 0.0

    def _count_waiting(self) -> int:
        return len(self._tracker.waiting())

    async def _restore(self) -> None:
        self._tracker = self._new_tracker(await self._read(self._kind, Told))
        self._unsaved, self._resolved, self._repeat_at = {}, {}, 0.0

    async def _send_due(self) -> float:
        tracker = self._tracker
        for message in tracker.look(self._picture(), now()):
            self._unsaved[message.alert.key] = tracker.note(message, delivered=False)
        # Stored first: if we are killed as it arrives, the next leader still has to resolve it.
        await self.save()
        until_repeat = await self._repeat()
        # A message that the receiver refuses goes to the back, and holds up no other.
        waiting = sorted(tracker.waiting(), key=lambda each: self._attempts[each.alert.key])
        for message in waiting:
            key = message.alert.key
            self._attempts[key] += 1
            self._resolved.pop(key, None)
            await self._send(message)
            del self._attempts[key]
            self._unsaved[key] = tracker.note(message, delivered=True)
            if message.change is Change.RESOLVED and self._target.repeat_seconds:
                self._resolved[key] = message
            await self.save()
        if waiting:
            return 0
        until_due = (tracker.due - now()).total_seconds() if tracker.due else math.inf
        return max(0.0, min(until_due, until_repeat))

    async def _repeat(self) -> float:
        """Returns the seconds until the next repeat."""
        every, at = self._target.repeat_seconds, now()
        if every is None:
            return math.inf
        self._resolved = {k: m for k, m in self._resolved.items() if at - m.at < _REPEAT_RESOLVED}
        messages = [*self._tracker.still_open(self._picture(), at), *self._resolved.values()]
        if time.monotonic() >= self._repeat_at:
            for message in messages:
                await self._send(message)
            self._repeat_at = time.monotonic() + every
        return self._repeat_at - time.monotonic() if messages else math.inf

    async def _send(self, message: Message) -> None:
        link = wording.link(message, self._dashboard)
        await self._deliver(partial(self._target.send, message, link))

    async def save(self) -> None:
        if self._unsaved:
            await self._write(self._kind, self._unsaved)
            self._unsaved = {}
