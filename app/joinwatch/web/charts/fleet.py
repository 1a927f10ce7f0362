"""Many nodes' joins on one axis: the clock, or the time since each began."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from joinwatch.diagnosis.timeline.spans import spans_of, until_ready, with_serving
from joinwatch.model.history import BlindSpell
from joinwatch.model.timeline import NodeSummary, Purpose, Span, Stage, Step
from joinwatch.model.value import Value, now
from joinwatch.web.charts.axis import (
    RANGES,
    SHORTEST_FIT,
    Axis,
    Band,
    clock_axis,
    elapsed_axis,
    taken,
)
from joinwatch.web.charts.waterfall import Bar, bar, milestones

ALIGNED = "aligned"


class Lane(Value, frozen=True):
    node: NodeSummary
    bars: tuple[Bar, ...]
    # From its first milestone to Ready and its serving certificate.
    took: str | None
    present: Band | None = None
    down: Band | None = None

    @property
    def still_joining(self) -> bool:
        span = join_span(self.node)
        return span is not None and span.end is None

    @property
    def later_wait(self) -> Span | None:
        """A wait for approval that is no part of the join, such as a renewal's."""
        join, spans = self.node.join, self.node.spans
        return spans[-1] if join and len(spans) > len(spans_of(join)) else None


class FleetChart(Value, frozen=True):
    axis: Axis
    blind: tuple[Band, ...]
    lanes: tuple[Lane, ...]


def join_span(node: NodeSummary) -> Span | None:
    """The whole of its latest join, which may still go on. None if that has no known length."""
    join = node.join
    if join is None or join.appeared_at is None or join.purpose is Purpose.REBOOTSTRAP:
        return None
    if join.ready_at:
        span = with_serving(
            join, Span(Step.READY, join.started_at, join.ready_at, join.ready_inferred)
        )
    else:
        span = until_ready(join)
    return None if span.inferred or span.failed else span


def join_seconds(node: NodeSummary) -> float | None:
    span = join_span(node)
    return span.seconds(now()) if span else None


def fitting_range(nodes: Sequence[NodeSummary], at: datetime) -> timedelta | None:
    """A range that fits most of the last day's joins. One old join would squash the others.

    None if all joins are older than a day. Those are shown with their starts aligned.
    """
    starts = ([span.start for span in node.spans if not span.inferred] for node in nodes)
    recent = ([at - start for start in each if at - start < RANGES["24h"]] for each in starts)
    ages = sorted(max(each) for each in recent if each)
    if not ages:
        return None
    bound = next(size for size in RANGES.values() if size > ages[int(0.8 * len(ages))])
    return max(SHORTEST_FIT, 1.05 * max(age for age in ages if age < bound))


def fleet_chart(
    nodes: Sequence[NodeSummary],
    registered: Mapping[str, datetime],
    length: timedelta | None,
    spells: Sequence[BlindSpell],
    at: datetime,
) -> FleetChart:
    """`registered` has the Nodes that exist now.

    With no `length`, the joins' starts are aligned.
    """
    if length is None:
        return _aligned(nodes, at)
    axis = clock_axis(at - length, at)
    lanes = []
    for node in nodes:
        join = node.join
        present = down = None
        if node.name in registered:
            present = axis.band(registered[node.name], at)
        elif join and join.registered_at:
            present = axis.band(join.registered_at, join.ended_at or at)
        if node.stage is Stage.NOT_READY and node.since:
            down = axis.band(node.since, at)
        lanes.append(Lane(node, _bars(node, axis, at), _took(node, at), present, down))
    return FleetChart(axis, axis.blind(spells, at), tuple(lanes))


def _aligned(nodes: Sequence[NodeSummary], at: datetime) -> FleetChart:
    extents = [milestones([s for s in node.spans if not s.inferred], at) or [at] for node in nodes]
    seconds = max(((extent[-1] - extent[0]).total_seconds() for extent in extents), default=0)
    lanes = (
        Lane(node, _bars(node, elapsed_axis(extent[0], seconds), at), _took(node, at))
        for node, extent in zip(nodes, extents, strict=True)
    )
    return FleetChart(elapsed_axis(at, seconds), (), tuple(lanes))


def _bars(node: NodeSummary, axis: Axis, at: datetime) -> tuple[Bar, ...]:
    return tuple(filter(None, (bar(span, axis, at) for span in node.spans if not span.inferred)))


def _took(node: NodeSummary, at: datetime) -> str | None:
    span = join_span(node)
    return taken(span.seconds(at)) if span else None
