"""Many decisions at once. Each is audited and recorded like a single one."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from joinwatch.model.actors import Actor
from joinwatch.model.decisions import MAX_BULK, SUPERSEDED_REASON, Answer, Order
from joinwatch.model.errors import InvalidInputError, JoinwatchError
from joinwatch.model.ledger import Outcome
from joinwatch.model.requests import Request
from joinwatch.model.value import now
from joinwatch.view.reader import ViewReader
from joinwatch.view.requests import is_abandoned
from joinwatch.workflows.decisions.decide import Decide, Veto

# More than the API server is asked at once, so that some can share a ledger commit meanwhile.
_WORKERS = 64
# Larger commits cost less. But the more decisions queue, the longer each waits between its audit
# and its write, so there are so many only while decisions are quick.
_MOST_WORKERS = 320
_QUICK_SECONDS = 1.5
# After so many failures in a row the cluster or the store is down, and the rest would only wait.
_GIVE_UP_AFTER = 64
REVIEW_SECONDS = 2.0
STOPPED = "Stopped, and not decided."

# Who the caller is now. It raises if their token no longer holds, or if nobody can say.
Review = Callable[[], Awaitable[Actor]]


class OrderTaker(Protocol):
    def together(self, orders: list[Order], /) -> AbstractContextManager[Decide]: ...
    def untried(self, order: Order, why: str) -> Answer: ...
    async def shown(self, answers: list[Answer]) -> None: ...


async def approve_all(
    decider: OrderTaker,
    actor: Actor,
    uids: Sequence[str],
    reason: str | None = None,
    digests: Mapping[str, str] | None = None,
    review: Review | None = None,
) -> list[Answer]:
    """One answer for each distinct UID, in order. `digests` hold each to what was previewed."""
    return await decide_all(decider, approvals(actor, uids, reason, digests), review)


def approvals(
    actor: Actor, uids: Sequence[str], reason: str | None, digests: Mapping[str, str] | None
) -> list[Order]:
    return [
        Order(uid, True, actor, reason, (digests or {}).get(uid), skip_superseded=True)
        for uid in dict.fromkeys(uids)
    ]


def abandoned(view: ViewReader, node: str | None = None) -> list[Request]:
    """Waiting requests that no kubelet can be waiting on, oldest first."""
    at = now()
    found = [
        request
        for group in view.requests.backlog.values()
        if node in (None, group.node)
        for request in group.superseded.values()
        if is_abandoned(request, at)
    ]
    return sorted(found, key=lambda request: request.order)


async def clear_superseded(
    decider: OrderTaker,
    view: ViewReader,
    actor: Actor,
    uids: Sequence[str] | None = None,
    review: Review | None = None,
) -> list[Answer]:
    """Deny the abandoned requests among `uids`, or the oldest that one bulk decision takes.

    Denying a request that a kubelet waits on would only make it file another.
    """
    return await decide_all(decider, denials(view, actor, uids), review)


def denials(view: ViewReader, actor: Actor, uids: Sequence[str] | None) -> list[Order]:
    allowed = dict.fromkeys(request.uid for request in abandoned(view))
    chosen = list(allowed)[:MAX_BULK] if uids is None else [uid for uid in uids if uid in allowed]
    return [Order(uid, False, actor, SUPERSEDED_REASON) for uid in dict.fromkeys(chosen)]


async def _until_lapsed(actor: Actor, review: Review) -> str:
    """Returns, with the reason, once the caller is no longer known to be `actor`."""
    while True:
        await asyncio.sleep(REVIEW_SECONDS)
        try:
            current = await review()
        except JoinwatchError as error:
            return f"{STOPPED} {error}"
        if current.name != actor.name or not set(actor.groups) <= set(current.groups):
            return f"{STOPPED} The token's user or groups have changed."


async def _side_by_side(decide: Callable[[Order], Awaitable[bool]], orders: list[Order]) -> None:
    """`decide` says whether the decision was made."""
    remaining, workers = iter(orders), min(_WORKERS, len(orders))

    async def work() -> None:
        nonlocal workers
        for order in remaining:
            started = time.monotonic()
            if await decide(order) and time.monotonic() - started < _QUICK_SECONDS:
                if _WORKERS <= workers < _MOST_WORKERS:
                    workers += 1
                    group.create_task(work())
            elif workers > _WORKERS:
                workers -= 1
                return

    async with asyncio.TaskGroup() as group:
        for _ in range(workers):
            group.create_task(work())


async def decide_all(
    decider: OrderTaker,
    orders: list[Order],
    review: Review | None,
    stop: Veto = lambda: None,
    on_answer: Callable[[Answer], None] = lambda _: None,
) -> list[Answer]:
    """Once `stop` gives a reason, nothing more is sent."""
    if len(orders) > MAX_BULK:
        raise InvalidInputError(f"uids: at most {MAX_BULK} at once, not {len(orders)}")
    answers: dict[str, Answer] = {}
    failures: list[Answer] = []
    lapsed: asyncio.Task[str] | None = None

    def veto() -> str | None:
        if lapsed is None or not lapsed.done():
            return stop()
        # Decisions under way outlive a call that breaks off, and then nobody is reviewing.
        return STOPPED if lapsed.cancelled() or lapsed.exception() else lapsed.result()

    async def answer_to(order: Order) -> Answer:
        if stopped := veto():
            return decider.untried(order, stopped)
        if len(failures) >= _GIVE_UP_AFTER:
            why = f"Not tried, after many failures. The last: {failures[-1].message}"
            return decider.untried(order, why)
        answer = await decide(order, veto)
        if answer.outcome is Outcome.UNAVAILABLE:
            failures.append(answer)
        else:
            failures.clear()
        return answer

    async def decide_one(order: Order) -> bool:
        answer = answers[order.uid] = await answer_to(order)
        on_answer(answer)
        return answer.done

    with decider.together(orders) as decide:
        async with asyncio.TaskGroup() as group:
            if review and orders:
                lapsed = group.create_task(_until_lapsed(orders[0].actor, review))
            await _side_by_side(decide_one, orders)
            if lapsed:
                lapsed.cancel()
        in_order = [answers[order.uid] for order in orders]
        await decider.shown(in_order)
    return in_order
