"""Overrides that need two people: the first one's approval waits here for the second."""

from contextlib import suppress
from datetime import timedelta

import structlog

from joinwatch.aio import QUIET_SECONDS, Wakeup
from joinwatch.model.audit import Audit, Result
from joinwatch.model.decisions import Order
from joinwatch.model.declarations import FirstApproval, Person
from joinwatch.model.ledger import Draft, Outcome
from joinwatch.model.requests import Request
from joinwatch.model.sources import REQUESTS, ClusterState
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.database import StoreError
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.decisions.declarations import Declarations
from joinwatch.workflows.events import Audited
from joinwatch.workflows.ledger import entries

log = structlog.get_logger()

_EVERY_SECONDS = 2.0
# Another replica's watch may show a request sooner than ours.
_WATCH_LAG = timedelta(seconds=30)
_SHARED_TOKEN = (
    "The policy asks for two people to override the audit, but with --auth local everybody holds "
    "the same token. No request that needs review can be approved. Use --auth kubernetes, or set "
    "overrides.approvers to 1."
)


class TwoPeople:
    def __init__(self, view: ClusterView, declarations: Declarations, shared_token: bool) -> None:
        self._view = view
        self._declarations = declarations
        self._shared_token = shared_token
        # They no longer count here, even while the store cannot be told.
        self._lapsed: set[FirstApproval] = set()
        self._wakeup = Wakeup()

    @property
    def needed(self) -> bool:
        return self._view.policy.approvers > 1

    @property
    def why_impossible(self) -> str | None:
        return _SHARED_TOKEN if self.needed and self._shared_token else None

    def first_approval(self, request: Request, audit_digest: str) -> FirstApproval | None:
        held = self._view.declared.first_approvals.get(request.uid)
        counts = self.needed and request.waiting and self._counts(held, audit_digest)
        return held if counts else None

    def _counts(self, held: FirstApproval | None, audit_digest: str) -> bool:
        return held is not None and held.audit_digest == audit_digest and held not in self._lapsed

    async def first_or(self, order: Order, request: Request, audit: Audit) -> FirstApproval:
        """The first approval on this evidence. If the store has none, this order becomes it.

        Its ledger entry is no intent, so nothing takes it for a decision.
        """
        own = FirstApproval(
            request.uid,
            request.name,
            request.node or "",
            Person.of(order.actor),
            order.reason or "",
            now(),
            audit.digest,
        )

        def edit(old: FirstApproval | None) -> tuple[FirstApproval | None, Draft | None]:
            if self._counts(old, audit.digest):
                return old, None
            return own, entries.attempt(order, request, Outcome.AWAITING_SECOND, audit)

        first = await self._declarations.change(FirstApproval, request.uid, edit)
        assert first is not None
        return first

    def on_audited(self, event: Audited) -> None:
        """It lapses for good, also if the evidence changes back."""
        held = self._view.declared.first_approvals.get(event.request.uid)
        if held is None or held.audit_digest == event.audit.digest:
            return
        # Not being able to see the evidence, as after a restart, is no change in it.
        blind = any(check.result is Result.UNKNOWN for check in event.audit.checks)
        if self._view.state is ClusterState.LIVE and not blind:
            self._lapsed.add(held)
            self._wakeup.set()

    def on_policy(self, _: Value | None = None) -> None:
        if self.why_impossible:
            log.warning("overrides are impossible", reason=self.why_impossible)

    def wake(self, _: Value) -> None:
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        self.on_policy()
        while True:
            busy = self._view.declared.first_approvals
            await self._wakeup.wait(watchdog, _EVERY_SECONDS if busy else QUIET_SECONDS)
            with suppress(StoreError):
                for held in list(self._view.declared.first_approvals.values()):
                    await self._tidy(held, watchdog)
            self._lapsed &= set(self._view.declared.first_approvals.values())

    async def _tidy(self, held: FirstApproval, watchdog: Watchdog) -> None:
        request = self._view.requests.get(held.request_uid)
        if request and not request.waiting:
            draft = None
        elif held in self._lapsed:
            draft = entries.lapsed(held, "The evidence has changed.")
        elif request is None and self._view.is_live(REQUESTS) and now() - held.at > _WATCH_LAG:
            draft = entries.lapsed(held, "The request is gone.")
        else:
            return
        await self._declarations.swap(held, None, watchdog, draft)
