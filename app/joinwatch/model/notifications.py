"""What people are told, and how its delivery is going."""

import hashlib
from datetime import datetime
from enum import StrEnum

from joinwatch.model.value import Value

SLACK_VARIABLE = "JOINWATCH_SLACK_WEBHOOK"
SECRET_VARIABLE = "JOINWATCH_WEBHOOK_SECRET"

# The keys of the two alerts that are not about a cause.
BLIND = "joinwatch-blind"
TEST = "joinwatch-test"


class Severity(StrEnum):
    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"


class Alert(Value, frozen=True):
    """All open problems with one root cause, or our own blindness."""

    # A cause's id, BLIND or TEST.
    key: str
    title: str
    severity: Severity
    since: datetime
    # These three are those of the oldest problem.
    summary: str
    next_step: str = ""
    command: str = ""
    # The first names, and the number of all.
    nodes: tuple[str, ...] = ()
    node_count: int = 0
    # A name comes only from an unauthenticated caller.
    claimed: bool = False
    # Without symptoms.
    problem_count: int = 0
    # When the newest problem began. It shows that nodes were replaced while the count stayed.
    newest: datetime | None = None
    rules: tuple[str, ...] = ()
    # It cannot be checked now, and is as it was last seen.
    stale: bool = False
    # Each of its problems is a symptom in another alert.
    folded: bool = False

    @property
    def size(self) -> int:
        return max(self.node_count, self.problem_count)


class Change(StrEnum):
    OPENED = "opened"
    UPDATED = "updated"
    RESOLVED = "resolved"
    TEST = "test"


class Message(Value, frozen=True):
    cluster: str
    change: Change
    # For a resolved alert, when it was first seen to be gone.
    at: datetime
    alert: Alert

    @property
    def id(self) -> str:
        """The same for each attempt, also after a restart."""
        text = "\n".join((self.cluster, self.alert.key, self.change, self.at.isoformat()))
        return hashlib.sha256(text.encode()).hexdigest()[:32]


class TargetStatus(Value, frozen=True, omit_defaults=False):
    target: str
    # Why deliveries fail, and since when.
    error: str | None
    failing_since: datetime | None
    # The rest is this replica's own. Only the one that leads has anything waiting.
    waiting: int
    # Since when it has been sending without catching up, once that is long.
    behind_since: datetime | None
    delivered: int
    failed: int


class TrialDelivery(Value, frozen=True, omit_defaults=False):
    """What became of a test message."""

    target: str
    delivered: bool
    error: str | None
