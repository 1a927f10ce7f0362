"""The credential register, read from the stored history one batch at a time."""

from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import datetime, timedelta

from joinwatch.diagnosis import credentials as rules
from joinwatch.model.credentials import Coverage, Credential, CredentialFilter
from joinwatch.model.cursors import to_cursor
from joinwatch.model.history import Page
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Request
from joinwatch.model.sources import NODES
from joinwatch.model.value import now
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.credentials import ledger_lines
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.history.recorder import Recorder

BATCH = 250
_SPELLS = 500


class CredentialRegister:
    def __init__(
        self, view: ClusterView, store: ClusterStore, recorder: Recorder, retention: timedelta
    ) -> None:
        self._view = view
        self._store = store
        self._recorder = recorder
        self._retention = retention

    async def coverage(self) -> Coverage:
        await self._recorder.caught_up()
        row, left_out = await self._store.row(), self._view.requests.left_out
        spells = await self._store.history.blind_spells(_SPELLS)
        if row.recorded_until is None or self._view.dump:
            return Coverage(None, None, tuple(spells), left_out)
        # Older blind spells are pruned or not listed, so we cannot vouch for the time before.
        since = max(row.first_seen_at, now() - self._retention)
        if len(spells) == _SPELLS:
            since = max(since, spells[0].started_at)
        if since > row.recorded_until:
            return Coverage(None, None, tuple(spells), left_out)
        return Coverage(since, row.recorded_until, tuple(spells), left_out)

    async def page(
        self, where: CredentialFilter, limit: int, cursor: str | None = None
    ) -> Page[Credential]:
        found: list[Credential] = []
        async with aclosing(self.batches(where, cursor)) as batches:
            async for batch in batches:
                found += batch
                if len(found) > limit:
                    last = found[limit - 1]
                    return Page(found[:limit], to_cursor((last.requested_at, last.csr_uid)))
        return Page(found, None)

    async def batches(
        self, where: CredentialFilter, cursor: str | None = None
    ) -> AsyncGenerator[list[Credential], None]:
        """Newest first. No connection is held between batches, and a batch may be empty."""
        await self._recorder.caught_up()
        at = now()
        while True:
            page = await self._store.history.decided_requests(BATCH, cursor)
            wanted = [
                request
                for request in page.items
                if rules.is_credential(request)
                and where.allows_validity(rules.validity(request, at))
                and where.allows_names(
                    rules.holder_of(request), (request.certificate or request.content).names
                )
            ]
            yield list(filter(where.allows, await self._described(wanted, at))) if wanted else []
            if (cursor := page.next) is None:
                return

    async def _described(self, requests: list[Request], at: datetime) -> list[Credential]:
        lines = await ledger_lines(self._store, [request.uid for request in requests])
        nodes = await self._nodes({name for r in requests if (name := rules.holder_of(r))})
        current = self._view.is_live(NODES)
        return [
            rules.credential(
                request,
                rules.approval_of(request, lines.get(request.uid, ())),
                rules.node_state(request, nodes.get(rules.holder_of(request), ()), at, current),
                at,
            )
            for request in requests
        ]

    async def _nodes(self, names: set[str]) -> dict[str | None, list[Node]]:
        """The view says which Nodes exist, because the store trails it."""
        stored, held = await self._store.history.nodes_named(names), self._view.nodes
        known = {node.uid: node for node in stored if node.deleted_at}
        for name in names:
            known.update((n.uid, n) for n in (held.departed.get(name), held.get(name)) if n)
        by_name: dict[str | None, list[Node]] = defaultdict(list)
        for node in known.values():
            by_name[node.name].append(node)
        return by_name
