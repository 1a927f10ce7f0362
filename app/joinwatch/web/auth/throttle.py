"""Limits failed sign-ins by the address that they come from."""

import hashlib
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from ipaddress import IPv6Address, ip_network

from joinwatch.model.errors import JoinwatchError
from joinwatch.model.text import counted

BURST = 20
SECONDS_PER_FAILURE = 3.0
MAX_ADDRESSES = 10_000
REPEAT_SECONDS = 60.0


class TooManyFailuresError(JoinwatchError):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many failed sign-ins. Try again in {counted(seconds, 'second')}.")
        self.seconds = seconds


class Throttle:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # For each address, the time at which its failures stop counting.
        self._clear_at: OrderedDict[str, float] = OrderedDict()

    def check(self, address: str | None) -> None:
        owed = self._clear_at.get(_source(address), 0) - self._clock()
        wait = owed - (BURST - 1) * SECONDS_PER_FAILURE
        if wait > 0:
            raise TooManyFailuresError(math.ceil(wait))

    def failed(self, address: str | None) -> None:
        source, at = _source(address), self._clock()
        clear_at = max(self._clear_at.pop(source, 0), at) + SECONDS_PER_FAILURE
        self._clear_at[source] = min(clear_at, at + BURST * SECONDS_PER_FAILURE)
        if len(self._clear_at) > MAX_ADDRESSES:
            self._clear_at.popitem(last=False)

    def refund(self, address: str | None) -> None:
        """Take back a failure that was counted in advance, for an attempt that then succeeded."""
        if (source := _source(address)) in self._clear_at:
            self._clear_at[source] -= SECONDS_PER_FAILURE


class Repeats:
    """Tokens whose failure was counted a moment ago.

    A proxy sends an expired token with every call of an open tab. That is no guessing, and counting
    each call would lock out everybody else behind that proxy.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._counted_at: OrderedDict[bytes, float] = OrderedDict()

    def __contains__(self, token: str) -> bool:
        return self._clock() - self._counted_at.get(_digest(token), -math.inf) < REPEAT_SECONDS

    def add(self, token: str) -> None:
        self._counted_at.pop(_digest(token), None)
        self._counted_at[_digest(token)] = self._clock()
        if len(self._counted_at) > MAX_ADDRESSES:
            self._counted_at.popitem(last=False)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _source(address: str | None) -> str:
    """IPv6 addresses are counted by their /64, because one host can use any address in it."""
    if address is None or ":" not in address:
        return address or ""
    host = IPv6Address(address.partition("%")[0])
    return str(host.ipv4_mapped or ip_network((host, 64), strict=False))
