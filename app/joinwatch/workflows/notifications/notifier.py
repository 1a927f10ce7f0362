"""One cluster's deliveries to every target: their loops, their state, and the test message."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

import structlog

from joinwatch.aio import Loop
from joinwatch.model.actors import Actor
from joinwatch.model.notifications import (
    TEST,
    Alert,
    Change,
    Message,
    Severity,
    TargetStatus,
    TrialDelivery,
)
from joinwatch.model.sources import ClusterState
from joinwatch.model.text import duration, printable
from joinwatch.model.value import Value, now
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import StoreError
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.decisions.rights import Rights
from joinwatch.workflows.diagnosis.problems import Problems
from joinwatch.workflows.history.recorder import Recorder
from joinwatch.workflows.notifications import wording
from joinwatch.workflows.notifications.alerts import Picture, picture_of
from joinwatch.workflows.notifications.announcer import Announcer
from joinwatch.workflows.notifications.endpoint import DeliveryError
from joinwatch.workflows.notifications.ledger_stream import LedgerStream
from joinwatch.workflows.notifications.target import TakesEntries, Target
from joinwatch.workflows.notifications.tracker import Pace

log = structlog.get_logger()

_BEHIND = timedelta(minutes=1)


class Audience(Value, frozen=True):
    """What all clusters share."""

    targets: Sequence[Target] = ()
    # Where browsers reach the dashboard. Without it, messages have no link.
    dashboard: str | None = None
    pace: Pace = Pace()


NOBODY = Audience()


class Notifier:
    def __init__(
        self,
        audience: Audience,
        view: ClusterView,
        store: ClusterStore,
        recorder: Recorder,
        problems: Problems,
        rights: Rights,
    ) -> None:
        self.dashboard = audience.dashboard
        self._targets = audience.targets
        self._view = view
        self._recorder = recorder
        self._problems = problems
        self._rights = rights
        self._picture: Picture | None = None
        self._testing = asyncio.Lock()
        self._announcers = [
            Announcer(target, store, self._leading, self._look, audience.pace, self.dashboard)
            for target in self._targets
        ]
        self._streams = [
            LedgerStream(target.name, target, store, self._leading)
            for target in self._targets
            if isinstance(target, TakesEntries)
        ]
        self._senders: list[Announcer | LedgerStream] = [*self._announcers, *self._streams]
        self.loops: dict[str, Loop] = {sender.name: sender.run for sender in self._senders}

    def on_change(self, _: Value) -> None:
        self._picture = None
        for announcer in self._announcers:
            announcer.wake()

    def on_store_changed(self, _: Value) -> None:
        for stream in self._streams:
            stream.wake()

    def on_lead(self, _: Value) -> None:
        for sender in self._senders:
            sender.on_lead()

    def on_notice(self) -> None:
        for sender in self._senders:
            sender.on_notice()

    def status(self) -> list[TargetStatus]:
        return [self._status_of(target.name) for target in self._targets]

    async def send_test(self, actor: Actor) -> list[TrialDelivery]:
        """One attempt for each target, from this replica whether or not it leads."""
        await self._rights.require_to_stop(actor)
        async with self._testing:
            log.info("sending a test message", cluster=self._view.name, actor=actor.name)
            summary = f"{printable(actor.name, 300)} asked for this test. Nothing needs doing."
            alert = Alert(TEST, "A test message from joinwatch", Severity.INFO, now(), summary)
            message = Message(self._view.name, Change.TEST, alert.since, alert)
            return await asyncio.gather(*(self._try(each, message) for each in self._targets))

    async def close(self) -> None:
        """After the loops have stopped, so that a restart repeats as little as possible."""
        with suppress(StoreError):
            for sender in self._senders:
                if self._leading():
                    await sender.save()

    async def _try(self, target: Target, message: Message) -> TrialDelivery:
        try:
            await target.send(message, wording.link(message, self.dashboard))
        except DeliveryError as error:
            wait = f", and asked to wait {duration(error.retry_after)}" if error.retry_after else ""
            return TrialDelivery(target.name, False, f"{error}{wait}")
        return TrialDelivery(target.name, True, None)

    def _leading(self) -> bool:
        return self._recorder.leading

    def _look(self) -> Picture:
        if self._picture is None:
            live = self._view.state is ClusterState.LIVE
            self._picture = picture_of(self._problems.findings(), self._view.sources.values(), live)
        return self._picture

    def _status_of(self, target: str) -> TargetStatus:
        senders = [sender for sender in self._senders if sender.target == target]
        failures = (sender.failure for sender in senders if sender.failure)
        failure = min(failures, key=lambda each: each.since, default=None)
        behind = (sender.behind_since for sender in senders)
        return TargetStatus(
            target,
            error=failure.reason if failure else None,
            failing_since=failure.since if failure else None,
            waiting=sum(sender.waiting for sender in senders),
            behind_since=next((at for at in behind if at and now() - at > _BEHIND), None),
            delivered=sum(sender.delivered for sender in senders),
            failed=sum(sender.failed for sender in senders),
        )
