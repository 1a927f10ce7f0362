"""What holds up one node."""

from joinwatch.model.problems import Problem
from joinwatch.workflows.protocols import ClusterReader


def problems_of_node(cluster: ClusterReader, node: str) -> list[Problem]:
    """Its own problems, after the cluster-wide ones of which they are symptoms."""
    own = cluster.problems.open(node)
    if not any(problem.caused_by for problem in own):
        return own
    shared = (each for each in cluster.problems.open() if each.node is None)
    return [root for root in shared if any(_is_behind(root, each) for each in own)] + own


def _is_behind(root: Problem, symptom: Problem) -> bool:
    same_kind = None in (root.kind, symptom.kind) or root.kind is symptom.kind
    return same_kind and symptom.caused_by == root.cause
