"""What a check gives back; the audit adds its id and title."""

from collections.abc import Iterable

from joinwatch.model.audit import NameFinding, Result
from joinwatch.model.evidence import Evidence
from joinwatch.model.sources import Role, SourceState
from joinwatch.model.value import Value


class Finding(Value, frozen=True):
    result: Result
    message: str
    saw: str = ""
    expected: str = ""
    source: str = "the request"
    names: tuple[NameFinding, ...] = ()


def not_applicable(why: str) -> Finding:
    return Finding(Result.PASS, f"Does not apply: {why}.")


def unknown_without(evidence: Evidence, *needed: str | Role) -> Finding | None:
    """An `unknown` finding if a source of one of these names or roles is not current."""
    gaps = [gap for gap in evidence.gaps if gap.name in needed or gap.role in needed]
    if not gaps:
        return None
    why = {
        SourceState.SYNCING: "are still loading",
        SourceState.FORBIDDEN: "may not be read by joinwatch",
    }
    parts = [f"{gap.title} {why.get(gap.state, 'are out of date')}" for gap in gaps]
    return Finding(
        Result.UNKNOWN,
        f"Cannot tell: {'; '.join(parts)}.",
        saw="no current data",
        expected="a live watch",
        source=listed(gap.title for gap in gaps),
    )


def listed(items: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(items)) or "none"
