"""How a watch that broke can tell that it has come back to the same history.

A restored or rebuilt cluster can accept an old resourceVersion and then send nothing, or only what
is newer. So a watch resumes only if the cluster still shows the last thing that we saw.
"""

from joinwatch.cluster.watch_wire import Page
from joinwatch.model.value import Value


class LastEvent(Value, frozen=True):
    """A watch from the version before it must begin with this very event."""

    version_before: str
    version: str
    line_hash: int


class LastList(Value, frozen=True):
    """For a long list after which no event came. A list of one object shows if it still holds."""

    count: int
    first_hash: int

    def holds(self, page: Page, version: str) -> bool:
        current = page.metadata.version
        return (
            current.isdecimal()
            and version.isdecimal()
            and int(current) >= int(version)
            and page.metadata.remaining == self.count - 1
            and first_hash(page) == self.first_hash
        )


def first_hash(page: Page) -> int:
    return hash(bytes(page.items[0])) if page.items else 0
