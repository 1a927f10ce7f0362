"""Gathers a node's timeline as Markdown, for its page and for the API."""

from joinwatch.model.sources import ClusterState
from joinwatch.model.value import now
from joinwatch.web.presenters.node_problems import problems_of_node
from joinwatch.web.presenters.timeline_markdown import as_markdown
from joinwatch.workflows.protocols import ClusterReader


async def timeline_report(cluster: ClusterReader, node: str) -> str:
    timeline = await cluster.timelines.timeline(node)
    current = cluster.view.state in (ClusterState.LIVE, ClusterState.DUMP)
    return as_markdown(cluster.name, timeline, problems_of_node(cluster, node), now(), current)
