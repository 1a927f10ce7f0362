"""The audit history: its entries, its exports and the key that signs them."""

from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Annotated, Any, Literal

from aiohttp import web
from msgspec import Meta

from joinwatch.formats.history import fingerprint, public_key_pem
from joinwatch.model.entry_times import times_of
from joinwatch.model.errors import ForbiddenError
from joinwatch.model.history import Page
from joinwatch.model.ledger import Entry, EntryFilter, Outcome, evidence_as, fault_of, has_time
from joinwatch.model.matching import actor_matcher
from joinwatch.web.api.inputs import Moment, Parameters, Text
from joinwatch.web.api.paging import DEFAULT_LIMIT, Cursor, Limit, converted
from joinwatch.web.api.routing import API, CLUSTER, Routes, Schema, copied
from joinwatch.web.api.streaming import stream
from joinwatch.web.context import cluster_of, fleet_of, still_allowed
from joinwatch.workflows.protocols import ClusterReader, ExportFormat, Seq

routes = Routes("Audit history")

_WRITE_SECONDS = 60.0
_MEDIA_TYPES = {ExportFormat.JSONL: "application/x-ndjson", ExportFormat.CSV: "text/csv"}


class Filters(Parameters, frozen=True):
    since: Annotated[Moment | None, Meta(description="From this time on.")] = None
    until: Annotated[Moment | None, Meta(description="Before this time.")] = None
    node: Text | None = None
    actor: Text | None = None
    outcome: Outcome | None = None
    csr_uid: Text | None = None
    any_time: Annotated[
        bool, Meta(description="`since` and `until` also match the time of a decision.")
    ] = False
    node_matches: Annotated[
        Text | None, Meta(description="Part of a name or address, as in the dashboard's filters.")
    ] = None
    actor_matches: Annotated[
        Text | None,
        Meta(description="Part of an actor, or of the user behind an outside decision."),
    ] = None

    def where(self, cluster: ClusterReader) -> EntryFilter:
        outcome = self.outcome.value if self.outcome else None
        return EntryFilter(
            self.since,
            self.until,
            self.node,
            self.actor,
            outcome,
            self.csr_uid,
            self.any_time,
            node_matches=cluster.finder.node_matcher(self.node_matches or ""),
            actor_matches=actor_matcher(self.actor_matches or ""),
        )


class AuditQuery(Filters, frozen=True):
    order: Literal["oldest", "newest"] = "oldest"
    limit: Limit = DEFAULT_LIMIT
    cursor: Cursor = ""


class ExportQuery(Filters, frozen=True):
    format: ExportFormat = ExportFormat.JSONL


class EntryPath(Parameters, frozen=True):
    seq: Seq


class AuditEntry(Schema, frozen=True):
    """An approval has one entry whose outcome is `approved`. Its intent is another entry.

    `at` never runs back along the chain, and `clock_at` is what the clock read. `decided_at` is
    when a decision was made, if the entry says. With a `fault`, no other field can be trusted.
    """

    seq: int
    at: datetime
    actor: str
    action: str
    outcome: str
    csr_uid: str | None
    csr_name: str | None
    node: str | None
    reason: str | None
    intent_id: str | None
    previous: str
    hash: str
    decided_at: datetime | None = None
    clock_at: datetime | None = None
    fault: str | None = None


class WholeAuditEntry(AuditEntry, frozen=True):
    """`evidence` is null only if the stored text is no longer a JSON object."""

    evidence: dict[str, Any] | None = None


class SigningKey(Schema, frozen=True):
    algorithm: Literal["Ed25519"]
    fingerprint: str
    pem: str


@routes.get(CLUSTER + "/audit")
async def list_audit_entries(request: web.Request, query: AuditQuery) -> Page[AuditEntry]:
    """List entries, oldest first unless `order` says otherwise."""
    history, where = cluster_of(request).audit_history, query.where(cluster_of(request))
    page = await history.entries(where, query.limit, query.cursor, query.order == "newest")
    return await converted(page, lambda entry: copied(AuditEntry, entry, **_derived(entry)))


@routes.get(CLUSTER + "/audit/export", produces=dict.fromkeys(_MEDIA_TYPES.values(), bytes))
async def export_audit(request: web.Request, query: ExportQuery) -> web.StreamResponse:
    """Export entries as JSON Lines or CSV.

    JSON Lines is an unbroken range that ends in a signed checkpoint, so it takes only `since` and
    `until`. CSV takes every filter. A failure part of the way resets the connection.
    """
    cluster = cluster_of(request)
    where = query.where(cluster)
    export = cluster.audit_history.export(where, query.format, fleet_of(request).signing_key)

    async def while_allowed() -> AsyncGenerator[bytes, None]:
        async for chunk in export:
            if not await still_allowed(request):
                raise ForbiddenError("The caller may no longer view this cluster.")
            yield chunk

    headers = {
        "Content-Type": f"{_MEDIA_TYPES[query.format]}; charset=utf-8",
        "Content-Disposition": f'attachment; filename="audit-{cluster.name}.{query.format}"',
    }
    return await stream(request, while_allowed(), headers, _WRITE_SECONDS)


@routes.get(CLUSTER + "/audit/{seq}", errors={404: "No cluster has this name, or no entry."})
async def get_audit_entry(request: web.Request, path: EntryPath) -> WholeAuditEntry:
    """Get one entry, with the evidence as it stood."""
    entry = await cluster_of(request).audit_history.entry(path.seq)
    evidence = evidence_as(dict[str, Any], entry.evidence)
    return copied(WholeAuditEntry, entry, evidence=evidence, **_derived(entry))


def _derived(entry: Entry) -> dict[str, object]:
    times = times_of(entry)
    clock_at = times.clock_at if has_time(entry) else None
    return {"decided_at": times.decided_at, "clock_at": clock_at, "fault": fault_of(entry)}


@routes.get(API + "/signing-key")
async def get_signing_key(request: web.Request) -> SigningKey:
    """Get the public key that verifies exports.

    Fetch it once and keep it elsewhere: a key fetched together with an export proves nothing.
    """
    key = fleet_of(request).signing_key.public_key()
    return SigningKey("Ed25519", fingerprint(key), public_key_pem(key))
