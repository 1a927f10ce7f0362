"""How far the picture of a cluster can be trusted. Every status on every page comes from here."""

from joinwatch.model.sources import ClusterState, SourceState
from joinwatch.model.value import Value
from joinwatch.workflows.protocols import ClusterReader, ClusterWarning, FleetReader

DEGRADED = "degraded"


class Freshness(Value, frozen=True):
    state: ClusterState
    warnings: list[ClusterWarning]
    # While evidence cannot be read, an audit changes although nothing in the cluster has.
    evidence_out_of_sight: bool

    @property
    def current(self) -> bool:
        """False when finding nothing is no good news. A dump is current as of its own time."""
        whole = self.state in (ClusterState.LIVE, ClusterState.DUMP)
        return whole and not any(warning.serious for warning in self.warnings)

    @property
    def status(self) -> str:
        return DEGRADED if self.state is ClusterState.LIVE and not self.current else self.state


def freshness_of(cluster: ClusterReader, fleet: FleetReader) -> Freshness:
    view = cluster.view
    passing = (SourceState.STALE, SourceState.SYNCING)
    out_of_sight = view.state is ClusterState.STALE or any(
        source.state in passing for source in view.sources.values()
    )
    return Freshness(view.state, fleet.warnings_for(cluster.name), out_of_sight)
