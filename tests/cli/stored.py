"""A stored history, and the command run beside the test's event loop."""

import asyncio

from joinwatch.model.ledger import Action, Draft, Outcome
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.notices import Notices
from joinwatch.store.schema import open_database
from tests.formats.command import joinwatch


async def run(*arguments):
    return await asyncio.to_thread(joinwatch, *arguments)


async def append(url, cluster, count):
    drafts = [
        Draft("alice", Action.APPROVE, Outcome.APPROVED, node=f"worker-{number % 2}")
        for number in range(count)
    ]
    async with open_database(url) as database:
        store = await ClusterStore.open(database, Notices(database), cluster)
        return await store.ledger.append(drafts)


async def alter(url, statement):
    async with open_database(url) as database, database.write() as connection:
        await connection.exec_driver_sql(statement)
