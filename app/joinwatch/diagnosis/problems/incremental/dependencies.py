"""Which checks read what, and so which must run again.

A *job* is one stage of the diagnosis, such as a rule, for one node name or for all (None).
A *topic* is something that a job can read. A name is one too: it stands for the Node, requests,
audits, certificates and probe of that name, and for the Nodes that have it as an address.

Every job depends on its own name, so that is never stored. Everything else errs towards running a
job that need not run: a record stays until its topic changes, and many records merge into one.
"""

import heapq
from collections import defaultdict
from collections.abc import Hashable
from datetime import datetime
from enum import IntEnum, auto

Job = tuple[Hashable, str | None]

# With more readers than this, a topic's change runs their stages for all names.
_MAX_READERS = 64
# A job that reads more topics than this runs in every pass.
_MAX_TOPICS = 256


class Topic(IntEnum):
    # Whatever has no topic of its own. Its readers run in every pass.
    ANYTHING = auto()
    NODES = auto()
    NODE_NAMES = auto()
    NODE_EVENTS = auto()
    REQUESTS = auto()
    CERTIFICATES = auto()
    INVENTORY = auto()
    APPROVERS = auto()
    DECLARATIONS = auto()
    CALLS = auto()
    FILERS = auto()
    WAITS = auto()


_ANYTHING = Topic.ANYTHING


class Dependencies:
    def __init__(self) -> None:
        # The names for which every stage that is still to come in this pass must run.
        self.names: set[str] = set()
        self._outdated: defaultdict[Hashable, set[str | None]] = defaultdict(set)
        self._readers: dict[Hashable, tuple[Job, ...]] = {}
        self._name_alarms: dict[str, datetime] = {}
        self._alarm_order: list[tuple[datetime, str]] = []
        self._stage_alarms: dict[Hashable, datetime] = {}

    def __len__(self) -> int:
        return len(self._readers) + len(self._alarm_order)

    @property
    def due(self) -> datetime | None:
        first = [moment for moment, _ in self._alarm_order[:1]]
        return min((*first, *self._stage_alarms.values()), default=None)

    def record(self, job: Job, topics: set[Hashable]) -> None:
        if _ANYTHING in topics or len(topics) > _MAX_TOPICS:
            self.outdate(job)
            return
        for topic in topics:
            readers = self._readers.get(topic, ())
            if (job[0], None) not in readers and job not in readers:
                readers = (*readers, job)
                if len(readers) > _MAX_READERS:
                    readers = tuple({(stage, None) for stage, _ in readers})
                self._readers[topic] = readers

    def set_alarm(self, job: Job, moment: datetime) -> None:
        stage, name = job
        if name is None:
            self._stage_alarms[stage] = min(moment, self._stage_alarms.get(stage, moment))
        elif name not in self._name_alarms or moment < self._name_alarms[name]:
            self._name_alarms[name] = moment
            heapq.heappush(self._alarm_order, (moment, name))

    def ring_alarms(self, at: datetime) -> None:
        while self._alarm_order and self._alarm_order[0][0] <= at:
            moment, name = heapq.heappop(self._alarm_order)
            if self._name_alarms.get(name) == moment:
                del self._name_alarms[name]
                self.names.add(name)
        for stage in [stage for stage, moment in self._stage_alarms.items() if moment <= at]:
            del self._stage_alarms[stage]
            self.outdate((stage, None))

    def outdate(self, job: Job) -> None:
        self._outdated[job[0]].add(job[1])

    def changed(self, topic: Hashable) -> None:
        for job in self._readers.pop(topic, ()):
            self.outdate(job)

    def name_changed(self, name: str) -> None:
        self.names.add(name)
        self.changed(name)

    def take(self, stage: Hashable) -> set[str | None]:
        """What this stage must run for, besides `names`."""
        return self._outdated.pop(stage, set())
