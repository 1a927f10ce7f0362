"""Finds names that differ only by a domain, by case or by a final dot."""

from joinwatch.model.names import canonical_dns, first_label, is_ip
from joinwatch.view.cluster import ClusterView

_NODE, _HOST, _EVENT = "a Node", "a policy host", "a Node Event"
_RANKS = {_NODE: 0, _HOST: 2, _EVENT: 3}
_INVENTORY_RANK = 1


def stem(name: str) -> str:
    label = first_label(name).lower()
    # Share the string, since an index holds one for each node.
    return name if label == name else label


def alike(one: str, other: str) -> bool:
    """Whether two names differ only by a domain on one of them, by case or by a final dot."""
    if one == other:
        return False
    short, long = sorted((canonical_dns(one), canonical_dns(other)), key=len)
    return not is_ip(long) and (short == long or long.startswith(short + "."))


class Spellings:
    """Every name that the view knows, with where it was seen."""

    def __init__(self, view: ClusterView) -> None:
        self._view = view
        self._by_stem: dict[str, tuple[tuple[str, str], ...]] = {}
        self._names: dict[str, set[str]] = {}
        self._of_inventory: set[tuple[str, str]] = set()
        self.read_nodes()
        self.read_inventory()
        self._read_names(_HOST, set(view.policy.hosts))
        self.read_events()

    def namesakes(self, name: str) -> list[tuple[str, str]]:
        found = [pair for pair in self._by_stem.get(stem(name), ()) if alike(name, pair[0])]
        return sorted(found, key=lambda pair: (_RANKS.get(pair[1], _INVENTORY_RANK), pair))

    def read_nodes(self) -> set[str]:
        """Like the two below, it returns the stems whose names have changed."""
        return self._read_names(_NODE, {node.name for node in self._view.nodes})

    def read_events(self) -> set[str]:
        # A kubelet that cannot register still posts Events under the name that it wants.
        return self._read_names(_EVENT, {event.node for event in self._view.nodes.recent_events})

    def read_inventory(self) -> set[str]:
        pairs = {(name, item.label) for item in self._view.inventory for name in item.hostnames}
        changed, self._of_inventory = pairs ^ self._of_inventory, pairs
        return {self._toggle(pair) for pair in changed}

    def _read_names(self, where: str, names: set[str]) -> set[str]:
        changed, self._names[where] = names ^ self._names.get(where, set()), names
        return {self._toggle((name, where)) for name in changed}

    def _toggle(self, pair: tuple[str, str]) -> str:
        key = stem(pair[0])
        held = self._by_stem.pop(key, ())
        if kept := tuple(each for each in held if each != pair) if pair in held else (*held, pair):
            self._by_stem[key] = kept
        return key
