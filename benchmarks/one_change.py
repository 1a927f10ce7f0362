"""The whole service's CPU time for one change among 5,000 Nodes, with and without a backlog."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from benchmarks.large_cluster import NODE_COUNT, REQUEST_COUNT, file_request
from benchmarks.load import addresses_of, each, name_of
from benchmarks.report import Figure, memory, ratio
from benchmarks.server import API, Server, megabytes, serving
from joinwatch.sandbox import objects
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.resources import CSRS, NODES, Object

_CHANGES = 25
# Long enough for each change to get its own pass of the rules and its own commit.
_APART_SECONDS = 0.5
# The default. Once a request has waited this long, its node has problems to keep current.
_GRACE_SECONDS = 120


async def one_change(plane: ControlPlane) -> AsyncIterator[Figure]:
    async with Admin(plane) as admin:
        await each(lambda number: _register(admin, number), range(NODE_COUNT))
        async with serving(plane.kubeconfig) as server:
            without = await _costs(admin, server, 0)
        await _undo_changes(admin)
        await each(lambda number: file_request(admin, number), range(NODE_COUNT))
        overdue_at = time.monotonic() + _GRACE_SECONDS
        await each(lambda number: file_request(admin, number), range(NODE_COUNT, REQUEST_COUNT))
        await asyncio.sleep(overdue_at - time.monotonic())
        async with serving(plane.kubeconfig) as server:
            with_backlog = await _costs(admin, server, NODE_COUNT)
            peak = megabytes(server.pid)
    for change, seconds in with_backlog.items():
        work = f"CPU for {change}, with {REQUEST_COUNT:,} requests waiting"
        yield ratio(work, seconds, without[change], "with none waiting", 2)
    yield memory("Peak memory then", peak, 200)


async def _register(admin: Admin, number: int) -> Object:
    return await admin.create(objects.node(name_of(number), addresses_of(number)))


async def _undo_changes(admin: Admin) -> None:
    await admin.call("DELETE", CSRS.path())
    for number in range(_CHANGES + 1):
        await admin.set_ready(name_of(NODE_COUNT - 1 - number), True)
        await admin.delete(NODES, name_of(NODE_COUNT + number))


async def _costs(admin: Admin, server: Server, stuck_nodes: int) -> dict[str, float]:
    """The mean for each sort of change. It includes whatever the service does meanwhile."""
    uids = []

    async def file(number: int) -> None:
        uids.append((await file_request(admin, number))["metadata"]["uid"])

    async def approve(number: int) -> None:
        async with server.http.post(f"{API}/approvals", json={"uids": [uids[number]]}) as response:
            [item] = (await response.json())["items"]
        if item["outcome"] != "approved":
            raise RuntimeError(f"it was not approved: {item}")

    changes: dict[str, Callable[[int], Awaitable[object]]] = {
        "a new request": file,
        "a Node turning NotReady": lambda n: admin.set_ready(name_of(NODE_COUNT - 1 - n), False),
        "a new Node": lambda n: _register(admin, NODE_COUNT + n),
        "an approval": approve,
    }
    await _settle(server, stuck_nodes)
    costs = {}
    for name, change in changes.items():
        # The first of its sort pays for imports. The first approval also closes a problem that
        # was the root of all the others.
        await change(0)
        await _settle(server, 0)
        before = server.cpu_seconds()
        for number in range(1, _CHANGES + 1):
            await change(number)
            await asyncio.sleep(_APART_SECONDS)
        await server.idle()
        costs[name] = (server.cpu_seconds() - before) / _CHANGES
    return costs


async def _settle(server: Server, stuck_nodes: int) -> None:
    async with asyncio.timeout(600):
        while stuck_nodes and await _open_problems(server) < stuck_nodes:  # noqa: ASYNC110
            await asyncio.sleep(2)
        # Longer than the diagnosis rests after a long pass.
        while True:
            before = server.cpu_seconds()
            await asyncio.sleep(6)
            if server.cpu_seconds() - before < 0.06:
                return


async def _open_problems(server: Server) -> int:
    async with server.http.get("/metrics") as response:
        lines = (await response.text()).splitlines()
    gauges = (line for line in lines if line.startswith("joinwatch_open_problems{"))
    return int(sum(float(line.rpartition(" ")[2]) for line in gauges))
