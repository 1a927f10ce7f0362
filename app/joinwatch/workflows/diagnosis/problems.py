"""Keeps the list of open problems current, and puts each opening and closing in the history."""

import asyncio
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

import structlog
from msgspec.structs import replace

from joinwatch.aio import RightOfWay, Turn, Wakeup
from joinwatch.diagnosis.catalogue import RULES
from joinwatch.diagnosis.problems import coverage, folding
from joinwatch.diagnosis.problems.diagnose import Diagnosis
from joinwatch.diagnosis.problems.incremental.diagnosis import IncrementalDiagnosis, KeptContext
from joinwatch.model.history import Fact, Page
from joinwatch.model.matching import Matcher
from joinwatch.model.problems import Problem, ProblemGroup, ProblemKey, UnconnectedSource
from joinwatch.model.sources import ClusterState, Role
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.history import History
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import (
    SourceChanged,
)
from joinwatch.workflows.apiserver_audit.receiver import AuditReceiver
from joinwatch.workflows.approvers.acknowledgements import Acknowledgements
from joinwatch.workflows.events import (
    AuditsOutdated,
    PodsWanted,
    ProblemsChanged,
)
from joinwatch.workflows.history.recorder import Recorder
from joinwatch.workflows.requests.auditor import Auditor

log = structlog.get_logger()

_OPEN = "open-problem"
_CLOSED = "closed-problem"
_TICK_SECONDS = 2.0
_GATHER_SECONDS = 0.2
# After a pass, rest this many times as long, so that a busy cluster cannot take the whole CPU.
_REST_FACTOR = 9
_MAX_REST_SECONDS = 5.0


async def finish(diagnosis: Diagnosis) -> float:
    """Run a pass without holding up the event loop. Returns the seconds of work that it took."""
    return await _in_turns(diagnosis.steps())


async def _in_turns(steps: Iterable[None]) -> float:
    worked, turn = 0.0, Turn()
    for _ in steps:
        if turn.over:
            worked += turn.spent
            await turn.give_way()
    return worked + turn.spent


class Problems:
    def __init__(
        self,
        view: ClusterView,
        auditor: Auditor,
        apiserver_audit: AuditReceiver,
        recorder: Recorder,
        history: History,
        grace: timedelta,
        acknowledgements: Acknowledgements | None = None,
        bulk: RightOfWay | None = None,
    ) -> None:
        self._bulk = bulk or RightOfWay()
        self._view = view
        self._auditor = auditor
        self._apiserver_audit = apiserver_audit
        self._recorder = recorder
        self._history = history
        self._grace = grace
        self._acknowledgements = acknowledgements
        self._diagnosis = IncrementalDiagnosis(RULES)
        self._open = self._diagnosis.open
        self._crashed: set[str] = set()
        self._regained_at: dict[str, datetime] = {}
        self._attentive_since = now()
        self._outdated = True
        self._judged = False
        self._due: datetime | None = None
        self._wakeup = Wakeup()

    async def restore(self) -> None:
        for problem in await self._history.all_facts(_OPEN, Problem):
            self._open[problem.key] = replace(problem, stale=True)

    def open(self, node: str | None = None) -> list[Problem]:
        """Oldest first, symptoms included."""
        wanted = (problem for problem in self._open.values() if node in (None, problem.node))
        return sorted(wanted, key=lambda problem: (problem.since, problem.key))

    def findings(self) -> list[ProblemGroup]:
        return folding.group_by_root(self._open.values())

    async def history(
        self, limit: int, cursor: str | None = None, *, node: str | Matcher | None = None
    ) -> Page[Problem]:
        """Closed problems, the last to close first."""
        await self._recorder.caught_up()
        return await self._history.facts(_CLOSED, Problem, limit, cursor, node=node)

    def unconnected_sources(self) -> list[UnconnectedSource]:
        """While any of these is `broken`, an empty list of problems is no all-clear."""
        found = coverage.unconnected(
            self._view, RULES, self._crashed, self._apiserver_audit.why_absent
        )
        if not self._judged and not any(source.broken for source in found):
            found.insert(0, UnconnectedSource("diagnosis", "The rules are running.", (), True))
        return found

    def outdate(self, _: Value) -> None:
        self._outdated = True
        self._wakeup.set()

    def on_view_changed(self, event: Value) -> None:
        self._diagnosis.changes.note(event)
        self.outdate(event)

    def on_audits_outdated(self, event: AuditsOutdated) -> None:
        for node in event.nodes:
            self._diagnosis.changes.note_name(node)
        self.outdate(event)

    def on_source(self, change: SourceChanged) -> None:
        self._judged = False
        if change.old and change.old.blind and change.new.known:
            self._regained_at[change.new.name] = now()
            if change.new.role is Role.CORE:
                self._attentive_since = now()

    async def run(self, watchdog: Watchdog) -> None:
        control_plane = None
        while True:
            before, control_plane = control_plane, self._control_plane()
            due = self._due is not None and self._due <= now()
            worked = 0.0
            if self._outdated or due or control_plane != before:
                watchdog.back_within(60)
                worked = await self._diagnose()
            await Wakeup().wait(watchdog, min(worked * _REST_FACTOR, _MAX_REST_SECONDS))
            until_due = (self._due - now()).total_seconds() if self._due else _TICK_SECONDS
            await self._wakeup.wait(watchdog, min(max(until_due, 0), _TICK_SECONDS))
            await asyncio.sleep(_GATHER_SECONDS)
            await self._bulk.give(watchdog)

    def _control_plane(self) -> object:
        """The view does not announce these. A Lease that is renewed on time is no news."""
        lease = self._view.controller_lease
        late = lease and lease.renewed_at and now() - lease.renewed_at > timedelta(seconds=30)
        return lease if late else lease is None, tuple(self._view.controller_pods.values())

    async def _diagnose(self) -> float:
        self._outdated, self._due = False, None
        if self._view.state is ClusterState.SYNCING:
            return 0
        sources, outside = dict(self._view.sources), self._acknowledgements
        diagnosis = self._diagnosis
        context = KeptContext(
            self._view,
            now(),
            self._grace,
            self._auditor.summary,
            call_series=dict(self._apiserver_audit.current),
            filed_from=self._apiserver_audit.filed_from,
            attentive_since=self._attentive_since,
            regained_at=self._regained_at,
            acknowledged=outside.acknowledged if outside else (),
            imitations=outside.imitations if outside else (),
            noticed_before=diagnosis.noticed,
        )
        worked = await _in_turns(diagnosis.steps(context))
        for name in diagnosis.crashes.keys() - self._crashed:
            log.error("a rule crashed", rule=name, exc_info=diagnosis.crashes[name])
        crashed, self._crashed = self._crashed, set(diagnosis.crashes)
        self._due = diagnosis.due
        self._view.events.publish(PodsWanted(tuple(context.pods_wanted)))
        judged, self._judged = self._judged, sources == self._view.sources
        changed = await self._record(diagnosis.replaced)
        diagnosis.replaced = {}
        if changed or (crashed, judged) != (self._crashed, self._judged):
            self._view.events.publish(ProblemsChanged(len(self._open)))
        return worked

    async def _record(self, replaced: Mapping[ProblemKey, Problem | None]) -> bool:
        """Whether anything worth showing has changed."""
        at, facts, changed = now(), [], False
        for key, old in replaced.items():
            problem = self._open.get(key)
            if problem and (old is None or _gist(old) != _gist(problem)):
                facts.append(Fact(_OPEN, _stored_key(problem), at, problem, problem.node, True))
            elif problem and old:
                changed = changed or old.stale != problem.stale
            elif old:
                closed = replace(old, closed_at=at, stale=False)
                facts.append(Fact(_OPEN, _stored_key(closed), at, None))
                facts.append(Fact(_CLOSED, closed.id, at, closed, closed.node))
        for number, fact in enumerate(facts):
            self._recorder.put(fact)
            if number % 1000 == 999:
                await asyncio.sleep(0)
        return changed or bool(facts)


def _stored_key(problem: Problem) -> str:
    return "|".join(problem.key)


def _gist(problem: Problem) -> object:
    """Counts and last-seen times live in the evidence, and are not worth a write."""
    return problem.summary, problem.command, problem.caused_by, problem.request_uid, problem.rule
