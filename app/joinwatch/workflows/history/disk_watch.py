"""Follows the size of the database, to warn before its disk is full."""

import time
from contextlib import suppress

import structlog

from joinwatch.aio import Wakeup
from joinwatch.model.disk import DiskStatus, SizeSample, forecast, with_sample
from joinwatch.model.errors import JoinwatchError
from joinwatch.model.text import printable
from joinwatch.model.value import wall_clock
from joinwatch.model.watchdog import Watchdog
from joinwatch.store import size
from joinwatch.store.database import STATEMENT_SECONDS, Database, StoreError
from joinwatch.store.schema import open_for_reading

log = structlog.get_logger()

_EVERY_SECONDS = 60.0
# A first start stores all that the clusters hold. That is not growth.
_SETTLE_SECONDS = 600.0


class DiskWatch:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.status = DiskStatus()

    async def run(self, watchdog: Watchdog) -> None:
        settled_at = time.monotonic() + _SETTLE_SECONDS
        while True:
            watchdog.back_within(8 * STATEMENT_SECONDS)
            await self.turn(settled=time.monotonic() >= settled_at)
            await Wakeup().wait(watchdog, _EVERY_SECONDS)

    async def turn(self, settled: bool) -> None:
        try:
            samples = await size.stored_samples(self._database)
            used, free = await size.used_and_free(self._database)
        except StoreError as error:
            self.status = _unknown(error)
            return
        last = SizeSample(wall_clock(), used)
        was_filling, self.status = self.status.filling, forecast(samples, last, free)
        if self.status.filling and not was_filling:
            log.warning("the database's disk is filling", reason=self.status.message)
        if settled and (newer := with_sample(samples, last)) != samples:
            # The recorder reports a database that cannot be written.
            with suppress(StoreError):
                await size.store_samples(self._database, newer)


async def look_once(url: str) -> DiskStatus:
    """Beside a server, from the sizes that it has stored. Nothing is written."""
    try:
        async with open_for_reading(url) as database:
            samples = await size.stored_samples(database)
            used, free = await size.used_and_free(database)
    except JoinwatchError as error:
        return _unknown(error)
    return forecast(samples, SizeSample(wall_clock(), used), free)


def _unknown(error: JoinwatchError) -> DiskStatus:
    return DiskStatus(f"The size of the database is not known: {printable(str(error), 600)}")
