"""Which problem is a symptom of which."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from joinwatch.diagnosis.catalogue import CAUSES, DEFINITIONS, ROOTS
from joinwatch.diagnosis.problems.approvers import openshift_approver_handles
from joinwatch.diagnosis.problems.context import Context
from joinwatch.model.audit import Verdict
from joinwatch.model.causes import Cause
from joinwatch.model.problems import Problem, ProblemGroup, ProblemKey
from joinwatch.model.requests import Kind

_UNSAFE = Cause("unsafe-request")
_BACKLOG_LIMIT = Cause.APPROVER_BACKLOG_LIMIT

_CLUSTER_WIDE = {cause for cause, definition in DEFINITIONS.items() if definition.cluster_wide}


class ClusterWide:
    """The problems that were found whose cause is cluster-wide."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.problems = [each for each in context.found_on(None) if each.cause in _CLUSTER_WIDE]
        self._roots: dict[ProblemKey, Cause | None] = {}
        # All that the root of a node's problem takes from them.
        self.bearing = [(p.cause, p.kind, p.subject, self.root_of(p)) for p in self.problems]

    def root_of(self, problem: Problem) -> Cause | None:
        if (key := problem.key) not in self._roots:
            self._roots[key] = root_of(self._context, self, problem)
        return self._roots[key]


def roots_of(context: Context) -> Iterator[tuple[Problem, Cause | None]]:
    """Each problem that was found, with its root cause."""
    shared, named = ClusterWide(context), set()
    for problem in context.found.values():
        if problem.node:
            named.add(root := root_of(context, shared, problem))
            yield problem, root
    yield from nameless_roots(context, shared, named)


def nameless_roots(
    context: Context, shared: ClusterWide, roots_on_nodes: Iterable[Cause | None]
) -> Iterator[tuple[Problem, Cause | None]]:
    """Each problem that has no node, with its root cause."""
    roots = [(problem, root_of(context, shared, problem)) for problem in context.found_on(None)]
    named = {*roots_on_nodes, *(root for _, root in roots)}
    for problem, root in roots:
        # Once it holds up other nodes it is a root itself, even if one node's fault began it.
        holds_up = problem.cause in _CLUSTER_WIDE and problem.cause in named
        yield problem, None if holds_up and root not in _CLUSTER_WIDE else root


def settled(problem: Problem, root: Cause | None, before: Problem | None) -> Problem:
    """The problem as it is shown. It is `before` itself if nothing has changed."""
    # The first evidence may be gone by now, and `since` is part of the problem's id.
    since = before.since if before else problem.since
    if (since, root) != (problem.since, problem.caused_by):
        problem = replace(problem, since=since, caused_by=root)
    return before if before and before == problem else problem


def root_of(context: Context, shared: ClusterWide, problem: Problem) -> Cause | None:
    if problem.caused_by or not (roots := ROOTS.get(problem.cause)):
        return problem.caused_by
    # A cause on the node itself goes before a cluster-wide one.
    own = context.found_on(problem.node) if problem.node else []
    if behind := [other for other in own if other.cause in roots and _explains(other, problem)]:
        nearest = min(behind, key=_rank)
        return root_of(context, shared, nearest) or nearest.cause
    candidates = _cluster_wide_roots(context, shared.problems, problem)
    if behind := [other for other in candidates if _explains(other, problem)]:
        nearest = min(behind, key=_rank)
        deeper = shared.root_of(nearest)
        # Behind a cluster-wide problem may lie one node's fault, which is not true of others.
        return deeper if deeper in _CLUSTER_WIDE else nearest.cause
    return None


def _rank(problem: Problem) -> int:
    return CAUSES[problem.cause].rank


def _cluster_wide_roots(context: Context, shared: list[Problem], symptom: Problem) -> list[Problem]:
    """An approver explains a wait only if it would have handled that request."""
    uid = symptom.request_uid
    request = context.view.requests.get(uid) if shared and uid else None
    if request is None or not request.waiting:
        return shared
    if context.audit(request).verdict is Verdict.BLOCKED:
        return []
    if all(each.cause != _BACKLOG_LIMIT for each in shared):
        return shared
    not_openshifts = not openshift_approver_handles(request) or any(
        each.cause is Cause.APPROVER_UNAVAILABLE
        and each.kind is request.kind
        and "machine-approver" not in each.subject
        for each in shared
    )
    return [p for p in shared if not (not_openshifts and p.cause is _BACKLOG_LIMIT)]


def _explains(root: Problem, symptom: Problem) -> bool:
    # Anybody can file a request in a node's name, so an unsafe one says nothing of the others.
    same_request = root.node == symptom.node and root.request_uid == symptom.request_uid
    if _UNSAFE in (root.cause, symptom.cause) and not same_request:
        return False
    # No kubelet's request would renew such a certificate.
    if symptom.kind is Kind.OTHER:
        return False
    same_kind = root.kind is None or symptom.kind is None or root.kind is symptom.kind
    # A control-plane fault does not explain a node that has filed no request.
    has_asked = symptom.request_uid is not None or symptom.cause is Cause.SIGNER_NOT_ISSUING
    return same_kind and root.cause in ROOTS[symptom.cause] and (has_asked or root.node is not None)


def group_by_root(problems: Iterable[Problem]) -> list[ProblemGroup]:
    """One group for each root cause, lowest rank first."""
    roots: dict[Cause, list[Problem]] = {}
    symptoms: dict[Cause, list[Problem]] = {}
    ordered = sorted(problems, key=lambda problem: (problem.since, problem.key))
    root_causes = {problem.cause for problem in ordered if problem.caused_by is None}
    for problem in ordered:
        if problem.caused_by and problem.caused_by in root_causes:
            symptoms.setdefault(problem.caused_by, []).append(problem)
        else:
            roots.setdefault(problem.cause, []).append(problem)
    return [
        ProblemGroup(cause, tuple(roots[cause]), tuple(symptoms.get(cause, ())))
        for cause in sorted(roots, key=lambda cause: CAUSES[cause].rank)
    ]
