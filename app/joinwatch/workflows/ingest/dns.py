"""Forward DNS as evidence, when the policy asks for it."""

import asyncio
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from joinwatch.aio import QUIET_SECONDS, Wakeup
from joinwatch.model.names import canonical
from joinwatch.model.requests import Kind, Request
from joinwatch.model.sources import DnsAnswer
from joinwatch.model.value import Value
from joinwatch.model.watchdog import Watchdog
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import (
    RequestChanged,
)

_WORKERS = 8
_KEEP_SECONDS = 60.0


def system_lookup(name: str) -> list[str]:
    """Absolute, because in a pod the search path would turn a node's name into a Service's."""
    try:
        found = socket.getaddrinfo(f"{name}.", None, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        if error.errno in (socket.EAI_NONAME, socket.EAI_NODATA):
            return []
        raise
    return [str(entry[4][0]) for entry in found]


class Resolver:
    def __init__(self, view: ClusterView) -> None:
        self._view = view
        self.lookup: Callable[[str], list[str]] = system_lookup
        # Its own threads: a lookup that hangs cannot be cancelled, and must starve nothing else.
        self._threads = ThreadPoolExecutor(_WORKERS, "dns")
        self._slots = asyncio.Semaphore(_WORKERS)
        self._asked_at: dict[str, float] = {}
        self._wakeup = Wakeup()

    def on_request(self, change: RequestChanged) -> None:
        if self.name_for(change.new):
            self._wakeup.set()

    def name_for(self, request: Request) -> str | None:
        if self._view.dump:
            return None  # Our DNS of today says nothing of that cluster then.
        wanted = self._view.policy.forward_dns and request.kind is Kind.SERVING and request.waiting
        return request.node if wanted and not request.content.defect else None

    async def refresh_for(self, request: Request) -> None:
        if name := self.name_for(request):
            await self._refresh(name)

    def wake(self, _: Value) -> None:
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        while True:
            await self._wakeup.wait(watchdog, 2 if self._asked_at else QUIET_SECONDS)
            waiting = self._view.requests.current() if self._view.policy.forward_dns else ()
            wanted = {name for request in waiting if (name := self.name_for(request))}
            for name in self._asked_at.keys() - wanted:
                del self._asked_at[name]
                self._view.dns.pop(name, None)
            old = time.monotonic() - _KEEP_SECONDS
            due = [name for name in wanted if self._asked_at.get(name, old) <= old]
            for start in range(0, len(due), _WORKERS):
                watchdog.back_within(10 * self._view.policy.dns_timeout_seconds)
                await asyncio.gather(*map(self._refresh, due[start : start + _WORKERS]))

    async def _refresh(self, name: str) -> None:
        try:
            async with self._slots, asyncio.timeout(self._view.policy.dns_timeout_seconds):
                ips = await asyncio.wrap_future(self._threads.submit(self.lookup, name))
            answer = DnsAnswer(name, tuple(sorted(set(map(canonical, ips)))))
        except TimeoutError:
            answer = DnsAnswer(name, error="no answer in time")
        except (OSError, UnicodeError) as error:
            answer = DnsAnswer(name, error=str(error))
        if not self._asked_at:
            self._wakeup.set()
        self._asked_at[name] = time.monotonic()
        self._view.put_dns(answer)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
