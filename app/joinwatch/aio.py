"""Helpers for the event loop: yielding, waking, waiting and backing off."""

import asyncio
import random
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from joinwatch.model.watchdog import Watchdog

T = TypeVar("T")

_FIRST_SECONDS = 0.25
_LONGEST_SECONDS = 8.0
# How long a loop sleeps when it has nothing to do and will be woken for its next work.
QUIET_SECONDS = 60.0

# A background task that runs until it is cancelled.
Loop = Callable[[Watchdog], Coroutine[None, None, None]]


class Turn:
    """Splits long work into short turns, so that pages and health checks still answer."""

    def __init__(self, seconds: float = 0.01) -> None:
        self._seconds = seconds
        self._began = time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._began

    @property
    def over(self) -> bool:
        return self.spent > self._seconds

    async def give_way(self) -> None:
        """Let other work run, and begin the next turn."""
        await asyncio.sleep(0)
        self._began = time.monotonic()


class Wakeup:
    """Lets a loop sleep until there is work, or until its next regular turn."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def set(self) -> None:
        self._event.set()

    async def wait(self, watchdog: Watchdog, seconds: float) -> None:
        watchdog.back_within(seconds)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()
        self._event.clear()
        # However long it might have slept, a loop that gets stuck now is noticed as soon.
        watchdog.back_within(0)

    async def next_tick(
        self, watchdog: Watchdog, seconds: float, at_most: float = QUIET_SECONDS
    ) -> None:
        """Like a sleep of `seconds` in a loop, but it skips the turns before it is woken."""
        began = time.monotonic()
        await self.wait(watchdog, at_most)
        await Wakeup().wait(watchdog, seconds - (time.monotonic() - began) % seconds)


async def until(
    condition: Callable[[], object], seconds: float, hint: asyncio.Event | None = None
) -> bool:
    """Wait briefly for another loop to catch up. It looks again at once when `hint` is set."""
    deadline = asyncio.get_running_loop().time() + seconds
    pause = 0.002
    while not condition():
        if asyncio.get_running_loop().time() >= deadline:
            return False
        if hint is None or hint.is_set():
            await asyncio.sleep(pause)
        else:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await hint.wait()
        pause = min(pause * 1.5, 0.05)
    return True


class RightOfWay:
    """Lets work that somebody waits for go before the loops whose work can wait."""

    def __init__(self, seconds: float = 5.0) -> None:
        """A loop waits at most `seconds` before each of its turns."""
        self._seconds = seconds
        self._holders = 0

    @property
    def held(self) -> bool:
        return self._holders > 0

    @contextmanager
    def taken(self) -> Iterator[None]:
        self._holders += 1
        try:
            yield
        finally:
            self._holders -= 1

    async def give(self, watchdog: Watchdog, unless: Callable[[], object] = lambda: False) -> None:
        watchdog.back_within(self._seconds)
        await until(lambda: not self.held or unless(), self._seconds)


class Tasks:
    """Holds work that must run to its end even if whoever asked for it goes away."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._running: set[asyncio.Task[object]] = set()
        # The owner must start nothing more once this is set.
        self.closing = False

    def start(self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work, name=self._name)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def finish(self, work: Coroutine[None, None, T]) -> T:
        """Wait for the work. Cancelling the caller does not cancel it."""
        return await asyncio.shield(self.start(work))

    async def close(self, seconds: float) -> None:
        """Let what is under way finish, and cancel what takes longer than this."""
        self.closing = True
        if self._running:
            _, late = await asyncio.wait(self._running, timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)


class Backoff:
    """Pauses that grow, with jitter so that watchers do not all come back together."""

    def __init__(self) -> None:
        self._ceiling = _FIRST_SECONDS

    def reset(self) -> None:
        self._ceiling = _FIRST_SECONDS

    def next(self, at_least: float = 0) -> float:
        pause = random.uniform(self._ceiling / 2, self._ceiling)
        self._ceiling = min(self._ceiling * 2, _LONGEST_SECONDS)
        return max(pause, at_least)
