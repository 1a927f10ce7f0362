"""Reads one cluster's declarations, and changes each together with its ledger entry."""

from collections.abc import Callable
from typing import TypeVar

from joinwatch.model.declarations import Declaration
from joinwatch.model.ledger import Draft
from joinwatch.store.database import Database
from joinwatch.store.declaration_rows import TOPIC, DeclarationRows
from joinwatch.store.ledger import Ledger
from joinwatch.store.notices import Notices

D = TypeVar("D", bound=Declaration)
# From what is stored, to what shall be stored and the entry that says so. None is no declaration.
Edit = Callable[[D | None], tuple[D | None, Draft | None]]


class DeclarationStore:
    def __init__(
        self, database: Database, notices: Notices, cluster_id: int, ledger: Ledger
    ) -> None:
        self._database = database
        self.is_shared = database.is_postgres
        self._notices = notices
        self._cluster_id = cluster_id
        self._ledger = ledger
        self._rows = DeclarationRows(database, cluster_id)

    async def all(self, key: str | None = None) -> list[Declaration]:
        """With a key, only those under it."""
        # A database that has lost history must not lift a quarantine.
        self._database.require_no_loss()
        async with self._database.read() as connection:
            found = await self._rows.read(connection, None if key is None else [key])
        return list(found.values())

    async def change(self, kind: type[D], key: str, edit: Edit[D]) -> D | None:
        """Returns what is stored afterwards. No other replica can come between read and write."""
        self._database.require_no_loss()
        async with self._database.write() as connection:
            await self._ledger.lock(connection)
            old = (await self._rows.read(connection, [key])).get((kind, key))
            new, draft = edit(old)
            entries = await self._ledger.append_in(connection, [draft]) if draft else []
            if new != old:
                await self._rows.write(connection, kind, key, new)
                await self._notices.send(connection, self._cluster_id, TOPIC)
        self._ledger.guard.committed(entries)
        return new
