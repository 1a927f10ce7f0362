"""Every node's way into the cluster: where it stands, and its story."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime

from msgspec.structs import replace

from joinwatch.aio import Loop
from joinwatch.diagnosis.timeline.joins import fold
from joinwatch.diagnosis.timeline.stages import former_claim, summarise
from joinwatch.diagnosis.timeline.story import Records, tell
from joinwatch.model.errors import NotFoundError
from joinwatch.model.history import BlindSpell, Observation
from joinwatch.model.join_times import JoinSelection, JoinTimes
from joinwatch.model.requests import Kind, Request
from joinwatch.model.timeline import (
    BacklogHistory,
    Exchange,
    Join,
    NodeSummary,
    Stage,
    StepStatistics,
    Timeline,
)
from joinwatch.model.value import now
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.timelines import TimelineQueries
from joinwatch.view.cluster import ClusterView
from joinwatch.view.nodes import MAX_DEPARTED
from joinwatch.workflows.history.recorder import Recorder
from joinwatch.workflows.timelines.backlog import BacklogSampler
from joinwatch.workflows.timelines.join_times import join_times
from joinwatch.workflows.timelines.joins import JOIN, JoinTracker
from joinwatch.workflows.timelines.observer import Observer

_ATTEMPTS = 30
_OBSERVATIONS = 1000
_NEWEST_IN_VIEW = 50
_PROGRAM = "program:"
_NEVER_SEEN = "No Node, request, Machine or host has had this name."


class Timelines:
    def __init__(
        self,
        view: ClusterView,
        store: ClusterStore,
        recorder: Recorder,
        decided_by: Callable[[str], str | None],
    ) -> None:
        """`decided_by` names the user behind a decision that was made outside joinwatch."""
        self._view = view
        self._history = store.history
        self._queries = TimelineQueries(store)
        self._recorder = recorder
        self._decided_by = decided_by
        self.tracker = JoinTracker(view, recorder)
        self.observer = Observer(view, recorder)
        self.sampler = BacklogSampler(view, store, recorder)
        self.loops: dict[str, Loop] = {"joins": self.tracker.run, "backlog": self.sampler.run}

    async def restore(self) -> None:
        self.tracker.restore(await self._queries.lasting_and_latest(JOIN, Join, MAX_DEPARTED))
        await self.sampler.restore()

    def catch_up(self) -> None:
        self.tracker.catch_up()
        self.tracker.save()

    def nodes(self) -> list[NodeSummary]:
        """Every known node, in no order: also those only expected, asked for or deleted."""
        return list(self.tracker.summaries().values())

    def stage_counts(self) -> dict[Stage, int]:
        """Every stage, in the order of a join."""
        counts = Counter(summary.stage for summary in self.tracker.summaries().values())
        return {stage: counts[stage] for stage in Stage}

    def stage_statistics(self) -> list[StepStatistics]:
        return self.tracker.statistics()

    async def join_times(self, wanted: JoinSelection) -> JoinTimes:
        await self._recorder.caught_up()
        return await join_times(self._history, wanted)

    async def blind_spells(self, since: datetime) -> tuple[BlindSpell, ...]:
        await self._recorder.caught_up()
        spells = await self._history.blind_spells()
        return tuple(s for s in spells if s.ended_at is None or s.ended_at > since)

    async def backlog_history(self, since: datetime) -> BacklogHistory:
        at = now()
        samples = await self.sampler.samples(since, at)
        return BacklogHistory(since, at, samples, await self.blind_spells(since))

    async def timeline(self, name: str) -> Timeline:
        if not name.isprintable():
            raise NotFoundError(_NEVER_SEEN)
        await self._recorder.caught_up()
        stored = (await self._history.facts(JOIN, Join, _ATTEMPTS, node=name)).items
        nodes = (await self._history.nodes_named([name]))[-_ATTEMPTS:]
        held = self.tracker.joins(name)
        # An attempt's key changes as its Node registers, and the store may not know that yet.
        ours = {join.client.request_uid for join in held if join.client}
        stored = [j for j in stored if not (j.client and j.client.request_uid in ours)]
        known = {join.key: join for join in (*stored, *held)}
        joins = fold(known.values(), [node for node in nodes if node.uid not in known], now())
        requests = await self._requests(name, joins)
        summary = self.tracker.summaries().get(name) or former_claim(self._view, name)
        if summary is None and not joins and not requests:
            raise NotFoundError(_NEVER_SEEN)
        joins, total = await self._counted(name, joins)
        if summary and summary.stage is Stage.EXPECTED and summary.join:
            joins.append(summary.join)
        records = Records(
            summary=summary or summarise(self._view, name, joins[-1] if joins else None),
            joins=joins,
            node=self._view.nodes.get(name),
            requests=requests,
            requests_left_out=max(0, total - len(requests)),
            deciders=await self._deciders(joins, requests),
            observations=await self._observations(name),
            blind_spells=await self._history.blind_spells(),
        )
        return tell(records, now())

    async def _requests(self, name: str, joins: list[Join]) -> list[Request]:
        ends = {at for _, asked in _exchanges(joins) for at in (asked.first_at, asked.last_at)}
        stored = await self._queries.telling_requests(name, ends)
        found = {r.uid: self._view.requests.get(r.uid) or r for r in stored}
        present = sorted(self._view.requests.of_node(name), key=lambda request: request.order)
        found.update((r.uid, r) for r in present[-_NEWEST_IN_VIEW:] if r.kind is not Kind.OTHER)
        return list(found.values())

    async def _counted(self, name: str, joins: list[Join]) -> tuple[list[Join], int]:
        """A join's own count misses requests that were filed in one second and seen late."""
        exchanges = _exchanges(joins)
        windows = [(kind, asked.first_at, asked.last_at) for kind, asked in exchanges]
        total, counts = await self._queries.count_requests(name, windows)
        true: dict[Exchange | None, Exchange] = {
            asked: replace(asked, tries=max(asked.tries, count))
            for (_, asked), count in zip(exchanges, counts, strict=True)
        }
        return [
            replace(j, client=true.get(j.client), serving=true.get(j.serving)) for j in joins
        ], total

    async def _deciders(self, joins: list[Join], requests: list[Request]) -> dict[str, str]:
        programs = {r.uid: r.decision.program for r in requests if r.decision}
        uids = {*programs, *(asked.request_uid for _, asked in _exchanges(joins))}
        actors = await self._queries.deciders(uids)
        deciders = {}
        for uid in uids:
            actor = actors.get(uid) or _PROGRAM + programs.get(uid, "")
            if actor.startswith(_PROGRAM):
                actor = self._decided_by(uid) or actor.removeprefix(_PROGRAM)
            if actor:
                deciders[uid] = actor
        return deciders

    async def _observations(self, name: str) -> list[Observation]:
        found = [*await self._history.observations(name, _OBSERVATIONS), *self.observer.held(name)]
        machines, hosts = self._view.inventory.related_to(name)
        # Before a Machine has a hostname, what happens to it is kept under its own name.
        for alias in {item.name for item in (*machines, *hosts)} - {name}:
            earlier = await self._history.observations(alias, _OBSERVATIONS // 10)
            found += [o for o in earlier if o.type.startswith(("machine-", "host-"))]
        return found


def _exchanges(joins: list[Join]) -> list[tuple[Kind, Exchange]]:
    pairs = (((Kind.CLIENT, join.client), (Kind.SERVING, join.serving)) for join in joins)
    return [(kind, asked) for pair in pairs for kind, asked in pair if asked]
