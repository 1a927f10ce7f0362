"""A policy of 5,000 hosts and 500 rules is replaced while 4,000 requests wait."""

import asyncio
from collections.abc import AsyncIterator

import yaml

from benchmarks.load import addresses_of, each, name_of
from benchmarks.report import Figure, span
from benchmarks.server import API, Server, serving
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane

_HOSTS = 5000
_RULES = 500
_WAITING = 4000
_RELOADS = 3


async def policy_reload(plane: ControlPlane) -> AsyncIterator[Figure]:
    async with Admin(plane) as admin:
        await each(admin.file_client, map(name_of, range(_WAITING)))
    async with serving(plane.kubeconfig, policy=_policy(0)) as server:
        await server.idle()
        quiet = await _slowest_probe(server, asyncio.create_task(asyncio.sleep(10)))
        slowest = await _slowest_probe(server, asyncio.create_task(_reload(server)))
    yield Figure(
        f"Slowest /healthz while {_HOSTS:,} hosts and {_RULES} rules are reloaded "
        f"over {_WAITING:,} waiting requests",
        span(slowest),
        f"{span(quiet)} (with no reload)",
        target="at most 0.5 s",
        met=slowest <= 0.5,
    )


def _policy(edition: int) -> str:
    """Each rule covers ten hosts. It is a dry run, so the requests stay."""
    hosts = [{"name": name_of(n), "addresses": addresses_of(n)[1:]} for n in range(_HOSTS)]
    rules = [
        {
            "name": f"edition-{edition}-rack-{number}",
            "nodes": [f"worker-{number:04}*", f"*.rack{number}.example.com"],
            "networks": ["10.0.0.0/8"],
            "auto": ["client", "serving"],
        }
        for number in range(_RULES)
    ]
    return yaml.safe_dump({"automation": {"dry_run": True}, "hosts": hosts, "rules": rules})


async def _reload(server: Server) -> None:
    for edition in range(1, _RELOADS + 1):
        server.policy_file.write_text(await asyncio.to_thread(_policy, edition))
        async with asyncio.timeout(120):
            while f"edition-{edition}-" not in str(await server.json(API)):  # noqa: ASYNC110
                await asyncio.sleep(0.5)
        await server.idle()


async def _slowest_probe(server: Server, until: asyncio.Task[None]) -> float:
    slowest = 0.0
    while not until.done():
        slowest = max(slowest, await server.seconds_for("/healthz"))
        await asyncio.sleep(0.02)
    await until
    return slowest
