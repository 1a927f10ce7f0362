"""The user name under which our approvals reach the gate. An intent records it."""

import time

from joinwatch.cluster.client import Client
from joinwatch.cluster.reviews import own_identity

_KEEP_SECONDS = 60.0


class Sender:
    def __init__(self, client: Client, gate_is_on: bool = False) -> None:
        self._client = client
        self._gate_is_on = gate_is_on
        self._name: str | None = None
        self._asked_at = float("-inf")
        self._generation = -1

    async def name(self, override: bool) -> str | None:
        """None if the cluster cannot say, or if no gate could refuse the approval.

        An override always asks: the kubeconfig can change, and another replica may run the gate.
        """
        if not (override or self._gate_is_on):
            return None
        generation = self._client.credentials.generation
        old = time.monotonic() - self._asked_at > _KEEP_SECONDS
        if override or old or generation != self._generation:
            self._name = await own_identity(self._client)
            self._asked_at, self._generation = time.monotonic(), generation
        return self._name
