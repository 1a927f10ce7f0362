"""The lists of subjects that rules check."""

from collections.abc import Callable, Iterable

from joinwatch.diagnosis.problems.context import Context, Wait
from joinwatch.model.api_calls import CallKind, CallSeries
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Kind, NodeCertificate
from joinwatch.model.served import Probe


def once(_: Context) -> Iterable[None]:
    return (None,)


def nodes(context: Context) -> Iterable[Node]:
    return context.view.nodes


def staying_nodes(wanted: Callable[[Node], object] = bool) -> Callable[[Context], Iterable[Node]]:
    """The wanted Nodes, without those that are being removed on purpose."""
    return lambda context: filter(wanted, context.staying)


def certificates(context: Context) -> Iterable[NodeCertificate]:
    return (each for each in context.view.certificates.values() if each.node not in context.leaving)


def probes(context: Context) -> Iterable[Probe]:
    return (
        each for each in context.view.probes if each.served and each.node not in context.leaving
    )


def unissued(context: Context) -> Iterable[tuple[str, Kind]]:
    return context.unissued


def waits(context: Context) -> Iterable[Wait]:
    return context.waits.values()


def first_waits(context: Context) -> Iterable[Wait]:
    return (wait for wait in context.waits.values() if wait.request.is_bootstrap)


def serving_waits(context: Context) -> Iterable[tuple[Wait, Node]]:
    """Skips a serving request without a Node: a removed node left it behind."""
    for (name, kind), wait in context.waits.items():
        if kind is Kind.SERVING and (node := context.view.nodes.get(name)):
            yield wait, node


def sighted(*kinds: CallKind) -> Callable[[Context], Iterable[CallSeries]]:
    return lambda context: (each for each in context.call_series.values() if each.seen in kinds)
