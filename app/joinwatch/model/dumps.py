"""What is known about a dump that stands in for a cluster."""

from datetime import datetime
from enum import StrEnum

from joinwatch.model.value import Value


class Layout(StrEnum):
    MUST_GATHER = "must-gather"
    SUPPORT_BUNDLE = "support-bundle"
    # `kubectl get` or `kubectl cluster-info dump`.
    KUBECTL = "kubectl"

    @property
    def label(self) -> str:
        return {"support-bundle": "support bundle", "kubectl": "kubectl output"}.get(self, self)


class TimeBasis(StrEnum):
    STATED = "stated"
    INFERRED = "inferred"
    GIVEN = "given"

    @property
    def label(self) -> str:
        return {
            "stated": "from its timestamp file",
            "inferred": "the newest time in its objects",
            "given": "from --taken-at",
        }[self]


class Skipped(Value, frozen=True, omit_defaults=False):
    """A file or object that could not be read. `reason` never quotes its content."""

    file: str
    reason: str
    line: int | None = None
    # Such as "Node worker-1".
    object: str | None = None

    @property
    def sentence(self) -> str:
        place = f"{self.file}, line {self.line}" if self.line else self.file
        return f"{f'{self.object} in ' if self.object else ''}{place}: {self.reason}."


class DumpInfo(Value, frozen=True, omit_defaults=False):
    """`taken_at` stands for "now" everywhere.

    Collecting takes minutes, so waits are measured up to `judged_at`, which is no later than the
    Nodes and requests were read. `presumed_unused` has the titles of inventory kinds that the dump
    lacks, and of which its Nodes show no sign. `skipped` has the first of `skipped_count`.
    `staged` marks the demo's dump, and `staged_because` says why the demo has no live cluster.
    """

    name: str
    layout: Layout
    taken_at: datetime
    time_basis: TimeBasis
    judged_at: datetime
    server_version: str | None = None
    presumed_unused: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    skipped_count: int = 0
    staged: bool = False
    staged_because: str | None = None
