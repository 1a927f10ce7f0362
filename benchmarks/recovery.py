"""How soon a large cluster is live again, after a dropped connection and after a restart."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from statistics import median

from benchmarks.load import bare_client
from benchmarks.relay import relaying
from benchmarks.report import Figure, span
from benchmarks.server import Server, serving
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.resources import CSRS, NODES

_ROUNDS = 3
_OUTAGE_SECONDS = 10
_TARGET_SECONDS = 5


async def recovery(plane: ControlPlane, admin: Admin) -> AsyncIterator[Figure]:
    """The clock starts when the connection is back, or when the API server says it is ready."""
    # The sandbox would restart it with the API server, on the same two cores.
    await asyncio.to_thread(plane.stop_controller_manager)
    async with relaying(plane) as relay, serving(relay.kubeconfig) as server:

        async def drop() -> None:
            relay.close()
            await admin.file_client("filed-meanwhile")
            await asyncio.sleep(_OUTAGE_SECONDS)
            await relay.open()

        # A cluster with so many requests has had one since joinwatch started.
        await admin.file_client("filed-before")
        dropped = [await _seconds_to_live(server, drop) for _ in range(_ROUNDS)]
    async with serving(plane.kubeconfig) as server:

        async def restart() -> None:
            await asyncio.to_thread(plane.restart_api_server)

        restarted = [await _seconds_to_live(server, restart) for _ in range(_ROUNDS)]
    bare = await _bare_lists(plane)
    for fault, times in (("a dropped connection", dropped), ("an API server's restart", restarted)):
        yield Figure(
            f"Live again after {fault}",
            span(median(times)),
            f"{span(bare)} (bare lists, not parsed)",
            f"{median(times) / bare:.2f}x",
            f"at most {_TARGET_SECONDS} s",
            median(times) <= _TARGET_SECONDS,
        )


async def _seconds_to_live(server: Server, fault: Callable[[], Awaitable[None]]) -> float:
    await server.idle()
    outage = asyncio.ensure_future(fault())
    while await server.is_live():  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    await outage
    started = time.perf_counter()
    async with asyncio.timeout(300):
        while not await server.is_live():  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    return time.perf_counter() - started


async def _bare_lists(plane: ControlPlane) -> float:
    async def fetch(path: str) -> None:
        await (await http.get(path)).read()

    async with bare_client(plane) as http:
        started = time.perf_counter()
        await asyncio.gather(fetch(NODES.path()), fetch(CSRS.path()))
        return time.perf_counter() - started
