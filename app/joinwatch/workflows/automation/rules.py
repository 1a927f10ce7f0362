"""Approves verified requests for the policy's rules and for expected joins, as a person would."""

import asyncio
import time
from collections.abc import Iterable
from enum import StrEnum

import structlog
from msgspec.structs import replace

from joinwatch.aio import QUIET_SECONDS, Wakeup
from joinwatch.checks.expected_join import expectation_for
from joinwatch.model.actors import EXPECTATION_PREFIX, RULE_PREFIX, Actor
from joinwatch.model.audit import Verdict
from joinwatch.model.decisions import Order
from joinwatch.model.ledger import Outcome
from joinwatch.model.requests import KIND_OF_SIGNER, Request
from joinwatch.model.sources import ClusterState
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.store.ledger import Ledger
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import (
    DeclarationChanged,
    LeftOut,
    PolicyChanged,
    RequestChanged,
)
from joinwatch.view.evidence import gather
from joinwatch.workflows.automation.join_limit import JoinLimit, approved_by_rule
from joinwatch.workflows.automation.pause import Pause
from joinwatch.workflows.automation.signer_brake import SignerBrake
from joinwatch.workflows.decisions.decide import Decider
from joinwatch.workflows.decisions.trial import Trial
from joinwatch.workflows.events import (
    AuditChanged,
    BeganLeading,
)
from joinwatch.workflows.history.recorder import Recorder

log = structlog.get_logger()

_AT_ONCE = 32
_FIRST_RETRY_SECONDS = 2.0
_LONGEST_RETRY_SECONDS = 600.0


class Holding(StrEnum):
    """Why a request that a rule covers has not been approved."""

    DRY_RUN = "dry-run"
    PAUSED = "paused"
    RATE_LIMIT = "rate-limit"
    FAILED = "failed"
    FORBIDDEN = "forbidden"


class Plan(Value, frozen=True, omit_defaults=False):
    rule: str
    holding: Holding | None
    # An expected join covers it, and `rule` is `expected-join`.
    expected_join: bool = False


class AutomationStatus(Value, frozen=True, omit_defaults=False):
    # The rules that approve anything. With none and no expected join, nothing is approved.
    rules: tuple[str, ...]
    dry_run: bool
    paused_by: str | None
    first_joins_per_hour: int
    # Verified requests that a rule covers and that still wait.
    covered: int
    held_by_limit: int
    error: str | None
    # The RBAC rules that joinwatch lacks to approve, each as YAML.
    missing_rules: tuple[str, ...] = ()
    # Those that can still approve a request.
    expected_joins: int = 0
    # The rules that set labels on a Node as it registers.
    label_rules: tuple[str, ...] = ()


class _Cover(Value, frozen=True):
    """What says to approve a request: a rule, or an expected join."""

    rule: str
    actor: str
    expectation_id: str | None = None


class _Retry(Value, frozen=True):
    at: float
    pause: float
    failure: str | None


_NEVER_TRIED = _Retry(float("-inf"), 0, None)


class Automation:
    def __init__(
        self,
        view: ClusterView,
        decider: Decider,
        recorder: Recorder,
        ledger: Ledger,
        pause: Pause,
    ) -> None:
        self._view = view
        self._decider = decider
        self._recorder = recorder
        self._ledger = ledger
        self._pause = pause
        self._limit = JoinLimit()
        self._verified: dict[str, Request] = {}
        self._covered: dict[str, _Cover] = {}
        self._under_way: set[str] = set()
        self._retries: dict[str, _Retry] = {}
        self._brakes = {signer: SignerBrake(signer, decider.client) for signer in KIND_OF_SIGNER}
        self._counted_as_leader = False
        self._wakeup = Wakeup()

    def status(self) -> AutomationStatus:
        policy = self._view.policy
        plans = [self.plan_for(uid) for uid in self._covered]
        kinds = {kind for rule in policy.rules for kind in rule.auto}
        at, expectations = now(), self._view.declared.expectations.values()
        expected = sum(at < held.expires_at and not held.serving for held in expectations)
        if expected:
            kinds.update(KIND_OF_SIGNER.values())
        brakes = [self._brakes[signer] for signer, kind in KIND_OF_SIGNER.items() if kind in kinds]
        missing = tuple(dict.fromkeys(rule for brake in brakes for rule in brake.missing_rules))
        error = next((retry.failure for retry in self._retries.values() if retry.failure), None)
        if missing:
            error = f"joinwatch needs the RBAC rule {' and the rule '.join(missing)}"
        return AutomationStatus(
            rules=tuple(rule.name for rule in policy.rules if rule.auto),
            dry_run=self._dry_run,
            paused_by=self._pause.by,
            first_joins_per_hour=policy.first_joins_per_hour,
            covered=len(plans),
            held_by_limit=sum(bool(p and p.holding is Holding.RATE_LIMIT) for p in plans),
            error=error,
            missing_rules=missing,
            expected_joins=expected,
            label_rules=tuple(rule.name for rule in policy.rules if rule.labels),
        )

    def plan_for(self, uid: str) -> Plan | None:
        cover = self._covered.get(uid)
        if cover is None:
            return None
        return Plan(cover.rule, self._holding(self._verified[uid]), bool(cover.expectation_id))

    def _holding(self, request: Request) -> Holding | None:
        if self._dry_run or self._pause.by:
            return Holding.DRY_RUN if self._dry_run else Holding.PAUSED
        if self._brakes[request.signer].missing_rules:
            return Holding.FORBIDDEN
        if self._over_limit(request):
            return Holding.RATE_LIMIT
        return Holding.FAILED if self._retries.get(request.uid, _NEVER_TRIED).failure else None

    @property
    def _dry_run(self) -> bool:
        return self._view.policy.dry_run or self._decider.read_only

    def why_idle(self) -> str | None:
        """Why rules may not act just now."""
        if self._dry_run or self._pause.by:
            return "Automation is paused or in a dry run."
        if self._view.state is not ClusterState.LIVE:
            return "The cluster's data is not current."
        return None if self._recorder.leading else "This replica does not act for the cluster."

    def _over_limit(self, request: Request) -> bool:
        if not _is_limited(request, self._covered[request.uid]):
            return False
        full = self._limit.room(self._view.policy.first_joins_per_hour) <= 0
        return full and not self._limit.holds(request.uid)

    def on_audit_changed(self, event: AuditChanged) -> None:
        if event.summary.verdict is Verdict.VERIFIED:
            self._verified[event.request.uid] = event.request
            self._cover(event.request)
        else:
            self._forget(event.request.uid)

    def on_request(self, change: RequestChanged) -> None:
        new = change.new
        if new.superseded or not new.waiting:
            # A write can land although its answer said no: the client may have sent it twice.
            if new.is_bootstrap and new.uid in self._covered and approved_by_rule(new.decision):
                self._limit.keep(new.uid)
            self._forget(new.uid)

    def on_left_out(self, event: LeftOut) -> None:
        self._forget(event.request.uid)

    def on_policy(self, _: PolicyChanged) -> None:
        self._covered.clear()
        for request in self._verified.values():
            self._cover(request)

    def on_declaration(self, event: DeclarationChanged) -> None:
        """A replaced expectation can leave the audit as it was."""
        for request in self._view.requests.current_of_node(event.declaration.node):
            if request.uid in self._verified:
                self._cover(request)

    def _cover(self, request: Request) -> None:
        cover = self._cover_for(request)
        if cover is None:
            self._covered.pop(request.uid, None)
            return
        if self._dry_run and request.uid not in self._covered:
            log.info("would approve", request=request.name, node=request.node, rule=cover.rule)
        self._covered[request.uid] = cover
        self._wakeup.set()

    def _cover_for(self, request: Request) -> _Cover | None:
        view = self._view
        if request.node in view.declared.expectations and (
            held := expectation_for(request, gather(view, request))
        ):
            return _Cover("expected-join", EXPECTATION_PREFIX + held.by.name, held.id)
        rules = view.policy.rules_for(request.node or "")
        rule = next((rule for rule in rules if request.kind in rule.auto), None)
        return _Cover(rule.name, RULE_PREFIX + rule.name) if rule else None

    def _forget(self, uid: str) -> None:
        self._verified.pop(uid, None)
        self._covered.pop(uid, None)
        self._retries.pop(uid, None)

    def on_leading(self, _: BeganLeading) -> None:
        self._counted_as_leader = False
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                busy = self._covered or any(each.has_question for each in self._brakes.values())
                await self._wakeup.wait(watchdog, 1 if busy else QUIET_SECONDS)
                for brake in self._brakes.values():
                    if brake.claim_question():
                        group.create_task(self._ask(brake))
                by_rules = any(rule.auto for rule in self._view.policy.rules)
                if not by_rules and not self._view.declared.expectations:
                    self._counted_as_leader = False
                    continue
                leading = self._recorder.leading
                # A follower counts too, so that its pages can say what the limit holds back.
                if not (leading and self._counted_as_leader) and (leading or self._covered):
                    watchdog.back_within(3 * STATEMENT_SECONDS)
                    # Set first, so that a change of leader during the count is not overwritten.
                    self._counted_as_leader = leading
                    if not await self._recount():
                        self._counted_as_leader = False
                if leading and self._counted_as_leader and self.why_idle() is None:
                    self._start_due(group)
                elif not leading:
                    await Wakeup().wait(watchdog, 1)

    async def _recount(self) -> bool:
        try:
            await self._limit.recount(self._ledger)
        except StoreError:
            return False
        return True

    async def _ask(self, brake: SignerBrake) -> None:
        await brake.ask()
        self._wakeup.set()

    def _start_due(self, group: asyncio.TaskGroup) -> None:
        uids: Iterable[str] = self._covered
        if any(brake.failing and brake.has_room for brake in self._brakes.values()):
            # In turn, so that one request that is always refused cannot hold up the others.
            uids = sorted(uids, key=lambda uid: self._retries.get(uid, _NEVER_TRIED).at)
        for uid in uids:
            if len(self._under_way) >= _AT_ONCE:
                return
            request = self._verified[uid]
            brake, retry = self._brakes[request.signer], self._retries.get(uid, _NEVER_TRIED)
            if uid in self._under_way or not brake.has_room or self._over_limit(request):
                continue
            if time.monotonic() >= retry.at or (retry.failure and brake.probe_due):
                self._under_way.add(uid)
                brake.started()
                if _is_limited(request, self._covered[uid]):
                    self._limit.take(uid)
                trial = Trial(dry_run_first=brake.failing or bool(retry.failure))
                group.create_task(self._approve(request, self._covered[uid], trial))

    async def _approve(self, request: Request, cover: _Cover, trial: Trial) -> None:
        uid = request.uid

        def veto() -> str | None:
            covered = self._covered.get(uid) == cover
            return self.why_idle() or (None if covered else "The rule no longer covers it.")

        actor = Actor(cover.actor)
        order = Order(uid, True, actor, by_rule=True, expectation_id=cover.expectation_id)
        answer = await self._decider.decide(order, veto, trial)
        if _is_limited(request, cover) and (answer.done or trial.in_doubt):
            self._limit.keep(uid)
        elif request.is_bootstrap:
            self._limit.give_back(uid)
        failed = answer.outcome in (Outcome.UNAVAILABLE, Outcome.CONFLICT) and not veto()
        failure = answer.message if failed else None
        self._tell_brake(request, trial, answer.done, failure)
        # Also after success: the watch has yet to tell us that the request no longer waits.
        if uid in self._covered:
            waited = self._retries.get(uid, _NEVER_TRIED).pause
            pause = min(2 * waited or _FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS)
            self._retries[uid] = _Retry(time.monotonic() + pause, pause, failure)
        self._under_way.discard(uid)
        self._wakeup.set()

    def _tell_brake(self, request: Request, trial: Trial, done: bool, failure: str | None) -> None:
        brake = self._brakes[request.signer]
        brake.under_way -= 1
        if failure:
            if not brake.failing and not self._retries.get(request.uid, _NEVER_TRIED).failure:
                log.warning("a rule cannot approve", request=request.name, reason=failure)
            brake.failed(trial, despite_dry_run=trial.dry_run_first and trial.write_failed)
        elif done:
            if brake.failing:
                self._retry_now(request.signer)
            brake.worked()

    def _retry_now(self, signer: str) -> None:
        for uid, retry in self._retries.items():
            if retry.failure and self._verified[uid].signer == signer:
                self._retries[uid] = replace(retry, at=time.monotonic())


def _is_limited(request: Request, cover: _Cover) -> bool:
    """Someone asked for each expected join, so a flood of other joins must not hold it up."""
    return request.is_bootstrap and cover.expectation_id is None
