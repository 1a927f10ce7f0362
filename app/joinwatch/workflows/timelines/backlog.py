"""The backlog over time.

Each sample goes into a bucket of every size, which keeps its peak and its last value. So any
range is read from a few hundred rows, and no peak is lost.
"""

from collections import Counter
from datetime import UTC, datetime

from joinwatch.aio import Wakeup
from joinwatch.model.history import Fact
from joinwatch.model.requests import Kind
from joinwatch.model.sources import ClusterState
from joinwatch.model.timeline import BacklogSample
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.timelines import TimelineQueries
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.history.recorder import Recorder

_BUCKET_SECONDS = (5, 120, 3600, 86400)
_MAX_BUCKETS = 800


class Bucket(Value, frozen=True):
    peak: BacklogSample
    last: BacklogSample


class BacklogSampler:
    def __init__(self, view: ClusterView, store: ClusterStore, recorder: Recorder) -> None:
        self._view = view
        self._history = store.history
        self._queries = TimelineQueries(store)
        self._recorder = recorder
        self._buckets: dict[int, Bucket] = {}
        self._wakeup = Wakeup()

    async def restore(self) -> None:
        for size in _BUCKET_SECONDS:
            if bucket := await self._queries.fact_before(_kind(size), Bucket, now()):
                self._buckets[size] = bucket

    def wake(self, _: Value) -> None:
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        while True:
            await self._wakeup.next_tick(watchdog, _BUCKET_SECONDS[0] if self._buckets else 1)
            self.sample(now())

    def sample(self, at: datetime) -> None:
        sample = self._present(at)
        if sample is None or (self._last and _counts(self._last) == _counts(sample)):
            return
        for size in _BUCKET_SECONDS:
            start, old, peak = _start(at, size), self._buckets.get(size), sample
            if old and _start(old.last.at, size) == start:
                peak = max(old.peak, sample, key=lambda candidate: sum(_counts(candidate)))
            bucket = self._buckets[size] = Bucket(peak, sample)
            self._recorder.put(Fact(_kind(size), str(int(start.timestamp())), start, bucket))

    async def samples(self, since: datetime, at: datetime) -> tuple[BacklogSample, ...]:
        """Oldest first, beginning with the one in force at `since`."""
        seconds = (at - since).total_seconds()
        size = next((s for s in _BUCKET_SECONDS if seconds / s < _MAX_BUCKETS), _BUCKET_SECONDS[-1])
        kind, start = _kind(size), _start(since, size)
        # No waiting for the recorder: it trails by less than one sample, which is added below.
        buckets = (await self._history.facts(kind, Bucket, _MAX_BUCKETS + 1, since=start)).items
        found = {sample for bucket in buckets for sample in (bucket.peak, bucket.last)}
        before = await self._queries.fact_before(kind, Bucket, start)
        # Retention removes even the last sample of a backlog that never changes.
        found.update(filter(None, (before.last if before else None, self._last, self._present(at))))
        ordered = sorted(found, key=lambda sample: sample.at)
        return tuple(ordered[max(0, sum(sample.at <= since for sample in ordered) - 1) :])

    @property
    def _last(self) -> BacklogSample | None:
        return max((b.last for b in self._buckets.values()), key=lambda s: s.at, default=None)

    def _present(self, at: datetime) -> BacklogSample | None:
        if self._view.state is not ClusterState.LIVE:
            return None
        groups = self._view.requests.backlog.values()
        waiting = Counter(group.kind for group in groups if group.current)
        return BacklogSample(at, waiting[Kind.CLIENT], waiting[Kind.SERVING])


def _counts(sample: BacklogSample) -> tuple[int, int]:
    return sample.client, sample.serving


def _kind(size: int) -> str:
    return f"backlog-{size}"


def _start(at: datetime, size: int) -> datetime:
    return datetime.fromtimestamp(at.timestamp() // size * size, UTC)
