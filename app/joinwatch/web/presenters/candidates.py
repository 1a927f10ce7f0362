"""A candidate for approval: a waiting request, its verdict, and who may decide it."""

from collections.abc import Iterable
from itertools import islice

from aiohttp import web

from joinwatch.model.audit import AuditSummary, Verdict
from joinwatch.model.declarations import FirstApproval
from joinwatch.model.errors import UnavailableError
from joinwatch.model.problems import Problem
from joinwatch.model.requests import KIND_OF_SIGNER, Kind, Request
from joinwatch.model.sources import ClusterState
from joinwatch.model.standing import standing
from joinwatch.model.value import Value
from joinwatch.view.lineage import lineage
from joinwatch.web.context import why_cannot_decide
from joinwatch.workflows.protocols import ClusterReader, Plan

_BEST_FIRST = tuple(Verdict)
_ONE_CLICK = (Verdict.VERIFIED, Verdict.CONSISTENT)
_FEW = 4


class Candidate(Value, frozen=True):
    request: Request
    summary: AuditSummary
    plan: Plan | None
    first: FirstApproval | None = None

    @property
    def one_click(self) -> bool:
        return self.summary.verdict in _ONE_CLICK and not self.summary.contested

    @property
    def standing(self) -> str:
        return standing(self.request.kind, self.request.superseded, self.summary.verdict)

    @property
    def rank(self) -> int:
        """Lower is better."""
        return _BEST_FIRST.index(self.summary.verdict)


def candidate_of(cluster: ClusterReader, waiting: Request) -> Candidate:
    summary = cluster.requests.summary(waiting)
    first = cluster.two_people.first_approval(waiting, summary.digest)
    return Candidate(waiting, summary, cluster.automation.plan_for(waiting.uid), first)


def candidates_of_node(cluster: ClusterReader, node: str | None) -> list[Candidate]:
    """Those that its kubelet may be waiting on. A flood in one node's name shows only a few."""
    waiting = sorted(cluster.view.requests.current_of_node(node or ""), key=lambda r: r.order)
    return [candidate_of(cluster, request) for request in waiting[-_FEW:]]


def candidates_of_uids(
    cluster: ClusterReader, uids: Iterable[str], limit: int | None = None
) -> list[Candidate]:
    """Of those that still wait."""
    found = map(cluster.view.requests.get, dict.fromkeys(uids))
    waiting = (request for request in found if request and request.waiting)
    return [candidate_of(cluster, request) for request in islice(waiting, limit)]


def candidates_for(cluster: ClusterReader, problems: Iterable[Problem]) -> list[Candidate]:
    """The first few requests that the problems name, each beside its rivals."""
    named = candidates_of_uids(cluster, filter(None, (each.request_uid for each in problems)), _FEW)
    return with_rivals(cluster, named)


def lead_of(candidates: list[Candidate]) -> Candidate:
    best = min(candidates, key=lambda candidate: candidate.rank)
    # Of two bootstrap tokens, the one that asked first leads.
    alike = (each for each in candidates if lineage(each.request) == lineage(best.request))
    return min(alike, key=lambda each: each.request.order) if best.summary.contested else best


def with_rivals(cluster: ClusterReader, named: Iterable[Candidate]) -> list[Candidate]:
    candidates = {}
    for candidate in named:
        kind, node = candidate.request.kind, candidate.request.node
        rivals = [
            other for other in candidates_of_node(cluster, node) if other.request.kind is kind
        ]
        best_first = sorted(rivals or [candidate], key=lambda each: each.rank)
        for each in (lead_of(best_first), *best_first):
            candidates[each.request.uid] = each
    return list(candidates.values())


async def why_buttons_are_off(
    request: web.Request, cluster: ClusterReader
) -> dict[Kind, str | None]:
    reasons: dict[Kind, str | None] = {
        Kind.OTHER: "It is not a kubelet's request, so joinwatch leaves it alone."
    }
    for signer, kind in KIND_OF_SIGNER.items():
        reasons[kind] = await _why_off(request, cluster, signer)
    return reasons


async def _why_off(request: web.Request, cluster: ClusterReader, signer: str) -> str | None:
    if cluster.view.state is ClusterState.SYNCING:
        return "joinwatch is still reading the cluster."
    if loss := cluster.recorder.status.loss:
        return f"Nothing can be decided: {loss}."
    try:
        return await why_cannot_decide(request, cluster, signer)
    except UnavailableError as error:
        return str(error)
