"""Fills the sandbox, and reads it as plainly as a client can."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

import aiohttp

from joinwatch.sandbox import objects
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.resources import Object, Resource

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 16
_IMAGES = [
    {
        "names": [
            f"registry.example.com/team/app-{n}@sha256:{hashlib.sha256(bytes(n)).hexdigest()}",
            f"registry.example.com/team/app-{n}:v1.{n}.0",
        ],
        "sizeBytes": 100_000_000 + n,
    }
    for n in range(50)
]


async def each(work: Callable[[T], Awaitable[R]], items: Iterable[T]) -> list[R]:
    remaining, results = iter(items), []

    async def worker() -> None:
        for item in remaining:
            results.append(await work(item))

    await asyncio.gather(*(worker() for _ in range(AT_ONCE)))
    return results


def name_of(number: int) -> str:
    return f"worker-{number:05}"


def addresses_of(number: int) -> list[str]:
    return [name_of(number), f"10.{1 + number // 62500}.{number // 250 % 250}.{number % 250 + 1}"]


def full_node(number: int) -> Object:
    node = objects.node(name_of(number), addresses_of(number))
    node["status"]["images"] = _IMAGES
    return node


def bare_client(plane: ControlPlane) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        plane.url,
        headers={"Authorization": f"Bearer {plane.admin_token}"},
        connector=aiohttp.TCPConnector(ssl=plane.ssl_context()),
        read_bufsize=2**20,
        raise_for_status=True,
    )


@asynccontextmanager
async def bare_watch(
    plane: ControlPlane, resource: Resource, on_object: Callable[[Object], None]
) -> AsyncIterator[None]:
    async with bare_client(plane) as http:
        listing = await (await http.get(resource.path(), params={"limit": 1})).json()
        params = {"watch": "1", "resourceVersion": listing["metadata"]["resourceVersion"]}
        async with http.get(resource.path(), params=params) as response:

            async def follow() -> None:
                async for line in response.content:
                    on_object(json.loads(line)["object"])

            task = asyncio.create_task(follow())
            try:
                yield
            finally:
                task.cancel()
