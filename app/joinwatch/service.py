"""Wiring, supervision and shutdown."""

import asyncio
import errno
import ipaddress
import signal
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import structlog
from aiohttp import web

from joinwatch.cluster.watch import Timing
from joinwatch.formats.history import fingerprint
from joinwatch.model.errors import InvalidInputError, JoinwatchError
from joinwatch.model.gate import TOKEN_VARIABLE, GateMode, checked_token
from joinwatch.model.settings import GateSettings, Settings, WebSettings
from joinwatch.model.value import Value
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.fleet import FleetStore
from joinwatch.store.notices import Notices
from joinwatch.store.schema import open_database
from joinwatch.web.app import build_app
from joinwatch.web.auth.install import connection_limits
from joinwatch.web.auth.prefix import accept_prefix
from joinwatch.web.gate import gate_runner
from joinwatch.web.rendering import compile_first_pages
from joinwatch.web.tls import ReloadingTls, server_context
from joinwatch.workflows.cluster import Cluster
from joinwatch.workflows.fleet import Fleet
from joinwatch.workflows.health import Health
from joinwatch.workflows.history.store_watch import Member, StoreWatch
from joinwatch.workflows.ingest.dump import Dump, settings_for_dump
from joinwatch.workflows.ingest.policy_file import PolicyFiles
from joinwatch.workflows.ledger.signing_key import load_or_create
from joinwatch.workflows.notifications.notifier import Audience
from joinwatch.workflows.notifications.targets import configured_targets
from joinwatch.workflows.notifications.tracker import Pace
from joinwatch.workflows.targets import open_targets

log = structlog.get_logger()

_DECISIONS_FINISH_SECONDS = 15.0
_REQUESTS_FINISH_SECONDS = 2.0
_DEFAULT_TIMING = Timing()


class Service(Value, frozen=True):
    fleet: Fleet
    app: web.Application
    url: str
    runner: web.AppRunner
    gate_url: str | None = None


async def serve(
    settings: Settings, on_start: Callable[[Service], None], dump: Dump | None = None
) -> None:
    """Run until SIGINT or SIGTERM."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        try:
            loop.add_signal_handler(number, stop.set)
        except NotImplementedError:  # On Windows.
            signal.signal(
                number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set)
            )
    async with running(settings, dump=dump) as service:
        compile_first_pages()
        on_start(service)
        await supervise(service, stop)


async def supervise(service: Service, stop: asyncio.Event) -> None:
    """A loop that ends stops the process: half a service would look like a whole one."""
    stopped = asyncio.create_task(stop.wait())
    tasks = service.fleet.health.tasks
    try:
        await asyncio.wait([stopped, *tasks], return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopped.cancel()
    for task in tasks:
        if task.done():
            error = None if task.cancelled() else task.exception()
            log.critical("a loop ended", loop=task.get_name(), exc_info=error)
            raise JoinwatchError(f'stopped, because the loop "{task.get_name()}" ended')


@asynccontextmanager
async def running(
    settings: Settings, timing: Timing = _DEFAULT_TIMING, dump: Dump | None = None
) -> AsyncIterator[Service]:
    async with AsyncExitStack() as stack:
        if dump:
            settings = stack.enter_context(settings_for_dump(settings))
        targets = await open_targets(settings, stack, dump)
        tls = _tls(settings.web)
        listener = stack.enter_context(listen(settings.web))
        gate = _open_gate(settings, stack)
        audience = _open_audience(settings, listener, stack)
        database = await stack.enter_async_context(open_database(settings.database))
        notices, fleet_store = Notices(database), FleetStore(database)
        clusters = []
        for target in targets:
            store = await ClusterStore.open(database, notices, target.name, fleet_store.locks)
            clusters.append(await Cluster.open(target, store, settings, timing, audience))
            stack.push_async_callback(clusters[-1].close)
        fleet = Fleet(clusters, Health(), settings, load_or_create(settings.signing_key))
        for cluster in clusters:
            await cluster.audit_history.keys.record(fingerprint(fleet.signing_key.public_key()))
        stack.push_async_callback(fleet.health.stop)
        _start_loops(fleet, fleet_store, notices)
        app = build_app(fleet)
        # No access log: a sign-in link carries the token in its query.
        runner = web.AppRunner(
            app,
            access_log=None,
            shutdown_timeout=_REQUESTS_FINISH_SECONDS,
            **connection_limits(),
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        accept_prefix(runner)
        url = _url(listener, tls is not None)
        # Before the next line, so that the gate still answers while our last decisions finish.
        gate_url = await _start_gate(gate, fleet, url, stack) if gate else None
        stack.push_async_callback(_finish_decisions, fleet)
        await web.SockSite(runner, listener, ssl_context=tls).start()
        yield Service(fleet, app, url, runner, gate_url)


def _open_audience(settings: Settings, listener: socket.socket, stack: AsyncExitStack) -> Audience:
    targets = configured_targets(settings.notifications)
    for target in targets:
        stack.push_async_callback(target.endpoint.close)
    dashboard = settings.web.external_url.rstrip("/") or None
    # On every address, as in a container, we cannot know which one a browser would reach.
    if dashboard is None and not ipaddress.ip_address(listener.getsockname()[0]).is_unspecified:
        dashboard = _url(listener, settings.web.tls_cert is not None)
    if targets and dashboard is None:
        log.warning("notifications have no link to the dashboard; set --external-url")
    return Audience(targets, dashboard, Pace.for_grace(settings.grace_seconds))


class _GatePort(Value, frozen=True):
    token: str
    listener: socket.socket
    tls: ReloadingTls


def _open_gate(settings: Settings, stack: AsyncExitStack) -> _GatePort | None:
    """Refuses what is wrong with the gate's settings, before anything is stored."""
    gate = settings.gate
    if gate is None:
        return None
    if checked_token(gate.token) in (settings.web.token, settings.web.ingest_token):
        raise InvalidInputError(f"{TOKEN_VARIABLE} must differ from every other token")
    if gate.mode is GateMode.STRICT and settings.read_only:
        raise InvalidInputError(
            "--gate strict with --read-only would leave nobody able to override"
        )
    tls = ReloadingTls(gate.tls_cert, gate.tls_key, "--gate-tls")
    return _GatePort(gate.token, stack.enter_context(listen(gate, "--gate-listen")), tls)


async def _start_gate(gate: _GatePort, fleet: Fleet, url: str, stack: AsyncExitStack) -> str:
    dashboard = (fleet.settings.web.external_url or url).rstrip("/")
    runner = gate_runner(fleet, gate.token, dashboard)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    fleet.health.start("gate certificate", gate.tls.run)
    await web.SockSite(runner, gate.listener, ssl_context=gate.tls.context).start()
    return _url(gate.listener, tls=True)


def _start_loops(fleet: Fleet, store: FleetStore, notices: Notices) -> None:
    if store.database.is_postgres:
        fleet.health.start("notices", notices.run)
    members = (Member(each.store, each.view, each.recorder) for each in fleet.clusters.values())
    store_watch = StoreWatch(store, members)
    fleet.health.start("leadership", store_watch.keep_leading)
    fleet.health.start("store", store_watch.watch)
    fleet.health.start("disk", fleet.disk.run)
    policy_files = PolicyFiles(each.policy_file for each in fleet.clusters.values())
    fleet.health.start("policy files", policy_files.run)
    for cluster in fleet.clusters.values():
        with structlog.contextvars.bound_contextvars(cluster=cluster.name):
            for name, loop in cluster.loops.items():
                fleet.health.start(f"{cluster.name}: {name}", loop)


async def _finish_decisions(fleet: Fleet) -> None:
    fleet.health.stopping = True
    clusters = fleet.clusters.values()
    for cluster in clusters:
        cluster.feed.wake()
    await asyncio.gather(*(each.finish_decisions(_DECISIONS_FINISH_SECONDS) for each in clusters))


def listen(settings: WebSettings | GateSettings, flag: str = "--listen") -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=512)
    except OSError as error:
        taken = error.errno == errno.EADDRINUSE
        why = f"the port is in use; choose another with {flag}" if taken else error.strerror
        raise InvalidInputError(
            f"cannot listen on {settings.host}:{settings.port}: {why}"
        ) from None


def _url(listener: socket.socket, tls: bool) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def _tls(settings: WebSettings) -> ssl.SSLContext | None:
    if settings.tls_cert is None and settings.tls_key is None:
        return None
    if settings.tls_cert is None or settings.tls_key is None:
        raise InvalidInputError("--tls-cert and --tls-key go together")
    return server_context(settings.tls_cert, settings.tls_key, "--tls")
