"""The whole service's CPU time for one change among 5,000 Nodes, with and without a backlog.

Two clusters get each change in turn, because the machine's speed drifts by more than the margin.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from benchmarks.large_cluster import NODE_COUNT, REQUEST_COUNT, file_request
from benchmarks.load import addresses_of, each, name_of
from benchmarks.report import Figure, memory, ratio
from benchmarks.server import API, Server, megabytes, serving
from joinwatch.sandbox import objects
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.resources import Object

_CHANGES = 50
# Long enough for each change to get its own pass of the rules and its own commit.
_APART_SECONDS = 0.5
# The default. Once a request has waited this long, its node has problems to keep current.
_GRACE_SECONDS = 120

Change = Callable[[int], Awaitable[object]]


async def one_change(plane: ControlPlane) -> AsyncIterator[Figure]:
    with ControlPlane() as other_plane:
        async with Admin(plane) as admin, Admin(other_plane) as other_admin:
            await each(partial(_register, admin), range(NODE_COUNT))
            await each(partial(file_request, admin), range(NODE_COUNT))
            overdue_at = time.monotonic() + _GRACE_SECONDS
            await each(partial(file_request, admin), range(NODE_COUNT, REQUEST_COUNT))
            await each(partial(_register, other_admin), range(NODE_COUNT))
            await asyncio.sleep(overdue_at - time.monotonic())
            async with serving(plane.kubeconfig) as stuck, serving(other_plane.kubeconfig) as clear:
                await _until_diagnosed(stuck)
                changes = {stuck: _changes(admin, stuck), clear: _changes(other_admin, clear)}
                for name in changes[stuck]:
                    costs = await _costs({server: made[name] for server, made in changes.items()})
                    work = f"CPU for {name}, with {REQUEST_COUNT:,} requests waiting"
                    yield ratio(work, costs[stuck], costs[clear], "with none waiting", 2)
                yield memory("Peak memory then", megabytes(stuck.pid), 200)


async def _register(admin: Admin, number: int) -> Object:
    return await admin.create(objects.node(name_of(number), addresses_of(number)))


def _changes(admin: Admin, server: Server) -> dict[str, Change]:
    uids = []

    async def file(number: int) -> None:
        uids.append((await file_request(admin, number))["metadata"]["uid"])

    async def approve(number: int) -> None:
        async with server.http.post(f"{API}/approvals", json={"uids": [uids[number]]}) as response:
            [item] = (await response.json())["items"]
        if item["outcome"] != "approved":
            raise RuntimeError(f"it was not approved: {item}")

    return {
        "a new request": file,
        "a Node turning NotReady": lambda n: admin.set_ready(name_of(NODE_COUNT - 1 - n), False),
        "a new Node": lambda n: _register(admin, NODE_COUNT + n),
        "an approval": approve,
    }


async def _costs(changes: dict[Server, Change]) -> dict[Server, float]:
    """The mean for one change. It includes whatever the service does meanwhile."""
    # The first of its sort pays for imports. The first approval also closes a problem that was the
    # root of all the others.
    await asyncio.gather(*(change(0) for change in changes.values()))
    await asyncio.gather(*map(_settle, changes))
    before = {server: server.cpu_seconds() for server in changes}
    for number in range(1, _CHANGES + 1):
        for change in changes.values():
            await change(number)
            await asyncio.sleep(_APART_SECONDS / len(changes))
    await asyncio.gather(*(server.idle() for server in changes))
    return {server: (server.cpu_seconds() - before[server]) / _CHANGES for server in changes}


async def _until_diagnosed(server: Server) -> None:
    async with asyncio.timeout(600):
        while await _open_problems(server) < NODE_COUNT:  # noqa: ASYNC110
            await asyncio.sleep(2)


async def _settle(server: Server) -> None:
    async with asyncio.timeout(600):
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
