"""An actor that joins the sandbox as a kubelet would, with real credentials at each step."""

import asyncio
import contextlib
import secrets
import ssl
from collections.abc import Mapping, Sequence
from typing import Self

from joinwatch.model.value import now
from joinwatch.sandbox import objects
from joinwatch.sandbox.access import Identity
from joinwatch.sandbox.binaries import KUBERNETES_VERSION
from joinwatch.sandbox.client import Client
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.enrolment import SETBACKS, Enrolment, persist
from joinwatch.sandbox.errors import ApiError
from joinwatch.sandbox.pki import Key, request_pem
from joinwatch.sandbox.resources import LEASES, NODES, Object

_AGENT = f"kubelet/v{KUBERNETES_VERSION} (linux/amd64) kubernetes/staged"
_LEASE_INTERVAL = 10


class StagedNode:
    """It acts from `async with` to the end of the block; leaving is a power-off.

    `sans` replaces the Node's addresses in its serving request, and `extra_sans` adds to them.
    `joined` starts it with a client certificate. `bootstrapper` files the first request as someone
    other than the bootstrap token. `ready_after=None` leaves it NotReady. `patience` is how long
    it waits on a request before filing another, and `backoff` its first pause after a setback.
    """

    def __init__(
        self,
        plane: ControlPlane,
        name: str,
        addresses: objects.Addresses = (),
        *,
        sans: Sequence[str] | None = None,
        extra_sans: Sequence[str] = (),
        registered_name: str | None = None,
        provider_id: str | None = None,
        labels: Mapping[str, str] | None = None,
        joined: bool = False,
        wants_serving: bool = True,
        calls_anonymously: bool = False,
        bootstrapper: Identity | None = None,
        ready_after: float | None = 1,
        patience: float = 900,
        backoff: float = 2,
    ) -> None:
        self.name = name
        self.registered_name = registered_name or name
        """Read at each attempt to register, like `labels`, so a refused node can be mended."""
        self.labels = dict(labels or {})
        self.client = Enrolment(objects.CLIENT_SIGNER, patience=patience, backoff=backoff)
        self.serving = Enrolment(objects.SERVING_SIGNER, patience=patience, backoff=backoff)
        self.registered = asyncio.Event()
        self.ready = asyncio.Event()
        self.refusal: str | None = None
        """Why the API server last refused to register it."""
        self._plane = plane
        self._addresses = addresses
        self._sans = sans
        self._extra_sans = extra_sans
        self._provider_id = provider_id
        self._wants_serving = wants_serving
        self._calls_anonymously = calls_anonymously
        self._bootstrapper = bootstrapper
        self._ready_after = ready_after
        self._backoff = backoff
        if joined:
            self.client.certificate, self.client.key = plane.authority.issue_node_client(name)

    async def __aenter__(self) -> Self:
        self._life = asyncio.create_task(self.run(), name=f"staged node {self.name}")
        return self

    async def __aexit__(self, *_: object) -> None:
        self._life.cancel()
        await asyncio.wait([self._life])
        if not self._life.cancelled():
            self._life.result()

    async def run(self) -> None:
        """Until cancelled."""
        if not self.client.certificate:
            await self._bootstrap()
        async with self._connect(tls=self._own_credentials()) as own:
            await persist(self._backoff, self._register, own)
            self.registered.set()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_lease(own))
                if self._wants_serving:
                    tasks.create_task(self.serving.obtain(own, self._serving_pem))
                if self._ready_after is not None:
                    await asyncio.sleep(self._ready_after)
                    await persist(self._backoff, self._report_ready, own)
                    self.ready.set()

    async def _bootstrap(self) -> None:
        token = self._plane.admin_token if self._bootstrapper else self._plane.bootstrap_token
        async with self._connect(token) as client, asyncio.TaskGroup() as tasks:
            noise = tasks.create_task(self._call_anonymously())
            await self.client.obtain(
                client, lambda key: request_pem(self.name, key=key), self._bootstrapper
            )
            noise.cancel()

    async def _call_anonymously(self) -> None:
        async with self._connect() as anonymous:
            while self._calls_anonymously:
                with contextlib.suppress(*SETBACKS):
                    await anonymous.create(self._node())
                for resource in (NODES, LEASES):
                    with contextlib.suppress(*SETBACKS):
                        await anonymous.get(resource, self.registered_name)
                await asyncio.sleep(self._backoff)

    async def _register(self, own: Client) -> None:
        node = self._node()
        try:
            await own.create(node)
        except ApiError as error:
            if error.status != 409:
                self.refusal = error.message
                raise
            await own.patch_status(NODES, self.registered_name, node["status"])

    async def _report_ready(self, own: Client) -> None:
        conditions = [objects.ready_condition(True)]
        await own.patch_status(NODES, self.registered_name, {"conditions": conditions})

    async def _keep_lease(self, own: Client) -> None:
        while True:
            await persist(self._backoff, self._renew_lease, own)
            await asyncio.sleep(_LEASE_INTERVAL)

    async def _renew_lease(self, own: Client) -> None:
        name, moment = self.registered_name, now().strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": moment}
        if await own.find(LEASES, name):
            await own.patch(LEASES, name, {"spec": spec})
        else:
            await own.create(LEASES.new(name, spec=spec))

    def _node(self) -> Object:
        return objects.node(
            self.registered_name,
            self._addresses,
            provider_id=self._provider_id,
            ready=False,
            labels=self.labels,
        )

    def _serving_pem(self, key: Key) -> bytes:
        reported = [entry["address"] for entry in self._node()["status"]["addresses"]]
        sans = [*(reported if self._sans is None else self._sans), *self._extra_sans]
        return request_pem(self.name, list(dict.fromkeys(sans)), key=key)

    def _own_credentials(self) -> ssl.SSLContext:
        tls = self._plane.ssl_context()
        pair = self.client.certificate + self.client.key
        tls.load_cert_chain(self._plane.workspace.write(f"node-{secrets.token_hex(4)}.pem", pair))
        return tls

    def _connect(self, token: str | None = None, *, tls: ssl.SSLContext | None = None) -> Client:
        return Client(self._plane.url, tls or self._plane.ssl_context(), token, agent=_AGENT)
