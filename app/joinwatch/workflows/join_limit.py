"""Counts the first joins that rules approved in the last hour."""

from collections import deque
from datetime import datetime, timedelta

import msgspec

from joinwatch.model.actors import RULE_PREFIX
from joinwatch.model.ledger import Entry, EntryFilter, Outcome
from joinwatch.model.requests import Request
from joinwatch.model.value import Value, now
from joinwatch.store.ledger import Ledger

_WINDOW = timedelta(hours=1)


class _Evidence(Value, frozen=True):
    request: Request


class JoinLimit:
    def __init__(self) -> None:
        self._joins: deque[datetime] = deque()

    async def recount(self, ledger: Ledger) -> None:
        """From the ledger, so that a restart or another replica does not start from nothing."""
        where = EntryFilter(since=now() - _WINDOW, outcome=Outcome.APPROVED)
        self._joins = deque(
            [entry.at async for batch in ledger.batches(where) for entry in batch if _counts(entry)]
        )

    def room(self, limit: int) -> int:
        while self._joins and self._joins[0] < now() - _WINDOW:
            self._joins.popleft()
        return limit - len(self._joins)

    def take(self) -> None:
        self._joins.append(now())

    def give_back(self) -> None:
        if self._joins:
            self._joins.pop()


def _counts(entry: Entry) -> bool:
    if not entry.actor.startswith(RULE_PREFIX):
        return False
    return msgspec.json.decode(entry.evidence, type=_Evidence).request.is_bootstrap
