"""How values read on a page: an operator's word, an icon and a tone for each."""

import re
from datetime import UTC, datetime

from joinwatch.model.actors import EXPECTATION_PREFIX, RULE_PREFIX
from joinwatch.model.audit import Result, Verdict
from joinwatch.model.ledger import Outcome
from joinwatch.model.requests import State
from joinwatch.model.sources import ClusterState
from joinwatch.model.standing import Aside
from joinwatch.model.text import duration, printable
from joinwatch.model.timeline import Stage
from joinwatch.model.value import Value, now, wall_clock
from joinwatch.web.presenters.freshness import DEGRADED


class Look(Value, frozen=True):
    word: str
    tone: str
    icon: str


_RFC3339 = re.compile(r"\b(\d{4}-\d\d-\d\d)T(\d\d:\d\d):\d\d(?:\.\d+)?Z\b")
_STAGES = (
    ((Stage.EXPECTED,), "neutral", "circle"),
    ((Stage.AWAITING_APPROVAL, Stage.AWAITING_SERVING), "warn", "clock"),
    ((Stage.SIGNING, Stage.REGISTERING, Stage.STARTING), "info", "half"),
    ((Stage.READY,), "ok", "ok"),
    ((Stage.NOT_READY, Stage.REFUSED), "bad", "bad"),
    ((Stage.ABANDONED, Stage.DELETED), "neutral", "neutral"),
)
# Members of different enums with one value are one key, and are meant to look alike.
_LOOKS: dict[str, Look] = {
    Verdict.VERIFIED: Look("Verified", "ok", "ok"),
    Verdict.CONSISTENT: Look("Consistent", "info", "half"),
    Verdict.REVIEW: Look("Needs review", "warn", "warn"),
    Verdict.BLOCKED: Look("Blocked", "bad", "blocked"),
    Aside.NOT_OURS: Look("Not ours to judge", "neutral", "neutral"),
    Result.PASS: Look("Passed", "ok", "ok"),
    Result.UNPROVEN: Look("Unproven", "info", "half"),
    Result.UNKNOWN: Look("Unknown", "warn", "unknown"),
    State.PENDING: Look("Waiting", "warn", "clock"),
    State.APPROVED: Look("Approved", "info", "ok"),
    State.ISSUED: Look("Issued", "ok", "ok"),
    State.DENIED: Look("Denied", "neutral", "bad"),
    State.FAILED: Look("Signer refused", "bad", "bad"),
    Outcome.INTENT: Look("Started", "neutral", "clock"),
    Outcome.AWAITING_SECOND: Look("First of two", "warn", "clock"),
    Outcome.DONE: Look("Done", "neutral", "ok"),
    Outcome.REASON_NEEDED: Look("Reason needed", "warn", "warn"),
    Outcome.EVIDENCE_CHANGED: Look("Evidence changed", "warn", "warn"),
    Outcome.CONTESTED: Look("Has a rival", "warn", "warn"),
    Outcome.FORBIDDEN: Look("Not allowed", "bad", "blocked"),
    Outcome.UNAVAILABLE: Look("Unavailable", "bad", "warn"),
    Outcome.CONFLICT: Look("Kept changing", "warn", "warn"),
    Outcome.NOT_APPLIED: Look("Not applied", "warn", "warn"),
    ClusterState.LIVE: Look("Live", "ok", "live"),
    ClusterState.DUMP: Look("Dump", "info", "pause"),
    ClusterState.SYNCING: Look("Syncing", "info", "clock"),
    ClusterState.STALE: Look("Stale", "bad", "warn"),
    DEGRADED: Look("Degraded", "warn", "warn"),
    **{stage: Look(stage.label, tone, icon) for stages, tone, icon in _STAGES for stage in stages},
}


def look(value: str) -> Look:
    """Stored history may hold a value from another release."""
    return _LOOKS.get(value) or Look(value.replace("-", " ").capitalize(), "neutral", "neutral")


def actor(name: str) -> str:
    if name.startswith(RULE_PREFIX):
        name = f"The rule {name.removeprefix(RULE_PREFIX)}"
    elif name.startswith(EXPECTATION_PREFIX):
        name = f"The expected join by {name.removeprefix(EXPECTATION_PREFIX)}"
    elif name.startswith("program:"):
        name = f"The program {name.removeprefix('program:')}"
    return printable(name, 320)


def utc(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def readable_times(sentence: str) -> str:
    """A problem's text is stored, so it holds only absolute times. Today's need no date."""
    today = wall_clock().date().isoformat()
    return _RFC3339.sub(
        lambda at: f"{at[2]} UTC" + (" today" if at[1] == today else f" on {at[1]}"), sentence
    )


def age(moment: datetime) -> str:
    return duration((now() - moment).total_seconds())


def relative(moment: datetime) -> str:
    seconds = (now() - moment).total_seconds()
    if abs(seconds) < 5:
        return "just now"
    return f"{duration(seconds)} ago" if seconds > 0 else f"in {duration(-seconds)}"
