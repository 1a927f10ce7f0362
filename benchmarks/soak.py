"""Node churn for a long time, with retention on. Only what must be kept may grow.

Method: every 4 seconds a node joins, and a rule approves its two requests. It renews both
certificates 20 seconds later, and leaves after 40, when its requests are deleted too. Certificates
last 10 minutes, the least that Kubernetes allows, and retention is 86 seconds, the least that
joinwatch allows. The database is SQLite. Each sample has the server's resident memory, its CPU time
divided by the joins since the last sample (renewals, departures and idle time included), and each
table's rows and bytes.

The first third of the run is warm-up. The means of the second and the last third are compared:

- Memory may rise by 3%, and CPU time for each join by 25%, which is about its noise on a busy host.
- The ledger and its index of times may grow.
- Every other table may gain 10% and 20 rows, or 10% and 10 pages. Requests, their audits and
  documents, and Nodes are first relieved of the share that belongs to valid certificates. The
  benchmark counts those itself, and allows a minute after expiry for the next pruning.

No certificate expires in a run of under 11 minutes, so only a run of 35 minutes or more has a
warm-up that reaches the steady state.
"""

import asyncio
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from benchmarks.churn import POLICY, join, remove, renew
from benchmarks.report import Figure
from benchmarks.server import Server, megabytes, serving
from benchmarks.sizes import Size, sqlite_sizes
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane

_JOIN_EVERY, _RENEW_AFTER, _LEAVE_AFTER = 4, 20, 40
_LIFETIME, _UNTIL_PRUNED = 600, 60
_RETENTION = "--retention-days=0.001"
_LONGEST_BETWEEN_SAMPLES = 120
_PAGE = 4096
_LEDGER = ("ledger", "ledger_times")
_OF_A_CERTIFICATE = ("requests", "request_audits", "request_documents")


@dataclass(frozen=True)
class Sample:
    minute: float
    joins: int
    megabytes: float
    cpu_ms_a_join: float
    sizes: dict[str, Size]
    # By table, the rows that valid certificates account for.
    valid: dict[str, int]

    def other_rows(self, table: str) -> int:
        return max(0, self.sizes[table].rows - self.valid.get(table, 0))

    def other_bytes(self, table: str) -> float:
        rows, size = self.sizes[table]
        return size * self.other_rows(table) / rows if table in self.valid and rows else size


class Churn:
    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        # By node, when it asked for each pair of certificates.
        self.asked_at: list[list[float]] = []

    async def run(self, tasks: asyncio.TaskGroup, joins: int) -> None:
        started = time.monotonic()
        for number in range(joins):
            await asyncio.sleep(started + number * _JOIN_EVERY - time.monotonic())
            self.asked_at.append([time.monotonic()])
            tasks.create_task(self._life(number))

    async def _life(self, number: int) -> None:
        objects = await join(self._admin, number, _LIFETIME)
        await asyncio.sleep(_RENEW_AFTER)
        self.asked_at[number].append(time.monotonic())
        objects += await renew(self._admin, number, _LIFETIME)
        await asyncio.sleep(_LEAVE_AFTER - _RENEW_AFTER)
        await remove(self._admin, objects)

    def valid_rows(self) -> dict[str, int]:
        since = time.monotonic() - _LIFETIME - _UNTIL_PRUNED
        pairs = [sum(at > since for at in node) for node in self.asked_at]
        return {"nodes": sum(map(bool, pairs))} | dict.fromkeys(_OF_A_CERTIFICATE, 2 * sum(pairs))


async def soak(plane: ControlPlane, minutes: float = 60) -> AsyncIterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "history.db")
        async with (
            Admin(plane) as admin,
            serving(plane.kubeconfig, f"sqlite:///{file}", POLICY, more=[_RETENTION]) as server,
            asyncio.TaskGroup() as tasks,
        ):
            churn = Churn(admin)
            tasks.create_task(churn.run(tasks, int(minutes * 60 / _JOIN_EVERY)))
            samples = [each async for each in _samples(server, file, churn, minutes * 60)]
    for figure in judge(samples):
        yield figure


async def _samples(
    server: Server, file: Path, churn: Churn, seconds: float
) -> AsyncIterator[Sample]:
    count = max(9, int(seconds / _LONGEST_BETWEEN_SAMPLES))
    started, cpu, joins = time.monotonic(), server.cpu_seconds(), 0
    for number in range(1, count + 1):
        await asyncio.sleep(started + seconds * number / count - time.monotonic())
        cpu_before, cpu = cpu, server.cpu_seconds()
        joins_before, joins = joins, len(churn.asked_at)
        sample = Sample(
            (time.monotonic() - started) / 60,
            joins,
            megabytes(server.pid, "VmRSS"),
            1000 * (cpu - cpu_before) / (joins - joins_before),
            await asyncio.to_thread(sqlite_sizes, file),
            churn.valid_rows(),
        )
        print(_line(sample), file=sys.stderr, flush=True)
        yield sample


def _line(sample: Sample) -> str:
    tables = (f"{name} {s.rows}/{s.bytes / 1000:.0f}" for name, s in sample.sizes.items() if s.rows)
    return (
        f"minute {sample.minute:.1f}: {sample.joins} joins, {sample.megabytes:.1f} MB, "
        f"{sample.cpu_ms_a_join:.0f} ms of CPU a join; rows/KB: {', '.join(tables)}"
    )


def judge(samples: list[Sample]) -> Iterator[Figure]:
    third = len(samples) // 3

    def means(value: Callable[[Sample], float]) -> tuple[float, float]:
        return mean(map(value, samples[-2 * third : -third])), mean(map(value, samples[-third:]))

    def of_server(work: str, value: Callable[[Sample], float], unit: str, limit: float) -> Figure:
        early, late = means(value)
        texts = f"{late:.1f} {unit}", f"{early:.1f} {unit} (second third)", f"{late / early:.2f}x"
        return Figure(f"Soak, {work}", *texts, f"at most {limit:g}x", late <= limit * early)

    def of_table(table: str) -> Figure:
        rows = means(lambda sample: sample.other_rows(table))
        size = means(lambda sample: sample.other_bytes(table))
        early, late = (
            f"{r:,.0f} rows, {s / 1000:,.0f} KB" for r, s in zip(rows, size, strict=True)
        )
        work = f"Soak, {table}" + (" besides valid certificates" * (table in samples[-1].valid))
        if table in _LEDGER:
            return Figure(work, late, f"{early} (second third)")
        flat = rows[1] <= 1.1 * rows[0] + 20 and size[1] <= 1.1 * size[0] + 10 * _PAGE
        return Figure(work, late, f"{early} (second third)", "", "flat", flat)

    yield of_server("memory", lambda sample: sample.megabytes, "MB", 1.03)
    yield of_server("CPU time for each join", lambda sample: sample.cpu_ms_a_join, "ms", 1.25)
    yield from map(of_table, samples[-1].sizes)
