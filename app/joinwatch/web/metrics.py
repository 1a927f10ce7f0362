"""Prometheus metrics. Apart from the cluster's name, every label takes values from a fixed list."""

import math
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from aiohttp import web
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector

from joinwatch import __version__
from joinwatch.diagnosis.catalogue import CAUSES
from joinwatch.model.audit import Verdict
from joinwatch.model.disk import DiskStatus
from joinwatch.model.gate import Ruling
from joinwatch.model.history import Page
from joinwatch.model.ledger import Outcome
from joinwatch.model.requests import Kind
from joinwatch.model.served import Reach
from joinwatch.model.sources import ClusterState
from joinwatch.model.value import now
from joinwatch.web.api.paging import converted
from joinwatch.web.context import fleet_of, visible_clusters
from joinwatch.web.presenters.certificates import current_certificate
from joinwatch.workflows.protocols import ClusterReader

routes = web.RouteTableDef()

# Each name has the labels that follow `cluster`, and its help.
_GAUGES = {
    "backlog_nodes": ("kind verdict", "Backlog rows, by the verdict of their newest request."),
    "pending_requests": ("kind", "Waiting requests, superseded ones included."),
    "oldest_wait_seconds": ("kind", "The longest wait of a node that still asks; 0 if none."),
    "requests_left_out": ("", "Requests that exist and do not fit in memory."),
    "open_problems": ("cause", "Open problems, symptoms included."),
    "nodes": ("stage", "Known nodes, also those that are only expected or asked for."),
    "join_step_median_seconds": ("step", "The median duration of a step of a join."),
    "join_step_p95_seconds": ("step", "The 95th percentile of a step of a join."),
    "soonest_expiry_timestamp_seconds": ("kind", "When a live Node's certificate next expires."),
    "probed_kubelets": ("reach", "Kubelets by the result of their last probe."),
    "cluster_live": ("", "1 while Nodes and requests are watched and current."),
    "source_blind_seconds": ("source", "How long a watch has not been current; 0 if it is."),
    "diagnosis_complete": ("", "0 while a problem could go unseen for a broken source or rule."),
    "recording": ("", "1 on the replica that records and automates."),
    "store_usable": ("", "0 while the database cannot be used."),
    "store_lost": ("", "1 once the database was deleted, replaced or restored under this replica."),
    "chain_intact": ("", "0 if the audit history's chain is broken or cannot be checked."),
    "chain_unchecked": ("", "1 while the chain cannot be checked, and no break is known."),
    "chain_ahead_seconds": ("", "How far the audit history's time is ahead of the clock."),
    "signing_key_changed": ("", "1 for 7 days after a change, and on a replica with another key."),
    "policy_valid": ("", "0 while the policy file is not the policy in force."),
    "automation_paused": ("", "1 while automation is paused."),
    "gate_working": ("mode", "0 while the gate is off, unregistered, or lacks data or its store."),
    "gate_last_call_timestamp_seconds": ("", "When the API server last called the gate."),
    "gate_last_miss_timestamp_seconds": ("", "When an approval was last seen to go past the gate."),
    "notification_target_up": ("target", "0 while a target fails or lags behind."),
    "notifications_waiting": ("target", "Messages and entries that this replica has yet to send."),
}
_DECISION_OUTCOMES = [o for o in Outcome if o not in (Outcome.INTENT, Outcome.DONE)]


class _Scrape(Collector):
    """Made for each request, since callers see different clusters."""

    def __init__(self, failing_loops: int, disk: DiskStatus) -> None:
        self._disk = disk
        self._at = now()
        self._loops = GaugeMetricFamily(
            "joinwatch_failing_loops", "Loops that are dead or stuck.", value=failing_loops
        )
        self._gauges = {
            name: GaugeMetricFamily(f"joinwatch_{name}", text, labels=["cluster", *labels.split()])
            for name, (labels, text) in _GAUGES.items()
        }
        self._decisions = CounterMetricFamily(
            "joinwatch_decisions",
            "Decisions and refused attempts through this replica.",
            labels=["cluster", "outcome"],
        )
        self._gate_reviews = CounterMetricFamily(
            "joinwatch_gate_reviews",
            "Calls that this replica's gate answered.",
            labels=["cluster", "answer"],
        )
        self._notifications = CounterMetricFamily(
            "joinwatch_notifications",
            "This replica's attempts to deliver a message or an entry.",
            labels=["cluster", "target", "result"],
        )

    def collect(self) -> Iterable[Metric]:
        return [
            *self._gauges.values(),
            self._decisions,
            self._gate_reviews,
            self._notifications,
            self._loops,
            _build_info(),
            *_of_disk(self._disk),
        ]

    async def add(self, cluster: ClusterReader) -> None:
        await self._backlog(cluster)
        self._nodes(cluster)
        self._health(cluster)
        self._gate(cluster)
        self._targets(cluster)
        for outcome in _DECISION_OUTCOMES:
            self._decisions.add_metric([cluster.name, outcome], cluster.decisions[outcome])

    def _set(self, name: str, cluster: ClusterReader, value: float, *labels: str) -> None:
        self._gauges[name].add_metric([cluster.name, *labels], value)

    def _age(self, moment: datetime) -> float:
        return max(0.0, (self._at - moment).total_seconds())

    async def _backlog(self, cluster: ClusterReader) -> None:
        queries = cluster.requests
        rows = queries.backlog()
        audited = await converted(
            Page(rows, None), lambda row: (row.kind, queries.summary(row.newest).verdict)
        )
        counts = Counter(audited.items)
        for kind in Kind:
            ours = [row for row in rows if row.kind is kind]
            # Leftovers of a node that has its certificate are nobody's wait.
            since = min((r.since for r in ours if not r.newest.superseded), default=self._at)
            self._set("oldest_wait_seconds", cluster, self._age(since), kind)
            self._set("pending_requests", cluster, sum(row.pending for row in ours), kind)
            for verdict in Verdict:
                self._set("backlog_nodes", cluster, counts[kind, verdict], kind, verdict)
        self._set("requests_left_out", cluster, cluster.view.requests.left_out)

    def _nodes(self, cluster: ClusterReader) -> None:
        problems = Counter(problem.cause for problem in cluster.problems.open())
        for cause in CAUSES:
            self._set("open_problems", cluster, problems[cause], cause)
        for stage, count in cluster.timelines.stage_counts().items():
            self._set("nodes", cluster, count, stage)
        for took in cluster.timelines.stage_statistics():
            self._set("join_step_median_seconds", cluster, took.median_seconds, took.step)
            self._set("join_step_p95_seconds", cluster, took.p95_seconds, took.step)
        soonest: dict[Kind, datetime] = {}
        for node in cluster.view.nodes:
            for kind in (Kind.CLIENT, Kind.SERVING):
                if certificate := current_certificate(cluster.view, node, kind):
                    end = certificate.not_after
                    soonest[kind] = min(end, soonest.get(kind, end))
        reached = Counter(probe.reach for probe in cluster.view.probes)
        for reach in Reach:
            self._set("probed_kubelets", cluster, reached[reach], reach)
        for kind, end in soonest.items():
            self._set("soonest_expiry_timestamp_seconds", cluster, end.timestamp(), kind)

    def _gate(self, cluster: ClusterReader) -> None:
        status = cluster.gate.status
        working = status.mode is not None and status.trouble is None
        self._set("gate_working", cluster, working, status.mode or "off")
        missed_at = status.missed[0].noticed_at if status.missed else None
        for name, at in (("call", status.last_called_at), ("miss", missed_at)):
            self._set(f"gate_last_{name}_timestamp_seconds", cluster, at.timestamp() if at else 0)
        for ruling in Ruling:
            self._gate_reviews.add_metric([cluster.name, ruling], cluster.gate.rulings[ruling])

    def _targets(self, cluster: ClusterReader) -> None:
        for status in cluster.notifier.status():
            up = status.error is None and status.behind_since is None
            self._set("notification_target_up", cluster, up, status.target)
            self._set("notifications_waiting", cluster, status.waiting, status.target)
            for result, count in (("delivered", status.delivered), ("failed", status.failed)):
                self._notifications.add_metric([cluster.name, status.target, result], count)

    def _health(self, cluster: ClusterReader) -> None:
        for source in cluster.view.sources.values():
            blind = 0 if source.known else self._age(source.since)
            self._set("source_blind_seconds", cluster, blind, source.name)
        chain = cluster.audit_history.chain
        self._set("chain_ahead_seconds", cluster, chain.ahead_seconds)
        states = {
            "cluster_live": cluster.view.state is ClusterState.LIVE,
            "diagnosis_complete": not any(s.broken for s in cluster.problems.unconnected_sources()),
            "recording": cluster.recorder.status.leading,
            "store_usable": not (cluster.recorder.status.error or cluster.recorder.status.loss),
            "store_lost": cluster.recorder.status.loss is not None,
            "chain_intact": chain.intact,
            "chain_unchecked": chain.check_error is not None and chain.error is None,
            "signing_key_changed": cluster.audit_history.key_status.warning is not None,
            "policy_valid": cluster.policy_file.error is None,
            "automation_paused": cluster.pause.by is not None,
        }
        for name, holds in states.items():
            self._set(name, cluster, holds)


def _build_info() -> Metric:
    info = GaugeMetricFamily(
        "joinwatch_build_info",
        "Always 1. The label has this replica's version.",
        labels=["version"],
    )
    info.add_metric([__version__], 1)
    return info


def _of_disk(disk: DiskStatus) -> Iterable[Metric]:
    growth, days = disk.growth_bytes_per_day, disk.days_left
    if growth == 0 and disk.free_bytes is not None:
        days = math.inf
    for name, text, value in (
        ("used_bytes", "The size of the database", disk.used_bytes),
        ("free_bytes", "The room that the database has left", disk.free_bytes),
        ("daily_growth_bytes", "How much the database grows in a day", growth),
        ("full_in_seconds", "The time until its disk is full", days and days * 86400),
    ):
        yield GaugeMetricFamily(
            f"joinwatch_database_{name}",
            f"{text}; NaN if not known.",
            value=math.nan if value is None else value,
        )


@routes.get("/metrics")
async def metrics(request: web.Request) -> web.Response:
    scrape = _Scrape(len(fleet_of(request).health.failing()), fleet_of(request).disk.status)
    for cluster in visible_clusters(request):
        await scrape.add(cluster)
    registry = CollectorRegistry()
    registry.register(scrape)
    headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
    return web.Response(body=generate_latest(registry), headers=headers)
