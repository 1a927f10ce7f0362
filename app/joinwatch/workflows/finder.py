"""Finding nodes, Machines, hosts and requests by any name or address that they go by."""

import asyncio
from collections.abc import Iterator

from joinwatch.diagnosis.timeline.stages import node_name_of
from joinwatch.model.inventory import Host, Machine, NodeClaim
from joinwatch.model.matching import EXACTLY, Matcher, name_matcher
from joinwatch.model.requests import Request
from joinwatch.model.value import Value
from joinwatch.store.history import History
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.history.recorder import Recorder

_STORED_REQUESTS = 500
_REQUESTS_A_TURN = 2000


class FoundItem(Value, frozen=True):
    item: Machine | Host | NodeClaim
    # The most likely name of its node, which may not exist.
    node: str


class FoundRequests(Value, frozen=True):
    # Those that a kubelet may be waiting on come first, then the newest.
    items: list[Request]
    # False if older ones that Kubernetes has deleted match too.
    complete: bool


class Finder:
    def __init__(self, view: ClusterView, history: History, recorder: Recorder) -> None:
        self._view = view
        self._history = history
        self._recorder = recorder

    def node_matcher(self, typed: str) -> Matcher:
        """Matches a node's name, also if `typed` is one of its addresses, its Machine or host."""
        wanted = name_matcher(typed)
        if not wanted or (typed.startswith(EXACTLY) and self._is_node(typed[1:])):
            return wanted
        named = {name for name, others in self._other_names() if wanted.matches(*others)}
        return wanted.or_named(named | {found.node for found in self.inventory(wanted)})

    def addresses_of(self, name: str) -> tuple[str, ...]:
        """As its Node reports them or, before it has one, as they are expected."""
        view = self._view
        if node := view.nodes.get(name) or view.nodes.departed.get(name):
            addresses = list(node.addresses)
        else:
            machines, hosts = view.inventory.related_to(name)
            listed = view.policy.hosts.get(name), view.declared.expectations.get(name)
            addresses = [a for each in (*machines, *hosts, *listed) if each for a in each.addresses]
        return tuple(address for address in dict.fromkeys(addresses) if address != name)

    def inventory(self, wanted: Matcher) -> list[FoundItem]:
        held = self._view.inventory
        items: list[Machine | Host | NodeClaim] = [*held.machines(), *held.hosts(), *held.claims()]
        return [
            FoundItem(item, self._node_of(item))
            for item in items
            if wanted.matches(item.name, *item.hostnames, *item.addresses)
        ]

    async def requests(self, wanted: Matcher, nodes: Matcher) -> FoundRequests:
        """Those that match, and those of the `nodes`. Deleted ones come from the store."""
        found, held = [], {request.uid: request for request in self._view.requests}
        for number, request in enumerate(held.values(), 1):
            if nodes.matches(request.node) or request.matches(wanted):
                found.append(request)
            if number % _REQUESTS_A_TURN == 0:
                await asyncio.sleep(0)
        await self._recorder.caught_up()
        uids = await self._history.uids_matching(wanted, nodes, len(found) + _STORED_REQUESTS + 1)
        gone = [uid for uid in uids if uid not in held]
        found += await self._history.requests_with(gone[:_STORED_REQUESTS])
        found.sort(key=lambda r: (r.waiting and not r.superseded, r.order), reverse=True)
        return FoundRequests(found, len(gone) <= _STORED_REQUESTS)

    def _is_node(self, name: str) -> bool:
        view = self._view
        return bool(
            view.nodes.get(name) or name in view.nodes.departed or view.requests.of_node(name)
        )

    def _node_of(self, item: Machine | Host | NodeClaim) -> str:
        if isinstance(item, NodeClaim):
            return item.node_name or item.name
        return node_name_of(self._view, item)

    def _other_names(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        view = self._view
        for node in (*view.nodes, *view.nodes.departed.values()):
            yield node.name, node.addresses
        for name, host in view.policy.hosts.items():
            yield name, host.addresses
        for name, expected in view.declared.expectations.items():
            yield name, expected.addresses
