"""Keeps every node's attempts to join up to date, in memory and in the store."""

import asyncio
import time
from collections.abc import Iterable
from datetime import datetime

from joinwatch.aio import Wakeup
from joinwatch.diagnosis.timeline import joins as rules
from joinwatch.diagnosis.timeline.spans import spans_of, statistics
from joinwatch.diagnosis.timeline.stages import expected, summarise
from joinwatch.model.history import Fact
from joinwatch.model.inventory import HardwareData, Host, Machine, NodeClaim
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Kind, Request, State
from joinwatch.model.timeline import Join, NodeSummary, Purpose, Span, Stage, StepStatistics
from joinwatch.model.value import now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.database import STATEMENT_SECONDS
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import (
    DeclarationChanged,
    InventoryChanged,
    LeftOut,
    NodeChanged,
    NodeForgotten,
    PolicyChanged,
    RequestChanged,
)
from joinwatch.workflows.history.recorder import Recorder

JOIN = "join"
_JOINS_PER_NAME = 10
_SLICE = 100
_TICK_SECONDS = 0.5
_SWEEP_SECONDS = 3600.0


class JoinTracker:
    def __init__(self, view: ClusterView, recorder: Recorder) -> None:
        self._view = view
        self._recorder = recorder
        self._joins: dict[str, list[Join]] = {}
        self._summaries: dict[str, NodeSummary] = {}
        # What has changed and is not folded in yet, by name and UID.
        self._news: dict[str, dict[str, Node | Request]] = {}
        self._listed: dict[str, NodeSummary] | None = None
        self._statistics: list[StepStatistics] | None = None
        # Reads fold changes in too, but only `save` writes the result.
        self._unsaved: list[Fact] = []
        self._wakeup = Wakeup()

    def restore(self, stored: Iterable[Join]) -> None:
        for join in stored:
            self._joins.setdefault(join.node, []).append(join)
            self._news.setdefault(join.node, {})
        view = self._view
        for node in (*view.nodes.departed.values(), *view.nodes):
            self.on_node(NodeChanged(node, node))
        for request in view.requests:
            self.on_request(RequestChanged(request, request))

    def summaries(self) -> dict[str, NodeSummary]:
        self.catch_up()
        if self._listed is None:
            listed = dict(self._summaries)
            present = {name for name, known in listed.items() if known.stage is not Stage.DELETED}
            for promised in expected(self._view, present):
                gone = listed.get(promised.name)
                if not gone or (promised.since and gone.since and promised.since > gone.since):
                    listed[promised.name] = promised
            self._listed = listed
        return self._listed

    def joins(self, name: str) -> list[Join]:
        self.catch_up()
        return self._joins.get(name, [])

    def statistics(self) -> list[StepStatistics]:
        self.catch_up()
        if self._statistics is None:
            self._statistics = statistics(self._spans())
        return self._statistics

    def _spans(self) -> Iterable[Span]:
        for name, joins in self._joins.items():
            yield from self._summaries[name].spans
            for earlier in joins[:-1]:
                yield from spans_of(earlier)

    def catch_up(self) -> None:
        for name in list(self._news):
            self._refresh(name)

    def save(self) -> None:
        facts, self._unsaved = self._unsaved, []
        for fact in facts:
            self._recorder.put(fact)

    async def run(self, watchdog: Watchdog) -> None:
        sweep_at = time.monotonic() + _SWEEP_SECONDS
        while True:
            self.save()
            names = list(self._news)
            for start in range(0, len(names), _SLICE):
                for name in names[start : start + _SLICE]:
                    if name in self._news:
                        self._refresh(name)
                self.save()
                watchdog.back_within(STATEMENT_SECONDS)
                await self._recorder.room()
                await asyncio.sleep(0)
            if time.monotonic() >= sweep_at:
                sweep_at += _SWEEP_SECONDS
                self._touch(name for name, known in self._summaries.items() if not known.node_uid)
            await self._wakeup.next_tick(watchdog, _TICK_SECONDS)

    def _touch(self, names: Iterable[str]) -> None:
        for name in names:
            self._news_of(name)

    def _news_of(self, name: str) -> dict[str, Node | Request]:
        self._wakeup.set()
        return self._news.setdefault(name, {})

    def on_node(self, change: NodeChanged) -> None:
        node = change.new
        news = self._news_of(node.name)
        news[node.uid] = node
        if change.old is None:
            # Each watch has its own delay, so its serving request may have come first.
            news.update((r.uid, r) for r in self._view.requests.of_node(node.name))

    def on_node_forgotten(self, event: NodeForgotten) -> None:
        self._touch([event.name])

    def on_request(self, change: RequestChanged) -> None:
        request = change.new
        if request.node is not None and request.kind is not Kind.OTHER:
            news = self._news_of(request.node)
            news[request.uid] = request
            if request.is_bootstrap and request.state is State.DENIED:
                news.update((r.uid, r) for r in self._view.requests.rivals_of(request) if r.waiting)

    def on_left_out(self, event: LeftOut) -> None:
        if event.request.node is not None:
            self._touch([event.request.node])

    def on_inventory(self, change: InventoryChanged) -> None:
        if isinstance(change.new, NodeClaim):
            self._listed = None
        elif isinstance(change.new, Machine | Host | HardwareData):
            self._listed = None
            self._touch(self._summaries.keys() & self._view.inventory.touched_by(change.new)[0])

    def on_policy(self, _: PolicyChanged) -> None:
        self._listed = None

    def on_declaration(self, _: DeclarationChanged) -> None:
        self._listed = None

    def _refresh(self, name: str) -> None:
        view, at = self._view, now()
        before = self._joins.pop(name, [])
        joins = rules.fold(before, self._news.pop(name).values(), at)
        if view.inventory:
            joins = rules.with_inventory(joins, *view.inventory.related_to(name))
        self._store(before, joins)
        self._listed = self._statistics = None
        if not self._still_known(name, joins, at):
            self._summaries.pop(name, None)
            return
        if joins:
            living = [j for j in joins[:-_JOINS_PER_NAME] if j.registered_at and not j.ended_at]
            self._joins[name] = living + joins[-_JOINS_PER_NAME:]
        self._summaries[name] = summarise(view, name, joins[-1] if joins else None)

    def _still_known(self, name: str, joins: list[Join], at: datetime) -> bool:
        view = self._view
        if view.nodes.get(name) or name in view.nodes.departed:
            return True
        # An attempt that had a Node is known only as long as that Node is.
        if joins and not joins[-1].registered_at and at - _last_active(joins[-1]) < rules.SILENCE:
            return True
        return any(request.kind is not Kind.OTHER for request in view.requests.of_node(name))

    def _store(self, before: list[Join], joins: list[Join]) -> None:
        old = {join.key: join for join in before}
        for join in joins:
            # The stored Node tells the rest, so a first look at a large fleet writes nothing.
            telling = join.client or join.serving or join.machine_at or join.host_at or join.watched
            if old.pop(join.key, None) != join and telling:
                of_a_node = join.registered_at is not None or join.purpose is Purpose.REBOOTSTRAP
                lasting = of_a_node and join.ended_at is None
                self._unsaved.append(
                    Fact(JOIN, join.key, _last_active(join), join, join.node, lasting)
                )
        for join in old.values():
            self._unsaved.append(Fact(JOIN, join.key, join.started_at, None))


def _last_active(join: Join) -> datetime:
    asked_at = join.client and (join.client.issued_at or join.client.last_at)
    return join.ended_at or join.registered_at or asked_at or join.started_at
