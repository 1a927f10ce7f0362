"""Makes the ledger agree with the cluster after a crash, a lost answer or a failed write."""

from collections.abc import Container
from datetime import timedelta

import structlog

from joinwatch.aio import Wakeup
from joinwatch.cluster import operations
from joinwatch.cluster.client import CALL_SECONDS, Client, ClusterError
from joinwatch.model.decisions import intent_of
from joinwatch.model.entry_times import times_of
from joinwatch.model.errors import UnavailableError
from joinwatch.model.ledger import Action, Draft, Entry, EntryFilter, Outcome, fault_of
from joinwatch.model.requests import Request
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import STATEMENT_SECONDS
from joinwatch.workflows.decisions import deletion
from joinwatch.workflows.gate.keys import TOPIC as GATE_TOPIC
from joinwatch.workflows.history.recorder import Recorder
from joinwatch.workflows.ledger import entries
from joinwatch.workflows.ledger.writer import LedgerWriter
from joinwatch.workflows.requests.final_audits import FinalAudits

log = structlog.get_logger()

_EVERY_SECONDS = 2.0
# A write that has not landed by then, from here or from another replica, will not.
_IN_FLIGHT = timedelta(seconds=CALL_SECONDS)
_BATCH = 500
_STEP_SECONDS = CALL_SECONDS + 2 * STATEMENT_SECONDS


class Settler:
    def __init__(
        self,
        store: ClusterStore,
        client: Client,
        recorder: Recorder,
        writer: LedgerWriter,
        under_way: Container[str],
        final_audits: FinalAudits | None = None,
    ) -> None:
        self._final_audits = final_audits
        self._store = store
        self._client = client
        self._recorder = recorder
        self._writer = writer
        self._under_way = under_way
        self._claimed: dict[str, Request] = {}
        self._started_at = now()
        # The open intents that no decision here is working on, as of the last turn.
        self.unsettled: list[Entry] = []
        self._wakeup = Wakeup()

    def confirm(self, request: Request) -> None:
        """It has been decided. See that the ledger says so, and by whom."""
        self._claimed[request.uid] = request
        self._wakeup.set()

    def wake(self, _: Value) -> None:
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        while True:
            watchdog.back_within(_STEP_SECONDS)
            pause = _EVERY_SECONDS
            try:
                await self._writer.catch_up()
                await self._confirm_claims(watchdog)
                intents = await self._store.ledger.open_intents()
                self.unsettled = [e for e in intents if e.intent_id not in self._under_way]
                for intent in intents:
                    self._wakeup.set()
                    watchdog.back_within(_STEP_SECONDS)
                    if intent.intent_id not in self._under_way:
                        await self._settle(intent)
            except UnavailableError as error:
                log.debug("intents cannot be settled yet", reason=str(error))
                self._wakeup.set()
                if isinstance(error, ClusterError):
                    pause = max(pause, error.retry_after)
            if self._claimed:
                self._wakeup.set()
            await self._wakeup.next_tick(watchdog, pause)

    async def _settle(self, intent: Entry) -> None:
        known = await self._store.history.request(intent.csr_uid or "")
        name = known.name if known else intent.csr_name or ""
        fetched = await operations.read_request(self._client, name)
        current = fetched.request if fetched and fetched.request.uid == intent.csr_uid else None
        decision = next(
            (seen.decision for seen in (current, known) if seen and seen.decision), None
        )
        deleting = intent.action == Action.DELETE
        if not deleting and intent_of(decision) == intent.intent_id:
            draft = entries.conclusion(intent, entries.intended_outcome(intent))
        elif self._may_be_in_flight(intent):
            return
        elif deleting:
            draft = deletion.settled(intent, still_exists=current is not None)
        elif other := intent_of(decision):
            detail = f"Its decision names another intent, {other}."
            draft = entries.conclusion(intent, Outcome.CONFLICT, detail)
        elif decision:
            draft = entries.conclusion(intent, Outcome.CONFLICT, "Someone else decided it.")
        elif current:
            draft = entries.conclusion(intent, Outcome.NOT_APPLIED, entries.STILL_WAITS)
        else:
            detail = "The request was deleted before we could see whether it was decided."
            draft = entries.conclusion(intent, Outcome.UNKNOWN, detail)
        if any(await self._store.ledger.append([draft])):
            log.info("settled an intent", request=intent.csr_name, outcome=draft.outcome)

    def _may_be_in_flight(self, intent: Entry) -> bool:
        sent_at = times_of(intent).clock_at
        if not self._store.database.is_postgres and sent_at < self._started_at:
            return False
        # An intent from the time of a clock's jump must not stay open until that time comes.
        return abs(now() - sent_at) < _IN_FLIGHT

    async def _confirm_claims(self, watchdog: Watchdog) -> None:
        # Those still under way wait for the next turn: their own path is about to record them.
        due = [r for r in self._claimed.values() if intent_of(r.decision) not in self._under_way]
        for start in range(0, len(due), _BATCH):
            claimed = due[start : start + _BATCH]
            taken = await self._store.ledger.taken([entries.decided_key(r.uid) for r in claimed])
            for request in claimed:
                watchdog.back_within(_STEP_SECONDS)
                if entries.decided_key(request.uid) not in taken:
                    drafts, facts = await self._recorder.complete([await self._draft_for(request)])
                    if any(await self._store.ledger.append(drafts)) and facts:
                        await self._store.share(facts, GATE_TOPIC)
                await self._restore_our_audit(request)
                del self._claimed[request.uid]

    async def _restore_our_audit(self, request: Request) -> None:
        if self._final_audits and request.uid in self._final_audits.unconfirmed:
            if intent := await self._intent_behind(request):
                self._final_audits.adopt(intent)
            self._final_audits.unconfirmed.discard(request.uid)

    async def _intent_behind(self, request: Request) -> Entry | None:
        assert request.decision is not None
        outcome = Outcome.APPROVED if request.decision.approved else Outcome.DENIED
        where = EntryFilter(csr_uid=request.uid, outcome=Outcome.INTENT)
        for intent in await self._store.ledger.entries(where, _BATCH, newest_first=True):
            ours = intent.intent_id == intent_of(request.decision) and not fault_of(intent)
            deciding = intent.action != Action.DELETE
            if ours and deciding and entries.intended_outcome(intent) is outcome:
                return intent
        return None

    async def _draft_for(self, request: Request) -> Draft:
        if intent := await self._intent_behind(request):
            return entries.conclusion(intent, entries.intended_outcome(intent))
        # Someone else's decision, perhaps another installation's or an imitation of ours.
        await self._recorder.caught_up()
        audits = await self._store.history.final_audits([request.uid])
        return entries.outside_decision(request, audits.get(request.uid))
