"""Decisions while 5,000 kubelets are probed, half of them silent.

It runs in a network namespace with no way out, where every Node's address is our own.
"""

import asyncio
import json
import multiprocessing
import os
import socket
import ssl
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from statistics import median, quantiles

from benchmarks.load import addresses_of, each, name_of
from benchmarks.report import Figure, memory, ratio, span
from benchmarks.server import API, Server, megabytes, serving
from joinwatch.sandbox import objects
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.resources import Object

_NODES, _DECISIONS = 5000, 100
_ANSWERS, _SILENT = 10250, 10251
_SET_UP = """
set -e
PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
ip route add local 10.0.0.0/8 dev lo
exec setpriv --pdeathsig KILL --inh-caps=-all --ambient-caps=-all "$@"
"""


async def probing(_: ControlPlane) -> AsyncIterator[Figure]:
    """The sandbox that we are given lies outside the namespace. It has fetched the programs."""
    as_myself = [] if os.geteuid() == 0 else ["--user", "--map-current-user", "--keep-caps"]
    inside = "sh", "-c", _SET_UP, "sh", sys.executable, "-m", __name__, _network()
    process = await asyncio.create_subprocess_exec(
        "unshare", *as_myself, "--net", *inside, stdout=asyncio.subprocess.PIPE
    )
    output, _errors = await process.communicate()
    if process.returncode:
        raise RuntimeError("the probe benchmark failed; it needs unshare, setpriv and ip")
    for line in output.splitlines():
        yield Figure(**json.loads(line))


def _network() -> str:
    return str(Path("/proc/self/ns/net").readlink())


def _node(number: int) -> Object:
    node = objects.node(name_of(number), addresses_of(number))
    port = _SILENT if number % 2 else _ANSWERS
    node["status"]["daemonEndpoints"] = {"kubeletEndpoint": {"Port": port}}
    return node


def _write_certificates(plane: ControlPlane, folder: Path) -> None:
    for number in range(0, _NODES, 2):
        name, ip = addresses_of(number)
        (folder / ip).write_bytes(b"".join(plane.authority.issue_node_serving(name, [ip])))


def _kubelets(listener: socket.socket, folder: Path) -> None:
    """Answers each handshake with the certificate of the address that was dialled."""
    while True:
        connection, _ = listener.accept()
        with connection, suppress(OSError):
            connection.settimeout(1)
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(folder / connection.getsockname()[0])
            tls.wrap_socket(connection, server_side=True).close()


async def _decisions(admin: Admin, server: Server, first: int) -> list[float]:
    """The seconds that each of some approvals takes, one at a time."""
    took = []
    for number in range(first, first + _DECISIONS):
        csr = await admin.file_serving(name_of(number), addresses_of(number))
        await asyncio.sleep(0.2)
        started = time.perf_counter()
        path = f"{API}/csrs/{csr['metadata']['uid']}/approve"
        answer = await (await server.http.post(path, json={})).json()
        took.append(time.perf_counter() - started)
        if answer["outcome"] != "approved":
            raise RuntimeError(f"it was not approved: {answer}")
    return took


async def _probed(server: Server) -> dict[str, float]:
    lines = (await (await server.http.get("/metrics")).text()).splitlines()
    ours = (line for line in lines if line.startswith("joinwatch_probed_kubelets{"))
    return {line.split('"')[3]: float(line.split()[-1]) for line in ours}


async def _measure(plane: ControlPlane, admin: Admin) -> AsyncIterator[Figure]:
    await each(admin.create, map(_node, range(_NODES)))
    async with serving(plane.kubeconfig) as server:
        await server.idle()
        await asyncio.sleep(5)
        without = await _decisions(admin, server, 0)
    async with serving(plane.kubeconfig, more=["--probe-kubelets"]) as server:
        started, cpu = time.perf_counter(), server.cpu_seconds()
        await asyncio.sleep(10)
        during = await _decisions(admin, server, _DECISIONS)
        if sum((await _probed(server)).values()) >= _NODES:
            raise RuntimeError("the probes ended before the decisions did")
        async with asyncio.timeout(900):
            found: dict[str, float] = {}
            while sum(found.values()) < _NODES:
                await asyncio.sleep(5)
                found = await _probed(server)
        seconds, cpu = time.perf_counter() - started, server.cpu_seconds() - cpu
        peak = megabytes(server.pid)
    work, baseline = "An approval while probing 5,000 Nodes", "not probing"
    yield ratio(f"{work}, median", median(during), median(without), baseline, 1.25)
    slow = (quantiles(times, n=20)[-1] for times in (during, without))
    yield ratio(f"{work}, 95th percentile", next(slow), next(slow), baseline)
    counts = f"{found['answered']:,.0f} answered, {found['unreachable']:,.0f} silent"
    yield Figure(
        "Probing each once",
        f"{span(seconds)}, {cpu:.0f} s of CPU; {counts}",
        target="half answer",
        met=found["answered"] == found["unreachable"] == _NODES / 2,
    )
    yield memory("Peak memory while probing", peak)


async def _main() -> None:
    if sys.argv[1:] in ([], [_network()]):
        sys.exit("This must run in a network namespace of its own: make bench ARGS=probe")
    with (
        ControlPlane() as plane,
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("", _ANSWERS)) as listener,
        # Nothing accepts here, so the kernel soon drops what is sent to it.
        socket.create_server(("", _SILENT), backlog=1),
    ):
        _write_certificates(plane, Path(folder))
        kubelets = multiprocessing.get_context("spawn").Process(
            target=_kubelets, args=(listener, Path(folder)), daemon=True
        )
        kubelets.start()
        async with Admin(plane) as admin:
            async for figure in _measure(plane, admin):
                print(json.dumps(asdict(figure)))


if __name__ == "__main__":
    asyncio.run(_main())
