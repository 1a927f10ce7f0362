"""Nodes and their timelines."""

from datetime import datetime

from aiohttp import web

from joinwatch.diagnosis.timeline.items import item_key
from joinwatch.diagnosis.timeline.spans import longest
from joinwatch.model.history import Page
from joinwatch.model.timeline import Attempt, NodeSummary, Purpose, Span, Stage, Step
from joinwatch.model.value import now
from joinwatch.web.api.inputs import Parameters, Text
from joinwatch.web.api.paging import Paging, converted, page_of
from joinwatch.web.api.routing import CLUSTER, Routes, Schema, copied
from joinwatch.web.context import cluster_of
from joinwatch.web.timeline_report import timeline_report

routes = Routes("Nodes")


class NodePath(Parameters, frozen=True):
    name: Text


class NodeQuery(Paging, frozen=True):
    name: Text | None = None
    q: Text | None = None
    stage: Stage | None = None


class JoinStep(Schema, frozen=True):
    """`end` is null while it lasts. With `inferred`, the duration is only an upper bound."""

    step: Step
    start: datetime
    end: datetime | None
    seconds: float
    inferred: bool
    failed: bool


class NodeItem(Schema, frozen=True):
    """`since` is when it reached its stage, and `uid` is null unless it is a Node now."""

    name: str
    stage: Stage
    since: datetime | None
    uid: str | None
    expected_by: str | None
    purpose: Purpose | None
    steps: list[JoinStep]
    longest: Step | None


class JoinAttempt(Schema, frozen=True):
    number: int
    purpose: Purpose
    started_at: datetime
    ended_at: datetime | None
    steps: list[JoinStep]
    longest: Step | None
    client_requests: int
    serving_requests: int
    client_decided_by: str | None
    serving_decided_by: str | None


class Happening(Schema, frozen=True):
    at: datetime
    type: str
    message: str
    inferred: bool
    request_uid: str | None


class Unwatched(Schema, frozen=True):
    started_at: datetime
    ended_at: datetime | None
    reason: str


class NodeTimeline(Schema, frozen=True):
    """Only `items` is paged. `requests_left_out` counts stored requests that have no item."""

    items: list[Happening]
    next: str | None
    node: NodeItem
    attempts: list[JoinAttempt]
    blind_spells: list[Unwatched]
    requests_left_out: int


@routes.get(CLUSTER + "/nodes")
async def list_nodes(request: web.Request, query: NodeQuery) -> Page[NodeItem]:
    """List nodes by name.

    Includes those that are only expected or asked for, and those lately deleted.
    `name` matches exactly, and `q` any part of a name.
    """
    part = (query.q or "").lower()
    nodes = (
        node
        for node in cluster_of(request).timelines.nodes()
        if query.name in (None, node.name) and query.stage in (None, node.stage)
        if part in node.name.lower()
    )
    return await converted(page_of(nodes, query, lambda node: node.name, str), _node)


@routes.get(CLUSTER + "/nodes/{name}/timeline", errors={404: "No node has had this name."})
async def get_timeline(request: web.Request, path: NodePath, query: Paging) -> NodeTimeline:
    """Read a node's timeline, oldest first, and its attempts to join."""
    timeline = await cluster_of(request).timelines.timeline(path.name)
    page = page_of(timeline.items, query, item_key, tuple[float, int, str])
    return NodeTimeline(
        items=[copied(Happening, item) for item in page.items],
        next=page.next,
        node=_node(timeline.summary),
        attempts=[_attempt(attempt) for attempt in timeline.attempts],
        blind_spells=[copied(Unwatched, spell) for spell in timeline.blind_spells],
        requests_left_out=timeline.requests_left_out,
    )


@routes.get(
    CLUSTER + "/nodes/{name}/timeline.md",
    errors={404: "No node has had this name."},
    produces={"text/markdown": str},
)
async def get_timeline_as_markdown(request: web.Request, path: NodePath) -> web.Response:
    """Read a node's timeline as Markdown. Text from the cluster is in code spans."""
    report = await timeline_report(cluster_of(request), path.name)
    return web.Response(
        text=report, content_type="text/markdown", headers={"Content-Disposition": "attachment"}
    )


def _steps(spans: tuple[Span, ...]) -> list[JoinStep]:
    return [copied(JoinStep, span, seconds=round(span.seconds(now()), 3)) for span in spans]


def _node(node: NodeSummary) -> NodeItem:
    wait = longest(node.spans, now())
    return copied(
        NodeItem,
        node,
        uid=node.node_uid,
        purpose=node.join and node.join.purpose,
        steps=_steps(node.spans),
        longest=wait and wait.step,
    )


def _attempt(attempt: Attempt) -> JoinAttempt:
    join = attempt.join
    return copied(
        JoinAttempt,
        attempt,
        purpose=join.purpose,
        started_at=join.started_at,
        ended_at=join.ended_at,
        steps=_steps(attempt.spans),
        longest=attempt.longest and attempt.longest.step,
        client_requests=join.client.tries if join.client else 0,
        serving_requests=join.serving.tries if join.serving else 0,
    )
