"""50 quiet clusters in one process, on PostgreSQL, under one large policy.

The clusters are 50 contexts of one API server. joinwatch watches and stores each by itself.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import yaml

from benchmarks.load import addresses_of, bare_client, each, full_node, name_of
from benchmarks.report import Figure
from benchmarks.server import Server, megabytes, serving
from joinwatch.cluster.resources import BUILT_IN
from joinwatch.model.resources import Resource
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.postgres import Postgres

CLUSTERS = 50
_NODES = 20
_HOSTS = 5000
_RULES = 500
_SETTLE_SECONDS = 15
# Every regular chore comes round in this time, except that 50 chains are read again every 300 s.
_QUIET_SECONDS = 60
_CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'joinwatch'"


@dataclass(frozen=True)
class _Cost:
    core_share: float
    connections: int
    megabytes: float


async def fleet(plane: ControlPlane) -> AsyncIterator[Figure]:
    async with Admin(plane) as admin:
        await each(lambda number: admin.create(full_node(number)), range(_NODES))
    with Postgres() as postgres:
        one = await _cost(plane, postgres, 1)
        many = await _cost(plane, postgres, CLUSTERS)
    bare = await _bare_watches(plane)
    yield Figure(
        f"CPU for {CLUSTERS} quiet clusters",
        f"{many.core_share:.1%} of a core",
        f"{bare:.1%} (bare watches); {one.core_share:.1%} (one cluster)",
        f"{many.core_share / bare:.2f}x",
        "at most 5%",
        many.core_share <= 0.05,
    )
    yield Figure(
        "PostgreSQL connections, the most at once",
        str(many.connections),
        f"{one.connections} (one cluster)",
        f"{many.connections / one.connections:.2f}x",
        "at most 20",
        many.connections <= 20,
    )
    yield Figure(
        f"Peak memory, with a policy of {_HOSTS:,} hosts and {_RULES} rules",
        f"{many.megabytes:.0f} MB",
        f"{one.megabytes:.0f} MB (one cluster)",
        f"{many.megabytes / one.megabytes:.2f}x",
        "at most 300 MB",
        many.megabytes <= 300,
    )


async def _cost(plane: ControlPlane, postgres: Postgres, count: int) -> _Cost:
    names = [f"cluster-{number:02}" for number in range(count)]
    database, most = postgres.create_database(), 0

    async def count_connections() -> None:
        nonlocal most
        while True:
            most = max(most, int(await asyncio.to_thread(postgres.sql, _CONNECTIONS)))
            await asyncio.sleep(0.5)

    counter = asyncio.create_task(count_connections())
    try:
        async with serving(_kubeconfig(plane, names), database, _policy(), names) as server:
            await _look_at(server, names)
            await asyncio.sleep(_SETTLE_SECONDS)
            cpu, started = server.cpu_seconds(), time.perf_counter()
            await asyncio.sleep(_QUIET_SECONDS)
            share = (server.cpu_seconds() - cpu) / (time.perf_counter() - started)
            await _require_working(server)
            return _Cost(share, most, megabytes(server.pid))
    finally:
        counter.cancel()


async def _look_at(server: Server, names: list[str]) -> None:
    """What pages and metrics keep in memory counts too, and so do the connections they need."""
    await each(server.seconds_for, [f"/clusters/{name}" for name in names])
    await server.seconds_for("/metrics")


async def _require_working(server: Server) -> None:
    """A server that has stopped working would be cheap too."""
    await server.seconds_for("/readyz")
    for cluster in (await server.json("/api/v1/clusters"))["items"]:
        if cluster["state"] != "live" or cluster["store_error"]:
            raise RuntimeError(f"{cluster['name']} is not live, or is not being recorded")


def _kubeconfig(plane: ControlPlane, names: list[str]) -> Path:
    """Each context has its own cluster and user, so that the file is as long as a fleet's."""
    config = yaml.safe_load(plane.kubeconfig.read_text())
    for part in ("clusters", "users"):
        config[part] = [config[part][0] | {"name": name} for name in names]
    config["contexts"] = [{"name": n, "context": {"cluster": n, "user": n}} for n in names]
    text = yaml.safe_dump(json.loads(json.dumps(config)))
    return plane.workspace.write(f"kubeconfig-of-{len(names)}", text)


def _policy() -> str:
    # A host that is absent and no spare is a problem, and a cluster with problems is not quiet.
    hosts = [
        {"name": name_of(number), "addresses": addresses_of(number)[1:], "spare": number >= _NODES}
        for number in range(_HOSTS)
    ]
    rules = [
        {
            "name": f"rack-{number}",
            "nodes": [f"rack{number}-*"],
            "networks": [f"172.{16 + number // 250}.{number % 250}.0/24"],
            "dns_names": ["{node}"],
            "auto": ["client", "serving"],
        }
        for number in range(_RULES)
    ]
    return yaml.safe_dump({"hosts": hosts, "rules": rules})


async def _bare_watches(plane: ControlPlane) -> float:
    """The share of a core that it takes to hold the same watches open and parse their events."""

    async def follow(http: aiohttp.ClientSession, resource: Resource) -> None:
        listing = await (await http.get(resource.path, params=resource.selectors)).json()
        version = listing["metadata"]["resourceVersion"]
        while True:
            params = {"watch": "1", "resourceVersion": version, "timeoutSeconds": "30"}
            params |= {"allowWatchBookmarks": "true", **resource.selectors}
            async with http.get(resource.path, params=params) as response:
                async for line in response.content:
                    version = json.loads(line)["object"]["metadata"]["resourceVersion"]

    async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:
        clients = [await stack.enter_async_context(bare_client(plane)) for _ in range(CLUSTERS)]
        tasks = [group.create_task(follow(http, kind)) for http in clients for kind in BUILT_IN]
        await asyncio.sleep(_SETTLE_SECONDS)
        cpu, started = time.process_time(), time.perf_counter()
        await asyncio.sleep(_QUIET_SECONDS)
        share = (time.process_time() - cpu) / (time.perf_counter() - started)
        for task in tasks:
            task.cancel()
    return share
