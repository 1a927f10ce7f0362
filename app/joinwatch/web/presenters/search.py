"""What search and the filter boxes find."""

from collections.abc import Sequence

from joinwatch.model.matching import Matcher, name_matcher
from joinwatch.model.problems import Problem
from joinwatch.model.timeline import NodeSummary
from joinwatch.workflows.protocols import ClusterReader


def matching_nodes(cluster: ClusterReader, wanted: Matcher, nodes: Matcher) -> list[NodeSummary]:
    """Whole matches first, so that 10.0.0.1 stands before 10.0.0.10."""

    def order(node: NodeSummary) -> tuple[bool, str]:
        whole = wanted.matches_whole(node.name, *cluster.finder.addresses_of(node.name))
        return not whole, node.name

    return sorted((n for n in cluster.timelines.nodes() if nodes.matches(n.name)), key=order)


def problems_matching(cluster: ClusterReader, nodes: Matcher) -> list[Problem]:
    """The open ones. One that has no node is found by its Machine or address."""
    return [each for each in cluster.problems.open() if nodes.matches(each.node or each.subject)]


def key_meant(typed: str, keys: Sequence[str]) -> str:
    """The only key that matches. Else the text as typed, since old joins may have other labels."""
    wanted = name_matcher(typed)
    found = [key for key in keys if wanted.matches(key)]
    found = [key for key in found if key.lower() in wanted.parts] or found
    return found[0] if len(found) == 1 else typed
