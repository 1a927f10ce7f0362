"""Measures the database, and keeps its earlier sizes in a fact, so that they outlive a restart."""

import asyncio
import shutil

import msgspec
from sqlalchemy import func, select, text

from joinwatch.model.disk import SizeSample
from joinwatch.model.history import Fact
from joinwatch.model.value import Value
from joinwatch.store.database import Database, as_store_error
from joinwatch.store.records import write_records
from joinwatch.store.tables import clusters, facts

_KIND = "database-size"
_PAGES = text(
    "SELECT page_size * (page_count - freelist_count), page_size * freelist_count "
    "FROM pragma_page_size, pragma_page_count, pragma_freelist_count"
)
# A fact needs a cluster. This one is about all of them, so it goes to the first that was stored.
_FIRST_CLUSTER = select(func.min(clusters.c.id))


class _Samples(Value, frozen=True):
    samples: tuple[SizeSample, ...]


async def used_and_free(database: Database) -> tuple[int, int | None]:
    """In bytes. SQLite uses the pages that pruning has freed before the file grows."""
    async with database.read() as connection:
        if database.file is None:
            size = await connection.execute(select(func.pg_database_size(func.current_database())))
            return size.scalar_one(), None
        used, reusable = (await connection.execute(_PAGES)).one()
    with as_store_error(database.label):
        disk = await asyncio.to_thread(shutil.disk_usage, database.file)
    return used, disk.free + reusable


async def stored_samples(database: Database) -> tuple[SizeSample, ...]:
    query = select(facts.c.body).where(
        facts.c.cluster_id == _FIRST_CLUSTER.scalar_subquery(),
        facts.c.kind == _KIND,
        facts.c["key"] == _key(database),
    )
    async with database.read() as connection:
        body = await connection.scalar(query)
    try:
        return msgspec.json.decode(body or "", type=_Samples).samples
    except msgspec.DecodeError:
        return ()


async def store_samples(database: Database, samples: tuple[SizeSample, ...]) -> None:
    fact = Fact(_KIND, _key(database), samples[-1].at, _Samples(samples), lasting=True)
    async with database.write() as connection:
        cluster_id = (await connection.execute(_FIRST_CLUSTER)).scalar_one()
        await write_records(database, connection, cluster_id, [fact])


def _key(database: Database) -> str:
    """After a copy to PostgreSQL, SQLite's sizes say nothing about growth."""
    return database.url.get_backend_name()
