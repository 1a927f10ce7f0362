"""Checks the entries that are about to be shown, without reading the whole chain."""

from collections.abc import Iterable

from joinwatch.formats.history import BrokenChainError, ChainVerifier, Link
from joinwatch.model.ledger import Entry, EntryFilter, fault_of
from joinwatch.store.ledger import Ledger


def check_scattered(cluster: str, entries: Iterable[Entry]) -> None:
    """Each against its hash, and against the one before it if that is among them."""
    before = None
    for entry in sorted(entries, key=lambda entry: entry.seq):
        if fault := fault_of(entry):
            raise BrokenChainError(entry.seq, f"entry {entry.seq} {fault}")
        if before and before.seq + 1 == entry.seq:
            ChainVerifier(cluster, Link(before.seq, before.hash)).add(entry)
        before = entry


async def check_neighbours(ledger: Ledger, seq: int, head: Link) -> None:
    """An entry that was given a new hash no longer leads to the next, or to the verified head."""
    first, last = max(1, seq - 1), min(seq + 1, head.seq)
    found = await ledger.entries(EntryFilter(), last - first + 1, first - 1)
    verifier = ChainVerifier(ledger.cluster, Link(first - 1, found[0].previous if found else ""))
    for entry in found:
        verifier.add(entry)
    newest = await ledger.entry(head.seq)
    if newest is None:
        raise BrokenChainError(head.seq, f"entry {head.seq} was removed")
    if newest.hash != head.hash:
        raise BrokenChainError(1, f"the chain up to entry {head.seq} was rewritten")
