"""Counts how the decisions taken through this replica ended."""

from collections import Counter

from joinwatch.model.ledger import Draft, Entry, Outcome
from joinwatch.store.ledger import Ledger
from joinwatch.workflows.ledger_writer import LedgerWriter


class CountingLedgerWriter(LedgerWriter):
    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self.outcomes: Counter[Outcome] = Counter()

    async def append(self, draft: Draft) -> Entry | None:
        entry = await super().append(draft)
        self.outcomes[draft.outcome] += 1
        return entry
