"""Deleting superseded requests."""

from functools import partial

from aiohttp import web

from joinwatch.model.decisions import Answer
from joinwatch.model.history import Page
from joinwatch.web.api.decisions import ClearBody, SupersededCsr
from joinwatch.web.api.inputs import Parameters, Text
from joinwatch.web.api.routing import CLUSTER, Routes, Schema, copied
from joinwatch.web.context import actor_of, cluster_of, review_caller

routes = Routes("Decisions")


class DeletionQuery(Parameters, frozen=True):
    node: Text | None = None


class DeletionPreview(Schema, frozen=True):
    """`beyond` counts those that one call does not take. `command` deletes `named` by hand."""

    requests: list[SupersededCsr]
    beyond: int
    why_not: str | None
    command: str
    named: int


@routes.get(CLUSTER + "/superseded/delete")
async def preview_deletion(request: web.Request, query: DeletionQuery) -> DeletionPreview:
    """Preview deleting: superseded requests that are pending, or were denied as superseded.

    `why_not` is null if the caller can delete them through joinwatch.
    """
    cluster = cluster_of(request)
    why_not = await cluster.deleter.why_not(await actor_of(request, cluster))
    found = cluster.deleter.preview(query.node)
    requests = [copied(SupersededCsr, each) for each in found.requests]
    return DeletionPreview(requests, found.beyond, why_not, found.command, found.named)


@routes.post(
    CLUSTER + "/superseded/delete",
    errors={403: "joinwatch or the caller may not delete requests, or joinwatch is read-only."},
)
async def delete_superseded(request: web.Request, body: ClearBody) -> Page[Answer]:
    """Delete superseded requests that are pending, or were denied as superseded.

    The `outcome` of a deleted one is `done`. Any other UID is left alone, and is absent from the
    answer.
    """
    cluster = cluster_of(request)
    review = partial(review_caller, request, cluster)
    return Page(await cluster.deleter.delete_all(await review(), body.uids, review), None)
