"""A watch can lag, so a decision reads its request and its Node from the cluster itself."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable

from joinwatch.cluster import operations
from joinwatch.cluster.client import Client, ClusterError
from joinwatch.cluster.operations import Fetched
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Kind, Request
from joinwatch.model.sources import NODES, REQUESTS
from joinwatch.model.value import now
from joinwatch.view.cluster import ClusterView
from joinwatch.view.nodes import with_memory

_FEWEST_TO_SHARE = 20
# How many objects can be listed in the time of one single read.
_REQUESTS_PER_READ, _NODES_PER_READ = 8, 3
NODES_MAX_AGE_SECONDS = 5.0

_Lister = Callable[[Client, Collection[str]], Awaitable[dict[str, bytes]]]


class Reads:
    """Two calls for each decision."""

    def __init__(self, view: ClusterView, client: Client, calls: asyncio.Semaphore) -> None:
        self._view = view
        self._client = client
        self._calls = calls

    async def of(self, known: Request) -> tuple[Fetched | None, Node | None]:
        fetched = await self._request(known)
        # The Node comes last, since the write itself shows whether the request has changed.
        if known.node and known.kind is not Kind.OTHER and self._view.is_live(NODES):
            return fetched, await self._node(known.node)
        return fetched, self._view.nodes.get(known.node or "")

    def shared_by(self, uids: Iterable[str]) -> "Reads":
        """For one bulk decision. Nothing that it reads is from before this call."""
        known = [request for uid in uids if (request := self._view.requests.get(uid))]
        if len(known) < _FEWEST_TO_SHARE:
            return self
        return _SharedReads(self._view, self._client, self._calls, known)

    async def _request(self, known: Request) -> Fetched | None:
        async with self._calls:
            return await operations.read_request(self._client, known.name)

    async def _node(self, name: str) -> Node | None:
        async with self._calls:
            return await operations.read_node(self._client, name)


class _SharedReads(Reads):
    """A list stands in for the single reads, wherever the watch agrees with that list."""

    def __init__(
        self, view: ClusterView, client: Client, calls: asyncio.Semaphore, known: list[Request]
    ) -> None:
        super().__init__(view, client, calls)
        self._request_names = {request.name for request in known}
        self._node_names = {request.node for request in known if request.node}
        self._lock = asyncio.Lock()
        self._list_requests = len(view.requests) + view.requests.left_out <= (
            _REQUESTS_PER_READ * len(known)
        )
        self._list_nodes = len(view.nodes) <= _NODES_PER_READ * len(known)
        self._requests: dict[str, bytes] = {}
        self._nodes: dict[str, bytes] = {}
        self._nodes_asked_at = float("-inf")

    async def _request(self, known: Request) -> Fetched | None:
        async with self._lock:
            if self._list_requests:
                self._list_requests = False
                self._requests = (
                    await self._list(operations.read_requests, self._request_names) or {}
                )
        # Each is used once, so a second try after a conflict reads the request itself.
        raw = self._requests.pop(known.name, None)
        held = self._view.requests.get(known.uid)
        if raw is None or not (held and held.waiting and self._view.is_live(REQUESTS)):
            return await super()._request(known)
        return operations.fetched_from(raw, held)

    async def _node(self, name: str) -> Node | None:
        async with self._lock:
            if self._list_nodes and not self._nodes_are_fresh():
                asked_at = time.monotonic()
                listed = await self._list(operations.read_nodes, self._node_names)
                self._nodes, self._nodes_asked_at = listed or {}, asked_at
                self._list_nodes = listed is not None and self._nodes_are_fresh()
        if self._list_nodes and name in self._node_names and self._nodes_are_fresh():
            raw, held = self._nodes.get(name), self._view.nodes.get(name)
            if raw is None and held is None:
                return None
            if raw and held and with_memory(held, node := operations.node_from(raw), now()) == held:
                return node
        return await super()._node(name)

    def _nodes_are_fresh(self) -> bool:
        return time.monotonic() - self._nodes_asked_at < NODES_MAX_AGE_SECONDS

    async def _list(self, read: _Lister, names: Collection[str]) -> dict[str, bytes] | None:
        """None if it fails. The single reads then say why, and try again if that can help."""
        try:
            return await read(self._client, names)
        except ClusterError:
            return None
