"""Somebody else's approval through the gate, against one through a webhook that always says yes."""

import asyncio
import secrets
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from statistics import median, quantiles

from benchmarks.approvals import bare_approval
from benchmarks.load import bare_client, each, name_of
from benchmarks.report import Figure, ratio, span
from benchmarks.server import API, Server, serving
from joinwatch.formats.gate_manifest import TIMEOUT_SECONDS, gate_manifest
from joinwatch.model.gate import TOKEN_VARIABLE
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.postgres import Postgres
from joinwatch.sandbox.processes import free_port
from joinwatch.sandbox.resources import Object

_ROUNDS = 8
_TIMED = 50
_BULK = 1000
_BULK_ROUNDS = 3
_BESIDE_BULK = 200
_APART_SECONDS = 0.05


class _Webhooks:
    """Either one answers at the same address."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._port, self._token = free_port(), secrets.token_hex(16)
        self._files = plane.serving_files()

    def _register(self, whole: bool) -> None:
        # It fails closed, so an approval that skipped the webhook cannot pass for a quick one.
        url, ca = f"https://127.0.0.1:{self._port}", self._plane.authority.pem
        self._plane.apply(gate_manifest(url, ca, "sandbox", self._token, True, nesting_guard=whole))

    @asynccontextmanager
    async def saying_yes(self) -> AsyncIterator[None]:
        self._register(whole=False)
        command = [sys.executable, "-um", "benchmarks.yes_webhook", self._port, *self._files]
        yes = await asyncio.create_subprocess_exec(
            *map(str, command), stdout=asyncio.subprocess.PIPE
        )
        try:
            assert yes.stdout
            await yes.stdout.readline()
            yield
        finally:
            yes.kill()
            await yes.wait()

    def ours(self, database: str = "") -> AbstractAsyncContextManager[Server]:
        self._register(whole=True)
        certificate, key = self._files
        flags = ["--gate=block", f"--gate-listen=127.0.0.1:{self._port}"]
        flags += [f"--gate-tls-cert={certificate}", f"--gate-tls-key={key}"]
        env = {TOKEN_VARIABLE: self._token}
        return serving(self._plane.kubeconfig, database, more=flags, env=env)


async def gate(plane: ControlPlane) -> AsyncIterator[Figure]:
    webhooks = _Webhooks(plane)
    baseline: list[float] = []
    ours: list[float] = []
    on_postgres: list[float] = []
    async with Admin(plane) as admin:
        with Postgres() as postgres:
            # In turns, because the machine's speed drifts by more than the margin.
            for _ in range(_ROUNDS):
                async with webhooks.saying_yes():
                    baseline += await _timed(plane, await _stage(admin, _TIMED))
                for seconds, database in ((ours, ""), (on_postgres, postgres.create_database())):
                    async with webhooks.ours(database) as server:
                        filed = await _stage(admin, _TIMED)
                        await server.idle()
                        seconds += await _timed(plane, filed)
        async with webhooks.ours() as server:
            busy = [s for _ in range(_BULK_ROUNDS) for s in await _in_bulk(plane, admin, server)]
    work, yes = "An outside approval through the gate", "a webhook that says yes"
    yield ratio(f"{work}, median", median(ours), median(baseline), yes, 2)
    yield ratio(f"{work}, median on PostgreSQL", median(on_postgres), median(baseline), yes)
    slow, limit = quantiles(busy, n=100, method="inclusive")[-1], TIMEOUT_SECONDS / 10
    yield Figure(
        f"{work}, during bulk approvals of {_BULK:,} (p99 of {len(busy)})",
        span(slow),
        f"{span(quantiles(ours, n=100)[-1])} (with no bulk approval)",
        target=f"under {span(limit)}",
        met=slow < limit,
    )


async def _stage(admin: Admin, count: int) -> list[Object]:
    await admin.clear()
    run = secrets.token_hex(2)
    filed = await each(admin.file_client, (f"{name_of(n)}-{run}" for n in range(count)))
    await asyncio.sleep(2)
    return filed


async def _timed(
    plane: ControlPlane, filed: list[Object], over: Callable[[], bool] = lambda: False
) -> list[float]:
    seconds = []
    async with bare_client(plane) as http:
        for csr in filed:
            if over():
                break
            started = time.perf_counter()
            await bare_approval(http, csr)
            seconds.append(time.perf_counter() - started)
            await asyncio.sleep(_APART_SECONDS)
    return seconds


async def _in_bulk(plane: ControlPlane, admin: Admin, server: Server) -> list[float]:
    filed = await _stage(admin, _BULK + _BESIDE_BULK)
    await server.idle()
    body = {"uids": [csr["metadata"]["uid"] for csr in filed[:_BULK]]}
    bulk = asyncio.ensure_future(server.http.post(f"{API}/approvals", json=body))
    seconds = await _timed(plane, filed[_BULK:], bulk.done)
    outcomes = {item["outcome"] for item in (await (await bulk).json())["items"]}
    if outcomes != {"approved"}:
        raise RuntimeError(f"the bulk approval ended with {outcomes}")
    return seconds
