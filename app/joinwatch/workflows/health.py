"""The service's loops, and whether each still turns."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress

from joinwatch.model.pulse import Pulse

Loop = Callable[[Pulse], Coroutine[None, None, None]]


class Health:
    def __init__(self) -> None:
        self._loops: dict[str, tuple[asyncio.Task[None], Pulse]] = {}
        self.stopping = False

    def start(self, name: str, loop: Loop) -> asyncio.Task[None]:
        pulse = Pulse()
        task = asyncio.create_task(loop(pulse), name=name)
        self._loops[name] = task, pulse
        return task

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        return [task for task, _ in self._loops.values()]

    async def stop(self) -> None:
        # More than once: a library can swallow a cancellation that meets its own timeout.
        while alive := [task for task in self.tasks if not task.done()]:
            for task in alive:
                task.cancel()
            await asyncio.wait(alive, timeout=2)

    def failing(self) -> list[str]:
        """The names of loops that are dead or stuck."""
        return [name for name, (task, pulse) in self._loops.items() if task.done() or pulse.overdue]


class Wakeup:
    """Lets a loop sleep until there is work, or until its next regular turn."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def set(self) -> None:
        self._event.set()

    async def wait(self, pulse: Pulse, seconds: float) -> None:
        pulse.back_within(seconds)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()
        self._event.clear()


async def until(condition: Callable[[], object], seconds: float) -> bool:
    """Wait briefly for another loop to catch up."""
    deadline = asyncio.get_running_loop().time() + seconds
    pause = 0.002
    while not condition():
        if asyncio.get_running_loop().time() >= deadline:
            return False
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return True
