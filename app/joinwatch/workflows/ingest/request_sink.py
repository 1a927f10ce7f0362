"""Takes requests into the view, and keeps what Kubernetes will delete: their texts and audits."""

from collections.abc import Callable

from msgspec import Raw
from msgspec.structs import replace

from joinwatch.aio import until
from joinwatch.checks.audit import screened
from joinwatch.cluster.decode.common import uid_of
from joinwatch.cluster.decode.requests import decode_request
from joinwatch.model.audit import Audit
from joinwatch.model.decisions import intent_of
from joinwatch.model.history import FinalAudit
from joinwatch.model.requests import Documents, Kind, Request
from joinwatch.model.sources import API_SERVICE, CLUSTER_IDENTITY, NODES, Role, Source, SourceState
from joinwatch.model.value import now
from joinwatch.view.cluster import ClusterView
from joinwatch.view.evidence import gather
from joinwatch.workflows.history.recorder import Keeper
from joinwatch.workflows.ingest.sinks import ViewSink
from joinwatch.workflows.ledger import entries
from joinwatch.workflows.requests.final_audits import FinalAudits, with_final_audit

_EVIDENCE_WAIT_SECONDS = 10.0


class RequestSink(ViewSink[Request]):
    def __init__(
        self,
        view: ClusterView,
        recorder: Keeper,
        confirm: Callable[[Request], None],
        final_audits: FinalAudits | None = None,
    ) -> None:
        """`confirm` gets each request whose decision claims to be ours."""
        super().__init__(view, recorder, self._read, self._keep, self._gone, lambda: view.requests)
        self._confirm = confirm
        self._final_audits = final_audits or FinalAudits(view, recorder)
        # In a list, and while a resumed watch catches up, we learn of changes after the fact.
        self._late = False
        self._documents: Documents | None = None
        self._listed = 0
        self._has_listed = False

    async def begin_list(self) -> None:
        # A decided request of which we have no earlier audit is audited once, as it is listed.
        await until(self._evidence_is_in, _EVIDENCE_WAIT_SECONDS)
        self._view.requests.left_out = self._listed = 0
        self._late = True
        await super().begin_list()

    def end_list(self) -> None:
        super().end_list()
        self._has_listed, self._late = True, False
        # Counting as we go is not enough: one request can make room twice in one list.
        self._view.requests.left_out = max(0, self._listed - len(self._view.requests))

    def report(self, source: Source) -> None:
        self._late = source.state is not SourceState.LIVE
        super().report(source)

    def _evidence_is_in(self) -> bool:
        return all(
            source.known or source.state in (SourceState.FORBIDDEN, SourceState.MISSING)
            for source in self._view.sources.values()
            if source.name in (NODES, API_SERVICE, CLUSTER_IDENTITY)
            or source.role in (Role.MACHINES, Role.EGRESS)
        )

    def take(self, raw: Raw, event: str) -> None:
        requests = self._view.requests
        if event != "ADDED" and requests.left_out and requests.get(uid_of(raw)) is None:
            requests.left_out -= 1
        super().take(raw, event)
        self._listed += 1

    def _read(self, raw: Raw) -> Request:
        request, self._documents = decode_request(raw, self._already_parsed)
        return request

    def _already_parsed(self, uid: str) -> Request | None:
        """What the store gave back may have been parsed by an older, laxer release."""
        held = self._view.requests.get(uid)
        return held if held and (self._has_listed or not held.waiting) else None

    def _gone(self, request: Request) -> None:
        self._keep(replace(request, deleted_at=now(), deletion_seen=not self._late))

    def _keep(self, request: Request) -> None:
        old = self._view.requests.get(request.uid)
        if old is None:
            request = screened(request, gather(self._view, request))
        final = None
        if not request.waiting and (old is None or old.waiting):
            # Unless we saw it wait, a newer request says nothing of how things stood then.
            then = replace(request, superseded=bool(old and old.superseded))
            final = self._final_audits.choose(then, watched=not self._late)
            request = with_final_audit(request, final, watched=not self._late)
        self._view.put_request(request)
        kept = old is not None or self._view.requests.get(request.uid) is not None
        documents = self._documents
        is_news = old is None or old.issued != request.issued
        if kept and is_news and documents and documents.uid == request.uid:
            self._recorder.put(documents)
        if final and kept:
            self._recorder.put(FinalAudit(request.uid, final))
        self._record_decision(request, final)

    def _record_decision(self, request: Request, final: Audit | None) -> None:
        if request.decision is None or request.kind is Kind.OTHER:
            return
        if intent_of(request.decision):
            # Also if it is no news: we may have stopped before the ledger had it.
            self._confirm(request)
        elif final:
            self._recorder.put(entries.outside_decision(request, final))
