"""Opens a file that a user named."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from joinwatch.model.errors import InvalidInputError


@contextmanager
def reading(path: Path) -> Iterator[BufferedReader]:
    try:
        with path.open("rb") as stream:
            yield stream
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from None
