"""5,000 Nodes and 20,000 requests: starting, memory, pages, and a quiet day."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from statistics import median

from sqlalchemy import func, select

from benchmarks.load import addresses_of, bare_client, each, full_node, name_of
from benchmarks.recovery import recovery
from benchmarks.report import Figure, memory, ratio, span
from benchmarks.routes import ROUTES
from benchmarks.server import API, Server, megabytes, serving
from joinwatch.model.value import rfc3339
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.resources import CSRS, NODES, Object
from joinwatch.store.schema import open_for_reading
from joinwatch.store.tables import metadata

NODE_COUNT = 5000
REQUEST_COUNT = 20_000
_SMALL = 20
_LIBRARIES = "aiohttp.web, cryptography.x509, jinja2, kubernetes_asyncio, sqlalchemy.ext.asyncio"
_ROUNDS = 3
_QUIET_SECONDS = 30
# Three times what 5,000 kubelets send at their default of a status every five minutes.
_HEARTBEATS_A_SECOND = 50
_SOAK_ROUNDS = 8
_SOAK_REPLACED = 1000


async def large_cluster(plane: ControlPlane) -> AsyncIterator[Figure]:
    async with Admin(plane) as admin:
        await each(lambda number: admin.create(full_node(number)), range(NODE_COUNT))
        bare, ours = [], []
        for _ in range(_ROUNDS):
            bare.append(await _bare_list(plane))
            async with serving(plane.kubeconfig) as server:
                ours.append(server.seconds_to_live)
        yield ratio("Launch to live, 5,000 Nodes", median(ours), median(bare), "one bare list", 4)
        yield ratio("The same", median(ours), await _model_list(plane), "the library's models")
        async with serving(plane.kubeconfig) as server:
            yield await _quiet(admin, server)
        filed = await each(lambda number: file_request(admin, number), range(REQUEST_COUNT))
        async with serving(plane.kubeconfig) as server:
            yield Figure("Launch to live, with 20,000 requests too", span(server.seconds_to_live))
            await server.idle()
            times = {path: [await server.seconds_for(path) for _ in range(5)] for path in ROUTES}
            slowest = max(times, key=lambda path: median(times[path]))
            yield Figure(f"Slowest page or list then ({slowest})", span(median(times[slowest])))
            yield await _soak(admin, server, filed)
            yield memory(
                "Peak memory, through all of that", megabytes(server.pid), 200, await _libraries()
            )
        async for figure in recovery(plane, admin):
            yield figure


async def _small_cluster_memory(plane: ControlPlane, admin: Admin) -> float:
    await each(lambda number: admin.create(full_node(number)), range(_SMALL))
    async with serving(plane.kubeconfig) as server:
        filed = await each(lambda number: file_request(admin, number), range(_SMALL))
        await server.idle()
        uids = [csr["metadata"]["uid"] for csr in filed[::2]]
        await (await server.http.post(f"{API}/approvals", json={"uids": uids})).read()
        for path in ROUTES:
            await server.seconds_for(path)
        peak = megabytes(server.pid)
    await admin.clear()
    return peak


async def small_cluster(plane: ControlPlane) -> AsyncIterator[Figure]:
    """A first start on a new database, ten approvals, and every page and list once."""
    async with Admin(plane) as admin:
        peak = await _small_cluster_memory(plane, admin)
    yield memory(f"Peak memory with {_SMALL} Nodes and requests", peak, 120, await _libraries())


async def _libraries() -> str:
    code = f"import {_LIBRARIES}; print(flush=True); input()"
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", code, stdin=asyncio.subprocess.PIPE, stdout=asyncio.subprocess.PIPE
    )
    assert process.stdout
    await process.stdout.readline()
    size = megabytes(process.pid)
    await process.communicate(b"\n")
    return f"{size:.0f} MB (only importing the main libraries)"


async def file_request(admin: Admin, number: int) -> Object:
    return await admin.file_serving(name_of(number % NODE_COUNT), addresses_of(number % NODE_COUNT))


async def _bare_list(plane: ControlPlane) -> float:
    async with bare_client(plane) as http:
        started = time.perf_counter()
        json.loads(await (await http.get(NODES.path())).read())
        return time.perf_counter() - started


async def _model_list(plane: ControlPlane) -> float:
    from kubernetes_asyncio import client, config

    async with await config.new_client_from_config(str(plane.kubeconfig)) as api:
        started = time.perf_counter()
        await client.CoreV1Api(api).list_node()
        return time.perf_counter() - started


async def _rows(server: Server) -> int:
    async with open_for_reading(server.database) as database, database.read() as connection:
        counts = [select(func.count()).select_from(table) for table in metadata.tables.values()]
        return sum([await connection.scalar(count) or 0 for count in counts])


async def _quiet(admin: Admin, server: Server) -> Figure:
    nodes = (await admin.call("GET", NODES.path(), params={"limit": "1500"}))["items"]
    await server.idle()
    await asyncio.sleep(10)
    rows, cpu, started = await _rows(server), server.cpu_seconds(), time.perf_counter()
    for number, node in enumerate(nodes[: _QUIET_SECONDS * _HEARTBEATS_A_SECOND]):
        beat = node["status"]["conditions"][0] | {"lastHeartbeatTime": rfc3339(datetime.now(UTC))}
        await admin.patch_status(NODES, node["metadata"]["name"], {"conditions": [beat]})
        await asyncio.sleep(started + number / _HEARTBEATS_A_SECOND - time.perf_counter())
    share = (server.cpu_seconds() - cpu) / (time.perf_counter() - started)
    written = await _rows(server) - rows
    return Figure(
        f"5,000 quiet Nodes, {_HEARTBEATS_A_SECOND} heartbeats a second",
        f"{written} rows, {share:.1%} of a core",
        target="no rows",
        met=written == 0,
    )


async def _soak(admin: Admin, server: Server, filed: list[Object]) -> Figure:
    """Requests come and go, and pages are read, while the cluster keeps its size."""
    sizes = []
    for turn in range(_SOAK_ROUNDS):
        numbers = range(turn * _SOAK_REPLACED, (turn + 1) * _SOAK_REPLACED)
        await each(lambda n: admin.delete(CSRS, filed[n]["metadata"]["name"]), numbers)
        await each(lambda n: file_request(admin, n), numbers)
        for path in ROUTES:
            await server.seconds_for(path)
        sizes.append(megabytes(server.pid, "VmRSS"))
    halfway, growth = sizes[_SOAK_ROUNDS // 2 - 1], sizes[-1] / sizes[_SOAK_ROUNDS // 2 - 1]
    return Figure(
        f"Memory after replacing {_SOAK_ROUNDS * _SOAK_REPLACED:,} requests",
        f"{sizes[-1]:.0f} MB",
        f"{halfway:.0f} MB (halfway)",
        f"{growth:.2f}x",
        "flat (at most 1.03x)",
        growth <= 1.03,
    )
