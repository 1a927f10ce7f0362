"""Whether the stored history holds an approval against the audit in a node's name."""

import asyncio

from joinwatch.store.history import History
from joinwatch.store.node_approvals import Position, approved_requests_of, issued_to_servers
from joinwatch.view.served import overruled_names, serves_against_audit


class PastApprovals:
    def __init__(self, history: History) -> None:
        self._history = history
        # Decisions need the store's connections too.
        self._one_read = asyncio.Lock()
        self._overruled: set[str] = set()
        self._position: Position | None = None
        self._read_all = False

    async def are_clean(self, node: str) -> bool:
        async with self._one_read:
            await self._read_all_once()
            if node in self._overruled:
                return False
            # Another replica may have stored one since then.
            approved = await approved_requests_of(self._history, node)
        return approved is not None and not any(map(serves_against_audit, approved))

    async def _read_all_once(self) -> None:
        """A request is indexed by the name that we read in it, which need not be the signed one.

        If the call is cancelled, the next one goes on from the same place.
        """
        while not self._read_all:
            batch, self._position = await issued_to_servers(self._history, self._position)
            self._overruled.update(*map(overruled_names, batch))
            self._read_all = self._position is None
