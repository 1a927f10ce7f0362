"""Gives what `diagnose.Diagnosis` would, at a cost that follows what has changed."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, cast

from msgspec.structs import replace

from joinwatch.diagnosis.problems import folding
from joinwatch.diagnosis.problems.context import Context, Wait
from joinwatch.diagnosis.problems.diagnose import can_see, overdue_wait
from joinwatch.diagnosis.problems.incremental.changes import Changes
from joinwatch.diagnosis.problems.incremental.dependencies import Dependencies, Topic
from joinwatch.diagnosis.problems.incremental.findings import Findings
from joinwatch.diagnosis.problems.incremental.recording import Reads, RecordingContext
from joinwatch.diagnosis.problems.rule import Rule
from joinwatch.diagnosis.problems.spellings import Spellings
from joinwatch.diagnosis.problems.subjects import KINDS, PerNode
from joinwatch.model.causes import Cause
from joinwatch.model.problems import Problem, ProblemKey
from joinwatch.model.requests import Kind

_WAITS, _FOLDING = "finding waits", "folding problems"
# Looking names up one by one pays only while they are few.
_MAX_NAMES = 1000
# The records of nodes that have gone are dropped by starting afresh, once records have doubled.
_SPARE_RECORDS = 10_000

_Classify = Callable[[Context, Wait], Hashable]


class _Groups:
    """What `Context.waits_by` gives one rule. It is a stage, and a topic for that rule."""

    def __init__(self, classify: _Classify) -> None:
        self.classify = classify
        self.members: dict[tuple[Hashable, Kind], dict[str, Wait]] = {}

    def put(self, name: str, kind: Kind, group: Hashable, wait: Wait | None) -> bool:
        """Whether that changed anything."""
        if wait and group is not None and self.members.get((group, kind), {}).get(name) is wait:
            return False
        left = [key for key, held in self.members.items() if name in held and key[1] is kind]
        for key in left:
            del self.members[key][name]
            if not self.members[key]:
                del self.members[key]
        if wait and group is not None:
            self.members.setdefault((group, kind), {})[name] = wait
            return True
        return bool(left)

    def lists(self) -> dict[Hashable, list[Wait]]:
        groups: dict[Hashable, list[Wait]] = {}
        for (group, _), held in self.members.items():
            groups.setdefault(group, []).extend(held.values())
        return groups


class _Since(Mapping[ProblemKey, datetime]):
    def __init__(self, problems: Mapping[ProblemKey, Problem]) -> None:
        self._problems = problems

    def __getitem__(self, key: ProblemKey) -> datetime:
        return self._problems[key].since

    def __iter__(self) -> Iterator[ProblemKey]:
        return iter(self._problems)

    def __len__(self) -> int:
        return len(self._problems)


class KeptContext(Context):
    """A pass's context, with the results of earlier passes in place of its own."""

    findings: Findings
    changes: Changes

    def found_on(self, node: str | None) -> list[Problem]:
        return self.findings.on(node)

    def has(self, node: str | None, *causes: Cause) -> bool:
        return self.findings.has(node, causes)

    def namesakes(self, name: str) -> list[tuple[str, str]]:
        if self.changes.spellings is None:
            self.changes.spellings = Spellings(self.view)
        return self.changes.spellings.namesakes(name)

    def is_blamed(self, subject: str) -> bool:
        return self.findings.is_about(subject)


class IncrementalDiagnosis:
    """Tell `changes` of every event of the view, and of every audit that is outdated."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self.changes = Changes()
        # Updated in one step at the end of a pass, so that no reader sees half of one.
        self.open: dict[ProblemKey, Problem] = {}
        # For each key that the last pass opened, changed or closed, what it was before.
        self.replaced: dict[ProblemKey, Problem | None] = {}
        self.crashes: dict[str, Exception] = {}
        self.due: datetime | None = None
        self._noticed: dict[ProblemKey, datetime] = {}
        self._findings = Findings(rules)
        self._waits: dict[tuple[str, Kind], Wait] = {}
        self._groups: dict[str, dict[_Classify, _Groups]] = {}
        self._dependencies = Dependencies()
        self._record_limit = 0
        self._unfinished = False
        self._blind: set[str] = set()
        self._open_by_rule: Counter[str] = Counter()
        self._cluster_wide: object = None
        # The roots of the problems that each name has, and how often each occurs in all.
        self._roots_on: dict[str, tuple[Cause, ...]] = {}
        self._roots: Counter[Cause] = Counter()
        self._reads = Reads()
        self._afresh = True
        self._rule = ""

    @property
    def noticed(self) -> Mapping[ProblemKey, datetime]:
        """For the next context's `noticed_before`."""
        return ChainMap(cast(dict[ProblemKey, datetime], _Since(self.open)), self._noticed)

    def steps(self, context: KeptContext) -> Iterator[None]:
        """One pass. The view may change between its steps: the next pass makes up for that."""
        context.waits, context.findings, context.changes = self._waits, self._findings, self.changes
        self._begin(context)
        recorder = RecordingContext(context, self._reads, self.changes.filers, self._waits_by)
        recording = cast(Context, recorder)
        yield from self._find_waits(context, recording)
        sight = {(rule.needs, rule.settle_seconds): rule for rule in self._rules}
        sees = {key: can_see(context, rule) for key, rule in sight.items()}
        for place, rule in enumerate(self._rules):
            self._findings.visible_rules, self._rule = place, rule.name
            yield from self._run(rule, context, recording, sees[rule.needs, rule.settle_seconds])
        self._findings.visible_rules = len(self._rules)
        yield from self._fold(context, recording)
        self._dependencies.names = set()
        if self._afresh:
            self._record_limit = 2 * self._records() + _SPARE_RECORDS
        # A dump's clock stands still.
        dues = () if context.view.dump else (context.due, self._dependencies.due)
        self.due = min(filter(None, dues), default=None)
        self._noticed, self._unfinished = context.noticed, False

    def _records(self) -> int:
        return len(self._dependencies) + len(self.changes.filers)

    def _begin(self, context: Context) -> None:
        if self._unfinished or self._records() > self._record_limit:
            self.changes.forget()
        self._unfinished, self.crashes = True, {}
        self._afresh = not self.changes.apply(context, self._dependencies)
        if self._afresh:
            self._dependencies, self._groups = Dependencies(), {}
            self._open_by_rule = Counter(problem.rule for problem in self.open.values())

    def _names(self, stage: Hashable) -> list[str] | None:
        """The names for which a stage must run. None for all."""
        own, shared = self._dependencies.take(stage), self._dependencies.names
        if self._afresh or None in own or len(own) + len(shared) > _MAX_NAMES:
            return None
        return sorted(cast(set[str], own) | shared)

    def _end_job(self, stage: Hashable) -> None:
        reads = self._reads
        if reads.topics:
            self._dependencies.record((stage, reads.name), reads.topics)
            reads.topics.clear()
        if reads.due:
            self._dependencies.set_alarm((stage, reads.name), reads.due)
            reads.due = None

    def _find_waits(self, context: Context, recording: Context) -> Iterator[None]:
        names = self._names(_WAITS)
        keys: Iterable[tuple[str | None, Kind]]
        if names is None:
            keys = dict.fromkeys([*context.view.requests.backlog, *self._waits])
        else:
            keys = [(name, kind) for name in names for kind in KINDS]
        for name, kind in keys:
            if not name or kind is Kind.OTHER:
                continue
            self._reads.name = name
            wait = overdue_wait(recording, name, kind)
            self._end_job(_WAITS)
            old = self._waits.get((name, kind))
            if wait:
                self._waits[name, kind] = old if old and _is_same(old, wait) else wait
            elif old:
                del self._waits[name, kind]
            if self._waits.get((name, kind)) is not old:
                self._dependencies.name_changed(name)
                self._dependencies.changed(Topic.WAITS)
            yield

    def _waits_by(self, recording: Context, classify: _Classify) -> Mapping[Hashable, list[Wait]]:
        reads, own = self._reads, self._groups.setdefault(self._rule, {})
        if classify not in own:
            groups, caller = _Groups(classify), (reads.name, reads.topics, reads.due)
            reads.topics, reads.due = set(), None
            try:
                list(self._classify(groups, recording, list(self._waits)))
            finally:
                reads.name, reads.topics, reads.due = caller
            own[classify] = groups
        reads.add(own[classify])
        return own[classify].lists()

    def _classify(
        self, groups: _Groups, recording: Context, keys: Iterable[tuple[str, Kind]]
    ) -> Iterator[None]:
        for name, kind in keys:
            self._reads.name, wait = name, self._waits.get((name, kind))
            try:
                group = groups.classify(recording, wait) if wait else None
            finally:
                self._end_job(groups)
            if groups.put(name, kind, group, wait):
                self._dependencies.changed(groups)
            yield

    def _regroup(self, rule: Rule, recording: Context) -> Iterator[None]:
        own = self._groups.get(rule.name, {})
        for groups in list(own.values()):
            names = self._names(groups)
            if names is None:
                held = ((name, kind) for (_, kind), each in groups.members.items() for name in each)
                keys = list({*held, *self._waits})
            else:
                keys = [(name, kind) for name in names for kind in KINDS]
            try:
                yield from self._classify(groups, recording, keys)
            except Exception:  # The rule will ask again, and then the crash counts as its own.
                del own[groups.classify]
                self._dependencies.changed(groups)

    def _run(self, rule: Rule, context: Context, recording: Context, sees: bool) -> Iterator[None]:
        findings, dependencies = self._findings, self._dependencies
        if sees:
            if rule.name in self._blind:
                self._blind.remove(rule.name)
                dependencies.outdate((rule.name, None))
            if rule.name in self._groups:
                yield from self._regroup(rule, recording)
            reads, check, had = self._reads, rule.check, findings.names_of(rule.name)
            for reads.name, subjects in self._jobs(rule, context, recording):
                found = []
                for subject in subjects:
                    try:
                        if problem := check(recording, subject):
                            found.append(replace(problem, rule=rule.name))
                    except Exception as error:  # Reported by the caller, as in a full pass.
                        self._crash(rule, error)
                    yield
                if reads.topics or reads.due:
                    self._end_job(rule.name)
                if found or reads.name in had:
                    findings.put(rule.name, reads.name, found, dependencies)
        else:
            self._blind.add(rule.name)
            self._groups.pop(rule.name, None)
            for name in list(findings.names_of(rule.name)):
                findings.put(rule.name, name, (), dependencies)
                yield
        stale = []
        if (not sees or rule.name in self.crashes) and self._open_by_rule[rule.name]:
            stale = [replace(p, stale=True) for p in self.open.values() if p.rule == rule.name]
        findings.put("stale problems", rule.name, stale, dependencies)

    def _crash(self, rule: Rule, error: Exception) -> None:
        self.crashes[rule.name] = error
        self._reads.add(Topic.ANYTHING)

    def _jobs(
        self, rule: Rule, context: Context, recording: Context
    ) -> Iterable[tuple[str | None, Sequence[Any]]]:
        """Each name that must be checked, with its subjects."""
        listing, had = rule.subjects, self._findings.names_of(rule.name)
        self._reads.name = None
        try:
            if not isinstance(listing, PerNode):
                outdated = self._dependencies.take(rule.name) or self._afresh
                return [(None, list(listing(recording)))] if outdated else []
            if (names := self._names(rule.name)) is not None:
                return [(name, listing.named(context, name)) for name in names]
            jobs: defaultdict[str | None, list[Any]] = defaultdict(list, {name: [] for name in had})
            name_of = listing.name_of
            for subject in listing(context):
                jobs[name_of(subject)].append(subject)
            return jobs.items()
        except Exception as error:
            self._crash(rule, error)
            self._end_job(rule.name)
            return [(name, ()) for name in had]

    def _fold(self, context: Context, recording: Context) -> Iterator[None]:
        findings, names = self._findings, self._names(_FOLDING)
        shared = folding.ClusterWide(context)
        if names is None or shared.bearing != self._cluster_wide:
            names = list({*findings.nodes, *self._roots_on})
        self._cluster_wide = shared.bearing
        folded: dict[ProblemKey, Problem] = {}
        withdrawn = set(self.open) if self._afresh else findings.withdrawn
        for name in filter(None, names):
            self._reads.name = name
            roots = [(p, folding.root_of(recording, shared, p)) for p in findings.on(name)]
            self._end_job(_FOLDING)
            self._count_roots(name, tuple(root for _, root in roots if root))
            self._settle(roots, folded, withdrawn)
            yield
        self._settle(folding.nameless_roots(context, shared, self._roots), folded, withdrawn)
        findings.withdrawn = set()
        self._publish(folded, withdrawn)

    def _count_roots(self, name: str, roots: tuple[Cause, ...]) -> None:
        for root in self._roots_on.pop(name, ()):
            self._roots[root] -= 1
            if not self._roots[root]:
                del self._roots[root]
        if roots:
            self._roots_on[name] = roots
            for root in roots:
                self._roots[root] += 1

    def _settle(
        self,
        roots: Iterable[tuple[Problem, Cause | None]],
        folded: dict[ProblemKey, Problem],
        withdrawn: set[ProblemKey],
    ) -> None:
        for problem, root in roots:
            key = problem.key
            withdrawn.discard(key)
            before = self.open.get(key)
            problem = folding.settled(problem, root, before)
            if problem is not before:
                folded[key] = problem

    def _publish(self, folded: Mapping[ProblemKey, Problem], closed: set[ProblemKey]) -> None:
        self.replaced = {key: self.open.get(key) for key in folded}
        self.replaced |= {key: self.open.pop(key) for key in closed if key in self.open}
        self.open.update(folded)
        self._open_by_rule.subtract(old.rule for old in self.replaced.values() if old)
        self._open_by_rule.update(problem.rule for problem in folded.values())


def _is_same(old: Wait, new: Wait) -> bool:
    # An equal copy of the request is not the one whose audit is cached.
    return old.request is new.request and old == new
