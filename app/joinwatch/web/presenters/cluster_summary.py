"""How a cluster stands, for the one sentence that sums it up."""

from datetime import datetime

from joinwatch.model.problems import ProblemGroup, UnconnectedSource
from joinwatch.model.requests import Kind
from joinwatch.model.value import Value
from joinwatch.view.backlog import BacklogSize
from joinwatch.web.presenters.freshness import DEGRADED, freshness_of
from joinwatch.workflows.protocols import ClusterReader, FleetReader


class ClusterSummary(Value, frozen=True):
    current: bool
    waiting: int
    backlog: BacklogSize
    oldest: datetime | None
    nodes: int
    ready: int
    findings: list[ProblemGroup]
    unconnected: list[UnconnectedSource]
    # Current findings in a dump's logs.
    in_logs: int = 0
    # Not current, although the cluster is in sight.
    degraded: bool = False

    @property
    def whole(self) -> bool:
        """Only then is finding nothing good news."""
        return self.current and not any(source.broken for source in self.unconnected)

    @property
    def tone(self) -> str:
        if not self.current:
            return "bad"
        if self.findings or self.in_logs or self.waiting or not self.whole:
            return "warn"
        return "ok" if self.nodes and self.ready == self.nodes else "neutral"


def summary_of(cluster: ClusterReader, fleet: FleetReader) -> ClusterSummary:
    view, freshness = cluster.view, freshness_of(cluster, fleet)
    groups = [
        group
        for group in view.requests.backlog.values()
        if group.current and group.kind is not Kind.OTHER
    ]
    return ClusterSummary(
        current=freshness.current,
        waiting=len({group.node for group in groups}),
        backlog=view.requests.backlog_size(),
        oldest=min((group.since for group in groups), default=None),
        nodes=len(view.nodes),
        ready=sum(node.is_ready for node in view.nodes),
        findings=cluster.problems.findings(),
        unconnected=cluster.problems.unconnected_sources(),
        in_logs=sum(log.current for log in cluster.dump_logs),
        degraded=freshness.status == DEGRADED,
    )
