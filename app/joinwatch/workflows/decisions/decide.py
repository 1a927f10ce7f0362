"""The one decision path, for the button, the API, the CLI and automation.

Read the request again, audit it again, commit the intent, see that the audit still holds, write
the condition with the audited uid and resourceVersion, and record what came of it.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

import structlog
from msgspec.structs import replace

from joinwatch.aio import RightOfWay, Tasks, until
from joinwatch.checks.expected_join import expectation_for, used_by
from joinwatch.checks.permission import (
    Refusal,
    needs_two,
    why_not,
    why_not_expected,
    why_not_one_of_two,
    why_not_second,
    why_not_waiting,
)
from joinwatch.cluster import operations
from joinwatch.cluster.client import Client, ClusterError
from joinwatch.cluster.operations import Fetched
from joinwatch.cluster.reviews import missing_right_to_decide
from joinwatch.model.audit import Audit, Verdict
from joinwatch.model.decisions import (
    Answer,
    Order,
    answer_about,
    condition_message,
    doubt_about,
    intent_of,
    untried,
    written_reason,
)
from joinwatch.model.declarations import Expectation, Premise
from joinwatch.model.errors import UnavailableError
from joinwatch.model.ledger import Entry, Outcome
from joinwatch.model.names import canonical_dns
from joinwatch.model.requests import Request
from joinwatch.model.sources import ClusterState
from joinwatch.store.database import StoreError
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.automation.pause import Pause
from joinwatch.workflows.decisions.declarations import Declarations
from joinwatch.workflows.decisions.grounds import CHANGED, Grounds, Watched
from joinwatch.workflows.decisions.reads import Reads
from joinwatch.workflows.decisions.sender import Sender
from joinwatch.workflows.decisions.trial import Trial
from joinwatch.workflows.decisions.two_people import TwoPeople
from joinwatch.workflows.events import (
    Decided,
    IntentRecorded,
)
from joinwatch.workflows.ingest.dns import Resolver
from joinwatch.workflows.ledger import entries
from joinwatch.workflows.ledger.writer import LedgerWriter
from joinwatch.workflows.sign_in.refusals import ForbiddenAttempts

log = structlog.get_logger()

_ATTEMPTS = 5
# Calls to the API server at once, however many decisions are under way.
_CONCURRENT_CALLS = 16
_WATCH_LAG_SECONDS = 1.0

# Asked last, before the intent and again before the write. An answer stops the decision.
Veto = Callable[[], str | None]
Decide = Callable[[Order, Veto], Awaitable[Answer]]


class Decider:
    def __init__(
        self,
        view: ClusterView,
        client: Client,
        find: Callable[[str], Awaitable[Request | None]],
        ledger: LedgerWriter,
        resolver: Resolver,
        read_only: bool = False,
        declarations: Declarations | None = None,
        two_people: TwoPeople | None = None,
        pause: Pause | None = None,
        gate_is_on: bool = False,
        bulk: RightOfWay | None = None,
    ) -> None:
        self._bulk = bulk or RightOfWay()
        self._declarations = declarations
        self._two_people = two_people
        self._pause = pause
        self._view = view
        self._client = client
        self._find = find
        self._ledger = ledger
        self._resolver = resolver
        self._sender = Sender(client, gate_is_on)
        self.read_only = read_only
        self.intents_under_way: set[str] = set()
        self._calls = asyncio.Semaphore(_CONCURRENT_CALLS)
        self._reads = Reads(view, client, self._calls)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._tasks = Tasks("decision")
        self._forbidden = ForbiddenAttempts()

    @property
    def client(self) -> Client:
        return self._client

    async def decide(
        self, order: Order, veto: Veto = lambda: None, trial: Trial | None = None
    ) -> Answer:
        """Runs to its end even if the caller goes away, so that no intent is left open."""
        if self._tasks.closing:
            return self.untried(order, "joinwatch is shutting down.")
        order = replace(order, reason=written_reason(order.reason))
        return await self._tasks.finish(self._decide(order, veto, trial or Trial()))

    @contextmanager
    def together(self, orders: list[Order]) -> Iterator[Decide]:
        """Like `decide`, for these orders, which may then share their reads of the cluster."""
        reads = self._reads.shared_by(order.uid for order in orders)
        with self._bulk.taken():
            yield lambda order, veto: self.decide(order, veto, Trial(reads=reads))

    def untried(self, order: Order, why: str) -> Answer:
        return untried(order.uid, self._view.requests.get(order.uid), why)

    async def decide_and_show(self, order: Order) -> Answer:
        """For a person: returns once the view agrees, so that the next page shows the result."""
        await until(lambda: self._view.requests.get(order.uid), _WATCH_LAG_SECONDS / 4)
        answer = await self.decide(order)
        await self.shown([answer])
        return answer

    async def shown(self, answers: list[Answer]) -> None:
        uids = [answer.uid for answer in answers if answer.done]
        held = self._view.requests.get
        await until(
            lambda: not any((r := held(uid)) and r.waiting for uid in uids), _WATCH_LAG_SECONDS
        )

    async def close(self, seconds: float) -> None:
        """Take no more orders, and let those under way finish."""
        await self._tasks.close(seconds)

    async def _decide(self, order: Order, veto: Veto, trial: Trial) -> Answer:
        try:
            known = await self._find(order.uid)
        except StoreError as error:
            return Answer(order.uid, Outcome.UNAVAILABLE, f"Nothing was decided: {error}.")
        if known is None:
            return Answer(order.uid, Outcome.NOT_FOUND, "No request has this UID.")
        async with self._locks.setdefault(order.uid, asyncio.Lock()):
            for _ in range(_ATTEMPTS):
                try:
                    if answer := await self._attempt(order, known, veto, trial):
                        return answer
                    trouble = Outcome.CONFLICT, "The request keeps changing; nothing was decided."
                except UnavailableError as error:
                    trouble = Outcome.UNAVAILABLE, f"Nothing was decided: {error}."
                    if not isinstance(error, ClusterError) or error.status != 429:
                        break
                    await asyncio.sleep(min(error.retry_after or 1, 10))
            return await self._refuse(order, known, trouble)

    async def _attempt(
        self, order: Order, known: Request, veto: Veto, trial: Trial
    ) -> Answer | None:
        """None means that the request or its evidence changed, and all must be done again."""
        if refusal := await self._not_permitted(order, known):
            return await self._refuse(order, known, refusal)
        await self._resolver.refresh_for(known)
        watched = Watched.of(self._view, known)
        fetched, node = await (trial.reads or self._reads).of(known)
        if refusal := why_not_waiting(order.uid, fetched.request if fetched else None):
            return await self._refuse(order, known, refusal)
        assert fetched is not None
        request = replace(fetched.request, superseded=known.superseded)
        grounds = Grounds(self._view, request, node, watched)
        request, evidence, found = grounds.request, grounds.evidence, grounds.audit
        matched = expectation_for(request, evidence) if order.approve else None
        refusal = why_not(order, request, found) or why_not_expected(order, matched)
        if refusal:
            return await self._refuse(order, request, refusal, found)
        if stopped := veto():
            answer = await self._refuse(order, request, (Outcome.UNAVAILABLE, stopped), found)
            return replace(answer, tried=False)
        premise = self._premise(order, request, matched)
        if needs_two(order, found, evidence.policy):
            if refusal := why_not_one_of_two(order):
                return await self._refuse(order, request, refusal, found)
            if self._two_people is None:
                raise UnavailableError("there is nowhere to keep a first approval")
            first = await self._two_people.first_or(order, request, found)
            if waits := why_not_second(order, first):
                return Answer(order.uid, *waits, request.name, request.node, found.verdict)
            premise = replace(premise, first_approval=first)
        # A rule's second write too, or a lasting 409 or 429 would fill the ledger.
        cautious = trial.dry_run_first or (order.by_rule and trial.write_failed)
        if cautious and not await self._dry_run(order, fetched, trial):
            return None
        sent_as = await self._sent_as(order, found)
        intent_id = secrets.token_hex(16)
        self.intents_under_way.add(intent_id)
        try:
            draft = entries.attempt(
                order,
                request,
                Outcome.INTENT,
                found,
                intent_id,
                request_pem=fetched.request_pem,
                policy_digest=self._view.policy.digest,
                expectation=matched,
                first_approval=premise.first_approval,
                sent_as=sent_as,
            )
            draft = replace(draft, premise=premise if order.approve else None)
            intent = await self._ledger.append(draft)
            if intent is None:
                # The store holds a declaration or a pause that we had not heard of.
                if self._declarations:
                    await self._declarations.reload()
                if self._pause and order.by_rule:
                    await self._pause.reload()
                return None
            if premise.used and self._declarations:
                self._declarations.on_notice()
            self._view.events.publish(IntentRecorded(request.uid, intent_id, found))
            result = await self._write(order, fetched, grounds, intent, veto, trial)
        finally:
            self.intents_under_way.discard(intent_id)
        return result and replace(result, verdict=found.verdict)

    async def _sent_as(self, order: Order, found: Audit) -> str | None:
        if not order.approve:
            return None
        async with self._calls:
            return await self._sender.name(override=found.verdict is Verdict.REVIEW)

    def _premise(self, order: Order, request: Request, matched: Expectation | None) -> Premise:
        """Call this with no wait since the audit, so that it holds what the audit saw."""
        name = canonical_dns(request.node or "")
        used = used_by(request, matched) if matched else None
        seen = self._view.declared.expectations.get(name)
        return Premise(name, seen, used, unattended=order.by_rule)

    async def _not_permitted(self, order: Order, known: Request) -> Refusal | None:
        if self.read_only:
            return Outcome.FORBIDDEN, "This joinwatch is read-only."
        if order.actor.needs_review:
            async with self._calls:
                missing = await missing_right_to_decide(
                    self._client, order.actor, known.signer, known.name
                )
            if missing:
                return Outcome.FORBIDDEN, f"{order.actor.name} lacks the right to {missing}."
        if self._view.state is ClusterState.SYNCING:
            raise UnavailableError("joinwatch is still loading the cluster")
        return None

    async def _dry_run(self, order: Order, fetched: Fetched, trial: Trial) -> bool:
        """False means that the request has changed. Raises what the write itself would raise."""
        message = "A dry run by joinwatch."
        try:
            async with self._calls:
                await operations.put_decision(
                    self._client, fetched, order.approve, message, dry_run=True
                )
        except ClusterError as error:
            if error.status in (404, 409):
                return False
            trial.forbidden = error.status == 403
            raise
        return True

    async def _write(
        self,
        order: Order,
        fetched: Fetched,
        grounds: Grounds,
        intent: Entry,
        veto: Veto,
        trial: Trial,
    ) -> Answer | None:
        request, found = fetched.request, grounds.audit
        message = condition_message(order, intent.intent_id or "", found.verdict)
        try:
            async with self._calls:
                # First, because renewing the credentials can run a slow plugin.
                await self._client.session()
                stopped = veto()
                outdated = order.approve and not grounds.still_hold()
                if not (stopped or outdated):
                    await operations.put_decision(self._client, fetched, order.approve, message)
        except ClusterError as error:
            landed = await self._landed(request, intent, error)
            trial.write_failed, trial.forbidden = not landed, error.status == 403
            if landed is None:
                trial.in_doubt = True
                # The intent stays open until the cluster can say.
                doubt = f"The decision may or may not have been written: {error}."
                return doubt_about(
                    request, intent.intent_id, f"{doubt} The audit history will say."
                )
            if not landed:
                refusal = await self._not_written(intent, error)
                return refusal and answer_about(request, *refusal)
        if stopped or outdated:
            why = stopped or CHANGED
            await self._ledger.record(entries.conclusion(intent, Outcome.NOT_APPLIED, why))
            return untried(request.uid, request, stopped) if stopped else None
        outcome = entries.intended_outcome(intent)
        await self._ledger.record(entries.conclusion(intent, outcome))
        log.info(outcome.value, request=request.name, actor=intent.actor, verdict=found.verdict)
        self._view.events.publish(Decided(request, outcome, message))
        return answer_about(request, outcome, f"{outcome.capitalize()} {request.name}.")

    async def _landed(self, request: Request, intent: Entry, error: ClusterError) -> bool | None:
        """An answer can be lost, and a resent write can conflict with its own first try.

        None when nobody can tell yet.
        """
        refused = error.status is not None and error.status < 500
        if refused and error.status != 409:
            return False
        try:
            after = await operations.read_request(self._client, request.name)
        except ClusterError:
            return None
        if after is not None and intent_of(after.request.decision) == intent.intent_id:
            return True
        return False if refused else None

    async def _not_written(self, intent: Entry, error: ClusterError) -> Refusal | None:
        changed = error.status in (404, 409)
        outcome = Outcome.CONFLICT if changed else Outcome.NOT_APPLIED
        await self._ledger.record(entries.conclusion(intent, outcome, str(error)))
        if error.status == 429:
            raise error
        return None if changed else (Outcome.UNAVAILABLE, f"Nothing was decided: {error}.")

    async def _refuse(
        self, order: Order, request: Request, refusal: Refusal, found: Audit | None = None
    ) -> Answer:
        outcome, message = refusal
        # A rule that holds back has attempted nothing, and would fill the ledger with retries.
        detail = None if order.by_rule else message
        if detail is not None and outcome is Outcome.FORBIDDEN:
            detail = self._forbidden.detail(order.actor.name, request.name, message)
        if detail is not None:
            await self._ledger.record(
                entries.attempt(order, request, outcome, found, detail=detail)
            )
        verdict = found.verdict if found else None
        return Answer(order.uid, outcome, message, request.name, request.node, verdict)
