"""Recent answers of the cluster or the database, which stand in while it gives none."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from typing import Generic, NamedTuple, TypeVar

import structlog

from joinwatch.cluster.client import ClusterError
from joinwatch.model.errors import UnavailableError

log = structlog.get_logger()

STAND_IN_SECONDS = 3600.0
RETRY_SECONDS = 5.0
# A page waits briefly for an answer that it can do without; anything else waits longer.
BRIEF_SECONDS = 1.5
PATIENT_SECONDS = 8.0
_MAX_ANSWERS = 2000

T = TypeVar("T")


class Upstream:
    """Remembers a failure, so that pages do not each wait for something that is down."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._failed_at = 0.0
        self._trouble: str | None = None

    def require_up(self) -> None:
        if self._trouble and time.monotonic() - self._failed_at < RETRY_SECONDS:
            raise UnavailableError(self._trouble)

    @asynccontextmanager
    async def asking(self) -> AsyncIterator[None]:
        """Strangers can read the error, so only the log has addresses and paths."""
        try:
            async with asyncio.timeout(PATIENT_SECONDS):
                yield
        except (TimeoutError, UnavailableError) as error:
            if self._trouble is None:
                log.warning("cannot check sign-ins", asked=self._name, why=str(error) or "too slow")
            lacks_rule = isinstance(error, ClusterError) and error.status == 403
            why = str(error) if lacks_rule else f"{self._name} cannot be used right now"
            self._trouble = f"Sign-in cannot be checked: {why}."
            self._failed_at = time.monotonic()
            raise UnavailableError(self._trouble) from None
        self._trouble = None


class _Question(NamedTuple, Generic[T]):
    task: asyncio.Task[T | UnavailableError | None]
    asked_at: float


class Recent(Generic[T]):
    """None is never kept, so strangers cannot crowd out those who are signed in."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        # By the wall clock, which other replicas share and a sleeping laptop keeps.
        self._answers: OrderedDict[Hashable, tuple[T, float]] = OrderedDict()
        self._open: dict[Hashable, _Question[T]] = {}
        self._tasks: set[asyncio.Task[object]] = set()

    def within(self, key: Hashable, seconds: float) -> T | None:
        answer = self._answers.get(key)
        return answer[0] if answer and 0 <= time.time() - answer[1] < seconds else None

    def last(self, key: Hashable) -> T | None:
        return self.within(key, STAND_IN_SECONDS)

    def is_asking(self, key: Hashable) -> bool:
        return key in self._open

    def put(self, key: Hashable, value: T | None) -> None:
        """The latest word, which the answer to an earlier question will not replace."""
        self._open.pop(key, None)
        self.adopt(key, value, time.time())

    def adopt(self, key: Hashable, value: T | None, at: float) -> None:
        self._answers.pop(key, None)
        if value is not None:
            self._answers[key] = value, min(at, time.time())
        if len(self._answers) > _MAX_ANSWERS:
            self._answers.popitem(last=False)

    async def get(
        self, key: Hashable, fresh_seconds: float, fetch: Callable[[], Awaitable[T | None]]
    ) -> T | None:
        """A slow answer is stood in for, and is stored when it comes."""
        if (fresh := self.within(key, fresh_seconds)) is not None:
            return fresh
        try:
            task, asked_at = self._open.get(key) or self._ask(key, fetch)
            if self.last(key) is not None:
                await asyncio.wait([task], timeout=asked_at + BRIEF_SECONDS - time.monotonic())
                if not task.done() and (stand_in := self.last(key)) is not None:
                    return stand_in
            answer = await asyncio.shield(task)
        except UnavailableError as error:
            answer = error
        if not isinstance(answer, UnavailableError):
            return answer
        if (stand_in := self.last(key)) is None:
            raise UnavailableError(str(answer))
        return stand_in

    async def refresh(self, key: Hashable, fetch: Callable[[], Awaitable[T | None]]) -> T | None:
        """Asks now, and takes nothing in place of an answer."""
        async with self._upstream.asking():
            value = await fetch()
        self.put(key, value)
        return value

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _ask(self, key: Hashable, fetch: Callable[[], Awaitable[T | None]]) -> _Question[T]:
        async def answer() -> T | UnavailableError | None:
            try:
                async with self._upstream.asking():
                    value = await fetch()
                if self._open.get(key) is question:
                    self.put(key, value)
            except UnavailableError as error:
                return error
            finally:
                if self._open.get(key) is question:
                    del self._open[key]
            return value

        self._upstream.require_up()
        task = asyncio.create_task(answer(), name="sign-in check")
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        question = self._open[key] = _Question(task, time.monotonic())
        return question
