"""The API's answers as plain lines. Every value from the cluster goes through `printable`."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from joinwatch.model.audit import AuditTiming, timing_note
from joinwatch.model.standing import Aside, standing
from joinwatch.model.text import duration, printable
from joinwatch.model.value import now

_BACKLOG_HEADER = ("NODE", "KIND", "WAITING", "PENDING", "VERDICT", "REQUEST", "WHY")
_LEFTOVERS = "All are superseded, and no newer request waits."
# One odd name must not push every row off the screen.
_WIDEST_COLUMN = 64


def backlog_lines(items: list[dict[str, Any]]) -> Iterator[str]:
    rows: list[Sequence[object]] = [_BACKLOG_HEADER]
    for item in sorted(items, key=lambda item: item["newest"]["superseded"]):
        waited = duration((now() - datetime.fromisoformat(item["since"])).total_seconds())
        lead = item["node"] or "-", item["kind"], waited, item["pending"]
        newest = item["newest"]
        shown, why = (
            standing(item["kind"], newest["superseded"], newest["verdict"]),
            newest["headline"],
        )
        if shown == Aside.SUPERSEDED:
            rows.append((*lead[:2], "-", item["pending"], "leftovers", "-", _LEFTOVERS))
            continue
        # An older server does not send `contested`.
        rows.append(
            (*lead, shown, newest["name"], "Has a rival. " * newest.get("contested", 0) + why)
        )
        for rival in item["rivals"]:
            shown = standing(item["kind"], False, rival["verdict"])
            rows.append(
                (*lead[:2], "", "", shown, rival["name"], f"Also asks: {rival['requestor']}")
            )
    return table(rows)


def request_lines(csr: dict[str, Any], passes: bool) -> Iterator[str]:
    notes = [csr["state"], csr["superseded"] and "superseded", csr["deleted_at"] and "deleted"]
    if csr.get("end_unknown"):
        notes = [f"{csr['state']} when last seen", "now gone", "end unknown"]
    first = csr.get("first_approval")
    facts = {
        "Request": f"{csr['name']} ({csr['uid']})",
        "Node": csr["node"],
        "Asks for": f"{csr['kind']} certificate ({csr['purpose']})",
        "Filed": f"{csr['created_at']} by {csr['requestor']}",
        "State": ", ".join(filter(None, notes)),
        "Decision": csr["decision"] and csr["decision"]["message"],
        "Failure": csr["failure"],
        "Verdict": f"{csr['verdict']}: {csr['headline']}",
        "First approval": first and "{by} at {at}: {reason}".format_map(first),
        "Audited": _audit_note(csr),
        "Digest": csr["audit_digest"],
    }
    yield from table([(f"{label}:", value) for label, value in facts.items() if value])
    checks = [check for check in csr["checks"] if passes or check["result"] != "pass"]
    rows = [(check["result"], check["id"], check["message"]) for check in checks]
    rows += [(name["result"], name["name"], name["message"]) for name in csr["names"]]
    yield from (f"  {line}" for line in table(rows))


def answer_line(answer: dict[str, Any]) -> str:
    line = "{name}: {outcome}. {message}"
    if answer["in_doubt"]:
        line = "{name}: not known yet. {message} See where it stands with `joinwatch show {uid}`."
    elif answer["message"].lower() == "{outcome} {name}.".format_map(answer).lower():
        line = "{name}: {outcome}."  # The message would only say that again.
    return printable(line.format_map(answer))


def _audit_note(csr: dict[str, Any]) -> str:
    """An older server sends neither field."""
    timing = next((each for each in AuditTiming if each == csr.get("audit_timing")), None)
    at = csr.get("audited_at")
    return timing_note(timing, datetime.fromisoformat(at) if at else None)


def table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
