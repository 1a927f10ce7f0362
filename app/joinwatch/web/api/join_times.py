"""How long joining takes."""

from typing import Annotated

from aiohttp import web
from msgspec import Meta

from joinwatch.model.join_times import JoinGroup, JoinSelection
from joinwatch.model.timeline import Step
from joinwatch.web.api.inputs import Moment, Text
from joinwatch.web.api.nodes import Unwatched
from joinwatch.web.api.paging import Paging, page_of
from joinwatch.web.api.routing import CLUSTER, Routes, Schema, copied
from joinwatch.web.context import cluster_of

routes = Routes("Nodes")

_ORDER = {step: number for number, step in enumerate(Step)}


class JoinTimesQuery(Paging, frozen=True):
    since: Annotated[Moment | None, Meta(description="From this time on.")] = None
    until: Annotated[Moment | None, Meta(description="Before this time.")] = None
    by: Annotated[Text | None, Meta(description="`pool`, or the key of a Node label.")] = None


class StepTimes(Schema, frozen=True):
    """The median and p95 are of the `joins` that finished the step at a known time.

    They are null if none did. Without `since`, `until` or `by` such a step is left out, and the
    other three counts are null.
    """

    step: Step
    joins: int
    median_seconds: float | None
    p95_seconds: float | None
    group: str | None = None
    failures: int | None = None
    unfinished: int | None = None
    inferred: int | None = None


class ServedTimes(Schema, frozen=True):
    """Whole joins, until Ready and with the serving certificate if the kubelet asked for one."""

    joins: int
    failures: int
    unfinished: int
    inferred: int
    median_seconds: float | None
    p95_seconds: float | None


class GroupTimes(Schema, frozen=True):
    """Whole joins, from their start to Ready. `group` is null if the pool or label is unknown."""

    group: str | None
    attempts: int
    joins: int
    failures: int
    unfinished: int
    inferred: int
    median_seconds: float | None
    p95_seconds: float | None
    with_serving: ServedTimes | None = None


class JoinStatistics(Schema, frozen=True):
    """`groups` has those of this page's items. Like `blind_spells`, it needs a parameter."""

    items: list[StepTimes]
    next: str | None
    groups: list[GroupTimes] | None
    blind_spells: list[Unwatched] | None


@routes.get(CLUSTER + "/join-statistics")
async def list_join_statistics(request: web.Request, query: JoinTimesQuery) -> JoinStatistics:
    """List the median and 95th percentile for each step of a join.

    With `since`, `until` or `by` they come from the stored history, by group and then by step.
    Without, they cover the nodes that the nodes page lists.
    """
    timelines = cluster_of(request).timelines
    wanted = JoinSelection(query.since, query.until, query.by)
    if wanted == JoinSelection():
        steps = [
            StepTimes(each.step, each.joins, each.median_seconds, each.p95_seconds)
            for each in timelines.stage_statistics()
        ]
        fleet = page_of(steps, query, lambda times: _ORDER[times.step], int)
        return JoinStatistics(fleet.items, fleet.next, None, None)
    found = await timelines.join_times(wanted)
    page = page_of(
        ((group, step) for group in found.groups for step in group.steps),
        query,
        lambda pair: (pair[0].name is None, pair[0].name or "", _ORDER[pair[1]]),
        tuple[bool, str, int],
    )
    shown = {group.name: group for group, _ in page.items}.values()
    return JoinStatistics(
        [copied(StepTimes, g.steps[step], step=step, group=g.name) for g, step in page.items],
        page.next,
        [_group_times(group) for group in shown],
        [copied(Unwatched, spell) for spell in found.blind_spells],
    )


def _group_times(group: JoinGroup) -> GroupTimes:
    served = copied(ServedTimes, group.with_serving) if group.with_serving else None
    return copied(
        GroupTimes, group.whole, group=group.name, attempts=group.attempts, with_serving=served
    )
