"""Posts each decision as a Kubernetes Event, well away from the decision itself."""

from collections import deque

import structlog

from joinwatch.cluster import operations
from joinwatch.cluster.client import CALL_SECONDS, Client, ClusterError
from joinwatch.model.decisions import MAX_BULK
from joinwatch.model.ledger import Outcome
from joinwatch.model.pulse import Pulse
from joinwatch.model.requests import Request
from joinwatch.workflows.health import Wakeup

log = structlog.get_logger()

_LULL_SECONDS = 0.5


class Announcer:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._queue: deque[tuple[Request, str, str]] = deque(maxlen=2 * MAX_BULK)
        self._wakeup = Wakeup()
        self._failing = False

    def announce(self, request: Request, outcome: Outcome, message: str) -> None:
        self._queue.append((request, outcome.capitalize(), message))
        self._wakeup.set()

    async def run(self, pulse: Pulse) -> None:
        while True:
            await self._wakeup.wait(pulse, 30)
            await self._lull(pulse)
            await self.post_all(pulse)

    async def _lull(self, pulse: Pulse) -> None:
        """Let a burst of decisions have the API server first."""
        queued = 0
        while queued < len(self._queue) < MAX_BULK:
            queued = len(self._queue)
            await Wakeup().wait(pulse, _LULL_SECONDS)

    async def post_all(self, pulse: Pulse) -> None:
        while self._queue:
            pulse.back_within(2 * CALL_SECONDS)
            try:
                await operations.post_event(self._client, *self._queue.popleft())
                self._failing = False
            except ClusterError as error:
                if not self._failing:
                    log.warning("decisions are not being posted as Events", reason=str(error))
                self._failing = True
                await Wakeup().wait(pulse, error.retry_after)
