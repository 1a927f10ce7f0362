"""Pauses that grow, with jitter so that watchers do not come back together."""

import random

_FIRST_SECONDS = 0.25
_LONGEST_SECONDS = 8.0


class Backoff:
    def __init__(self) -> None:
        self._ceiling = _FIRST_SECONDS

    def reset(self) -> None:
        self._ceiling = _FIRST_SECONDS

    def next(self, at_least: float = 0) -> float:
        pause = random.uniform(self._ceiling / 2, self._ceiling)
        self._ceiling = min(self._ceiling * 2, _LONGEST_SECONDS)
        return max(pause, at_least)
