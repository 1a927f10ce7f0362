"""Stands in for the `Context` and its view, and records what a job reads through them.

Whatever is not spelled out here still works, and counts as `Topic.ANYTHING`. So a new field or
method cannot make a result stale: its readers only run more often.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from datetime import datetime
from typing import Any, TypeVar, cast

from joinwatch.diagnosis.problems.context import Context, Wait
from joinwatch.diagnosis.problems.incremental.dependencies import Topic
from joinwatch.diagnosis.problems.spellings import stem
from joinwatch.model.actors import OURSELVES
from joinwatch.model.audit import AuditSummary
from joinwatch.model.causes import Cause
from joinwatch.model.nodes import Node
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Approver, Kind, NodeCertificate, Request
from joinwatch.model.served import Served

V = TypeVar("V")
# Read for each wait, and enum members are slow to look up.
_APPROVERS, _INVENTORY = Topic.APPROVERS, Topic.INVENTORY

# These fields of the view seldom change. When one does, everything runs again.
SETTINGS = ("name", "dump", "identity", "is_openshift", "policy", "server_version", "blind_spells")


class Reads:
    """What the job that is running has read."""

    __slots__ = ("due", "name", "topics")

    def __init__(self) -> None:
        self.name: str | None = None
        self.topics: set[Hashable] = set()
        self.due: datetime | None = None

    def add(self, topic: Hashable) -> None:
        if topic != self.name:
            self.topics.add(topic)


class _Recording:
    # The topics of the real object's attributes, where they are known.
    _TOPICS: Mapping[str, tuple[Topic, ...]] = {}

    def __init__(self, real: Any, reads: Reads) -> None:
        self._real = real
        self._reads = reads

    def __getattr__(self, name: str) -> Any:
        self._reads.topics.update(self._TOPICS.get(name, (Topic.ANYTHING,)))
        return getattr(self._real, name)


class _Collection(_Recording):
    def __init__(self, real: Any, reads: Reads, whole: Topic) -> None:
        super().__init__(real, reads)
        self._whole = whole

    def __iter__(self) -> Iterator[Any]:
        self._reads.add(self._whole)
        items: Iterator[Any] = iter(self._real)
        return items

    def __len__(self) -> int:
        self._reads.add(self._whole)
        return len(self._real)


class _ByNodeAndKind(_Collection, Mapping[tuple[str, Kind], V]):
    def __getitem__(self, key: tuple[str, Kind]) -> V:
        self._reads.add(key[0] or "")
        found: V = self._real[key]
        return found

    def get(self, key: tuple[str, Kind], default: Any = None) -> Any:
        if key[0] != self._reads.name:
            self._reads.add(key[0] or "")
        return self._real.get(key, default)


class _Leaving(_Collection):
    def __contains__(self, name: str) -> bool:
        self._reads.add(name)
        return name in self._real


def _by_name(method: Callable[[str], V], reads: Reads) -> Callable[[str], V]:
    def recorded(name: str) -> V:
        if name != reads.name:
            reads.topics.add(name)
        return method(name)

    return recorded


class _Nodes(_Collection):
    _TOPICS = {"departed": (Topic.NODES,), "recent_events": (Topic.NODE_EVENTS,)}  # noqa: RUF012

    def __init__(self, real: Any, reads: Reads) -> None:
        super().__init__(real, reads, Topic.NODES)
        self.get = _by_name(real.get, reads)
        self.holding = _by_name(real.holding, reads)


class _Requests(_Collection):
    def __init__(self, real: Any, reads: Reads) -> None:
        super().__init__(real, reads, Topic.REQUESTS)
        self.backlog = _ByNodeAndKind[Any](real.backlog, reads, Topic.REQUESTS)
        self.of_node = _by_name(real.of_node, reads)
        self.current_of_node = _by_name(real.current_of_node, reads)
        self.latest_bootstraps = _by_name(real.latest_bootstraps, reads)

    def get(self, uid: str) -> Request | None:
        found: Request | None = self._real.get(uid)
        self._reads.add((found.node or "") if found else (Topic.REQUESTS, uid))
        return found

    def first_of_pair(self, request: Request) -> Request | None:
        self._reads.add(request.node or "")
        found: Request | None = self._real.first_of_pair(request)
        return found


class _Probes(_Recording):
    def in_use(self, node: Node | None, issued: NodeCertificate | None) -> Served | None:
        if node:
            self._reads.add(node.name)
        found: Served | None = self._real.in_use(node, issued)
        return found


class _View(_Recording):
    _TOPICS = {  # noqa: RUF012
        "inventory": (Topic.INVENTORY,),
        "approvers": (Topic.APPROVERS,),
        "declared": (Topic.DECLARATIONS,),
    }

    def __init__(self, real: Any, reads: Reads) -> None:
        super().__init__(real, reads)
        self.nodes = _Nodes(real.nodes, reads)
        self.requests = _Requests(real.requests, reads)
        self.certificates = _ByNodeAndKind[Any](real.certificates, reads, Topic.CERTIFICATES)
        self.probes = _Probes(real.probes, reads)
        for name in SETTINGS:
            setattr(self, name, getattr(real, name))


class RecordingContext(_Recording):
    """For one pass. `filers` gets each answer of `filed_from`, since no event tells of a change."""

    _real: Context
    _TOPICS = {  # noqa: RUF012
        "call_series": (Topic.CALLS,),
        "claims": (Topic.INVENTORY,),
        "unlinked": (Topic.INVENTORY, Topic.NODE_NAMES),
        "provider_ids": (Topic.NODES,),
    }

    def __init__(
        self,
        real: Context,
        reads: Reads,
        filers: dict[str, str | None],
        group_waits: Callable[[Context, Any], object],
    ) -> None:
        super().__init__(real, reads)
        self._filers = filers
        self._at = real.at
        self.view = _View(real.view, reads)
        self.waits = _ByNodeAndKind[Wait](real.waits, reads, Topic.WAITS)
        self.leaving = _Leaving(real.leaving, reads, Topic.ANYTHING)
        self._group_waits = group_waits
        self.grace = real.grace
        self.platform = real.platform
        self.attentive_since = real.attentive_since

    @property
    def machines(self) -> object:
        self._reads.topics.add(_INVENTORY)
        return self._real.machines

    def waits_by(self, classify: object) -> object:
        return self._group_waits(cast(Context, self), classify)

    def passed(self, moment: datetime) -> bool:
        if moment <= self._at:
            return True
        if self._reads.due is None or moment < self._reads.due:
            self._reads.due = moment
        return False

    def overdue(self, since: datetime) -> bool:
        return self.passed(since + self.grace)

    def audit(self, request: Request) -> AuditSummary:
        # The auditor follows the evidence of these requests only.
        held = self._real.view.requests.get(request.uid) is request
        followed = held and request.waiting and not request.superseded
        self._reads.add((request.node or "") if followed else Topic.ANYTHING)
        return self._real.audit(request)

    def attempts(self, node: str, kind: Kind) -> list[Request]:
        self._reads.add(node)
        return self._real.attempts(node, kind)

    def filed_from(self, uid: str) -> str | None:
        self._reads.add(Topic.FILERS)
        return self._filers.setdefault(uid, self._real.filed_from(uid))

    def namesakes(self, name: str) -> list[tuple[str, str]]:
        self._reads.add(stem(name))
        return self._real.namesakes(name)

    def approvers_of(self, wait: Wait) -> list[Approver]:
        approvers = self._real.view.approvers
        if not approvers:
            self._reads.topics.add(_APPROVERS)
            return []
        sort = wait.request.kind, wait.request.is_bootstrap
        self._reads.topics.add((_APPROVERS, *sort, False))
        # Our last approval only gets later. Once it is too late for this wait, it stays so.
        if not any(
            (each.program, each.kind, each.bootstrap) == (OURSELVES, *sort)
            and each.decision.at >= wait.since
            for each in approvers.values()
        ):
            self._reads.topics.add((_APPROVERS, *sort, True))
        return self._real.approvers_of(wait)

    def found_on(self, node: str | None) -> list[Problem]:
        if not node or node != self._reads.name:
            self._reads.add(Topic.ANYTHING)
        return self._real.found_on(node)

    def has(self, node: str | None, *causes: Cause) -> bool:
        if not node or node != self._reads.name:
            self._reads.topics.update((node or "", cause) for cause in causes)
        return self._real.has(node, *causes)
