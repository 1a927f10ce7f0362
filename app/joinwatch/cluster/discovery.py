"""Finds which inventory APIs a cluster serves, also those that arrive later."""

import asyncio
import time
from collections.abc import Callable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from joinwatch.cluster.client import CALL_SECONDS, Client, ClusterError
from joinwatch.cluster.resources import CLUSTER_VERSIONS
from joinwatch.cluster.watch import Sink, Timing, Watcher, status_of
from joinwatch.model.resources import Resource
from joinwatch.model.sources import SourceState
from joinwatch.model.value import now
from joinwatch.model.watchdog import Watchdog

_LONGEST_RETRY_SECONDS = 1.25


class _Version(Struct):
    version: str


class _Named(Struct):
    name: str
    versions: tuple[_Version, ...] = ()


class _Listing(Struct):
    groups: tuple[_Named, ...] = ()
    resources: tuple[_Named, ...] = ()


class Discovery:
    """Asks the discovery API whether a resource exists.

    Calling the resource itself would not tell: without the right to read it, the answer is 403 even
    if it does not exist.
    """

    def __init__(
        self,
        client: Client,
        timing: Timing,
        tell_openshift: Callable[[bool], None] | None = None,
        after: "Discovery | None" = None,
    ) -> None:
        """`tell_openshift` is told whether this is OpenShift, before any resource is looked up.

        If `after` is another cluster's discovery, lookups wait until that has answered once.
        """
        self.client = client
        self.is_openshift = False
        self._tell_openshift = tell_openshift
        self._after = after
        self._answered = False
        self._timing = timing
        self._groups: dict[str, set[str]] = {}
        self._failure: ClusterError | None = None
        self._asked_at = float("-inf")
        self._lock = asyncio.Lock()

    async def ask_once(self) -> None:
        """Returns when the cluster has answered at least once, and raises while it has not."""
        if not self._answered:
            await self._refresh()

    async def find(self, resource: Resource) -> Resource | None:
        """The resource at the best version that is served."""
        if self._after:
            await self._after.ask_once()
        await self._refresh()
        return await self._served(resource)

    async def _served(self, resource: Resource, surely: bool = False) -> Resource | None:
        """With `surely`, it is an error if the server lists a group and then answers 404 for it."""
        for version in resource.versions:
            if version in self._groups.get(resource.group, ()):
                listing = await self._get(f"/apis/{resource.group}/{version}", may_lack=not surely)
                if any(served.name == resource.plural for served in listing.resources):
                    return replace(resource, versions=(version,))
        return None

    async def follow(
        self, resource: Resource, sink: Sink, watchdog: Watchdog, required: bool
    ) -> None:
        """Watch a custom resource whenever it exists.

        It is an error if a `required` one does not.
        """
        since = current_at = now()
        while True:
            watchdog.back_within(4 * CALL_SECONDS)
            retry_after = 0.0
            try:
                served = await self.find(resource)
                if served is None and required:
                    raise ClusterError(f"the management cluster does not serve {resource.title}")
            except ClusterError as error:
                retry_after = error.retry_after
                sink.report(status_of(resource, SourceState.STALE, current_at, str(error)))
            else:
                if served:
                    sink.report(status_of(resource, SourceState.SYNCING, now()))
                    await Watcher(self.client, served, sink, self._timing).run(watchdog, True)
                    sink.report(status_of(resource, SourceState.SYNCING, now()))
                else:
                    await sink.begin_list()
                    sink.end_list()
                    sink.report(status_of(resource, SourceState.ABSENT, since))
                current_at = now()
            pause = max(self._pause(), retry_after)
            watchdog.back_within(pause)
            await asyncio.sleep(pause)

    def _pause(self) -> float:
        # Retry sooner after a failure, because audits are `unknown` until discovery answers.
        usual = self._timing.discovery_seconds
        return min(usual / 4, _LONGEST_RETRY_SECONDS) if self._failure else usual

    async def _refresh(self) -> None:
        """Fetch the list of API groups. Callers that ask at about the same time share one call."""
        async with self._lock:
            retry_after = self._failure.retry_after if self._failure else 0
            if time.monotonic() - self._asked_at > max(self._pause() / 2, retry_after):
                try:
                    listing = await self._get("/apis")
                    self._groups = {g.name: {v.version for v in g.versions} for g in listing.groups}
                    self.is_openshift = bool(await self._served(CLUSTER_VERSIONS, surely=True))
                    self._failure, self._answered = None, True
                    if self._tell_openshift:
                        self._tell_openshift(self.is_openshift)
                except ClusterError as error:
                    self._failure = error
                self._asked_at = time.monotonic()
        if self._failure:
            raise ClusterError(str(self._failure), self._failure.status, self._failure.retry_after)

    async def _get(self, path: str, may_lack: bool = False) -> _Listing:
        try:
            return msgspec.json.decode(await self.client.call("GET", path), type=_Listing)
        except msgspec.DecodeError:
            raise ClusterError("the API server's discovery answer cannot be read") from None
        except ClusterError as error:
            if error.status == 404 and may_lack:
                return _Listing()
            raise
