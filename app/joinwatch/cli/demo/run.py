"""The demo from start to end."""

import asyncio
import contextlib
import socket
import sys

from joinwatch.cli.demo.dump import show_dump
from joinwatch.cli.demo.gate import register_gate, try_to_approve
from joinwatch.cli.demo.sandbox import CLUSTER, DemoPlane, export_line, watching
from joinwatch.cli.demo.stop import Stop
from joinwatch.cli.logs import configure_logs
from joinwatch.cli.serve import sign_in_link
from joinwatch.model.redaction import redact
from joinwatch.model.settings import WebSettings
from joinwatch.model.sources import ClusterState
from joinwatch.model.text import printable
from joinwatch.sandbox import binaries
from joinwatch.sandbox.client import poll
from joinwatch.sandbox.errors import SandboxError
from joinwatch.sandbox.incidents import scenes
from joinwatch.sandbox.incidents.stage import Stage
from joinwatch.service import Service, listen, supervise

_STAGING_SECONDS = 180
_WELCOME = """
Sign in: {link}

Things to try
  - Approve worker-1. It registers, asks for a serving certificate and turns Ready.
  - Open the backlog. 280 requests are three rows: approve those, and clear the superseded.
  - Open edge-1's request. It asks for the API server's name, and not even kubectl can approve it.
  - Paste an oc or joinwatch command from the overview into another shell, after this line:

{export}

Ctrl-C stops the demo and deletes the sandbox."""


def run(dashboard: WebSettings, stop: Stop, dump: bool = False) -> None:
    listen(dashboard).close()
    configure_logs(as_json=False, level="warning")
    if why := "It was started with --dump." if dump else _install():
        show_dump(dashboard, why)
        return
    stop.defer()
    _say(f"Starting a Kubernetes {binaries.KUBERNETES_VERSION} control plane on loopback")
    with socket.create_server(("127.0.0.1", 0)) as webhook, DemoPlane(webhook, stop.check) as plane:
        asyncio.run(_serve(plane, dashboard, stop))


def _install() -> str | None:
    """Why no control plane can run here, if none can."""
    try:
        binaries.install(*binaries.CONTROL_PLANE)
    except SandboxError as error:
        return printable(redact(str(error).removesuffix(binaries.INSTEAD).strip()), 600)
    return None


async def _serve(plane: DemoPlane, dashboard: WebSettings, stop: Stop) -> None:
    ended, loop = asyncio.Event(), asyncio.get_running_loop()
    stop.action = lambda: loop.is_closed() or loop.call_soon_threadsafe(ended.set)
    if stop.asked:
        return
    _say("Starting joinwatch")
    gate = await asyncio.to_thread(register_gate, plane, CLUSTER)
    async with watching(plane, dashboard, gate) as (service, stage):
        opening = asyncio.create_task(_open(service, stage, dashboard.token, ended))
        try:
            await supervise(service, ended)
        finally:
            opening.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await opening


async def _open(service: Service, stage: Stage, token: str, ended: asyncio.Event) -> None:
    try:
        await _stage(service, stage)
        await _show_the_gate(service, stage)
        export = export_line(stage.plane, service.url, token)
        print(_WELCOME.format(link=sign_in_link(service.url, token), export=export), flush=True)
    except Exception:
        ended.set()
        raise


async def _stage(service: Service, stage: Stage) -> None:
    cluster = service.fleet.clusters[CLUSTER]

    async def is_live() -> bool:
        return cluster.view.state is ClusterState.LIVE

    async def has_diagnosed() -> bool:
        return {(each.cause, each.node) for each in cluster.problems.open()} >= scenes.SIGNS

    await poll("joinwatch to read the cluster", is_live)
    _say("Staging stuck nodes beside healthy nodes")
    try:
        async with asyncio.timeout(_STAGING_SECONDS):
            await scenes.everything(stage)
    except TimeoutError:
        raise SandboxError(f"The incidents were not staged after {_STAGING_SECONDS} s.") from None
    _say("Waiting for the diagnosis")
    # Whoever knows the token may have mended an incident already.
    with contextlib.suppress(SandboxError):
        await poll("the diagnosis", has_diagnosed, 30)


async def _show_the_gate(service: Service, stage: Stage) -> None:
    requests = service.fleet.clusters[CLUSTER].view.requests
    if unsafe := next(requests.current_of_node("edge-1"), None):
        _say("Trying to approve edge-1's request as the cluster's administrator")
        print(f"\n{await try_to_approve(stage.plane, unsafe.name)}", flush=True)


def _say(step: str) -> None:
    print(f"{step} ...", file=sys.stderr, flush=True)
