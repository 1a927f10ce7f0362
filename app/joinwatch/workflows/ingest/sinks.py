"""Takes what a watcher reads into the view. An object that a list lacks has been deleted."""

from collections.abc import Callable, Iterable
from typing import Generic, Protocol, TypeVar

import structlog
from msgspec import Raw

from joinwatch.cluster.decode.common import fingerprint_of, uid_of
from joinwatch.model.sources import Source
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.history.recorder import Keeper

log = structlog.get_logger()

# More than the view holds of any kind. It bounds what a flood of requests costs here.
_MAX_FINGERPRINTS = 60_000


class _HasUid(Protocol):
    @property
    def uid(self) -> str: ...


T = TypeVar("T", bound=_HasUid)


class ViewSink(Generic[T]):
    def __init__(
        self,
        view: ClusterView,
        recorder: Keeper,
        decode: Callable[[Raw], T],
        put: Callable[[T], None],
        remove: Callable[[T], None] = lambda _: None,
        held: Callable[[], Iterable[T]] = tuple,
    ) -> None:
        self._view = view
        self._recorder = recorder
        self._decode = decode
        self._put = put
        self._remove = remove
        self._held = held
        self._unlisted: set[str] = set()
        # Lets a new list skip the objects that we already hold as they are.
        self._fingerprints: dict[str, int] = {}

    async def begin_list(self) -> None:
        self._unlisted = {value.uid for value in self._held()}
        self._fingerprints = {
            uid: seen for uid, seen in self._fingerprints.items() if uid in self._unlisted
        }

    def take(self, raw: Raw, event: str) -> None:
        uid, fingerprint = uid_of(raw), fingerprint_of(raw)
        relisted = uid in self._unlisted
        # It exists, even if we cannot read it.
        self._unlisted.discard(uid)
        if relisted and self._fingerprints.get(uid) == fingerprint:
            return
        self._fingerprints.pop(uid, None)
        value = self._decode(raw)
        if event == "DELETED":
            self._remove(value)
            return
        self._put(value)
        if len(self._fingerprints) < _MAX_FINGERPRINTS:
            self._fingerprints[value.uid] = fingerprint

    def end_list(self) -> None:
        if self._unlisted:
            for value in [value for value in self._held() if value.uid in self._unlisted]:
                self._fingerprints.pop(value.uid, None)
                self._remove(value)
        self._unlisted = set()

    def report(self, source: Source) -> None:
        old = self._view.sources.get(source.name)
        if old and (old.state, old.error) == (source.state, source.error):
            return
        if source.blind and not self._view.dump:
            log.warning(
                "cannot watch",
                source=source.name,
                reason=source.error,
                **({"missing_rule": source.missing_rule} if source.missing_rule else {}),
            )
        elif old and old.blind and source.known:
            log.info("watching again", source=source.name)
        self._view.put_source(source)

    async def room(self) -> None:
        await self._recorder.room()
