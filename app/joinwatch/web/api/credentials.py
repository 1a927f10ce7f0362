"""The credential register."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import datetime
from typing import Annotated

from aiohttp import web
from msgspec import Meta

from joinwatch.formats import credentials_csv
from joinwatch.model.credentials import Credential, CredentialFilter, NodeState
from joinwatch.model.errors import ForbiddenError
from joinwatch.web.api.inputs import Parameters, Text
from joinwatch.web.api.nodes import Unwatched
from joinwatch.web.api.paging import DEFAULT_LIMIT, Cursor, Limit
from joinwatch.web.api.routing import CLUSTER, Routes, Schema, copied
from joinwatch.web.api.streaming import stream
from joinwatch.web.context import cluster_of, still_allowed
from joinwatch.workflows.protocols import ClusterReader

routes = Routes("Credentials")

_WRITE_SECONDS = 60.0


class CredentialFilters(Parameters, frozen=True):
    valid: Annotated[bool | None, Meta(description="True includes an unknown expiry.")] = None
    orphaned: Annotated[bool | None, Meta(description="An unknown matches neither.")] = None
    override: Annotated[bool | None, Meta(description="An unknown matches neither.")] = None
    node: Text | None = None
    node_state: NodeState | None = None
    node_matches: Annotated[
        Text | None, Meta(description="Part of a name or address, as in the dashboard's filters.")
    ] = None

    def where(self, cluster: ClusterReader) -> CredentialFilter:
        matcher = cluster.finder.node_matcher(self.node_matches or "")
        return CredentialFilter(
            self.valid, self.orphaned, self.override, self.node, self.node_state, matcher
        )


class CredentialQuery(CredentialFilters, frozen=True):
    limit: Limit = DEFAULT_LIMIT
    cursor: Cursor = ""


class CredentialList(Schema, frozen=True):
    """Between the two times, only a blind spell or a left-out request can hide a credential.

    Both are null if joinwatch can vouch for no period.
    """

    items: list[Credential]
    next: str | None
    complete_since: datetime | None
    complete_until: datetime | None
    blind_spells: list[Unwatched]
    requests_left_out: int


@routes.get(CLUSTER + "/credentials")
async def list_credentials(request: web.Request, query: CredentialQuery) -> CredentialList:
    """List the certificates issued to nodes and who approved each, newest request first."""
    register = cluster_of(request).credentials
    coverage = await register.coverage()
    page = await register.page(query.where(cluster_of(request)), query.limit, query.cursor)
    spells = [copied(Unwatched, spell) for spell in coverage.blind_spells]
    return copied(CredentialList, coverage, items=page.items, next=page.next, blind_spells=spells)


@routes.get(CLUSTER + "/credentials/export", produces={"text/csv": str})
async def export_credentials(request: web.Request, query: CredentialFilters) -> web.StreamResponse:
    """Export the register as CSV. A failure part of the way resets the connection."""
    cluster = cluster_of(request)
    coverage = await cluster.credentials.coverage()

    async def chunks() -> AsyncGenerator[bytes, None]:
        yield credentials_csv.HEADER
        async with aclosing(cluster.credentials.batches(query.where(cluster))) as batches:
            async for batch in batches:
                if not await still_allowed(request):
                    raise ForbiddenError("The caller may no longer view this cluster.")
                if batch:
                    yield credentials_csv.rows(batch, coverage)

    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": f'attachment; filename="credentials-{cluster.name}.csv"',
    }
    return await stream(request, chunks(), headers, _WRITE_SECONDS)
