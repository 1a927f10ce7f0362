"""Somebody else's approval through the gate, against one through a webhook that always says yes."""

import asyncio
import secrets
import sys
import time
from collections.abc import AsyncIterator, Callable
from statistics import median, quantiles

from benchmarks.approvals import bare_approval
from benchmarks.load import bare_client, each, name_of
from benchmarks.report import Figure, ratio, span
from benchmarks.server import API, Server, serving
from joinwatch.formats.gate_manifest import TIMEOUT_SECONDS, gate_manifest
from joinwatch.model.gate import TOKEN_VARIABLE
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.processes import free_port
from joinwatch.sandbox.resources import Object

_TIMED = 200
_BULK = 1000
_BULK_ROUNDS = 3
_APART_SECONDS = 0.05


async def gate(plane: ControlPlane) -> AsyncIterator[Figure]:
    port, token = free_port(), secrets.token_hex(16)
    certificate, key = plane.serving_files()

    def register(whole: bool) -> None:
        # It fails closed, so an approval that skipped the webhook cannot pass for a quick one.
        url, ca = f"https://127.0.0.1:{port}", plane.authority.pem
        plane.apply(gate_manifest(url, ca, "sandbox", token, True, nesting_guard=whole))

    async with Admin(plane) as admin:
        register(whole=False)
        command = [sys.executable, "-um", "benchmarks.yes_webhook", port, certificate, key]
        yes = await asyncio.create_subprocess_exec(
            *map(str, command), stdout=asyncio.subprocess.PIPE
        )
        try:
            assert yes.stdout
            await yes.stdout.readline()
            baseline = await _timed(plane, await _stage(admin, _TIMED))
        finally:
            yes.kill()
            await yes.wait()
        register(whole=True)
        flags = ["--gate=block", f"--gate-listen=127.0.0.1:{port}"]
        flags += [f"--gate-tls-cert={certificate}", f"--gate-tls-key={key}"]
        async with serving(plane.kubeconfig, more=flags, env={TOKEN_VARIABLE: token}) as server:
            filed = await _stage(admin, _TIMED)
            await server.idle()
            ours = await _timed(plane, filed)
            busy = [s for _ in range(_BULK_ROUNDS) for s in await _in_bulk(plane, admin, server)]
    work = "An outside approval through the gate"
    yield ratio(f"{work}, median", median(ours), median(baseline), "a webhook that says yes", 2)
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
    filed = await _stage(admin, _BULK + _TIMED)
    await server.idle()
    body = {"uids": [csr["metadata"]["uid"] for csr in filed[:_BULK]]}
    bulk = asyncio.ensure_future(server.http.post(f"{API}/approvals", json=body))
    seconds = await _timed(plane, filed[_BULK:], bulk.done)
    outcomes = {item["outcome"] for item in (await (await bulk).json())["items"]}
    if outcomes != {"approved"}:
        raise RuntimeError(f"the bulk approval ended with {outcomes}")
    return seconds
