"""How large a dump may be. docs/reference/dump-contents.md states these."""

from joinwatch.model.errors import InvalidInputError

MIB = 1 << 20
GIB = 1 << 30

# Past one of these, the dump is refused.
FILES = 1_000_000
UNPACKED_BYTES = 64 * GIB
OBJECTS = 300_000
# Of the objects that are kept, compressed.
KEPT_BYTES = 512 * MIB

# Past one of these, the object or log is named and skipped.
OBJECT_CHARACTERS = 32 * MIB
YAML_DEPTH = 100
YAML_VALUES = 1_000_000
LOGS = 1000
LOG_BYTES = 4 * GIB


class TooLargeError(InvalidInputError):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what}; give a folder with only the part that matters")


class DamagedError(Exception):
    """One file or object cannot be read. The message never quotes its content."""
