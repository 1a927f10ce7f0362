"""The sentences and the link of a message, as plain text that each target still has to escape."""

from urllib.parse import quote

from joinwatch.model.notifications import BLIND, TEST, Alert, Change, Message
from joinwatch.model.text import counted

_NAMED = 20
_NAME_ROOM = 1500
_PREFIXES = {Change.UPDATED: "Update: ", Change.RESOLVED: "Resolved: "}


def subject(message: Message) -> str:
    """Holds no text from the cluster."""
    alert = message.alert
    count = f"{counted(alert.node_count, 'node')} in " if alert.node_count else ""
    return f"{alert.title} ({count}{message.cluster})"


def headline(message: Message) -> str:
    return _PREFIXES.get(message.change, "") + subject(message)


def description(alert: Alert) -> str:
    oldest = f"The oldest of {alert.problem_count:,} problems: " if alert.problem_count > 1 else ""
    stale = " This is as last seen: joinwatch cannot check it now." if alert.stale else ""
    return oldest + alert.summary + stale


def names(alert: Alert) -> str:
    shown: list[str] = []
    for name in alert.nodes[:_NAMED]:
        if sum(map(len, shown)) + len(name) > _NAME_ROOM:
            break
        shown.append(name)
    more = f" and {rest:,} more" if (rest := alert.node_count - len(shown)) else ""
    claimed = " (not every name is authenticated)" if alert.claimed and shown else ""
    return ", ".join(shown) + more + claimed


def link(message: Message, dashboard: str | None) -> str | None:
    if dashboard is None:
        return None
    cluster = f"{dashboard}/clusters/{quote(message.cluster, safe='')}"
    if message.alert.key in (BLIND, TEST):
        return cluster
    if message.change is Change.RESOLVED:
        return f"{cluster}/problems?show=closed"
    return f"{cluster}/problems?cause={message.alert.key}"
