"""A ledger entry as a sentence, with the evidence that it holds."""

from collections.abc import Iterable, Mapping
from datetime import datetime

import msgspec
from msgspec.structs import replace

from joinwatch.model.audit import Audit
from joinwatch.model.entry_times import CLOCK_TOLERANCE_SECONDS, EntryTimes, times_of
from joinwatch.model.gate import GateNote
from joinwatch.model.ledger import Action, Entry, Outcome, fault_of, has_time
from joinwatch.model.requests import Kind, Request
from joinwatch.model.value import Value


class Evidence(Value, frozen=True):
    request: Request | None = None
    audit: Audit | None = None
    # Of an attribution: the entry whose user it names.
    decision_seq: int | None = None
    gate: GateNote | None = None


class Told(Value, frozen=True):
    """It reads: actor, `did`, node, `after`."""

    entry: Entry
    did: str
    after: str
    evidence: Evidence

    @property
    def fault(self) -> str | None:
        return fault_of(self.entry)

    @property
    def times(self) -> EntryTimes | None:
        """None if the entry is so damaged that its time cannot be read."""
        return times_of(self.entry) if has_time(self.entry) else None

    @property
    def recorded_apart(self) -> bool:
        times = times_of(self.entry)
        return _differ(times.decided_at or times.clock_at, times.clock_at)

    @property
    def chain_time_differs(self) -> bool:
        return _differ(self.entry.at, times_of(self.entry).clock_at)

    @property
    def recorded(self) -> str:
        try:
            return msgspec.json.format(self.entry.evidence)
        except (msgspec.DecodeError, RecursionError):
            return self.entry.evidence


_NOT_DECISIONS: dict[str, str] = {
    Action.PAUSE: "paused automation",
    Action.RESUME: "resumed automation",
    Action.POLICY_CHANGE: "loaded a changed policy",
    Action.EXPECT: "expected a join of",
    Action.SECOND_EXPECTATION: "agreed to the expected join of",
    Action.CANCEL_EXPECTATION: "cancelled the expected join of",
    Action.OVERRIDE_LAPSED: "dropped the first approval of an override for",
    Action.QUARANTINE: "quarantined",
    Action.RELEASE: "ended the quarantine of",
    Action.LABEL: "set labels on",
    Action.CLUSTER_REPLACED: "found that the cluster was rebuilt",
    Action.GATE_GAP: "recorded a time without a working gate",
    Action.SIGNING_KEY: "recorded the key that signs exports",
}
_VERBS: dict[str, str] = {Action.DENY: "deny", Action.DELETE: "delete"}
_AFTER: dict[str, str] = {
    Action.OVERRIDE: "overriding the audit",
    Action.OUTSIDE_DECISION: "outside joinwatch",
    Action.GATE_REFUSAL: "and the gate refused",
}


def _differ(one: datetime, other: datetime) -> bool:
    return abs((one - other).total_seconds()) > CLOCK_TOLERANCE_SECONDS


def tell(entry: Entry) -> Told:
    try:
        evidence = msgspec.json.decode(entry.evidence, type=Evidence)
    except (msgspec.DecodeError, RecursionError):
        # From another release, or damaged. It still shows as recorded.
        evidence = Evidence()
    if evidence.audit:
        ours = entry.action != Action.OUTSIDE_DECISION
        evidence = replace(evidence, audit=evidence.audit.dated(by_joinwatch=ours))
    did = _NOT_DECISIONS.get(entry.action) or f"{_verb(entry)} {_object(entry, evidence)}"
    return Told(entry, did, _AFTER.get(entry.action, "") + _gate_note(entry, evidence), evidence)


def _gate_note(entry: Entry, evidence: Evidence) -> str:
    if entry.action != Action.OUTSIDE_DECISION or evidence.gate is None:
        return ""
    return ", through the gate" if evidence.gate.seen else ", with no record at the gate"


def with_attributions(
    entries: Iterable[Entry], naming: Mapping[int, Entry]
) -> list[tuple[Told, Entry | None]]:
    """Each decision with its entry in `naming`, which then needs no row of its own."""
    folded = {entry.seq for entry in naming.values()}
    return [(tell(entry), naming.get(entry.seq)) for entry in entries if entry.seq not in folded]


def _verb(entry: Entry) -> str:
    if entry.action == Action.ATTRIBUTION:
        return "was the user who decided"
    if entry.action == Action.ACKNOWLEDGE:
        return "acknowledged the outside approval of"
    if entry.outcome == Outcome.AWAITING_SECOND:
        return "gave the first of two approvals to"
    if entry.outcome in (Outcome.APPROVED, Outcome.DENIED):
        return entry.outcome
    if entry.action == Action.DELETE and entry.outcome == Outcome.DONE:
        return "deleted"
    verb = _VERBS.get(entry.action, "approve")
    return f"set out to {verb}" if entry.outcome == Outcome.INTENT else f"tried to {verb}"


def _object(entry: Entry, evidence: Evidence) -> str:
    if entry.action == Action.DELETE:
        return "a superseded request of"
    kind = evidence.request.kind if evidence.request else Kind.OTHER
    what = "a request" if kind is Kind.OTHER else f"a {kind} certificate"
    return f"{what} for" if entry.node else what
