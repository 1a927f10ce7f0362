"""Deleting superseded requests, which OpenShift's approver counts even once they are denied.

Like a decision: read the request again, commit the intent, delete the version that was read, and
record what came of it.
"""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import structlog
from msgspec.structs import replace

from joinwatch.aio import Tasks, until
from joinwatch.checks.permission import Refusal
from joinwatch.cluster import deletion, operations
from joinwatch.cluster.client import Client, ClusterError
from joinwatch.cluster.operations import Fetched
from joinwatch.diagnosis.problems.deletable import deletable, delete_command, is_leftover
from joinwatch.model.actors import Actor
from joinwatch.model.decisions import (
    MAX_BULK,
    SUPERSEDED_REASON,
    Answer,
    Order,
    answer_about,
    doubt_about,
    untried,
)
from joinwatch.model.errors import ForbiddenError, InvalidInputError, UnavailableError
from joinwatch.model.ledger import Action, Draft, Entry, Outcome
from joinwatch.model.requests import Request
from joinwatch.model.sources import REQUESTS
from joinwatch.model.text import printable
from joinwatch.model.value import Value, now
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.decisions.bulk import Review, decide_all
from joinwatch.workflows.decisions.decide import Decide, Veto
from joinwatch.workflows.decisions.deletable_count import DeletableCount
from joinwatch.workflows.ledger import entries
from joinwatch.workflows.ledger.writer import LedgerWriter
from joinwatch.workflows.sign_in.refusals import ForbiddenAttempts

log = structlog.get_logger()

_CONCURRENT_CALLS = 16
_WATCH_LAG_SECONDS = 1.0


class Preview(Value, frozen=True):
    requests: list[Request]
    # How many more there are than one call takes.
    beyond: int
    # Deletes `named` of the requests by hand.
    command: str
    named: int


class Deleter:
    def __init__(
        self,
        view: ClusterView,
        client: Client,
        ledger: LedgerWriter,
        intents_under_way: set[str],
        read_only: bool = False,
    ) -> None:
        self._view = view
        self._client = client
        self._ledger = ledger
        self._intents_under_way = intents_under_way
        self._read_only = read_only
        self._calls = asyncio.Semaphore(_CONCURRENT_CALLS)
        self._tasks = Tasks("deletion")
        self._forbidden = ForbiddenAttempts()
        self.deletable = DeletableCount(view)

    def count(self) -> int:
        return self.deletable.at(now())

    def preview(self, node: str | None = None) -> Preview:
        found = deletable(self._view, now(), node)
        first = found[:MAX_BULK]
        return Preview(first, len(found) - len(first), *delete_command(self._view, first))

    async def why_not(self, actor: Actor) -> str | None:
        """Raises UnavailableError if the cluster cannot say."""
        if self._read_only:
            return "This joinwatch is read-only."
        if not self._view.is_live(REQUESTS):
            raise UnavailableError("joinwatch has no current list of the cluster's requests")
        if not await deletion.we_may_delete(self._client):
            return (
                "joinwatch has not been given the right to delete requests. The chart's value "
                f"deleteSuperseded grants it, as does the RBAC rule {deletion.DELETE_RULE}."
            )
        return await self._callers_lack(actor)

    async def delete_all(
        self, actor: Actor, uids: Sequence[str] | None = None, review: Review | None = None
    ) -> list[Answer]:
        """Delete the deletable requests among `uids`, or the oldest that one call takes."""
        return await decide_all(self, await self.orders(actor, uids), review)

    async def orders(self, actor: Actor, uids: Sequence[str] | None) -> list[Order]:
        if uids is not None and len(uids) > MAX_BULK:
            raise InvalidInputError(f"uids: at most {MAX_BULK} at once, not {len(uids)}")
        if why := await self.why_not(actor):
            if detail := self._forbidden.detail(actor.name, "", why):
                name = printable(actor.name, 300)
                await self._ledger.record(
                    Draft(name, Action.DELETE, Outcome.FORBIDDEN, reason=detail)
                )
            raise ForbiddenError(why)
        allowed = dict.fromkeys(request.uid for request in deletable(self._view, now()))
        chosen = list(allowed)[:MAX_BULK] if uids is None else filter(allowed.__contains__, uids)
        return [Order(uid, False, actor, SUPERSEDED_REASON) for uid in dict.fromkeys(chosen)]

    async def decide(self, order: Order, veto: Veto) -> Answer:
        """Runs to its end even if the caller goes away, so that no intent is left open."""
        if self._tasks.closing:
            return self.untried(order, "joinwatch is shutting down.")
        return await self._tasks.finish(self._answer(order, veto))

    def together(self, _: list[Order], /) -> AbstractContextManager[Decide]:
        return nullcontext(self.decide)

    def untried(self, order: Order, why: str) -> Answer:
        return untried(order.uid, self._view.requests.get(order.uid), why)

    async def shown(self, answers: list[Answer]) -> None:
        uids = [answer.uid for answer in answers if answer.done]
        await until(lambda: not any(map(self._view.requests.get, uids)), _WATCH_LAG_SECONDS)

    async def close(self, seconds: float) -> None:
        await self._tasks.close(seconds)

    async def _callers_lack(self, actor: Actor, request_name: str = "") -> str | None:
        if actor.needs_review and not await deletion.may_delete(self._client, actor, request_name):
            name = printable(actor.name, 300)
            return f"{name} lacks the right to delete certificatesigningrequests."
        return None

    async def _answer(self, order: Order, veto: Veto) -> Answer:
        known = self._view.requests.get(order.uid)
        if known is None:
            return Answer(order.uid, Outcome.DELETED, "The request is gone already.")
        try:
            checked = await self._check(order, known)
            if isinstance(checked, Fetched):
                return await self._delete(order, checked, veto)
            await self._refused(order, known, checked)
            return answer_about(known, *checked)
        except UnavailableError as error:
            return answer_about(known, Outcome.UNAVAILABLE, f"It was not deleted: {error}.")

    async def _check(self, order: Order, known: Request) -> Fetched | Refusal:
        async with self._calls:
            if lack := await self._callers_lack(order.actor, known.name):
                return Outcome.FORBIDDEN, lack
            fetched = await operations.read_request(self._client, known.name)
        if fetched is None:
            return Outcome.DELETED, "The request is gone already."
        if fetched.request.uid != known.uid:
            return Outcome.REPLACED, "Another request has been filed under its name."
        request = self._view.remembered(fetched.request)
        if not is_leftover(request, now()):
            return Outcome.ALREADY_DECIDED, f"The request is {request.state} now, so it stays."
        if deletion.has_finalizers(fetched):
            return Outcome.NOT_APPLIED, "It has a finalizer, so deleting would not remove it."
        return replace(fetched, request=request)

    async def _refused(self, order: Order, request: Request, refusal: Refusal) -> None:
        outcome, message = refusal
        detail: str | None = message
        if outcome is Outcome.FORBIDDEN:
            detail = self._forbidden.detail(order.actor.name, request.name, message)
        if detail is not None:
            draft = entries.attempt(order, request, outcome, detail=detail)
            await self._ledger.record(replace(draft, action=Action.DELETE))

    async def _delete(self, order: Order, fetched: Fetched, veto: Veto) -> Answer:
        intent_id = secrets.token_hex(16)
        draft = entries.attempt(
            order, fetched.request, Outcome.INTENT, None, intent_id, request_pem=fetched.request_pem
        )
        self._intents_under_way.add(intent_id)
        try:
            intent = await self._ledger.append(replace(draft, action=Action.DELETE))
            assert intent is not None
            return await self._send(fetched, intent, veto)
        finally:
            self._intents_under_way.discard(intent_id)

    async def _send(self, fetched: Fetched, intent: Entry, veto: Veto) -> Answer:
        request = fetched.request
        try:
            async with self._calls:
                if not (stopped := veto()):
                    await deletion.delete_request(self._client, fetched)
        except ClusterError as error:
            # A call whose answer was lost is sent again, and then finds the request gone.
            if error.status is None or error.status >= 500 or error.status == 404:
                doubt = f"It may or may not have been deleted: {error}."
                message = f"{doubt} The audit history will say what is known."
                return doubt_about(request, intent.intent_id, message)
            changed = error.status == 409
            outcome = Outcome.CONFLICT if changed else Outcome.NOT_APPLIED
            await self._ledger.record(entries.conclusion(intent, outcome, str(error)))
            if changed:
                return answer_about(request, outcome, "The request changed just now, so it stays.")
            raise
        if stopped:
            await self._ledger.record(entries.conclusion(intent, Outcome.NOT_APPLIED, stopped))
            return untried(request.uid, request, stopped)
        await self._ledger.record(entries.conclusion(intent, Outcome.DONE))
        log.info("deleted", request=request.name, actor=intent.actor)
        return answer_about(request, Outcome.DONE, f"Deleted {request.name}.")


def settled(intent: Entry, still_exists: bool) -> Draft:
    """For an intent whose call went unanswered. A deletion leaves no mark of who made it."""
    if still_exists:
        return entries.conclusion(intent, Outcome.NOT_APPLIED, "The request still exists.")
    detail = "The request is gone. Whether this call or something else deleted it is not known."
    return entries.conclusion(intent, Outcome.UNKNOWN, detail)
