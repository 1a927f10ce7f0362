"""The history that one node's join leaves in the database.

Method: a real server's rule approves a client and a serving request for each of 500 nodes, which
register and become Ready. The requests are then deleted, as Kubernetes does after an hour. The
figure is the growth of the database over that of a server which saw no join, divided by the joins.
Both are measured with the server stopped: SQLite's file after VACUUM, and PostgreSQL's tables, with
their indexes, after VACUUM FULL. The baseline is the compact JSON of the same two requests and the
Node, as the API server returns them. Keys are P-256, the sandbox's CA is too, and a Node has no
labels to speak of. An RSA CA and a cloud's labels add to each join.
"""

import asyncio
import json
import sqlite3
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.churn import POLICY, join, remove
from benchmarks.load import each
from benchmarks.report import Figure
from benchmarks.server import serving
from benchmarks.sizes import Size, postgres_sizes, sqlite_sizes
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.postgres import Postgres

_JOINS = 500
_TARGET_KB = 14


async def footprint(plane: ControlPlane) -> AsyncIterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "history.db")
        measure = partial(_vacuumed_file, file)
        yield await _figure(plane, "SQLite", f"sqlite:///{file}", measure, _TARGET_KB)
    with Postgres() as postgres:
        url = postgres.create_database()
        yield await _figure(plane, "PostgreSQL", url, partial(_vacuumed_tables, postgres, url))


def _vacuumed_file(file: Path) -> tuple[int, dict[str, Size]]:
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("VACUUM")
    return file.stat().st_size, sqlite_sizes(file)


def _vacuumed_tables(postgres: Postgres, url: str) -> tuple[int, dict[str, Size]]:
    postgres.sql("VACUUM FULL", url)
    sizes = postgres_sizes(postgres, url)
    return sum(size.bytes for size in sizes.values()), sizes


async def _figure(
    plane: ControlPlane,
    name: str,
    url: str,
    measure: Callable[[], tuple[int, dict[str, Size]]],
    target: int | None = None,
) -> Figure:
    async with Admin(plane) as admin:
        await admin.clear()
        async with serving(plane.kubeconfig, url, POLICY) as server:
            await server.idle()
        empty, before = await asyncio.to_thread(measure)
        async with serving(plane.kubeconfig, url, POLICY) as server:
            joins = await each(partial(join, admin), range(_JOINS))
            await each(lambda objects: remove(admin, objects[:2]), joins)
            await server.idle()
    full, after = await asyncio.to_thread(measure)
    # An intent and an outcome for each request. Less would mean that history was lost.
    for table, rows in {"ledger": 4, "requests": 2, "request_audits": 2, "nodes": 1}.items():
        if after[table].rows - before[table].rows < rows * _JOINS:
            raise RuntimeError(f"{table} has only {after[table].rows} rows after {_JOINS} joins")
    ours = (full - empty) / _JOINS / 1000
    ledger = (after["ledger"].bytes - before["ledger"].bytes) / _JOINS / 1000
    plain = (
        sum(len(json.dumps(objects, separators=(",", ":"))) for objects in joins) / _JOINS / 1000
    )
    return Figure(
        f"History for one node's join, {name}",
        f"{ours:.1f} KB, of which {ledger:.1f} KB is the ledger",
        f"{plain:.1f} KB (the JSON of its two requests and its Node)",
        f"{ours / plain:.2f}x",
        f"at most {target} KB" if target else "",
        ours <= target if target else None,
    )
