"""The loop that both kinds of delivery share: only while leading, with retries, and then asleep."""

import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

import structlog

from joinwatch.aio import Backoff, Wakeup
from joinwatch.model.history import Fact
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import StoreError
from joinwatch.workflows.notifications.endpoint import DeliveryError

log = structlog.get_logger()

T = TypeVar("T")

# Tells the other replicas that a delivery began or ceased to fail. Nobody listens to the second.
TOPIC = "notifications"
_PROGRESS_TOPIC = "notified"
_FAILURE = "delivery-failure"
# One delivery, with its wait behind other clusters. A receiver must never fail our probes.
_STEP_SECONDS = 600.0
_REST_SECONDS = 0.25
_DOUBT_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 60.0


class Failure(Value, frozen=True):
    reason: str
    since: datetime


class _DeposedError(Exception):
    """This replica no longer leads."""


class Sender(ABC):
    def __init__(
        self, target: str, work: str, store: ClusterStore, leading: Callable[[], bool]
    ) -> None:
        self.target = target
        self.name = f"{work} to {target}"
        self.failure: Failure | None = None
        self.behind_since: datetime | None = None
        self.delivered = 0
        self.failed = 0
        self._store = store
        self._leading = leading
        self._failure_kind = f"{_FAILURE}:{target}:{work}"
        self._stored_failure: Failure | None = None
        self._restored = False
        self._noticed = True
        self._wakeup = Wakeup()
        self._backoff = Backoff()
        self._watchdog = Watchdog()

    @property
    def waiting(self) -> int:
        return self._count_waiting() if self._restored and self._leading() else 0

    @abstractmethod
    def _count_waiting(self) -> int: ...

    @abstractmethod
    async def _restore(self) -> None:
        """Read how far the last leader got."""

    @abstractmethod
    async def _send_due(self) -> float:
        """Returns the seconds until more may be due without any news."""

    def wake(self) -> None:
        if self._store.leadership.held:
            self._wakeup.set()

    def on_lead(self) -> None:
        self._restored, self._noticed = False, True
        self._wakeup.set()

    def on_notice(self) -> None:
        if not self._leading():
            self._noticed = True
            self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        self._watchdog = watchdog
        while True:
            watchdog.back_within(_STEP_SECONDS)
            try:
                idle = await self._turn()
            except _DeposedError:
                continue
            except StoreError as error:
                # The recorder reports a database that cannot be used.
                log.debug("notifications wait for the database", reason=str(error))
                pause = self._backoff.next()
            except DeliveryError as error:
                pause = await self._note_failure(error)
            else:
                self._backoff.reset()
                await self._wakeup.wait(watchdog, idle)
                pause = _REST_SECONDS
            await Wakeup().wait(watchdog, pause)

    async def _turn(self) -> float:
        if self._noticed:
            self._noticed = False
            try:
                found = await self._read(self._failure_kind, Failure)
            except StoreError:
                self._noticed = True
                raise
            self.failure = self._stored_failure = next(iter(found), None)
        if not self._leading():
            self.behind_since = None
            # No event says that a doubt about a lock that we still hold has passed.
            return _DOUBT_SECONDS if self._store.leadership.held else math.inf
        if not self._restored:
            await self._restore()
            self._restored = True
        idle = await self._send_due()
        await self._recovered()
        return idle

    async def _deliver(self, send: Callable[[], Awaitable[None]]) -> None:
        # After a gap in our lead, another replica may have gone on.
        if not self._leading() or not self._restored:
            raise _DeposedError
        self._watchdog.back_within(_STEP_SECONDS)
        try:
            await send()
        except DeliveryError:
            raise
        except Exception as error:  # A loop that ends stops the service, and with it decisions.
            raise DeliveryError(f"a bug in joinwatch raised {type(error).__name__}") from None
        self.delivered += 1

    async def _recovered(self) -> None:
        if self.failure is not None:
            log.info("notifications are delivered again", target=self.target)
        self.failure = None
        await self._share_failure()

    async def _note_failure(self, error: DeliveryError) -> float:
        """Returns the pause before the next attempt."""
        self.failed += 1
        if self.failure is None or self.failure.reason != str(error):
            log.warning("a notification was not delivered", target=self.target, reason=str(error))
            self.failure = Failure(str(error), self.failure.since if self.failure else now())
        failing_for = (now() - self.failure.since).total_seconds()
        with suppress(StoreError):
            await self._share_failure()
        patience = min(failing_for / 10, _LONGEST_PAUSE_SECONDS)
        return self._backoff.next(at_least=max(error.retry_after, patience))

    async def _share_failure(self) -> None:
        """So that every replica shows the warning."""
        if self.failure != self._stored_failure:
            fact = Fact(self._failure_kind, "", now(), self.failure, lasting=True)
            await self._store.share([fact], TOPIC)
            self._stored_failure = self.failure

    async def _read(self, kind: str, shape: type[T]) -> list[T]:
        return await self._store.history.all_facts(kind, shape)

    async def _write(self, kind: str, values: dict[str, Value | None]) -> None:
        facts = [Fact(kind, key, now(), value, lasting=True) for key, value in values.items()]
        await self._store.share(facts, _PROGRESS_TOPIC)
