"""The backlog, filtered and sorted as the URL says."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any

from aiohttp import web

from joinwatch.model.audit import Purpose, Verdict
from joinwatch.model.matching import Matcher, name_matcher
from joinwatch.model.requests import Kind, Request
from joinwatch.model.standing import Aside, standing
from joinwatch.model.value import Value
from joinwatch.view.backlog import BacklogRow
from joinwatch.web import url_state
from joinwatch.web.presenters.candidates import Candidate, candidate_of, lead_of
from joinwatch.workflows.protocols import ClusterReader

MAX_RIVALS = 3
_ROWS_A_TURN = 100


class Row(Value, frozen=True):
    group: BacklogRow
    lead: Candidate
    # The few that are shown. Those that match the filters come first.
    rivals: tuple[Candidate, ...]
    # Of its requests that match every filter but the verdict.
    verdicts: frozenset[str]
    # Whether the lead itself matches. A row can be listed for a rival or a retry alone.
    lead_matches: bool


_ORDERS: dict[str, Callable[[Row], Any]] = {
    "longest": lambda row: row.group.since,
    "newest": lambda row: -row.group.since.timestamp(),
    "node": lambda row: row.group.key,
    "retries": lambda row: -row.group.pending,
    "verdict": lambda row: (row.group.kind is Kind.OTHER, -row.lead.rank),
}


class Selection(Value, frozen=True):
    text: str
    kind: str
    purpose: str
    verdict: str
    sort: str

    @property
    def filters(self) -> dict[str, str]:
        given = {"q": self.text, "kind": self.kind, "purpose": self.purpose}
        return {name: value for name, value in (given | {"verdict": self.verdict}).items() if value}

    def has_verdict_of(self, row: Row) -> bool:
        return self.verdict in ("", *row.verdicts)


def selection_of(request: web.Request) -> Selection:
    return Selection(
        text=url_state.text(request, "q"),
        kind=url_state.choice(request, "kind", list(Kind)),
        purpose=url_state.choice(request, "purpose", list(Purpose)),
        verdict=url_state.choice(request, "verdict", [*Verdict, Aside.NOT_OURS]),
        sort=url_state.choice(request, "sort", _ORDERS, "longest"),
    )


async def rows_of_any_verdict(cluster: ClusterReader, wanted: Selection) -> list[Row]:
    """The rows in which any request matches: the lead, a rival or a retry."""
    rows = []
    text, nodes = name_matcher(wanted.text), cluster.finder.node_matcher(wanted.text)
    for number, group in enumerate(cluster.requests.backlog(), 1):
        if wanted.kind in ("", group.kind):
            still_sought = Matcher() if nodes.matches(group.node) else text
            if row := await _row(cluster, group, wanted, still_sought):
                rows.append(row)
        if number % _ROWS_A_TURN == 0:
            await asyncio.sleep(0)
    return sorted(rows, key=_ORDERS[wanted.sort])


async def _row(
    cluster: ClusterReader, group: BacklogRow, wanted: Selection, text: Matcher
) -> Row | None:
    """The best verdict leads, so that a stranger's newer request displaces no honest one."""
    current = (group.newest, *group.rivals)
    named = [each for each in current if each.matches(text)]
    by_retry = not named and any(each.matches(text) for each in _retries(cluster, group))
    if not (named or by_retry):
        return None
    first = [candidate_of(cluster, each) for each in current[: 1 + MAX_RIVALS]]
    lead = lead_of(first)
    verdicts, hits = set(), set()
    for number, each in enumerate(named or [lead.request], 1):
        summary = cluster.requests.summary(each)
        if wanted.purpose in ("", summary.purpose):
            verdicts.add(shown := standing(each.kind, each.superseded, summary.verdict))
            if named and wanted.verdict in ("", shown) and not each.superseded:
                hits.add(each.uid)
        if number % _ROWS_A_TURN == 0:
            await asyncio.sleep(0)
    if not verdicts:
        return None
    others = [each for each in current if each is not lead.request]
    others.sort(key=lambda each: each.uid not in hits)
    rivals = tuple(candidate_of(cluster, each) for each in others[:MAX_RIVALS])
    return Row(group, lead, rivals, frozenset(verdicts), lead.request.uid in hits)


def _retries(cluster: ClusterReader, group: BacklogRow) -> Iterable[Request]:
    held = cluster.view.requests.backlog.get((group.node, group.kind))
    return held.superseded.values() if held else ()
