from datetime import timedelta

from joinwatch.model.sources import Role, Source, SourceState
from joinwatch.model.value import now
from joinwatch.workflows.cluster_warnings import of_sources

LATELY = now()
NODES = Source("nodes", "Nodes", Role.CORE, SourceState.STALE, LATELY, "no answer")
HOSTS = Source("hosts", "hosts", Role.MACHINES, SourceState.STALE, LATELY - timedelta(days=3), "x")


def test_an_older_fault_of_another_source_does_not_date_the_outage():
    [warning] = of_sources([HOSTS, NODES])
    assert warning.since == LATELY


def test_an_outage_that_joinwatch_started_in_has_no_date():
    [warning] = of_sources([HOSTS, NODES], never_read={"nodes", "hosts"})
    assert warning.since is None
    assert "may be older" in warning.message
