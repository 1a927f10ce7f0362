"""How long joins took in a period, by pool or by a Node label."""

import re
from datetime import datetime

from joinwatch.model.errors import InvalidInputError
from joinwatch.model.history import BlindSpell
from joinwatch.model.timeline import Step
from joinwatch.model.value import Value

POOL = "pool"
_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = re.compile(rf"([a-z0-9][-a-z0-9.]{{0,252}}/)?{_NAME}")


class JoinSelection(Value, frozen=True):
    since: datetime | None = None
    until: datetime | None = None
    # `pool`, a Node label's key, or None for one group.
    by: str | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.until <= self.since:
            raise InvalidInputError("until: must be later than since")
        if self.by is not None and not _LABEL_KEY.fullmatch(self.by):
            raise InvalidInputError("by: must be pool, or a label's key such as kubernetes.io/arch")

    def covers(self, moment: datetime) -> bool:
        return moment >= (self.since or moment) and (self.until is None or moment < self.until)


class Times(Value, frozen=True):
    """The median and p95 are of the `joins` that finished at a known time."""

    joins: int
    failures: int
    unfinished: int
    inferred: int
    median_seconds: float | None
    p95_seconds: float | None


class JoinGroup(Value, frozen=True):
    # None for the joins whose pool or label is not known.
    name: str | None
    attempts: int
    # From the start of a join to its Node's first Ready.
    whole: Times
    steps: dict[Step, Times]
    # The same, and on to its serving certificate if the kubelet asked for one.
    with_serving: Times | None = None


class JoinTimes(Value, frozen=True):
    # The largest first.
    groups: list[JoinGroup]
    blind_spells: tuple[BlindSpell, ...]
