"""Tells the other replicas that something in the store changed."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

import structlog
from sqlalchemy import Text, bindparam, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from joinwatch.model.watchdog import Watchdog
from joinwatch.store.database import STATEMENT_SECONDS, Database, StoreError, as_store_error

log = structlog.get_logger()

_CHANNEL = "joinwatch"
_NOTIFY = select(func.pg_notify(_CHANNEL, bindparam("notice", type_=Text)))
_PING_SECONDS = 2.0


class Notices:
    """On SQLite there is nobody to tell, and this does nothing."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._callbacks: defaultdict[str, list[Callable[[], None]]] = defaultdict(list)

    def on(self, cluster_id: int, topic: str, callback: Callable[[], None]) -> None:
        """Subscribe. The listener is also called after a reconnection, as notices may be lost."""
        self._callbacks[f"{cluster_id}:{topic}"].append(callback)

    async def send(self, connection: AsyncConnection, cluster_id: int, topic: str) -> None:
        """Delivered if and when the connection's transaction commits."""
        if self._database.is_postgres:
            await connection.execute(_NOTIFY, {"notice": f"{cluster_id}:{topic}"})

    async def run(self, watchdog: Watchdog) -> None:
        while True:
            watchdog.back_within(2 * STATEMENT_SECONDS)
            try:
                await self._listen(watchdog)
            except StoreError as error:
                log.debug("not listening to other replicas", reason=str(error))
            await asyncio.sleep(_PING_SECONDS)

    async def _listen(self, watchdog: Watchdog) -> None:
        session = await self._database.dedicated()
        try:
            with as_store_error(self._database.label):
                driver = (await session.get_raw_connection()).driver_connection
                assert driver is not None
                await driver.add_listener(_CHANNEL, lambda *notice: self._deliver(notice[-1]))
                for key in self._callbacks:
                    self._deliver(key)
                while True:
                    watchdog.back_within(_PING_SECONDS + STATEMENT_SECONDS)
                    await asyncio.sleep(_PING_SECONDS)
                    await driver.execute("SELECT 1")
        finally:
            with suppress(StoreError), as_store_error(self._database.label):
                await session.invalidate()
                await session.close()

    def _deliver(self, key: str) -> None:
        for callback in self._callbacks.get(key, ()):
            callback()
