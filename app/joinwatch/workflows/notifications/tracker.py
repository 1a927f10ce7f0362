"""Decides when a target is told that an alert has opened, grown or ended. It does no I/O."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Self

from msgspec.structs import replace

from joinwatch.model.notifications import BLIND, Alert, Change, Message
from joinwatch.model.value import Value
from joinwatch.workflows.notifications.alerts import Picture


class Pace(Value, frozen=True):
    # A new alert is sent once it has not grown for this long, or has waited for the longest time.
    gather: timedelta = timedelta(seconds=10)
    longest_gather: timedelta = timedelta(seconds=60)
    blind: timedelta = timedelta(seconds=60)
    # An alert that comes back within this time was never resolved.
    settle: timedelta = timedelta(seconds=30)
    # The least time from one message to an update.
    when_doubled: timedelta = timedelta(minutes=5)
    when_grown: timedelta = timedelta(hours=1)

    @classmethod
    def for_grace(cls, seconds: float) -> Self:
        """Whoever shortens the grace period wants to hear sooner."""
        usual, grace = cls(), timedelta(seconds=max(seconds, 2))
        return cls(
            gather=min(usual.gather, grace),
            blind=min(usual.blind, grace),
            settle=min(usual.settle, grace),
        )


class Told(Value, frozen=True):
    """The last message about an alert. It is stored before it is sent, and again afterwards."""

    message: Message
    delivered: bool = False


class _Sighting(Value, frozen=True):
    first_at: datetime
    grew_at: datetime
    largest: Alert


class Tracker:
    def __init__(self, cluster: str, pace: Pace, told: Iterable[Told] = ()) -> None:
        self._cluster = cluster
        self._pace = pace
        self.told = {each.message.alert.key: each for each in told}
        # When `look` may have something new to say of the same picture.
        self.due: datetime | None = None
        self._sightings: dict[str, _Sighting] = {}
        self._gone_at: dict[str, datetime] = {}

    def look(self, picture: Picture, at: datetime) -> list[Message]:
        """The messages that are due. Each is given again until it has been passed to `note`."""
        self.due = None
        for key in self._sightings.keys() - picture.alerts.keys() - self.told.keys():
            del self._sightings[key]
        found = []
        for key in dict.fromkeys((*picture.alerts, *self.told)):
            if alert := picture.alerts.get(key):
                self._gone_at.pop(key, None)
                found.append(self._while_open(alert, at))
            else:
                found.append(self._while_absent(self.told[key].message, picture, at))
        return [message for message in found if message]

    def note(self, message: Message, delivered: bool) -> Told | None:
        """Returns what is to be stored for this alert from now on."""
        key = message.alert.key
        if delivered and message.change is Change.RESOLVED:
            for held in (self.told, self._sightings, self._gone_at):
                held.pop(key, None)
            return None
        self.told[key] = Told(message, delivered)
        return self.told[key]

    def waiting(self) -> list[Message]:
        return [each.message for each in self.told.values() if not each.delivered]

    def still_open(self, picture: Picture, at: datetime) -> list[Message]:
        """What the target was told is open, as it is now."""
        found = []
        for key, told in self.told.items():
            if told.delivered:
                before = told.message.alert
                alert = picture.alerts.get(key, before)
                unchecked = key not in picture.alerts and not picture.shows_gone(before)
                alert = replace(_continuing(before, alert), stale=alert.stale or unchecked)
                found.append(Message(self._cluster, Change.UPDATED, at, alert))
        return found

    def _while_open(self, alert: Alert, at: datetime) -> Message | None:
        told = self.told.get(alert.key)
        if alert.stale or alert.folded:
            if told is None:
                self._sightings.pop(alert.key, None)
            return None
        seen = self._sightings.get(alert.key) or _Sighting(at, at, alert)
        if alert.size > seen.largest.size:
            seen = _Sighting(seen.first_at, at, alert)
        self._sightings[alert.key] = seen
        if told is None:
            due = self._opening_time(seen)
            return Message(self._cluster, Change.OPENED, at, alert) if self._is(due, at) else None
        last = told.message
        if not told.delivered or not _has_news(alert, last.alert):
            return None
        doubled = alert.size >= 2 * last.alert.size
        if self._is(last.at + (self._pace.when_doubled if doubled else self._pace.when_grown), at):
            return Message(self._cluster, Change.UPDATED, at, _continuing(last.alert, alert))
        return None

    def _opening_time(self, seen: _Sighting) -> datetime:
        if seen.largest.key == BLIND:
            return seen.first_at + self._pace.blind
        return min(seen.grew_at + self._pace.gather, seen.first_at + self._pace.longest_gather)

    def _while_absent(self, last: Message, picture: Picture, at: datetime) -> Message | None:
        key = last.alert.key
        if last.change is Change.RESOLVED or not picture.shows_gone(last.alert):
            self._gone_at.pop(key, None)
            return None
        gone_at = self._gone_at.setdefault(key, at)
        if not self._is(gone_at + self._pace.settle, at):
            return None
        seen = self._sightings.get(key)
        largest = seen.largest if seen and seen.largest.size > last.alert.size else last.alert
        # Also in place of an opening that is not known to have arrived: it may have.
        return Message(self._cluster, Change.RESOLVED, gone_at, _continuing(last.alert, largest))

    def _is(self, moment: datetime, at: datetime) -> bool:
        """Whether that moment has come. If not, `due` is no later than it."""
        if moment > at:
            self.due = min(moment, self.due or moment)
        return moment <= at


def _has_news(alert: Alert, before: Alert) -> bool:
    newer = bool(alert.newest and before.newest and alert.newest > before.newest)
    return newer or alert.size > before.size


def _continuing(before: Alert, alert: Alert) -> Alert:
    """A receiver knows an alert by its start and its labels, so these stay as first sent."""
    return replace(alert, since=before.since, severity=before.severity)
