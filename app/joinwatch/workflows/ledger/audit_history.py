"""Reading the ledger: pages, exports, and how far its chain is known to be intact."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import Annotated

import structlog
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Meta
from msgspec.structs import replace

from joinwatch.aio import Wakeup
from joinwatch.formats.history import (
    START,
    BrokenChainError,
    ChainVerifier,
    CsvExport,
    JsonlExport,
    Link,
)
from joinwatch.model.cursors import from_cursor, to_cursor
from joinwatch.model.entry_times import CLOCK_TOLERANCE_SECONDS
from joinwatch.model.errors import InvalidInputError, NotFoundError
from joinwatch.model.history import Page
from joinwatch.model.ledger import Action, Entry, EntryFilter, fault_of
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.store.ledger import Ledger
from joinwatch.workflows.ledger.key_watch import KeyStatus, KeyWatch
from joinwatch.workflows.ledger.spot_check import check_neighbours, check_scattered

log = structlog.get_logger()

MAX_SEQ = 2**53
Seq = Annotated[int, Meta(ge=1, le=MAX_SEQ)]

_BATCH = 100
_IDLE_SECONDS = 2.0
# After each batch the verifier rests this many times as long, so it takes a tenth of one core.
_REST_FACTOR = 9
_LONGEST_REST_SECONDS = 2.0
# Entries can be damaged after they were verified, so the whole chain is read again. The wait is
# this many times as long as the last pass took, within the bounds below.
_AGAIN_FACTOR = 10
_AGAIN_SOONEST_SECONDS, _AGAIN_LATEST_SECONDS = 30.0, 24 * 3600.0
# With more clusters than this, the shortest wait grows in step with their number.
_AT_FULL_PACE = 5


class ExportFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


class ChainStatus(Value, frozen=True, omit_defaults=False):
    verified_through: int = 0
    # When the verifier last reached the newest entry. None during its first pass.
    caught_up_at: datetime | None = None
    first_bad: int | None = None
    error: str | None = None
    # Why the check cannot run. The chain is then not known to be intact, nor to be broken.
    check_error: str | None = None
    # How far the newest entry's `at` lies ahead of the clock. New entries bear that time too.
    ahead_seconds: float = 0.0

    @property
    def intact(self) -> bool:
        return self.error is None and self.check_error is None


class AuditHistory:
    def __init__(self, ledger: Ledger, clusters: int = 1) -> None:
        """This many `clusters` share the time that goes into reading whole chains again."""
        self._clusters = clusters
        self._wakeup = Wakeup()
        self._ledger = ledger
        self._verifier = ChainVerifier(ledger.cluster)
        self._known = START
        self.chain = ChainStatus()
        self.keys = KeyWatch(ledger)

    @property
    def key_status(self) -> KeyStatus:
        return self.keys.status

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

    async def attributions(self, entries: Sequence[Entry]) -> dict[int, Entry]:
        """By the number of an outside decision, the undamaged entry that names its user."""
        outside = (entry for entry in entries if entry.action == Action.OUTSIDE_DECISION)
        seqs = {entry.csr_uid: entry.seq for entry in outside if entry.csr_uid}
        found = await self._ledger.attributions(list(seqs)) if seqs else []
        return {seqs[e.csr_uid]: e for e in found if e.csr_uid in seqs and not fault_of(e)}

    async def recheck(self, shown: Sequence[Entry], *, neighbours: bool = False) -> None:
        """Check entries that count as verified again. The next full pass may be a day away."""
        verified = [entry for entry in shown if 1 <= entry.seq <= self.chain.verified_through]
        try:
            check_scattered(self._ledger.cluster, verified)
            for entry in verified if neighbours else ():
                await check_neighbours(self._ledger, entry.seq, self._known)
        except BrokenChainError as error:
            if (first_bad := error.seq or 1) <= self.chain.verified_through:
                self._broken(first_bad, str(error))
                # The damage may begin earlier, and only a full pass can declare it mended.
                self.start_again()

    def export(
        self, where: EntryFilter, form: ExportFormat, key: Ed25519PrivateKey
    ) -> AsyncIterator[bytes]:
        """A bad filter is refused at the call, and a store that is down at the first chunk."""
        if form is ExportFormat.CSV:
            return self._chunks(where, CsvExport())
        gaps = [n for n in ("node", "actor", "outcome", "csr_uid") if getattr(where, n) is not None]
        gaps += [n for n in ("node_matches", "actor_matches") if getattr(where, n)]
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
        period = await self._ledger.period(where, unbroken=isinstance(export, JsonlExport))
        async for batch in self._ledger.batches(where, period):
            encode: Callable[[list[Entry]], bytes] = export.encode
            if isinstance(export, CsvExport):
                encode = partial(export.encode, attributions=await self.attributions(batch))
            for start in range(0, len(batch), _BATCH):
                yield encode(batch[start : start + _BATCH])
                await asyncio.sleep(0)
        if isinstance(export, JsonlExport):
            before = await self._ledger.entries(EntryFilter(), 1, period.above + 1, True)
            yield export.finish(Link(before[0].seq, before[0].hash) if before else START)
        else:
            yield export.finish()

    def wake(self, _: Value) -> None:
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        pass_began, more = time.monotonic(), False
        again_at: float | None = None
        while True:
            watchdog.back_within(6 * STATEMENT_SECONDS)
            began = time.monotonic()
            if not more and again_at is not None and began >= again_at:
                self.start_again()
                pass_began, again_at = began, None
            more = await self.check()
            if not more and again_at is None:
                share = max(
                    _AGAIN_FACTOR * (began - pass_began), _AGAIN_SOONEST_SECONDS / _AT_FULL_PACE
                )
                wait = max(share * self._clusters, _AGAIN_SOONEST_SECONDS)
                again_at = began + min(wait, _AGAIN_LATEST_SECONDS)
            if more or again_at is None:
                rest = min(_REST_FACTOR * (time.monotonic() - began), _LONGEST_REST_SECONDS)
                await Wakeup().wait(watchdog, rest)
                continue
            if not self.chain.intact or self.chain.ahead_seconds:
                self._wakeup.set()
            quiet = max(again_at - time.monotonic(), 0)
            await self._wakeup.next_tick(watchdog, _IDLE_SECONDS, quiet)

    async def check(self) -> bool:
        """One turn of the background check. Says whether more entries are waiting."""
        try:
            more = await self.verify_more()
            await self._watch_clock()
            await self.keys.refresh()
        except StoreError as error:
            why = f"the entries after {self._verifier.head.seq} cannot be read: {error}"
            if self.chain.check_error is None:
                log.error("the audit history's chain cannot be checked", reason=why)
            self.chain = replace(self.chain, check_error=why)
            return False
        self.chain = replace(self.chain, check_error=None)
        return more

    async def _watch_clock(self) -> None:
        latest = (await self._ledger.head()).at
        ahead = (latest - now()).total_seconds() if latest else 0.0
        ahead = ahead if ahead > CLOCK_TOLERANCE_SECONDS else 0.0
        if ahead and not self.chain.ahead_seconds:
            log.warning("the audit history's time is ahead of the clock", seconds=round(ahead))
        self.chain = replace(self.chain, ahead_seconds=ahead)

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
            if not more and await self._ledger.has_misnumbered_row(verifier.head.seq):
                raise BrokenChainError(verifier.head.seq + 1, misnumbered(verifier.head.seq))
        except BrokenChainError as error:
            self._broken(error.seq or 1, str(error))
            return False
        if verifier is not self._verifier:  # A recheck found damage behind this batch.
            return True
        if verifier.head.seq >= self._known.seq:
            self._known = verifier.head
            self.chain = replace(
                self.chain,
                verified_through=self._known.seq,
                caught_up_at=self.chain.caught_up_at if more else now(),
                first_bad=None,
                error=None,
            )
        return more

    def _broken(self, first_bad: int, why: str) -> None:
        if why != self.chain.error:
            log.error("the audit history's chain is broken", entry=first_bad, reason=why)
        self.chain = replace(
            self.chain, verified_through=first_bad - 1, first_bad=first_bad, error=why
        )


def misnumbered(last_good: int) -> str:
    return f"a row besides entries 1 to {last_good} cannot be read: its `seq` is no entry's number"
