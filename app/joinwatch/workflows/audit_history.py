"""Reading the ledger: pages, exports, and how far its chain is known to be intact."""

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import datetime
from enum import StrEnum
from typing import Annotated

import structlog
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Meta

from joinwatch.formats.history import START, BrokenChainError, ChainVerifier, CsvExport, JsonlExport
from joinwatch.model.cursors import from_cursor, to_cursor
from joinwatch.model.errors import InvalidInputError, NotFoundError
from joinwatch.model.history import Page
from joinwatch.model.ledger import Entry, EntryFilter
from joinwatch.model.pulse import Pulse
from joinwatch.model.value import Value, now
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.store.ledger import Ledger
from joinwatch.workflows.health import Wakeup

log = structlog.get_logger()

MAX_SEQ = 2**53
Seq = Annotated[int, Meta(ge=1, le=MAX_SEQ)]

_BATCH = 100
_IDLE_SECONDS = 2.0
# After each batch the verifier rests this many times as long, so it takes a tenth of one core.
_REST_FACTOR = 9
_LONGEST_REST_SECONDS = 2.0
# Entries can be edited after they were verified, so the whole chain is read again this often.
_AGAIN_SECONDS = 24 * 3600.0


class ExportFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


class ChainStatus(Value, frozen=True, omit_defaults=False):
    verified_through: int = 0
    # When the verifier last reached the newest entry. None during its first pass.
    caught_up_at: datetime | None = None
    first_bad: int | None = None
    error: str | None = None


class AuditHistory:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._verifier = ChainVerifier(ledger.cluster)
        self._known = START
        self.chain = ChainStatus()

    async def entries(
        self, where: EntryFilter, limit: int, cursor: str | None = None, newest_first: bool = False
    ) -> Page[Entry]:
        after = from_cursor(cursor, tuple[Seq])[0] if cursor else None
        found = await self._ledger.entries(where, limit + 1, after, newest_first)
        return Page(found[:limit], to_cursor((found[-2].seq,)) if len(found) > limit else None)

    async def entry(self, seq: int) -> Entry:
        found = await self._ledger.entry(seq) if 1 <= seq <= MAX_SEQ else None
        if found is None:
            raise NotFoundError("No entry has this number.")
        return found

    def export(
        self, where: EntryFilter, form: ExportFormat, key: Ed25519PrivateKey
    ) -> AsyncIterator[bytes]:
        """A bad filter is refused at the call, and a store that is down at the first chunk."""
        if form is ExportFormat.CSV:
            return self._chunks(where, CsvExport())
        gaps = [n for n in ("node", "actor", "outcome", "csr_uid") if getattr(where, n) is not None]
        if gaps:
            raise InvalidInputError(
                f"{', '.join(gaps)}: JSON Lines is an unbroken range of the chain, so it takes "
                "only since and until; CSV takes every filter"
            )
        after = START if where.since is None else None
        return self._chunks(where, JsonlExport(self._ledger.cluster, key, after))

    async def _chunks(
        self, where: EntryFilter, export: CsvExport | JsonlExport
    ) -> AsyncIterator[bytes]:
        async for batch in self._ledger.batches(where):
            for start in range(0, len(batch), _BATCH):
                yield export.encode(batch[start : start + _BATCH])
                await asyncio.sleep(0)
        yield export.finish()

    async def run(self, pulse: Pulse) -> None:
        pass_began = time.monotonic()
        while True:
            pulse.back_within(3 * STATEMENT_SECONDS)
            began = time.monotonic()
            try:
                more = await self.verify_more()
            except StoreError:
                more = False
            if not more and began - pass_began > _AGAIN_SECONDS:
                self.start_again()
                pass_began = began
            rest = min(_REST_FACTOR * (time.monotonic() - began), _LONGEST_REST_SECONDS)
            await Wakeup().wait(pulse, rest if more else _IDLE_SECONDS)

    def start_again(self) -> None:
        self._verifier = ChainVerifier(self._ledger.cluster)

    async def verify_more(self) -> bool:
        """Check one batch, and say whether another is waiting."""
        verifier = self._verifier
        batch = await self._ledger.entries(EntryFilter(), _BATCH, verifier.head.seq)
        more = len(batch) == _BATCH
        try:
            for entry in batch:
                if entry.seq == self._known.seq and entry.hash != self._known.hash:
                    raise BrokenChainError(1, f"the chain up to entry {entry.seq} was rewritten")
                verifier.add(entry)
            if not more and (last := await self._ledger.last_seq()) < self._known.seq:
                raise BrokenChainError(last + 1, f"the entries from {last + 1} on were removed")
        except BrokenChainError as error:
            self._broken(error.seq or 1, str(error))
            return False
        if verifier.head.seq >= self._known.seq:
            self._known = verifier.head
            self.chain = ChainStatus(self._known.seq, self.chain.caught_up_at if more else now())
        return more

    def _broken(self, first_bad: int, why: str) -> None:
        if why != self.chain.error:
            log.error("the audit history's chain is broken", entry=first_bad, reason=why)
        self.chain = ChainStatus(first_bad - 1, self.chain.caught_up_at, first_bad, why)
