"""The cluster's Nodes, by name and by address."""

from collections import deque
from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from joinwatch.model.nodes import Node, NodeEvent, Taint, label_lines
from joinwatch.view.index import Index

MAX_DEPARTED = 5000
MAX_EVENTS = 2000
_REMEMBERED_IDENTITY_CHANGES = 6
_REMEMBERED_IPS = 8
_LABELS_SETTLE = timedelta(minutes=10)


class Nodes:
    def __init__(self) -> None:
        self._by_name: dict[str, Node] = {}
        self._by_address: Index[str] = Index()
        # The last deleted Node of each name, oldest deletion first.
        self.departed: dict[str, Node] = {}
        self.recent_events: deque[NodeEvent] = deque(maxlen=MAX_EVENTS)

    def __iter__(self) -> Iterator[Node]:
        return iter(self._by_name.values())

    def __len__(self) -> int:
        return len(self._by_name)

    def get(self, name: str) -> Node | None:
        return self._by_name.get(name)

    def holding(self, address: str) -> list[str]:
        """Names of the Nodes that report this address or are called by it."""
        return self._by_address.get(address)

    def put(self, node: Node) -> str | None:
        """Returns the name of a deleted Node that was forgotten to make room."""
        if old := self._by_name.get(node.name):
            self._by_address.remove((old.name, *old.addresses), old.name)
        if node.deleted_at is None:
            self._by_name[node.name] = node
            self._by_address.add((node.name, *node.addresses), node.name)
            return None
        self._by_name.pop(node.name, None)
        return self.remember_departed(node)

    def remember_departed(self, node: Node) -> str | None:
        self.departed.pop(node.name, None)
        self.departed[node.name] = node
        if len(self.departed) <= MAX_DEPARTED:
            return None
        return self.departed.pop(next(iter(self.departed))).name


def with_memory(old: Node | None, new: Node, at: datetime) -> Node:
    """Carry over what we remember of a Node and its object does not say."""
    first_ready_at = old.first_ready_at if old else None
    if first_ready_at is None and new.is_ready:
        first_ready_at = new.ready_since or at
    if old is None:
        return replace(new, first_ready_at=first_ready_at, identity_changes=())
    new_id = bool(old.machine_id and new.machine_id and old.machine_id != new.machine_id)
    new_ips = bool(old.ips and new.ips and set(old.ips).isdisjoint(new.ips))
    # Cloned machines share a machine id, but no two share a boot id.
    same_boot = bool(old.boot_id) and old.boot_id == new.boot_id
    changes, former_ips = old.identity_changes, old.former_ips
    if new_id or (new_ips and not same_boot):
        changes = (*changes, at)[-_REMEMBERED_IDENTITY_CHANGES:]
    if new_ips:
        former_ips = tuple(dict.fromkeys((*old.ips, *former_ips)))[:_REMEMBERED_IPS]
    return replace(
        new,
        first_ready_at=first_ready_at,
        identity_changes=changes,
        former_ips=former_ips,
        machine_id_changed_at=at if new_id else old.machine_id_changed_at,
        taints=_dated(old, new, at),
        join_label_lines=_as_it_joined(old, new, at),
    )


def _as_it_joined(old: Node, new: Node, at: datetime) -> str:
    """An upgrade in place must not move an old join into the group of the new version."""
    joining = old.first_ready_at is None or at - old.first_ready_at <= _LABELS_SETTLE
    if joining or old.join_label_lines == new.join_label_lines:
        return new.join_label_lines
    kept = old.join_labels
    return label_lines(kept | new.join_labels | kept)


def _dated(old: Node, new: Node, at: datetime) -> tuple[Taint, ...]:
    known = {taint.key: taint.since for taint in old.taints}
    return tuple(replace(taint, since=known.get(taint.key, at)) for taint in new.taints)
