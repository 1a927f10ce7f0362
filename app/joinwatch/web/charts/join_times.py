"""Groups of joins side by side: one panel for the whole join, and one for each step."""

from collections.abc import Sequence

from joinwatch.model.join_times import JoinGroup, Times
from joinwatch.model.timeline import Step
from joinwatch.model.value import Value


class Row(Value, frozen=True):
    group: str | None
    times: Times
    # Percentages of the plot's width.
    median: float
    p95: float


class Panel(Value, frozen=True):
    title: str
    rows: list[Row]


def panels(groups: Sequence[JoinGroup]) -> list[Panel]:
    """All share one scale, so the step that makes a join slow is the one that stands out."""
    parts = {"Whole join, to Ready": {group.name: group.whole for group in groups}}
    if any(group.with_serving != group.whole for group in groups):
        served = {group.name: group.with_serving or group.whole for group in groups}
        parts["Whole join, with its serving certificate"] = served
    for step in Step:
        parts[step.label] = {g.name: g.steps[step] for g in groups if step in g.steps}
    longest = max((t.p95_seconds or 0 for part in parts.values() for t in part.values()), default=0)

    def width(seconds: float | None) -> float:
        return round(100 * (seconds or 0) / max(longest, 1), 2)

    return [
        Panel(
            title,
            [Row(g, t, width(t.median_seconds), width(t.p95_seconds)) for g, t in part.items()],
        )
        for title, part in parts.items()
        if part
    ]
