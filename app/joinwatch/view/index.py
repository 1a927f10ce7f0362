"""A lookup from a key to the few things that have it."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


class Index(Generic[K]):
    def __init__(self) -> None:
        self._members: dict[K, list[str]] = {}

    def add(self, keys: Iterable[K], member: str) -> None:
        for key in set(keys):
            self._members.setdefault(key, []).append(member)

    def remove(self, keys: Iterable[K], member: str) -> None:
        for key in set(keys):
            members = self._members[key]
            members.remove(member)
            if not members:
                del self._members[key]

    def get(self, key: K) -> list[str]:
        return self._members.get(key, [])
