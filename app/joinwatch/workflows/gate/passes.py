"""Outside approvals that the gate let through, until the watch shows whether they took effect.

Any replica may be called, and only the leader records. So a pass is stored before the API server
gets its answer, and is joined to the approval when the leader writes the ledger entry.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from joinwatch.model.audit import Audit, AuditTiming
from joinwatch.model.gate import GateNote, MissedApproval
from joinwatch.model.history import Fact
from joinwatch.model.ledger import Action, Draft, EntryFilter, Outcome, evidence_as
from joinwatch.model.requests import Decision, Request
from joinwatch.model.value import Value, now
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.fact_prefixes import facts_under
from joinwatch.workflows.gate.keys import TOPIC, hashed

MISSED = "gate-missed"
_KIND = "gate-pass"
_MAX_HELD = 5000
_BATCH = 200
# How long a pass that was stored late waits for its approval's entry.
_PATIENCE = timedelta(minutes=1)


class Pass(Value, frozen=True):
    csr_uid: str
    approval: Decision
    user: str
    audit: Audit
    note: GateNote

    @property
    def key(self) -> str:
        return _condition_key(self.csr_uid, self.approval) + hashed(self.user)


class _Outside(Value, frozen=True):
    """The evidence of an outside approval."""

    request: Request
    audit: Audit | None = None
    gate: GateNote | None = None

    @property
    def key(self) -> str:
        assert self.request.decision is not None
        return _condition_key(self.request.uid, self.request.decision)

    @property
    def not_before(self) -> datetime:
        """The approver writes the condition's time, and could set it back to hide the approval."""
        request, audit = self.request, self.audit
        assert request.decision is not None
        seen = audit.at if audit and audit.timing is not AuditTiming.AFTERWARDS else None
        return max(request.created_at, request.decision.at, seen or request.created_at)


def _condition_key(uid: str, approval: Decision) -> str:
    return hashed(uid, approval.at.timestamp(), approval.reason, approval.message)


class Passes:
    def __init__(self, store: ClusterStore) -> None:
        self._store = store
        # When the gate was first turned on. Earlier approvals did not go past it.
        self.on_since: datetime | None = None
        self._unstored: dict[str, Pass] = {}
        self.flushed = asyncio.Event()
        # Passes that were not stored before the answer, and when they were stored at last.
        self._late: dict[str, tuple[Pass, datetime | None]] = {}

    def add(self, allowed: Pass) -> None:
        if len(self._unstored) < _MAX_HELD:
            self._unstored[allowed.key] = allowed

    def is_stored(self, allowed: Pass) -> bool:
        return allowed.key not in self._unstored

    def note_late(self, allowed: Pass) -> None:
        if not self.is_stored(allowed):
            self._late[allowed.key] = allowed, None

    async def flush(self) -> None:
        """Store one batch."""
        if batch := list(self._unstored.items())[:_BATCH]:
            await self._store.share([Fact(_KIND, key, now(), each) for key, each in batch], TOPIC)
            for key, each in batch:
                if self._unstored.get(key) is each:
                    del self._unstored[key]
            self.flushed.set()
            self.flushed.clear()

    @property
    def busy(self) -> bool:
        return bool(self._unstored)

    async def complete(self, drafts: Sequence[Draft]) -> tuple[list[Draft], list[Fact]]:
        """The drafts with what the gate knows of them, and the facts to write beside them."""
        approvals = [
            draft
            for draft in drafts
            if draft.action is Action.OUTSIDE_DECISION and draft.outcome is Outcome.APPROVED
        ]
        if self.on_since is None or not approvals:
            return list(drafts), []
        # A new leader writes some drafts a second time, after their passes were removed.
        taken = await self._store.ledger.taken([draft.once or "" for draft in approvals])
        outside = {
            draft.once: evidence
            for draft in approvals
            if draft.once not in taken and (evidence := evidence_as(_Outside, draft.evidence))
        }
        passes = await self._passes_under([evidence.key for evidence in outside.values()])
        completed, facts = [], []
        for draft in drafts:
            evidence = outside.get(draft.once)
            if evidence and (found := passes[evidence.key]):
                draft = _with_passes(draft, evidence, found)
                facts += [Fact(_KIND, each.key, now(), None) for each in found]
            elif evidence and evidence.not_before >= self.on_since:
                draft = _with(draft, replace(evidence, gate=GateNote(seen=False)))
                uid = evidence.request.uid
                missed = MissedApproval(uid, draft.csr_name or "", draft.node, now())
                facts.append(Fact(MISSED, uid, missed.noticed_at, missed))
            completed.append(draft)
        return completed, facts

    async def _passes_under(self, keys: list[str]) -> defaultdict[str, list[Pass]]:
        held = list(self._unstored.values())
        stored = await facts_under(self._store.history, _KIND, Pass, keys)
        found = defaultdict(list)
        for each in {each.key: each for each in (*stored, *held)}.values():
            found[_condition_key(each.csr_uid, each.approval)].append(each)
        return found

    async def attribute_late(self) -> None:
        """The leader may have recorded an approval before this replica could store its pass."""
        due = [pair for pair in self._late.values() if self.is_stored(pair[0])]
        for allowed, stored_at in due[:_BATCH]:
            done = await self._attribute(allowed)
            del self._late[allowed.key]
            if not done and now() - (stored_at or now()) < _PATIENCE:
                self._late[allowed.key] = allowed, stored_at or now()

    async def _attribute(self, allowed: Pass) -> bool:
        where = EntryFilter(csr_uid=allowed.csr_uid, outcome=Outcome.APPROVED)
        entry = next(iter(await self._store.ledger.entries(where, 1)), None)
        if entry is None:
            return False
        gone = [Fact(_KIND, allowed.key, now(), None)]
        evidence = evidence_as(_Outside, entry.evidence)
        missed = evidence and evidence.gate and not evidence.gate.seen
        if evidence and missed and allowed.key.startswith(evidence.key):
            more = {"decision_seq": entry.seq, "audit": allowed.audit, "gate": allowed.note}
            attribution = Draft(
                actor=allowed.user,
                action=Action.ATTRIBUTION,
                outcome=Outcome.DONE,
                csr_uid=entry.csr_uid,
                csr_name=entry.csr_name,
                node=entry.node,
                reason=f"The gate let {allowed.user} make decision {entry.seq}, and could not "
                "record that at the time.",
                evidence=msgspec.json.encode(more).decode(),
                once=f"attributed:{entry.csr_uid}",
            )
            await self._store.ledger.append([attribution])
            gone.append(Fact(MISSED, allowed.csr_uid, now(), None))
        await self._store.share(gone, TOPIC)
        return True


def _with_passes(draft: Draft, evidence: _Outside, passes: list[Pass]) -> Draft:
    first = passes[0]
    if len(passes) > 1:
        users = tuple(sorted(each.user for each in passes))
        return _with(
            draft, replace(evidence, gate=GateNote(True, first.note.mode, candidates=users))
        )
    named = replace(draft, actor=first.user)
    return _with(named, replace(evidence, audit=first.audit, gate=first.note))


def _with(draft: Draft, evidence: _Outside) -> Draft:
    return replace(draft, evidence=msgspec.json.encode(evidence).decode())
