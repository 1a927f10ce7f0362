"""What each job last found, before folding."""

from bisect import insort
from collections.abc import Collection, Hashable, Iterable, Sequence

from joinwatch.diagnosis.problems.incremental.dependencies import Dependencies
from joinwatch.diagnosis.problems.rule import Rule
from joinwatch.model.causes import Cause
from joinwatch.model.problems import Problem, ProblemKey


class Findings:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._place = {rule.name: place for place, rule in enumerate(rules)}
        self._by_job: dict[Hashable, dict[str | None, tuple[Problem, ...]]] = {}
        self._by_node: dict[str, tuple[Problem, ...]] = {}
        # The places of the rules that found a problem about each subject.
        self._about: dict[str, dict[int, int]] = {}
        # As in a full pass, a rule sees only what the rules before it found.
        self.visible_rules = 0
        # The keys that a job has stopped giving, since the owner last emptied this.
        self.withdrawn: set[ProblemKey] = set()

    @property
    def nodes(self) -> Iterable[str]:
        return self._by_node

    def names_of(self, stage: Hashable) -> Collection[str | None]:
        """Those for which it has found something."""
        return self._by_job.setdefault(stage, {})

    def on(self, node: str | None) -> list[Problem]:
        """If two problems have the same key, the first one counts."""
        first: dict[tuple[Cause, str], Problem] = {}
        for problem in self._by_node.get(node or "", ()):
            if self._place[problem.rule] >= self.visible_rules:
                break
            first.setdefault((problem.cause, problem.subject), problem)
        return list(first.values())

    def has(self, node: str | None, causes: Sequence[Cause]) -> bool:
        for problem in self._by_node.get(node or "", ()):
            if problem.cause in causes and self._place[problem.rule] < self.visible_rules:
                return True
        return False

    def is_about(self, subject: str) -> bool:
        return any(place < self.visible_rules for place in self._about.get(subject, ()))

    def put(
        self, stage: Hashable, name: str | None, found: Sequence[Problem], readers: Dependencies
    ) -> None:
        """Replace what a job found, and outdate whoever read that."""
        jobs = self._by_job.setdefault(stage, {})
        old = jobs.get(name, ())
        if old == (new := tuple(found)):
            return
        if not old and len(new) == 1:
            jobs[name] = new
            self._replace(new[0].node or "", (), new, readers)
            return
        before, after = _by_node(old), _by_node(new)
        for node in before.keys() | after.keys():
            was, now = before.get(node, []), after.get(node, [])
            if was == now:
                # Keep the objects that `_by_node` holds, which are told apart by identity.
                after[node] = was
            else:
                self._replace(node, was, now, readers)
        if new:
            kept = {node: iter(problems) for node, problems in after.items()}
            jobs[name] = tuple(next(kept[each.node or ""]) for each in new)
        else:
            del jobs[name]

    def _replace(
        self, node: str, was: Sequence[Problem], now: Sequence[Problem], readers: Dependencies
    ) -> None:
        held = list(self._by_node.pop(node, ()))
        if gone := set(map(id, was)):
            held = [each for each in held if id(each) not in gone]
        for problem in was:
            self.withdrawn.add(problem.key)
            self._count(problem, -1)
        for problem in now:
            insort(held, problem, key=self._order)
            self._count(problem, 1)
        if held:
            self._by_node[node] = tuple(held)
        for cause in {each.cause for each in was} ^ {each.cause for each in now}:
            readers.changed((node, cause))
        if node:
            readers.names.add(node)

    def _order(self, problem: Problem) -> tuple[int, bool]:
        return self._place[problem.rule], problem.stale

    def _count(self, problem: Problem, step: int) -> None:
        places, place = self._about.setdefault(problem.subject, {}), self._place[problem.rule]
        places[place] = places.get(place, 0) + step
        if not places[place]:
            del places[place]
            if not places:
                del self._about[problem.subject]


def _by_node(problems: Iterable[Problem]) -> dict[str, list[Problem]]:
    grouped: dict[str, list[Problem]] = {}
    for problem in problems:
        grouped.setdefault(problem.node or "", []).append(problem)
    return grouped
