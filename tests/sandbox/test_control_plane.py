import asyncio
import json
import signal
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web

from joinwatch.sandbox.access import rule
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.client import Client
from joinwatch.sandbox.commands import AuditWebhook
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.errors import ApiError, SandboxError
from joinwatch.sandbox.processes import free_port
from joinwatch.sandbox.resources import CSRS, NODES
from joinwatch.sandbox.staged_node import StagedNode
from tests.fixtures.waiting import eventually

OWNER = """
import json, signal, time
from joinwatch.sandbox.control_plane import ControlPlane
signal.signal(signal.SIGINT, signal.default_int_handler)
with ControlPlane() as plane:
    print(json.dumps([str(plane.workspace.folder), plane.workspace.pids()]), flush=True)
    time.sleep(300)
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.fixture
def owner():
    with subprocess.Popen([sys.executable, "-c", OWNER], stdout=subprocess.PIPE) as process:
        yield process
        process.kill()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "SIGKILL"])
async def test_nothing_outlives_its_owner(owner, ending):
    folder, pids = json.loads(await asyncio.to_thread(owner.stdout.readline))
    assert [is_running(pid) for pid in pids.values()] == [True] * 3

    owner.send_signal(ending)

    await eventually(lambda: not any(map(is_running, pids.values())))
    await eventually(lambda: not Path(folder).exists())


def test_a_failed_start_quotes_the_program_and_leaves_nothing():
    plane = ControlPlane(api_server_flags=["--no-such-flag"])
    with pytest.raises(SandboxError, match=r"kube-apiserver exited: .*no-such-flag"), plane:
        pass
    assert not plane.workspace.folder.exists()
    assert plane.workspace.pids() == {}


async def test_a_service_account_has_the_rules_it_was_last_given(control_plane, admin):
    await admin.create_node("worker-1")
    token = control_plane.service_account_token("reader", [rule("", "nodes", "list")])
    tls = control_plane.ssl_context()
    tls.verify_flags |= ssl.VERIFY_X509_STRICT  # The default from Python 3.13 on.

    async def may_list(resource):
        try:
            await reader.items(resource)
        except ApiError as error:
            return error.status != 403
        return True

    async def rules_are_swapped():
        return await may_list(CSRS) and not await may_list(NODES)

    async with Client(control_plane.url, tls, token) as reader:
        await eventually(may_list, NODES)
        assert not await may_list(CSRS)
        rules = [rule("certificates.k8s.io", "certificatesigningrequests", "list")]
        control_plane.set_rules("reader", rules)
        await eventually(rules_are_swapped)
    assert control_plane.kubectl("get", "nodes", "-oname") == "node/worker-1\n"


async def test_a_restart_keeps_objects_and_signer_and_can_add_a_webhook(
    start_control_plane, aiohttp_server
):
    plane = await start_control_plane(node_lifecycle=True)
    refused = set()

    async def receive(request):
        for event in (await request.json())["items"]:
            if event["user"].get("username") == "system:anonymous":
                refused.add((request.headers["Authorization"], event["objectRef"].get("name")))
        return web.Response()

    app = web.Application(client_max_size=2**24)
    app.router.add_post("/", receive)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*plane.serving_files())
    receiver = await aiohttp_server(app, port=free_port(), ssl=tls)

    staged = StagedNode(plane, "worker-1", calls_anonymously=True, backoff=0.2)
    async with Admin(plane) as admin, staged as node:
        request = await node.client.filed()
        plane.audit = AuditWebhook(f"https://127.0.0.1:{receiver.port}/", "ingest")
        await asyncio.to_thread(plane.restart_api_server)
        await eventually(lambda: ("Bearer ingest", "worker-1") in refused)

        await admin.approve(request)
        await eventually(node.ready.is_set)
        assert node.client.requests == [request]


async def test_kubeadms_bindings_approve_a_client_request(control_plane, admin):
    await asyncio.to_thread(control_plane.set_auto_approval, True)
    request = await admin.file_client("worker-1")
    await admin.wait_for_certificate(request)
    approved = await admin.get(CSRS, request["metadata"]["name"])
    assert approved["status"]["conditions"][0]["reason"] == "AutoApproved"
