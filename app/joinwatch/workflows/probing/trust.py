"""Keeps the kubelet CA current. While it is sound, it is read again only for a probe."""

import asyncio
import math
import ssl
import time
from pathlib import Path

from joinwatch.cluster.client import Client, ClusterError
from joinwatch.cluster.kubelet_ca import KubeletCa, NoKubeletCaError, find_kubelet_ca
from joinwatch.cluster.kubelet_tls import client_context
from joinwatch.model.errors import InvalidInputError

FRESH_SECONDS = 60.0


class Trust:
    def __init__(self, client: Client, file: Path | None) -> None:
        self._client = client
        self._file = file
        self._read_at = -math.inf
        self.ca: KubeletCa | None = None
        self.context: ssl.SSLContext | None = None
        # Why there is no CA, and the RBAC rule that would mend that.
        self.error: str | None = None
        self.missing_rule: str | None = None

    @property
    def stale_at(self) -> float:
        return self._read_at + FRESH_SECONDS

    @property
    def due_at(self) -> float:
        """When to read it even if no probe needs it."""
        return self.stale_at if self.error or self._read_at == -math.inf else math.inf

    def outdate(self) -> None:
        self._read_at = -math.inf

    async def refresh(self, openshift: bool) -> bool:
        """Returns whether the CA changed."""
        before, self._read_at = self.ca, time.monotonic()
        try:
            found = await find_kubelet_ca(self._client, self._file, openshift)
            if found != before:
                self.context = await asyncio.to_thread(client_context, found.pem)
            self.ca, self.error, self.missing_rule = found, None, None
        except ClusterError as error:
            # An outage of the API server does not change who signs.
            self.error = None if self.ca else str(error)
        except (InvalidInputError, ssl.SSLError) as error:
            self.ca, self.context, self.error = None, None, str(error)
            self.missing_rule = error.missing_rule if isinstance(error, NoKubeletCaError) else None
        return (self.ca and self.ca.pem) != (before and before.pem)
