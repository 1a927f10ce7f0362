"""Lists one resource and then watches it from the list's version, on one connection at a time."""

import asyncio
import random
import time
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from functools import partial
from typing import Protocol

import structlog
from msgspec import Raw

from joinwatch.aio import Backoff, Turn
from joinwatch.cluster.client import CALL_SECONDS, Client, ClusterError, NotConnectedError, Params
from joinwatch.cluster.landmarks import LastEvent, LastList, first_hash
from joinwatch.cluster.watch_wire import Page, lines_of, pages, read_event, read_page
from joinwatch.model.resources import Resource
from joinwatch.model.sources import Source, SourceState
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog

log = structlog.get_logger()

_PAGE_SIZE = 500
_PAGE_SECONDS = 60.0
_LANDMARK_SECONDS = 1.0
# A resumed watch has caught up when it pauses for this long, or for longer on a slow link.
_CAUGHT_UP_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2.0
_PAUSE_STEPS = 4
# One that has not paused by then has caught up when it reaches the cluster's present version.
_BUSY_AFTER_SECONDS = 3.0
# A connection that is refused costs the server nothing, so we try often while it may be restarting.
_RESTART = timedelta(minutes=5)


class Timing(Value, frozen=True):
    # The server ends each watch after about this long. A clean end proves that the connection was
    # still alive.
    watch_seconds: float = 30.0
    slack_seconds: float = 5.0
    discovery_seconds: float = 10.0
    # How often the pods of stuck nodes are read again.
    lookup_seconds: float = 15.0


class Sink(Protocol):
    async def begin_list(self) -> None: ...
    def take(self, raw: Raw, event: str) -> None: ...
    def end_list(self) -> None: ...
    def report(self, source: Source) -> None: ...
    async def room(self) -> None: ...


def status_of(
    resource: Resource, state: SourceState, since: datetime, error: str | None = None
) -> Source:
    rule = resource.rule if state is SourceState.FORBIDDEN else None
    return Source(resource.name, resource.title, resource.role, state, since, error, rule)


class Watcher:
    def __init__(self, client: Client, resource: Resource, sink: Sink, timing: Timing) -> None:
        self._client = client
        self._resource = resource
        self._sink = sink
        self._timing = timing
        self._backoff = Backoff()
        self._version = ""
        self._landmark: LastEvent | LastList | None = None
        self._broke = False
        self._behind = False
        self._resumed_from = ""
        self._live = False
        self._current_at = now()
        self._turn = Turn()

    async def run(self, watchdog: Watchdog, until_gone: bool = False) -> None:
        """With `until_gone`, returns when the API stops serving the resource."""
        while True:
            try:
                if self._version and self._broke:
                    await self._resume(watchdog)
                if not self._version:
                    await self.list(watchdog)
                while True:
                    await self._watch(watchdog)
            except ClusterError as error:
                if until_gone and error.status == 404:
                    return
                pause = self._pause_after(error)
                self.fail(error)
            watchdog.back_within(pause)
            await asyncio.sleep(pause)

    def _pause_after(self, error: ClusterError) -> float:
        if isinstance(error, NotConnectedError) and now() - self._current_at < _RESTART:
            self._backoff.reset()
            return random.uniform(0.5, 1)
        return self._backoff.next(error.retry_after)

    def fail(self, error: ClusterError) -> None:
        self._live, self._behind = False, True
        state = SourceState.FORBIDDEN if error.status == 403 else SourceState.STALE
        self._sink.report(status_of(self._resource, state, self._current_at, str(error)))
        # A server that is merely busy (429) is still the same server.
        if error.status != 429:
            self._broke = True
            # A watch that breaks twice at one place, as at a bad line, would do so for ever.
            if _needs_a_list(error) or self._resumed_from == self._version:
                self._version = ""

    async def list(self, watchdog: Watchdog) -> None:
        watchdog.back_within(CALL_SECONDS)
        await self._sink.begin_list()
        count = first = 0
        paged = False
        async for page in pages(partial(self._get_page, watchdog), _PAGE_SIZE):
            first, paged = first or first_hash(page), paged or bool(page.metadata.token)
            for raw in page.items or ():
                count += 1
                await self._take(raw, "ADDED", watchdog)
        self._sink.end_list()
        self._version, self._resumed_from = page.metadata.version, ""
        self._broke = self._behind = False
        # To list one page again is as cheap as any check, and surer.
        self._landmark = LastList(count, first) if paged else None

    async def _first_object(self, watchdog: Watchdog) -> Page:
        return read_page(await self._get_page(watchdog, {"limit": 1}))

    async def _get_page(self, watchdog: Watchdog, params: Params) -> bytes:
        # A first page that is slow is more likely a dead socket than a large answer.
        seconds = _PAGE_SECONDS if "continue" in params else 2 * CALL_SECONDS
        watchdog.back_within(seconds + CALL_SECONDS)
        query = {**self._resource.selectors, **params}
        return await self._client.call("GET", self._resource.path, query, seconds=seconds)

    async def _resume(self, watchdog: Watchdog) -> None:
        """Watch on from where we were, or else forget the version, which leads to a list."""
        try:
            if await self._find_landmark(watchdog):
                self._broke, self._resumed_from = False, self._version
                await self._watch(watchdog)
                return
        except ClusterError as error:
            # An API server that has restarted keeps no events from before.
            if error.status != 410 or self._live:
                raise
        self._version = ""

    async def _find_landmark(self, watchdog: Watchdog) -> bool:
        landmark = self._landmark
        if landmark is None:
            return False
        if isinstance(landmark, LastList):
            return landmark.holds(await self._first_object(watchdog), self._version)
        watchdog.back_within(3 * CALL_SECONDS)
        params = self._watch_params(landmark.version_before, round(CALL_SECONDS))
        async with self._client.stream(self._resource.path, params, CALL_SECONDS) as chunks:
            try:
                async with asyncio.timeout(_LANDMARK_SECONDS):
                    if hash(await anext(lines_of(chunks), b"")) != landmark.line_hash:
                        return False
            except TimeoutError:
                return False
        # The event proves the history up to itself, and not up to a later bookmark.
        self._version = landmark.version
        return True

    def _watch_params(self, version: str, seconds: int) -> dict[str, str | int]:
        return {
            **self._resource.selectors,
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": version,
            "timeoutSeconds": seconds,
        }

    async def _watch(self, watchdog: Watchdog) -> None:
        seconds = max(1, round(self._timing.watch_seconds * random.uniform(0.85, 1.15)))
        silence = seconds + self._timing.slack_seconds
        params = self._watch_params(self._version, seconds)
        started = time.monotonic()
        watchdog.back_within(silence + 2 * CALL_SECONDS)
        async with self._client.stream(self._resource.path, params, silence) as chunks:
            lines = lines_of(chunks)
            watchdog.back_within(silence)
            if self._behind:
                await self._catch_up(lines, watchdog, silence, time.monotonic() - started)
            else:
                self._go_live()
            async for line in lines:
                await self._handle(line, watchdog)
                self._current_at = now()
                watchdog.back_within(silence)
        if time.monotonic() - started < min(1, seconds / 2):
            raise ClusterError("the API server ended the watch at once")
        self._current_at, self._resumed_from = now(), ""
        self._backoff.reset()

    async def _catch_up(
        self, lines: AsyncIterator[bytes], watchdog: Watchdog, silence: float, round_trip: float
    ) -> None:
        """Take what we missed before saying that we are live, so that no rule acts on half."""
        seconds = min(max(_CAUGHT_UP_SECONDS, 2 * round_trip), _LONGEST_PAUSE_SECONDS)
        busy_at, present = time.monotonic() + _BUSY_AFTER_SECONDS, ""
        while not self._live:
            pause = asyncio.create_task(self._go_live_after(seconds))
            try:
                line = await anext(lines, None)
            finally:
                pause.cancel()
            if line is None:
                return
            await self._handle(line, watchdog)
            if not (present or self._live) and time.monotonic() > busy_at:
                present = (await self._first_object(watchdog)).metadata.version
            watchdog.back_within(silence)
            if present and not _is_before(self._version, present):
                self._go_live()

    async def _go_live_after(self, seconds: float) -> None:
        # In steps, so that a time in which we were too busy to read does not pass for a pause.
        for _ in range(_PAUSE_STEPS):
            await asyncio.sleep(seconds / _PAUSE_STEPS)
        self._go_live()

    def _go_live(self) -> None:
        self._current_at = now()
        if not self._live:
            self._live, self._behind = True, False
            self._sink.report(status_of(self._resource, SourceState.LIVE, self._current_at))

    async def _handle(self, line: bytes, watchdog: Watchdog) -> None:
        event, version = read_event(line)
        if event.type != "BOOKMARK":
            await self._take(event.object, event.type, watchdog)
            self._landmark = LastEvent(self._version, version, hash(line)) if version else None
        self._version = version or self._version

    async def _take(self, raw: Raw, event: str, watchdog: Watchdog) -> None:
        try:
            self._sink.take(raw, event)
        except Exception:  # One odd object must not blind us to the rest.
            log.exception("skipped an object that cannot be read", source=self._resource.name)
        if self._turn.over:
            watchdog.back_within(_PAGE_SECONDS)
            await self._sink.room()
            await self._turn.give_way()


def _is_before(version: str, other: str) -> bool:
    """False for versions that are no numbers, since those have no order."""
    return version.isdecimal() and other.isdecimal() and int(version) < int(other)


def _needs_a_list(error: ClusterError) -> bool:
    """The server has refused the version or the caller, and did not merely fail to answer."""
    return error.status is not None and error.status not in (401, 502, 503)
