"""Finds out what came of a decision whose answer was lost, or was never recorded."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from joinwatch.model.decisions import Answer, Order, intent_of, written_reason
from joinwatch.model.ledger import Action, Entry, Outcome, evidence_as, fault_of
from joinwatch.model.requests import Request
from joinwatch.model.text import printable
from joinwatch.model.value import Value
from joinwatch.store.database import StoreError
from joinwatch.store.ledger import Ledger
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.ledger.entries import intended_outcome

_APPLIED = (Outcome.APPROVED, Outcome.DENIED, Outcome.DONE)
_SENT = "It may have been sent. The audit history will say."


class _Evidence(Value, frozen=True):
    detail: str = ""
    job_id: str | None = None


class Doubts:
    def __init__(
        self, view: ClusterView, ledger: Ledger, unsettled: Callable[[], Sequence[Entry]]
    ) -> None:
        self._view = view
        self._ledger = ledger
        self._unsettled = unsettled

    def waiting(self) -> list[Request]:
        """Requests that show as waiting, though a decision was sent. It is a few seconds old."""
        uids = dict.fromkeys(intent.csr_uid or "" for intent in self._unsettled())
        return [found for uid in uids if (found := self._view.requests.get(uid)) and found.waiting]

    async def settled(self, answers: Sequence[Answer]) -> list[Answer]:
        """The same answers, with each doubt replaced by the real outcome if that is known."""
        entries: dict[str, list[Entry]] = {}
        with suppress(StoreError):
            entries = await self._entries([each.uid for each in answers if each.in_doubt])
        return [self._settle(each, entries.get(each.uid, [])) for each in answers]

    async def recovered(self, job_id: str, uids: Sequence[str], after_seq: int) -> list[Answer]:
        """The answers that the ledger has for a job. It never tried the other requests."""
        found = []
        for uid, entries in (await self._entries(uids, after_seq)).items():
            if ours := [entry for entry in entries if _evidence(entry).job_id == job_id]:
                last = ours[-1]
                if last.intent_id:
                    doubt = Answer(
                        uid, Outcome.UNAVAILABLE, _SENT, in_doubt=True, intent_id=last.intent_id
                    )
                    found.append(self._settle(doubt, entries))
                else:
                    found.append(Answer(uid, Outcome(last.outcome), _evidence(last).detail))
        return found

    async def is_repeat(self, order: Order) -> bool:
        """Whether this same person has made this same decision already, with the same reason."""
        wanted = Outcome.APPROVED if order.approve else Outcome.DENIED
        who = printable(order.actor.name, 300), written_reason(order.reason)
        try:
            entries = (await self._entries([order.uid])).get(order.uid, [])
        except StoreError:
            return False
        request = self._view.requests.get(order.uid)
        landed = {entry.intent_id for entry in entries if entry.outcome == wanted}
        landed.add(intent_of(request.decision) if request else None)
        return any(
            entry.intent_id in landed and (entry.actor, entry.reason) == who
            for entry in entries
            if entry.outcome == Outcome.INTENT
            and entry.action != Action.DELETE
            and intended_outcome(entry) is wanted
        )

    def _settle(self, answer: Answer, entries: Sequence[Entry]) -> Answer:
        return settle(answer, entries, self._view.requests.get(answer.uid))

    async def _entries(self, uids: Sequence[str], after_seq: int = 0) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        async for batch in self._ledger.about(uids, after_seq):
            for entry in batch:
                if not fault_of(entry):
                    found[entry.csr_uid or ""].append(entry)
        return found


def settle(answer: Answer, entries: Sequence[Entry], request: Request | None) -> Answer:
    """The watch can show a decision before the ledger does, and a write can land very late."""
    if not answer.in_doubt or answer.intent_id is None:
        return answer
    ends = [e for e in entries if e.intent_id == answer.intent_id and e.outcome != Outcome.INTENT]
    decision = request.decision if request else None
    if decision and intent_of(decision) == answer.intent_id:
        outcome, message = Outcome.APPROVED if decision.approved else Outcome.DENIED, ""
    elif applied := [entry for entry in ends if entry.outcome in _APPLIED]:
        outcome, message = Outcome(applied[0].outcome), ""
    elif ends:
        outcome = Outcome.UNKNOWN if ends[-1].outcome == Outcome.UNKNOWN else Outcome.NOT_APPLIED
        message = _evidence(ends[-1]).detail
    else:
        return answer
    return replace(answer, outcome=outcome, message=message, in_doubt=False)


def _evidence(entry: Entry) -> _Evidence:
    return evidence_as(_Evidence, entry.evidence) or _Evidence()
