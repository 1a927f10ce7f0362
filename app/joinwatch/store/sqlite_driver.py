"""aiosqlite, with one trip to its thread for each statement.

While the event loop is busy, every trip waits for a turn of the loop, and every row for the
interpreter lock. Left alone, SQLAlchemy makes four trips for a statement, and writes row by row.
"""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, Self, TypeVar

import aiosqlite

T = TypeVar("T")
Row = Sequence[Any]

_INSERT = re.compile(r"(INSERT INTO [^?]+ VALUES )(\(\?(?:, \?)*\))([^?]*)")
# Few sizes, so that SQLite need not prepare a new statement for each batch. 64 rows of the widest
# table stay within the 999 parameters that SQLite allowed before 3.32.
_ROWS_A_STATEMENT = (64, 8, 1)
# How many rows come back with the statement itself. A stream reads the rest as it goes.
_FIRST_ROWS = 100


class Driver(aiosqlite.Connection):
    def __init__(self, connect: Callable[[], sqlite3.Connection]) -> None:
        super().__init__(connect, iter_chunk_size=_FIRST_ROWS)
        # As SQLAlchemy does, so that a connection that was left open cannot keep the process alive.
        self._thread.daemon = True
        self._begin: str | None = None

    def begin(self, statement: str) -> None:
        """It is sent together with the first statement of the transaction."""
        self._begin = statement

    def cursor(self) -> "_Cursor":  # type: ignore[override]
        return _Cursor(self)

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        result: T = await self._execute(work, *arguments)  # type: ignore[no-untyped-call]
        return result

    def begun(self) -> sqlite3.Connection:
        """Call this only in the thread."""
        if self._begin and not self._conn.in_transaction:
            self._conn.execute(self._begin)
        return self._conn

    async def write_alone(self, begin: str, sql: str, rows: Sequence[Row]) -> None:
        """A whole transaction in one trip. Once sent, it ends even if the caller is cancelled."""

        def write() -> None:
            connection = self._conn
            try:
                connection.execute(begin)
                for statement in _joined(sql, rows):
                    connection.execute(*statement)
                connection.commit()
            except BaseException:
                connection.rollback()
                raise

        await self.in_thread(write)

    async def commit(self) -> None:
        await self.in_thread(lambda: self.begun().commit())
        self._begin = None

    async def rollback(self) -> None:
        if self._begin:
            await super().rollback()
            self._begin = None


class _Cursor:
    """What SQLAlchemy asks of a cursor."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._cursor: sqlite3.Cursor | None = None
        self._rows: list[Row] = []
        # Also while a statement runs: whoever is cancelled then must still close SQLite's cursor.
        self._unfinished = False
        self.description: Any = None
        self.rowcount = -1
        self.lastrowid: int | None = None

    async def __aenter__(self) -> Self:
        return self

    async def execute(self, sql: str, parameters: Row = ()) -> None:
        self._unfinished = True
        await self._driver.in_thread(self._run, [(sql, parameters)])

    async def executemany(self, sql: str, rows: Sequence[Row]) -> None:
        self._unfinished = True
        await self._driver.in_thread(self._run, list(_joined(sql, rows)))

    async def fetchmany(self, size: int) -> list[Row]:
        if self._cursor and self._unfinished and len(self._rows) < size:
            self._rows += await self._driver.in_thread(
                self._cursor.fetchmany, size - len(self._rows)
            )
        rows, self._rows = self._rows[:size], self._rows[size:]
        return rows

    async def fetchall(self) -> list[Row]:
        if self._unfinished:
            await self._driver.in_thread(self._read_rest)
        rows, self._rows = self._rows, []
        return rows

    async def close(self) -> None:
        if self._unfinished:
            await self._driver.in_thread(self._finish)

    def _run(self, statements: Sequence[tuple[str, Row]]) -> None:
        cursor = self._cursor = self._driver.begun().cursor()
        self.rowcount = sum(cursor.execute(*statement).rowcount for statement in statements)
        self.description, self.lastrowid = cursor.description, cursor.lastrowid
        self._rows = cursor.fetchmany(_FIRST_ROWS)
        if len(self._rows) < _FIRST_ROWS:
            self._finish()

    def _read_rest(self) -> None:
        self._rows += self._cursor or ()
        self._finish()

    def _finish(self) -> None:
        if self._cursor:
            self._cursor.close()
        self._cursor, self._unfinished = None, False


def _joined(sql: str, rows: Sequence[Row]) -> Iterator[tuple[str, Row]]:
    """Statements that do the same as running `sql` for each row in turn."""
    insert = _INSERT.fullmatch(sql)
    if insert is None:
        yield from ((sql, row) for row in rows)
        return
    start, (head, values, tail) = 0, insert.groups()
    for size in _ROWS_A_STATEMENT:
        while start + size <= len(rows):
            parameters = list(chain.from_iterable(rows[start : start + size]))
            yield head + ", ".join([values] * size) + tail, parameters
            start += size
