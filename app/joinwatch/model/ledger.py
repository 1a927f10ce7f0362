"""The hash-chained record of who decided what."""

import hashlib
from datetime import UTC, datetime
from enum import StrEnum
from typing import TypeVar

import msgspec

from joinwatch.model.declarations import Premise
from joinwatch.model.matching import Matcher
from joinwatch.model.value import Value

GENESIS = "0" * 64

T = TypeVar("T")


class Action(StrEnum):
    APPROVE = "approve"
    # An approval of a `review` request, which needs a written reason.
    OVERRIDE = "override"
    DENY = "deny"
    DELETE = "delete-request"
    OUTSIDE_DECISION = "outside-decision"
    # Names the user who made an outside decision, once an API server audit event shows it.
    ATTRIBUTION = "attribution"
    ACKNOWLEDGE = "acknowledge"
    PAUSE = "pause-automation"
    RESUME = "resume-automation"
    POLICY_CHANGE = "policy-change"
    LABEL = "label-node"
    CLUSTER_REPLACED = "cluster-replaced"
    SIGNING_KEY = "signing-key"
    # The gate refused someone else's approval.
    GATE_REFUSAL = "gate-refusal"
    # A time in which the gate was not working fully.
    GATE_GAP = "gate-gap"
    QUARANTINE = "quarantine-node"
    RELEASE = "release-node"
    EXPECT = "expect-join"
    SECOND_EXPECTATION = "second-expectation"
    CANCEL_EXPECTATION = "cancel-expectation"
    OVERRIDE_LAPSED = "override-lapsed"


class Outcome(StrEnum):
    INTENT = "intent"
    APPROVED = "approved"
    DENIED = "denied"
    # The outcome of a successful deletion, or of an entry that is not about a request.
    DONE = "done"
    # Refused before anything was sent.
    BLOCKED = "blocked"
    REASON_NEEDED = "reason-needed"
    EVIDENCE_CHANGED = "evidence-changed"
    ALREADY_DECIDED = "already-decided"
    REPLACED = "replaced"
    DELETED = "deleted"
    SUPERSEDED = "superseded"
    NOT_FOUND = "not-found"
    FORBIDDEN = "forbidden"
    UNAVAILABLE = "unavailable"
    # An intent that did not lead to a decision.
    CONFLICT = "conflict"
    NOT_APPLIED = "not-applied"
    UNKNOWN = "unknown"
    # The first half of an override that needs two people. Nothing was sent.
    AWAITING_SECOND = "awaiting-second"
    # The request has a rival, and was approved in bulk or unread. Nothing was sent.
    CONTESTED = "contested"


class Draft(Value, frozen=True):
    """An entry that has no place in the chain yet."""

    actor: str
    action: Action
    outcome: Outcome
    csr_uid: str | None = None
    csr_name: str | None = None
    node: str | None = None
    reason: str | None = None
    # JSON text. The text itself is hashed, so a verifier need not reproduce our JSON encoding.
    evidence: str = "{}"
    # Ties an intent to its outcome, and to the condition that it wrote in the cluster.
    intent_id: str | None = None
    # The ledger accepts only the first draft with a given key, and ignores later ones.
    once: str | None = None
    # The ledger ignores the draft unless this still holds. It is not part of the entry.
    premise: Premise | None = None


class Entry(Value, frozen=True, omit_defaults=False):
    """Action and outcome are plain text, so entries from any release can be read."""

    cluster: str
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
    evidence: str
    previous: str
    hash: str


class UnreadableEntry(Entry, frozen=True):
    """A damaged row. Placeholders replace the values that could not be read."""

    cause: str
    has_time: bool


class EntryFilter(Value, frozen=True):
    since: datetime | None = None
    until: datetime | None = None
    node: str | None = None
    actor: str | None = None
    outcome: str | None = None
    csr_uid: str | None = None
    # `since` and `until` also match the time of a decision, and not only that of its entry.
    any_time: bool = False
    # What a person typed, where `node` and `actor` are exact.
    node_matches: Matcher = Matcher()
    # An outside decision also matches by the user that its attribution names.
    actor_matches: Matcher = Matcher()


def evidence_as(shape: type[T], evidence: str) -> T | None:
    """Decode an entry's evidence.

    None if it is damaged, or another release gave it another shape.
    """
    try:
        return msgspec.json.decode(evidence, type=shape)
    except (msgspec.DecodeError, RecursionError):
        return None


def fault_of(entry: Entry) -> str | None:
    """What is wrong with the entry by itself, worded to follow "entry 7"."""
    if isinstance(entry, UnreadableEntry):
        return f"cannot be read: {entry.cause}"
    return None if entry_hash(entry) == entry.hash else "was edited: it does not match its hash"


def has_time(entry: Entry) -> bool:
    return not isinstance(entry, UnreadableEntry) or entry.has_time


def entry_time(moment: datetime) -> str:
    """The one spelling of a time that is hashed and exported."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def entry_hash(entry: Entry) -> str:
    """SHA-256 over every field but `hash`, each as a netstring; a null is a single `-`."""
    fields = (
        entry.previous,
        entry.cluster,
        str(entry.seq),
        entry_time(entry.at),
        entry.actor,
        entry.action,
        entry.outcome,
        entry.csr_uid,
        entry.csr_name,
        entry.node,
        entry.reason,
        entry.intent_id,
        entry.evidence,
    )
    parts = [b"joinwatch-ledger-1\n"]
    for field in fields:
        data = None if field is None else field.encode()
        parts.append(b"-" if data is None else b"%d:%b," % (len(data), data))
    return hashlib.sha256(b"".join(parts)).hexdigest()
