"""Lets decisions that run at once share one durable commit."""

import asyncio
from collections import Counter
from contextlib import suppress

import structlog

from joinwatch.model.ledger import Draft, Entry, Outcome
from joinwatch.store.database import StoreError
from joinwatch.store.ledger import Ledger

log = structlog.get_logger()


class LedgerWriter:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._waiting: list[tuple[Draft, asyncio.Future[Entry | None]]] = []
        self._committer: asyncio.Task[None] | None = None
        # Outcomes of intents that could not be written. The cluster may not be able to tell again.
        self._owed: list[Draft] = []
        # How the decisions taken through this replica ended.
        self.outcomes: Counter[Outcome] = Counter()

    async def append(self, draft: Draft) -> Entry | None:
        """Durable on return, or raises StoreError. None if the ledger ignored the draft."""
        done: asyncio.Future[Entry | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((draft, done))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit(), name="ledger commit")
        entry = await done
        self.outcomes[draft.outcome] += 1
        return entry

    async def record(self, draft: Draft) -> None:
        """For what has happened already, so it never raises. An open intent is settled later."""
        try:
            await self.append(draft)
        except StoreError:
            log.error("not in the ledger yet", request=draft.csr_name, outcome=draft.outcome)

    async def catch_up(self) -> None:
        """Write what is owed, or raise StoreError. Their `once` keys make a repeat harmless."""
        if owed := list(self._owed):
            await self._ledger.append(owed)
            del self._owed[: len(owed)]

    async def close(self) -> None:
        if self._committer is not None:
            await self._committer
        with suppress(StoreError):
            await self.catch_up()

    async def _commit(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                results = await self._ledger.append([draft for draft, _ in batch])
            except Exception as error:  # Whatever it was, nobody may be left waiting.
                reason = str(error) if isinstance(error, StoreError) else type(error).__name__
                self._owed += [draft for draft, _ in batch if draft.intent_id and draft.once]
                for _, done in batch:
                    if not done.done():
                        done.set_exception(StoreError(f"the ledger cannot be written: {reason}"))
            else:
                for (_, done), entry in zip(batch, results, strict=True):
                    if not done.done():
                        done.set_result(entry)
