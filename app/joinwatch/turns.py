"""Long work on the event loop goes in turns, so that pages and health checks still answer."""

import asyncio
import time


class Turn:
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
