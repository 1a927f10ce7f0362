"""Turns what has happened since the last pass into the topics that have changed."""

from collections.abc import Hashable, Mapping
from datetime import datetime

from joinwatch.diagnosis.problems.context import Context, is_automated
from joinwatch.diagnosis.problems.incremental.dependencies import Dependencies, Topic
from joinwatch.diagnosis.problems.incremental.recording import SETTINGS
from joinwatch.diagnosis.problems.spellings import Spellings
from joinwatch.model.actors import OURSELVES
from joinwatch.model.api_calls import CallSeries
from joinwatch.model.nodes import Node, NodeEvent
from joinwatch.model.requests import Approver, Request
from joinwatch.model.served import Probe
from joinwatch.model.value import Value
from joinwatch.view import events

# Past this many, as during a first list, running everything is cheaper than remembering them.
_MAX_NOTED = 5000
# What these change is compared at each pass, or read as `Topic.ANYTHING`. An event that this
# file does not know at all makes everything run.
_NEEDS_NO_NOTE = (
    events.ApiServerNamesChanged,
    events.ApiServiceChanged,
    events.ApproverChanged,
    events.DnsChanged,
    events.NodeEventSeen,
    events.PodsChanged,
    events.ProbeChanged,
    events.SourceChanged,
)


class Changes:
    """Events tell of the large collections. The rest is compared with a copy at each pass."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._topics: set[Hashable] = set()
        self._settings: object = None
        self._at: datetime | None = None
        self._approvers: dict[str, Approver] = {}
        self._calls: Mapping[str, CallSeries] = {}
        self._events: list[NodeEvent] = []
        self._probes: list[Probe] = []
        self._leaving: set[str] = set()
        self.filers: dict[str, str | None] = {}
        # Built when a rule first asks, and kept current from then on.
        self.spellings: Spellings | None = None

    def forget(self) -> None:
        """Let the next pass run everything."""
        self._settings = None
        self._names.clear()
        self._topics.clear()

    def note_name(self, name: str | None) -> None:
        self._names.add(name or "")

    def note(self, event: Value) -> None:
        match event:
            case events.RequestChanged(old=old, new=request):
                self._note_request(request)
                if old:
                    self.note_name(old.node)
            case events.LeftOut(request=request):
                self._note_request(request)
            case events.NodeChanged(old=before, new=node):
                self._note_node(before, node)
            case events.CertificateChanged(new=held) | events.CertificateDropped(held=held):
                self._names.add(held.node)
                self._topics.add(Topic.CERTIFICATES)
            case events.InventoryChanged() | events.ClaimEventSeen():
                self._topics.add(Topic.INVENTORY)
            case events.DeclarationChanged():
                self._topics.add(Topic.DECLARATIONS)
            case events.NodeForgotten():
                self._topics.add(Topic.NODES)
            case _ if not isinstance(event, _NEEDS_NO_NOTE):
                self.forget()
        if len(self._names) + len(self._topics) > _MAX_NOTED:
            self.forget()

    def _note_request(self, request: Request) -> None:
        self.note_name(request.node)
        self._topics.update((Topic.REQUESTS, (Topic.REQUESTS, request.uid)))

    def _note_node(self, old: Node | None, new: Node) -> None:
        self._names.add(new.name)
        self._topics.add(Topic.NODES)
        came_or_went = old is None or new.deleted_at is not None
        if came_or_went:
            self._topics.add(Topic.NODE_NAMES)
        before = old.addresses if old else ()
        if came_or_went or before != new.addresses:
            self._names.update(before, new.addresses)

    def apply(self, context: Context, dependencies: Dependencies) -> bool:
        """Outdate the readers of what has changed. False if everything must run instead."""
        view = context.view
        settings = [getattr(view, name) for name in SETTINGS]
        settings += [list(view.blind_spells), view.inventory.shape]
        settings += [context.grace, context.attentive_since]
        same = settings == self._settings and self._at is not None and self._at <= context.at
        self._settings, self._at = settings, context.at
        if not same:
            self.spellings = None
            self.filers.clear()
        self._compare(context)
        self._respell()
        for name in self._names:
            dependencies.name_changed(name)
        for topic in self._topics:
            dependencies.changed(topic)
        self._names, self._topics = set(), set()
        dependencies.ring_alarms(context.at)
        return same

    def _compare(self, context: Context) -> None:
        view = context.view
        self._names |= self._leaving ^ context.leaving
        self._leaving = context.leaving
        if (probes := list(view.probes)) != self._probes:
            old, new = ({each.node: each for each in held} for held in (self._probes, probes))
            self._names.update(n for n in old.keys() | new.keys() if old.get(n) is not new.get(n))
            self._probes = probes
        if (recent := list(view.nodes.recent_events)) != self._events:
            self._events = recent
            self._topics.add(Topic.NODE_EVENTS)
        if context.call_series != self._calls:
            self._calls = dict(context.call_series)
            self._topics.add(Topic.CALLS)
        if list(map(context.filed_from, self.filers)) != list(self.filers.values()):
            self.filers.clear()
            self._topics.add(Topic.FILERS)
        for key in self._approvers.keys() | view.approvers.keys():
            if self._approvers.get(key) != view.approvers.get(key):
                self._note_approver(view.approvers.get(key) or self._approvers[key])
        self._approvers = dict(view.approvers)

    def _note_approver(self, approver: Approver) -> None:
        self._topics.add(Topic.APPROVERS)
        if (ours := approver.program == OURSELVES) or is_automated(approver.program):
            self._topics.add((Topic.APPROVERS, approver.kind, approver.bootstrap, ours))

    def _respell(self) -> None:
        if spellings := self.spellings:
            for topic, read in (
                (Topic.NODE_NAMES, spellings.read_nodes),
                (Topic.INVENTORY, spellings.read_inventory),
                (Topic.NODE_EVENTS, spellings.read_events),
            ):
                if topic in self._topics:
                    self._names |= read()
