"""Expected joins: making and cancelling them, noting their use, and forgetting old ones."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec.structs import replace

from joinwatch.aio import QUIET_SECONDS, Turn, Wakeup
from joinwatch.checks.expected_join import expectation_for, used_by
from joinwatch.formats import declarations as typed
from joinwatch.model.actors import Actor
from joinwatch.model.declarations import Expectation, Person
from joinwatch.model.errors import InvalidInputError, NotFoundError
from joinwatch.model.ledger import Action, Draft
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import RequestChanged
from joinwatch.view.evidence import gather
from joinwatch.workflows.decisions.declarations import Declarations
from joinwatch.workflows.decisions.rights import Rights
from joinwatch.workflows.ledger import entries

MAX_EXPECTATIONS = 5000
_EVERY_SECONDS = 2.0
# How long one that ran out unused stays a problem.
_KEPT_UNUSED = timedelta(days=7)
_CLOCK_SKEW = timedelta(minutes=5)


class Expectations:
    def __init__(self, view: ClusterView, declarations: Declarations, rights: Rights) -> None:
        self._view = view
        self._declarations = declarations
        self._rights = rights
        self._wakeup = Wakeup()

    def all(self) -> list[Expectation]:
        return sorted(self._view.declared.expectations.values(), key=lambda held: held.node)

    def awaits_second(self, held: Expectation) -> bool:
        return held.awaits_second(self._view.policy.approvers) and now() < held.expires_at

    async def expect(
        self,
        actor: Actor,
        node: str,
        addresses: Sequence[str] = (),
        token_id: str | None = None,
        seconds: int = typed.USUAL_WAIT_SECONDS,
        reason: str | None = None,
    ) -> Expectation:
        """Replaces the name's expectation, or agrees to it where that takes two people."""
        view, node, at = self._view, typed.node_name(node), now()
        new = Expectation(
            id=secrets.token_hex(8),
            node=node,
            by=Person.of(actor),
            made_at=at,
            expires_at=at + typed.wait(seconds),
            addresses=typed.addresses(addresses),
            token_id=typed.token_id(token_id),
            reason=typed.reason(reason),
            cluster_uid=view.identity.uid if view.identity else None,
            decided_before=tuple(
                request.uid
                for request in view.requests.latest_of_node(node)
                if request.decision and request.decision.at > at - _CLOCK_SKEW
            ),
        )
        await self._rights.require_to_allow(actor)

        def edit(old: Expectation | None) -> tuple[Expectation, Draft | None]:
            if old is None and len(view.declared.expectations) >= MAX_EXPECTATIONS:
                raise InvalidInputError(f"at most {MAX_EXPECTATIONS:,} joins can be expected")
            result = merged(old, new, view.policy.approvers)
            if result == old:
                return result, None
            action = Action.EXPECT if result is new else Action.SECOND_EXPECTATION
            draft = entries.declared(actor.name, action, node, new.reason, expectation=result)
            return result, draft

        stored = await self._declarations.change(Expectation, node, edit)
        assert stored is not None
        return stored

    async def cancel(self, actor: Actor, node: str) -> Expectation:
        """It needs the rights that making one does: without it, other tokens' requests may pass."""
        node = typed.node_name(node)
        await self._rights.require_to_allow(actor)
        removed = []

        def edit(old: Expectation | None) -> tuple[None, Draft]:
            if old is None:
                raise NotFoundError(f"No join is expected for {node}.")
            removed.append(old)
            action = Action.CANCEL_EXPECTATION
            return None, entries.declared(actor.name, action, node, None, expectation=old)

        await self._declarations.change(Expectation, node, edit)
        return removed[0]

    def on_request(self, change: RequestChanged) -> None:
        if change.new.decision and change.new.node in self._view.declared.expectations:
            self._wakeup.set()

    def wake(self, _: Value) -> None:
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        while True:
            busy = self._view.declared.expectations
            await self._wakeup.wait(watchdog, _EVERY_SECONDS if busy else QUIET_SECONDS)
            turn = Turn()
            with suppress(StoreError):
                for held in list(self._view.declared.expectations.values()):
                    new = self._with_uses(held)
                    if self._is_over(new, now()):
                        await self._declarations.swap(held, None, watchdog)
                    elif new != held:
                        await self._declarations.swap(held, new, watchdog)
                    if turn.over:
                        watchdog.back_within(STATEMENT_SECONDS)
                        await turn.give_way()

    def _with_uses(self, held: Expectation) -> Expectation:
        """Another approver's approval uses it too. Our own does that with its intent."""
        if held.serving:
            return held
        for request in self._view.requests.latest_of_node(held.node)[::-1]:
            unnoted = held.client is None or not request.is_bootstrap
            approved = request.decision is not None and request.decision.approved
            if approved and unnoted and expectation_for(request, gather(self._view, request)):
                return used_by(request, held)
        return held

    def _is_over(self, held: Expectation, at: datetime) -> bool:
        missed = held.client is None and not held.came(self._view.nodes.get(held.node))
        return at >= held.expires_at + (_KEPT_UNUSED if missed else timedelta())


def merged(old: Expectation | None, new: Expectation, approvers: int) -> Expectation:
    """What stands after someone asks for `new`. Alone, nobody can change what two agreed on."""
    if approvers < 2 or old is None or old.client or old.expires_at <= new.made_at:
        return new
    if old.terms != new.terms:
        return new
    if old.seconded_by:
        return old
    if not old.by.is_other_than(new.by):
        return new
    return replace(old, seconded_by=new.by, expires_at=min(old.expires_at, new.expires_at))
