"""The files of a folder, an archive or a single file, as streams. Nothing is extracted."""

import bz2
import gzip
import io
import lzma
import os
import stat
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from joinwatch.cluster.dump import limits
from joinwatch.cluster.dump.limits import DamagedError, TooLargeError
from joinwatch.model.errors import InvalidInputError
from joinwatch.model.value import Value

STANDARD_INPUT = Path("-")
CHUNK = 1 << 18
# What a damaged, cut or encrypted stream raises.
READ_ERRORS = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    DamagedError,
)

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"BZh": bz2.open,
}
_UNSUPPORTED = {b"\x28\xb5\x2f\xfd": "zstd", b"7z\xbc\xaf": "7-Zip", b"Rar!": "RAR"}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_TAR_BLOCK = 512

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class File(Value, frozen=True):
    """It can be opened only until the next one is asked for."""

    # Inside the dump, with forward slashes.
    path: str
    open: Opener
    # It is the whole dump, so its name says nothing of whether it matters.
    alone: bool = False


def why_unreadable(error: Exception) -> str:
    if isinstance(error, DamagedError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return "it is cut short or damaged"


class _Forward(io.RawIOBase):
    """Makes any stream seek forwards by reading, and reports how much it gave."""

    def __init__(self, stream: IO[bytes], count: Callable[[int], None]) -> None:
        self._stream = stream
        self._count = count
        self._position = 0
        self._ahead = b""
        self.last_read = b""

    def head(self) -> bytes:
        """The first bytes, which stay unread. A pipe's `peek` may give too few."""
        self._ahead = self._ahead or self._stream.read(_TAR_BLOCK)
        return self._ahead

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        # tarfile reads a header's extension whole, whatever size it claims.
        if not 0 <= size <= 4 * limits.MIB:
            raise DamagedError("a header of the archive is damaged")
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        self.last_read = data = data + self._stream.read(size - len(data))
        self._position += len(data)
        self._count(len(data))
        return data

    def readinto(self, buffer: Any, /) -> int:
        data = self.read(min(len(buffer), CHUNK))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, position: int, whence: int = 0, /) -> int:
        if position < self._position:
            raise DamagedError("a header of the archive is damaged")
        while self._position < position and self.read(min(position - self._position, CHUNK)):
            pass
        return self._position


class Files:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._files = self._bytes = 0

    def __iter__(self) -> Iterator[File]:
        """Raises one of READ_ERRORS where an archive breaks off."""
        for file in self._all():
            self._files += 1
            if self._files > limits.FILES:
                raise TooLargeError(f"it has over {limits.FILES:,} files")
            yield file

    def _all(self) -> Iterator[File]:
        if self._path == STANDARD_INPUT:
            yield from self._of_stream(sys.stdin.buffer, "standard input")
        elif self._path.is_dir():
            yield from self._of_folder()
        else:
            with self._path.open("rb") as stream:
                yield from self._of_stream(stream, self._path.name)

    def _expect(self, size: int) -> None:
        if self._bytes + size > limits.UNPACKED_BYTES:
            raise TooLargeError(f"it unpacks to over {limits.UNPACKED_BYTES // limits.GIB} GiB")

    def _count(self, size: int) -> None:
        self._expect(size)
        self._bytes += size

    def _unpacked(self, stream: IO[bytes], counted: bool = False) -> _Forward:
        """Goes by the content, because a browser unpacks a download and keeps its name."""
        plain = _Forward(stream, lambda _: None)
        for magic, unpack in _UNPACKERS.items():
            if plain.head().startswith(magic):
                return _Forward(unpack(plain), self._count)
        return plain if counted else _Forward(cast("IO[bytes]", plain), self._count)

    def _file(self, path: str, open_raw: Opener, counted: bool = False) -> File:
        @contextmanager
        def opened() -> Iterator[IO[bytes]]:
            with open_raw() as stream:
                yield io.BufferedReader(self._unpacked(stream, counted), CHUNK)

        return File(path.replace("\\", "/").removeprefix("./"), opened)

    def _of_stream(self, stream: IO[bytes], name: str) -> Iterator[File]:
        content = self._unpacked(stream)
        head = content.head()
        for magic, packer in _UNSUPPORTED.items():
            if head.startswith(magic):
                raise InvalidInputError(
                    f"it is packed with {packer}; unpack it, and give the folder"
                )
        if head.startswith(_ZIP):
            yield from self._of_zip(stream)
        elif head[257:262] == b"ustar":
            yield from self._of_tar(content)
        else:
            yield File(name, lambda: nullcontext(io.BufferedReader(content, CHUNK)), alone=True)

    def _of_folder(self) -> Iterator[File]:
        # From the folder's own name, so that a part of a dump is still recognised by its path.
        folders = [(str(self._path), self._path.resolve().name)]
        while folders:
            folder, inside = folders.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                yield File(f"{inside}/", partial(_refuse, why_unreadable(error)))
                continue
            for entry in entries:
                path = f"{inside}/{entry.name}"
                if entry.is_dir(follow_symlinks=False):
                    folders.append((entry.path, path))
                elif entry.is_file(follow_symlinks=False):
                    yield self._file(path, partial(_open_no_link, entry.path))
                else:
                    yield File(path, _refuse_link)

    def _of_tar(self, content: _Forward) -> Iterator[File]:
        with tarfile.open(fileobj=cast("IO[bytes]", content), mode="r:") as archive:
            while member := archive.next():
                # It would remember every header.
                archive.members.clear()  # type: ignore[attr-defined]
                self._expect(member.size)
                if member.isreg() and not member.issparse():
                    yield self._file(member.name, partial(_open_member, archive, member), True)
                elif not member.isdir():
                    yield File(member.name, _refuse_link)
        # tarfile takes a bad header for the end of the archive.
        if content.last_read != bytes(_TAR_BLOCK):
            raise DamagedError("it is cut short or damaged")
        # A compressed stream's checksum is at its end.
        while content.read(CHUNK):
            pass

    def _of_zip(self, stream: IO[bytes]) -> Iterator[File]:
        if not stream.seekable():
            raise InvalidInputError("a zip archive cannot be read from a pipe; give its path")
        try:
            archive = zipfile.ZipFile(stream)
        except (NotImplementedError, ValueError):
            raise DamagedError("it is cut short or damaged") from None
        with archive:
            self._expect(sum(member.file_size for member in archive.infolist()))
            for member in archive.infolist():
                if stat.S_ISLNK(member.external_attr >> 16):
                    yield File(member.filename, _refuse_link)
                elif not member.filename.endswith(("/", "\\")):
                    yield self._file(member.filename, partial(_open_zipped, archive, member))


def _refuse(reason: str) -> IO[bytes]:
    raise DamagedError(reason)


_refuse_link = partial(_refuse, "it is a link or a special file, and those are never opened")


def _open_no_link(path: str) -> IO[bytes]:
    # Windows has neither flag. There, only the listing of the folder keeps links out.
    careful = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | careful))


def _open_member(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    return cast("IO[bytes]", archive.extractfile(member))


def _open_zipped(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    # zipfile unpacks the other methods without a limit on what one read gives.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DamagedError("it is packed with a method other than deflate")
    try:
        return archive.open(member)
    except (RuntimeError, ValueError):
        raise DamagedError("it is encrypted or damaged") from None
