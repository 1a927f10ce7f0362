"""Makes the dump that `joinwatch demo` shows where no control plane can run.

It stages the demo's incidents and some finished joins on a real control plane, and saves the
objects. That takes a minute, so every time in them is then rewritten to the schedule below.
"""

import asyncio
import base64
import io
import json
import random
import re
import socket
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding

from joinwatch.cli.demo.dump import DUMP
from joinwatch.cluster import resources
from joinwatch.model.value import now, rfc3339
from joinwatch.sandbox import inventory
from joinwatch.sandbox import resources as kinds
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.incidents import scenes
from joinwatch.sandbox.incidents.stage import Stage, together
from joinwatch.sandbox.pki import Authority
from joinwatch.sandbox.resources import Object
from joinwatch.sandbox.staged_node import StagedNode

SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=n) for n in (1, 60, 3600, 86400))
# A kubelet files a new request after this long without an answer.
PATIENCE = 15 * MINUTE
SLOW_NODE = "worker-0"
POOLS = {"general": 12, "gpu": 8}
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")


@dataclass(frozen=True)
class Join:
    """`ago` counts back from the dump to the Machine's creation. The rest are lengths of steps."""

    ago: timedelta
    boot: timedelta = 3 * MINUTE
    client_wait: timedelta = 8 * SECOND
    ready: timedelta = 45 * SECOND
    serving_wait: timedelta = 12 * SECOND
    # How long ago a later request was filed, such as a renewal or a request to join again.
    asked_again: timedelta | None = None


def schedule() -> dict[str, Join]:
    joins = {
        SLOW_NODE: Join(3 * HOUR, client_wait=26 * MINUTE, ready=55 * SECOND),
        "worker-1": Join(16 * MINUTE),
        "worker-2": Join(14 * MINUTE),
        "infra-1": Join(27 * DAY, asked_again=11 * MINUTE),
        "metal-1": Join(13 * MINUTE),
        "compute-1": Join(6 * DAY),
        "compute-2": Join(6 * DAY + HOUR, asked_again=9 * MINUTE),
        "compute-3": Join(15 * MINUTE),
        scenes.SHORT_NAME: Join(42 * MINUTE),
        "edge-1": Join(12 * MINUTE),
        "net-1": Join(50 * MINUTE),
        "batch-7xk2p": Join(12 * MINUTE),
        **{name: Join(DAY + n * MINUTE) for n, name in enumerate(scenes.PENDING)},
        **{f"app-{n}": Join(28 * DAY - n * MINUTE) for n in (1, 2, 3, 4)},
    }
    chance = random.Random(1)
    for pool, size in POOLS.items():
        for n in range(1, size + 1):
            # The later GPU nodes take longer to turn Ready, which gives the comparison a finding.
            ready = 45 if pool == "general" else 110 if n <= size / 2 else 400
            joins[f"{pool}-{n}"] = Join(
                26 * DAY * (1 - (n - 0.5) / size) + chance.randrange(600) * MINUTE,
                *(
                    round(usual * chance.uniform(0.7, 1.3)) * SECOND
                    for usual in (150, 9, ready, 14)
                ),
            )
    return joins


async def _join(stage: Stage, name: str, ip: str, pool: str) -> None:
    labels = {"pool": pool}
    if name == SLOW_NODE:
        # The request that its kubelet gave up on.
        await stage.admin.file_client(name)
    await stage.admin.add(inventory.machine(name, [ip, name, ("Hostname", name)]))
    node = stage.power_on(StagedNode(stage.plane, name, [ip], labels=labels))
    stage.link_once_registered(node, name)
    await stage.let_in(node)


async def capture(plane: ControlPlane) -> dict[str, Object]:
    """Lists of objects, by file name."""
    pools = {f"{pool}-{n}": pool for pool, size in POOLS.items() for n in range(1, size + 1)}
    async with Stage(plane) as stage:
        await stage.install_inventory()
        await together(
            *(
                _join(stage, name, f"192.0.2.{100 + n}", pool)
                for n, (name, pool) in enumerate({SLOW_NODE: "general", **pools}.items())
            )
        )
        await scenes.everything(stage)
        # For the last nodes to turn Ready, and the signer and the controllers to catch up.
        await asyncio.sleep(10)
        paths = {
            "nodes": kinds.NODES.path(),
            "csr": kinds.CSRS.path(),
            "machines": kinds.OPENSHIFT_MACHINES.path(),
            "baremetalhosts": kinds.BARE_METAL_HOSTS.path(),
            "hardwaredata": kinds.HARDWARE_DATA.path(),
            "nodeclaims": kinds.NODE_CLAIMS.path(),
            "clusterversions": kinds.CLUSTER_VERSIONS.path(),
            "pods": kinds.PODS.path(namespace=""),
            "namespaces": kinds.NAMESPACES.path(),
            "services": kinds.SERVICES.path(),
            "events": kinds.EVENTS.path(),
            "leases": resources.CONTROLLER_LEASE.path,
            "version": "/version",
        }
        lists = {name: await stage.admin.call("GET", path) for name, path in paths.items()}
    lists["version"] = {"serverVersion": lists["version"]}
    # The API server keeps Events for an hour, and these would have no place in the schedule.
    lists["events"]["items"] = []
    # The other Leases, and the holder's name, give away the machine that made the dump.
    leases = lists["leases"]["items"]
    leases[:] = [each for each in leases if _name(each) == resources.CONTROLLER_LEASE.object_name]
    leases[0]["spec"]["holderIdentity"] = "cp-1"
    return lists


def _name(obj: Object) -> str:
    return str(obj["metadata"]["name"])


def _set_times(value: object, at: datetime) -> None:
    if isinstance(value, list):
        for item in value:
            _set_times(item, at)
    elif isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str) and TIME.fullmatch(item):
                value[key] = rfc3339(at)
            else:
                _set_times(item, at)


def _node_of(request: Object) -> str:
    subject = x509.load_pem_x509_csr(base64.b64decode(request["spec"]["request"])).subject
    (name,) = subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    return str(name.value).removeprefix("system:node:")


def _move_request(request: Object, filed: datetime, decided: datetime, ca: Authority) -> None:
    _set_times(request, filed)
    _set_times(request["status"], decided)
    issued = decided + SECOND
    for entry in request["metadata"]["managedFields"]:
        if part := entry.get("subresource"):
            _set_times(entry, decided if part == "approval" else issued)
    if pem := request["status"].get("certificate"):
        request["status"]["certificate"] = _sign_again(pem, issued, ca)


def _sign_again(encoded: str, issued: datetime, ca: Authority) -> str:
    old = x509.load_pem_x509_certificate(base64.b64decode(encoded))
    # Kubernetes' signer backdates a certificate by five minutes.
    start = issued - 5 * MINUTE
    end = start + (old.not_valid_after_utc - old.not_valid_before_utc)
    new = x509.CertificateBuilder(
        old.issuer, old.subject, old.public_key(), old.serial_number, start, end, [*old.extensions]
    ).sign(ca.key, hashes.SHA256())
    return base64.b64encode(new.public_bytes(Encoding.PEM)).decode()


def _filing_times(
    requests: list[Object], first: datetime, join: Join, end: datetime
) -> Iterator[datetime]:
    for n in range(len(requests)):
        yield end - join.asked_again if n and join.asked_again else first + n * PATIENCE


def _move_node(node: Object, registered: datetime, join: Join, end: datetime) -> None:
    _set_times(node, registered)
    for condition in node["status"]["conditions"]:
        if condition["status"] == "True":
            _set_times(condition, registered + join.ready)
        condition["lastHeartbeatTime"] = rfc3339(end - 20 * SECOND)


def rewrite_times(lists: dict[str, Object], end: datetime, ca: Authority) -> None:
    joins = schedule()
    requests: dict[tuple[str, bool], list[Object]] = defaultdict(list)
    # A request that is decided came before the node's waiting ones, but for the slow node's.
    for request in sorted(
        lists["csr"]["items"],
        key=lambda each: (
            bool(each["status"]) == (_node_of(each) == SLOW_NODE),
            int(each["metadata"]["resourceVersion"]),
        ),
    ):
        serving = request["spec"]["signerName"].endswith("serving")
        requests[_node_of(request), serving].append(request)
    _set_times(lists, end - 29 * DAY)
    _set_times(lists["leases"], end)
    _set_times(lists["pods"], end - joins["net-1"].ago + 4 * MINUTE)
    nodes = {_name(node): node for node in lists["nodes"]["items"]}
    for name, join in joins.items():
        asked = end - join.ago + join.boot
        registered = asked + join.client_wait + 4 * SECOND
        if name in nodes:
            _move_node(nodes[name], registered, join, end)
        for serving, first, wait in (
            (False, asked, join.client_wait),
            (True, registered + 2 * SECOND, join.serving_wait),
        ):
            own = requests[name, serving]
            if name in scenes.PENDING:
                first = end - (len(own) - 1) * PATIENCE - (join.ago - DAY) - 6 * MINUTE
                _move_node(nodes[name], first - 2 * SECOND, join, end)
            for request, filed in zip(own, _filing_times(own, first, join, end), strict=True):
                _move_request(request, filed, first + wait, ca)
    for kind in ("machines", "baremetalhosts", "hardwaredata", "nodeclaims"):
        for item in lists[kind]["items"]:
            name = {"infra-x7k2p": "infra-1", "metal-q9d4w": "metal-1"}.get(
                _name(item), _name(item)
            )
            join = joins[name]
            # This Machine was deleted and made again.
            again = name == "compute-2" and join.asked_again and join.asked_again + join.boot
            _set_times(item, end - (again or join.ago))


def pack(lists: dict[str, Object], private: list[str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz") as archive:
        for name, content in lists.items():
            text = json.dumps(content, indent=1)
            if any(each in text for each in private):
                raise SystemExit(f"{name}.json holds a secret or this machine's name.")
            member = tarfile.TarInfo(f"{name}.json")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def main() -> None:
    with ControlPlane() as plane:
        lists = asyncio.run(capture(plane))
        rewrite_times(lists, now().replace(microsecond=0), plane.authority)
        private = [
            "PRIVATE KEY",
            plane.admin_token,
            plane.bootstrap_token.partition(".")[2],
            str(plane.workspace.folder),
            f'"{socket.gethostname()}',
        ]
    DUMP.write_bytes(pack(lists, private))
    print(f"Wrote {DUMP}, {DUMP.stat().st_size // 1024} KiB.")


if __name__ == "__main__":
    main()
