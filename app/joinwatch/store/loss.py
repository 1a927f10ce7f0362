"""The ways in which a database stops being the one that this server has written to."""

from enum import StrEnum


class Loss(StrEnum):
    """`/readyz` shows these without sign-in, so they name no path and no cluster."""

    DELETED = "the database file was deleted or moved while joinwatch was running"
    SWAPPED = "the database file was replaced by another while joinwatch was running"
    OVERWRITTEN = "the database file was overwritten or restored while joinwatch was running"
    LOG_GONE = "the database's -wal file was deleted or replaced while joinwatch was running"
    ROLLED_BACK = (
        "the database no longer holds history that this server has seen in it, "
        "so it was restored, replaced or edited, or a standby that lagged has taken over"
    )

    @property
    def with_advice(self) -> str:
        page = "docs/guides/database.md"
        return f'{self}. Before you restart, read "A lost or restored database" in {page}'
