"""Memory is mostly imports, so each command loads only what it needs."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SERVER = """
import asyncio, sys
import joinwatch.cli.main
from joinwatch.cli.runtime import import_logging
import_logging()
import joinwatch.service
from joinwatch.store.schema import open_database

async def open_twice():
    for _ in range(2):
        async with open_database(sys.argv[1]):
            pass

asyncio.run(open_twice())
print(*sys.modules)

from kubernetes_asyncio import client, watch
from sqlalchemy.ext.asyncio import AsyncSession
assert client.V1Node(kind="Node").kind == "Node" and client.CoreV1Api and watch.Watch
"""


def modules_after(code, *arguments):
    ran = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return set(ran.stdout.split())


def test_the_server_leaves_out_large_modules_and_the_library_still_works_whole(sqlite_url):
    large = {
        "alembic",
        "asyncpg",
        "sqlalchemy.orm",
        "rich",
        "pygments",
        "kubernetes_asyncio.client.models.v1_node",
    }
    assert modules_after(SERVER, sqlite_url) & large == set()


def test_the_command_line_starts_without_the_server():
    loaded = modules_after("import sys, joinwatch.cli.main; print(*sys.modules)")
    assert loaded & {"aiohttp", "sqlalchemy", "jinja2", "kubernetes_asyncio"} == set()
