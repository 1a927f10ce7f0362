"""How soon a change reaches a browser's event stream, during a scale-up."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from statistics import quantiles

import aiohttp

from benchmarks.load import addresses_of, bare_watch, each, full_node, name_of
from benchmarks.report import Figure, span
from benchmarks.server import API, PAGES, Server, serving
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.client import poll
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.resources import CSRS, NODES, Object

_NODES = 1000
_TARGET_SECONDS = 0.25


async def live_updates(plane: ControlPlane) -> AsyncIterator[Figure]:
    bare: dict[str, float] = {}
    ours: dict[str, float] = {}
    answers: dict[str, list[float]] = {"/healthz": [], PAGES: [], f"{PAGES}/backlog": []}

    def note(obj: Object) -> None:
        bare.setdefault(obj["metadata"]["name"], time.perf_counter())

    async def join(number: int) -> None:
        await admin.approve(await admin.file_client(name_of(number)))
        await admin.create(full_node(number))
        await admin.file_serving(name_of(number), addresses_of(number))

    async def all_arrived() -> bool:
        return len(bare) == len(ours) == 3 * _NODES

    async with (
        Admin(plane) as admin,
        serving(plane.kubeconfig) as server,
        bare_watch(plane, CSRS, note),
        bare_watch(plane, NODES, note),
        server.http.get(f"{API}/events") as stream,
        asyncio.TaskGroup() as group,
    ):
        readers = [group.create_task(_read(stream, ours)), group.create_task(_ask(server, answers))]
        await each(join, range(_NODES))
        await poll("every event", all_arrived)
        for reader in readers:
            reader.cancel()
    late = quantiles([ours[name] - bare[name] for name in bare], n=20)[-1]
    yield Figure(
        "Event stream behind a bare watch, 1,000 nodes joining (p95)",
        span(late),
        target=f"at most {span(_TARGET_SECONDS)}",
        met=late <= _TARGET_SECONDS,
    )
    for path, seconds in answers.items():
        yield Figure(f"Slowest answer of {path} meanwhile", span(max(seconds)))


async def _read(stream: aiohttp.ClientResponse, arrived: dict[str, float]) -> None:
    async for line in stream.content:
        if line.startswith(b"data:") and (name := json.loads(line[5:]).get("name")):
            arrived.setdefault(name, time.perf_counter())


async def _ask(server: Server, answers: dict[str, list[float]]) -> None:
    while True:
        for path, seconds in answers.items():
            seconds.append(await server.seconds_for(path))
            await asyncio.sleep(0.3)
