"""The lists of subjects that rules check.

Any function of the context will do as one. A `PerNode` list lets a rule run for one node at a time.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import Any, Generic, TypeVar

from joinwatch.diagnosis.problems.context import Context, Wait
from joinwatch.model.api_calls import CallKind, CallSeries
from joinwatch.model.nodes import Node
from joinwatch.model.policy import PolicyHost
from joinwatch.model.requests import SERVING_SIGNER, Kind, NodeCertificate, Request
from joinwatch.model.served import Probe
from joinwatch.view.backlog import Group

T = TypeVar("T")

# One node's subjects come in this order, since the first of two problems with one key counts.
KINDS = (Kind.CLIENT, Kind.SERVING)


@dataclass(frozen=True)
class PerNode(Generic[T]):
    """What these functions read is not recorded: a node's subjects may depend on that node only."""

    every: Callable[[Context], Iterable[T]]
    of: Callable[[Context, str], Iterable[T | None]]
    name_of: Callable[[T], str]

    def __call__(self, context: Context) -> Iterable[T]:
        return self.every(context)

    def named(self, context: Context, name: str) -> list[T]:
        return [each for each in self.of(context, name) if each is not None]

    def where(self, wanted: Callable[[T], object]) -> "PerNode[T]":
        return PerNode(
            lambda context: filter(wanted, self.every(context)),
            lambda context, name: filter(wanted, self.named(context, name)),
            self.name_of,
        )

    def staying(self) -> "PerNode[T]":
        """Without the Nodes that are being removed on purpose."""

        def every(context: Context) -> Iterable[T]:
            subjects, leaving = self.every(context), context.leaving
            return [s for s in subjects if self.name_of(s) not in leaving] if leaving else subjects

        return PerNode(
            every,
            lambda context, name: () if name in context.leaving else self.of(context, name),
            self.name_of,
        )


def _by_kind(
    table: Callable[[Context], Mapping[Any, T]], name_of: Callable[[T], str]
) -> PerNode[T]:
    """From a table whose keys are a node and a kind. The empty name stands for no node."""
    return PerNode(
        lambda context: [
            each for kind in KINDS for key, each in table(context).items() if key[1] is kind
        ],
        lambda context, name: [table(context).get((name or None, kind)) for kind in KINDS],
        name_of,
    )


def once(_: Context) -> Iterable[None]:
    return (None,)


nodes: PerNode[Node] = PerNode(
    lambda context: context.view.nodes,
    lambda context, name: (context.view.nodes.get(name),),
    attrgetter("name"),
)


def staying_nodes(wanted: Callable[[Node], object] = bool) -> PerNode[Node]:
    """The wanted Nodes, without those that are being removed on purpose."""
    return nodes.where(wanted).staying()


policy_hosts: PerNode[PolicyHost] = PerNode(
    lambda context: context.view.policy.hosts.values(),
    lambda context, name: (context.view.policy.hosts.get(name),),
    attrgetter("name"),
)

certificates: PerNode[NodeCertificate] = _by_kind(
    lambda context: context.view.certificates, attrgetter("node")
).staying()

_probes: PerNode[Probe] = PerNode(
    lambda context: context.view.probes,
    lambda context, name: (context.view.probes.named(name),),
    attrgetter("node"),
)
probes = _probes.where(lambda probe: probe.served).staying()


def _requests_of(context: Context, name: str) -> Iterable[Request]:
    held = context.view.requests
    return held.of_node(name) if name else [each for each in held if not each.node]


requests: PerNode[Request] = PerNode(
    lambda context: context.view.requests, _requests_of, lambda request: request.node or ""
)

backlog: PerNode[Group] = _by_kind(
    lambda context: context.view.requests.backlog, lambda group: group.node or ""
)


def _unissued_of(context: Context, name: str) -> Iterable[tuple[str, Kind]]:
    kinds = {each.kind for each in context.view.requests.of_node(name) if not each.issued}
    return [(name, kind) for kind in KINDS if name and kind in kinds]


unissued: PerNode[tuple[str, Kind]] = PerNode(
    lambda context: context.unissued, _unissued_of, itemgetter(0)
)

waits: PerNode[Wait] = _by_kind(lambda context: context.waits, attrgetter("node"))
first_waits = waits.where(lambda wait: wait.request.is_bootstrap)


def _with_nodes(context: Context, among: Iterable[Wait]) -> Iterable[tuple[Wait, Node]]:
    """Skips a serving request without a Node: a removed node left it behind."""
    for wait in among:
        if wait.request.signer == SERVING_SIGNER and (node := context.view.nodes.get(wait.node)):
            yield wait, node


serving_waits: PerNode[tuple[Wait, Node]] = PerNode(
    lambda context: _with_nodes(context, context.waits.values()),
    lambda context, name: _with_nodes(context, waits.named(context, name)),
    lambda subject: subject[0].node,
)


def sighted(*kinds: CallKind) -> Callable[[Context], Iterable[CallSeries]]:
    return lambda context: (each for each in context.call_series.values() if each.seen in kinds)
