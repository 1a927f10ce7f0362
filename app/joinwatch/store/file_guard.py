"""Notices when the SQLite file at our path is no longer the one that we write to.

SQLite does not: it goes on writing to a deleted file, and reads an overwritten one through its
cache and its write-ahead log. So we compare inodes, and every write counts up a stamp in the
file's header (`user_version`). A copy that is put back carries an older stamp.
"""

import os
import secrets
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import structlog

from joinwatch.store.loss import Loss

log = structlog.get_logger()

# Offsets in the header: https://www.sqlite.org/fileformat.html
_HEADER_BYTES = 100
_FORMAT = slice(18, 20)
_STAMP = slice(60, 64)
_WAL_FORMAT = b"\x02\x02"
_STAMPS = 2**31

BEGIN_WRITE = "BEGIN IMMEDIATE"


class FileLostError(Exception):
    pass


class FileGuard:
    """Every method blocks, so do not call any on the event loop."""

    def __init__(self, file: Path) -> None:
        """`file` is in WAL mode. Close the guard after every other connection to it."""
        self.loss: Loss | None = None
        self._file = file.absolute()
        self._log = Path(f"{file.resolve()}-wal")
        # Random, so that no copy from an earlier run and no other database has a stamp of ours.
        self._committed = self._newest = secrets.randbelow(_STAMPS)
        self._checkpointed = self._committed
        # While this connection is open, SQLite itself never removes the -wal file.
        self._connection = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
        self._connection_lock = threading.Lock()
        self._stamp_lock = threading.Lock()
        self._closed = False
        try:
            self._connection.execute(f"PRAGMA user_version = {self._committed}")
            self._checkpoint()
            self._log_identity = _identity(self._log.stat())
            # Kept open: closing any handle on the file would drop SQLite's locks.
            self._handle = os.open(file, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        except BaseException:
            self._connection.close()
            raise
        self._identity = _identity(os.fstat(self._handle))
        # A reader in another process can keep our first stamp out of the file for a while.
        self._inherited: int | None = _stamp_in(self._header())

    def require_same_file(self) -> None:
        """Blocks for four system calls.

        Once the file is lost, this fails until the process ends.
        """
        with self._stamp_lock:
            if self.loss is None and (loss := self._look()):
                self._lose(loss)
        if self.loss:
            raise FileLostError(self.loss.with_advice)

    def stamp(self, transaction: sqlite3.Connection) -> None:
        """Increment the stamp in a write transaction.

        Sets `loss` if we did not write the old one.
        """
        ((found,),) = transaction.execute("PRAGMA user_version").fetchall()
        with self._stamp_lock:
            # Accept both stamps, because a write that reported failure may still have been
            # committed.
            if found not in (self._committed, self._newest):
                self._lose(Loss.OVERWRITTEN)
                return
            self._committed, self._newest = found, (int(found) + 1) % _STAMPS
        transaction.execute(f"PRAGMA user_version = {self._newest}")

    def committed(self) -> None:
        self._committed = self._newest

    def checkpoint(self) -> None:
        """Copy the log into the main file, so that even a recent copy of it has an older stamp."""
        with self._connection_lock, suppress(FileLostError):
            if not self._closed:
                self.require_same_file()
                self._checkpoint()
                self.require_same_file()

    def close(self) -> None:
        with self._connection_lock:
            self._closed = True
            self._connection.close()
            os.close(self._handle)

    def _checkpoint(self) -> None:
        self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def _header(self) -> bytes:
        # Windows has no `pread`. The stamp lock keeps these two calls together.
        os.lseek(self._handle, 0, os.SEEK_SET)
        return os.read(self._handle, _HEADER_BYTES)

    def _look(self) -> Loss | None:
        if (found := _identity_at(self._file)) != self._identity:
            return Loss.SWAPPED if found else Loss.DELETED
        if _identity_at(self._log) != self._log_identity:
            return Loss.LOG_GONE
        header = self._header()
        if len(header) < _HEADER_BYTES or header[_FORMAT] != _WAL_FORMAT:
            return Loss.OVERWRITTEN
        stamp = _stamp_in(header)
        if (stamp - self._checkpointed) % _STAMPS <= (self._newest - self._checkpointed) % _STAMPS:
            self._checkpointed, self._inherited = stamp, None
        elif stamp != self._inherited:
            return Loss.OVERWRITTEN
        return None

    def _lose(self, loss: Loss) -> None:
        if self.loss is None:
            log.critical("the database was lost", file=str(self._file), reason=loss.value)
            self.loss = loss


class GuardedConnection(sqlite3.Connection):
    """Checks the file when it connects, and before and after each write.

    aiosqlite calls it in the connection's own thread, so the checks cost no extra trip there.
    """

    def __init__(self, guard: FileGuard, *arguments: Any, **options: Any) -> None:
        # Connecting would create an empty file, or apply our log to another database.
        guard.require_same_file()
        super().__init__(*arguments, **options)
        self._guard = guard
        self._stamped = False

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        if sql != BEGIN_WRITE:
            return super().execute(sql, parameters)
        self._guard.require_same_file()
        cursor = super().execute(sql)
        try:
            self._guard.stamp(self)
            self._guard.require_same_file()
        except BaseException:
            self.rollback()
            raise
        self._stamped = True
        return cursor

    def commit(self) -> None:
        stamped, self._stamped = self._stamped, False
        super().commit()
        if stamped:
            self._guard.committed()
            self._guard.require_same_file()

    def rollback(self) -> None:
        self._stamped = False
        super().rollback()


def _stamp_in(header: bytes) -> int:
    return int.from_bytes(header[_STAMP])


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _identity_at(path: Path) -> tuple[int, int] | None:
    try:
        return _identity(path.stat())
    except (FileNotFoundError, NotADirectoryError):
        return None
