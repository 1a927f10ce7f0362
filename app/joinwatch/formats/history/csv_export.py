"""CSV for spreadsheets. It is for reading, and cannot be verified."""

import csv
import io
import re
from collections.abc import Iterable, Mapping

from joinwatch.model.entry_times import times_of
from joinwatch.model.ledger import Entry, entry_time, evidence_as, fault_of, has_time
from joinwatch.model.text import printable
from joinwatch.model.value import Value

# Without the byte-order mark, Excel reads UTF-8 as the local code page.
_HEADER = (
    "\ufeffseq,at,actor,action,outcome,csr_uid,node,reason,hash,"
    "verdict,cluster,csr_name,intent_id,decided_at,clock_at,fault,attributed_to\r\n"
)
# Excel takes 32,767 UTF-16 units a cell, and a character can need two.
_CELL_LIMIT = 16_000
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA_START = re.compile('(^|;)(?=[ "]*[-=+@\uff0d\uff1d\uff0b\uff20])')


class _Audit(Value, frozen=True):
    verdict: str | None = None


class _Evidence(Value, frozen=True):
    audit: _Audit | None = None


def _verdict(evidence: str) -> str | None:
    found = evidence_as(_Evidence, evidence)
    return found.audit.verdict if found and found.audit else None


def spreadsheet_cell(text: str | None) -> str:
    """Text that no spreadsheet takes for a formula."""
    if not text:
        return ""
    text = printable(text, _CELL_LIMIT)
    if text[0].isalnum() and ";" not in text:
        return text
    return _FORMULA_START.sub(r"\1'", text)


def _row(entry: Entry, attribution: Entry | None) -> tuple[int | str, ...]:
    texts = (
        entry.actor,
        entry.action,
        entry.outcome,
        entry.csr_uid,
        entry.node,
        entry.reason,
        entry.hash,
        _verdict(entry.evidence),
        entry.cluster,
        entry.csr_name,
        entry.intent_id,
    )
    times = times_of(entry)
    at, clock_at = map(entry_time, (entry.at, times.clock_at)) if has_time(entry) else ("", "")
    decided_at = entry_time(times.decided_at) if times.decided_at else ""
    return (
        entry.seq,
        at,
        *map(spreadsheet_cell, texts),
        decided_at,
        clock_at,
        spreadsheet_cell(fault_of(entry)),
        spreadsheet_cell(attribution.actor if attribution else None),
    )


class CsvExport:
    def __init__(self) -> None:
        self._unsent_header = _HEADER

    def encode(
        self, entries: Iterable[Entry], attributions: Mapping[int, Entry] | None = None
    ) -> bytes:
        """`attributions` name the users behind outside decisions, by the decision's number."""
        named = attributions or {}
        text = io.StringIO()
        text.write(self._unsent_header)
        self._unsent_header = ""
        csv.writer(text).writerows(_row(entry, named.get(entry.seq)) for entry in entries)
        return text.getvalue().encode()

    def finish(self) -> bytes:
        """Returns the header line if there were no entries."""
        return self.encode(())
