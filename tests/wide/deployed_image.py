"""The image with the settings of compose and of the chart. test_image.py builds it and runs these.

The settings are read from the rendered files. The test plays the engine's or the kubelet's part.
"""

import asyncio
import json
import os
import shutil
from contextlib import closing

import aiohttp
import pytest

from joinwatch.sandbox.postgres import Postgres
from joinwatch.sandbox.processes import Workspace
from tests.deploy.test_chart_installed import install, pod_of, token_of
from tests.deploy.tools import ROOT, only, tool
from tests.fixtures.service import TOKEN, uid_of
from tests.fixtures.waiting import eventually
from tests.web.auth.people import APPROVER
from tests.wide.image import Container

__all__ = ["install"]

URL = "http://127.0.0.1:8080"


@pytest.fixture
def container():
    with closing(Workspace("image")) as workspace:
        made = Container("localhost/joinwatch:service", workspace)
        yield made
        print(made.output)
        made.remove()


def folder_of(path, files=(), *, group=0, mode=0o755):
    path.mkdir()
    for name, text in dict(files).items():
        (path / name).write_text(text)
        (path / name).chmod(0o644)
    os.chown(path, 0, group)
    path.chmod(mode)
    return path


async def get(http, path):
    async with http.get(path) as response:
        assert response.status == 200, await response.text()
        return await (response.json() if "json" in response.content_type else response.text())


async def live_cluster(http, container):
    async def name():
        if "exit status" in container.output:
            pytest.fail(container.output)
        try:
            [cluster] = (await get(http, "/api/v1/clusters"))["items"]
        except aiohttp.ClientConnectionError:
            return None
        return cluster["state"] == "live" and cluster["name"]

    return await eventually(name, timeout=180, interval=0.5)


async def approve_and_restart(container, start, admin, token, check):
    """Returns the cluster's name and the approver's. The history and its key must last."""
    csr = await admin.file_client("worker-1")
    async with aiohttp.ClientSession(URL, headers={"Authorization": f"Bearer {token}"}) as http:
        start()
        name = await live_cluster(http, container)
        await check(http)
        assert container.execute("id", "-u").stdout == "10001\n"
        assert "Read-only file system" in container.execute("touch", "/opt/joinwatch/x").stderr
        assert "worker-1" in await get(http, f"/clusters/{name}/backlog")
        assert await get(http, "/static/app.css")
        answer = await http.post(f"/api/v1/clusters/{name}/csrs/{uid_of(csr)}/approve")
        assert answer.status == 200, await answer.text()
        assert await admin.wait_for_certificate(csr)
        key = await get(http, "/api/v1/signing-key")
        await asyncio.to_thread(container.stop)

        start()
        await live_cluster(http, container)
        assert await get(http, "/api/v1/signing-key") == key
        [entry] = (await get(http, f"/api/v1/clusters/{name}/audit?outcome=approved"))["items"]
        await asyncio.to_thread(container.stop)
    return name, entry["actor"]


@pytest.fixture
def compose_database():
    server = Postgres()
    server.port = 5432
    with server:
        server.sql("CREATE DATABASE joinwatch")
        yield server


async def test_as_compose_runs_it(control_plane, admin, container, compose_database, tmp_path):
    config = folder_of(tmp_path / "config", {"kubeconfig": control_plane.kubeconfig.read_text()})
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    (tmp_path / ".env").write_text(
        f"POSTGRES_PASSWORD={compose_database.password}\n"
        f"JOINWATCH_TOKEN={TOKEN}\nCONFIG_FOLDER={config}\n"
    )
    (tmp_path / "hosts").write_text("127.0.0.1 localhost postgres\n")
    rendered = tool("docker-compose", "config", "--format=json", cwd=tmp_path).stdout
    service = json.loads(rendered)["services"]["joinwatch"]
    assert not any(map(service.get, ("command", "entrypoint", "user")))
    writable, readable = {}, {"/etc/hosts": tmp_path / "hosts"}
    for volume in service["volumes"]:
        place = volume["target"]
        source = volume["source"] if volume["type"] == "bind" else container.named_volume(place)
        (readable if volume.get("read_only") else writable)[place] = source

    def start():
        container.start(
            env=service["environment"],
            read_only=service["read_only"],
            writable=writable,
            readable=readable,
            tmpfs=service["tmpfs"],
        )

    async def is_healthy(_):
        checked = await asyncio.to_thread(container.execute, *service["healthcheck"]["test"][1:])
        assert checked.returncode == 0, checked.stderr

    names = await approve_and_restart(container, start, admin, TOKEN, is_healthy)
    assert names == ("sandbox", "admin")


async def test_as_the_chart_runs_it(control_plane, admin, container, install, tmp_path):
    objects = await install("image", {})
    pod = pod_of(objects)
    [spec], security = pod["containers"], pod["securityContext"]
    assert not spec.get("command")
    assert not spec["env"]
    account = {
        "token": token_of(control_plane, pod["serviceAccountName"]),
        "ca.crt": control_plane.authority.pem.decode(),
    }
    writable = {}
    readable = {
        "/var/run/secrets/kubernetes.io/serviceaccount": folder_of(tmp_path / "account", account)
    }
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for mount in spec["volumeMounts"]:
        name = mount["name"]
        files = only(objects, "ConfigMap")["data"] if "configMap" in volumes[name] else {}
        # The kubelet leaves a volume to root, and opens it to the pod's fsGroup.
        source = folder_of(tmp_path / name, files, group=security["fsGroup"], mode=0o2775)
        (readable if mount.get("readOnly") else writable)[mount["mountPath"]] = source

    def start():
        container.start(
            args=spec["args"],
            env={
                "KUBERNETES_SERVICE_HOST": "127.0.0.1",
                "KUBERNETES_SERVICE_PORT": control_plane.port,
            },
            user=(security["runAsUser"], security["runAsGroup"]),
            read_only=spec["securityContext"]["readOnlyRootFilesystem"],
            writable=writable,
            readable=readable,
        )

    async def passes_its_probes(http):
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            await eventually(get, http, spec[probe]["httpGet"]["path"])

    person = control_plane.service_account_token("alice", APPROVER)
    names = await approve_and_restart(container, start, admin, person, passes_its_probes)
    assert names == ("in-cluster", "system:serviceaccount:default:alice")
