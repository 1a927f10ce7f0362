"""The full pass: every rule once, in small steps so that the caller can yield to the event loop."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

from msgspec.structs import replace

from joinwatch.diagnosis.problems.context import Context, Wait
from joinwatch.diagnosis.problems.folding import roots_of, settled
from joinwatch.diagnosis.problems.rule import Rule
from joinwatch.model.audit import Verdict
from joinwatch.model.problems import Problem, ProblemKey
from joinwatch.model.requests import Kind, Request
from joinwatch.view.requests import registered_during

_DOUBT = {Verdict.REVIEW: 1, Verdict.BLOCKED: 2}


class Diagnosis:
    """`held` are the problems that were open before. Run `steps` to its end, then read `open`."""

    def __init__(
        self, context: Context, rules: Sequence[Rule], held: Mapping[ProblemKey, Problem]
    ) -> None:
        self.context = context
        self._rules = rules
        self._held = held
        self.open: dict[ProblemKey, Problem] = {}
        self.crashes: dict[str, Exception] = {}

    def steps(self) -> Iterator[None]:
        context = self.context
        for node, kind in list(context.view.requests.backlog):
            if node and kind is not Kind.OTHER and (wait := overdue_wait(context, node, kind)):
                context.waits[node, kind] = wait
            yield
        for rule in self._rules:
            if sees := can_see(context, rule):
                yield from self._apply(rule)
            if not sees or rule.name in self.crashes:
                for problem in [p for p in self._held.values() if p.rule == rule.name]:
                    context.add(replace(problem, stale=True))
        for problem, root in roots_of(context):
            self.open[problem.key] = settled(problem, root, self._held.get(problem.key))
            yield

    def _apply(self, rule: Rule) -> Iterator[None]:
        subjects = []
        try:
            subjects = list(rule.subjects(self.context))
        except Exception as error:  # Reported by the caller; the other rules still count.
            self.crashes[rule.name] = error
        for subject in subjects:
            try:
                if problem := rule.check(self.context, subject):
                    self.context.add(replace(problem, rule=rule.name))
            except Exception as error:
                self.crashes[rule.name] = error
            yield


def can_see(context: Context, rule: Rule) -> bool:
    settling = timedelta(seconds=rule.settle_seconds)
    for source in context.view.sources.values():
        if source.name in rule.needs or source.role in rule.needs:
            regained_at = context.regained_at.get(source.name)
            if not source.known or (regained_at and not context.passed(regained_at + settling)):
                return False
    return True


def _is_suspect(context: Context, request: Request) -> bool:
    return context.audit(request).verdict is Verdict.BLOCKED


def overdue_wait(context: Context, node: str, kind: Kind) -> Wait | None:
    group = context.view.requests.backlog.get((node, kind))
    if group is None or not group.current:
        return None
    # Somebody else's request in this node's name must not hide the node's own.
    request = max(
        group.current.values(),
        key=lambda each: (-_DOUBT.get(context.audit(each).verdict, 0), each.order),
    )
    registered = context.view.nodes.get(node)
    if request.from_a_node and node in context.leaving and not _is_suspect(context, request):
        return None
    if request.is_bootstrap and registered and registered.created_at > request.created_at:
        return None
    first = context.view.requests.first_of_pair(request)
    if first and registered and registered_during(first, request, registered):
        return None
    held = context.view.certificates.get((node, kind))
    if held and held.requested_at > request.created_at:
        return None
    # A request that was already decided when we first saw it has no known order within its
    # second. If there were retries, assume that the issued one was the last.
    if held and held.requested_at == request.created_at and not held.position and len(group) > 1:
        return None
    since = min(
        each.created_at
        for each in group
        if each is request or held is None or each.created_at > held.requested_at
    )
    return Wait(node, request, since, context.audit(request)) if context.overdue(since) else None
