"""What happens around the reader of docs/walkthrough.md: its cluster, its nodes and its edits."""

import asyncio

import aiohttp
import yaml

from joinwatch.sandbox.incidents.stage import Stage
from joinwatch.sandbox.resources import CSRS
from joinwatch.sandbox.staged_node import StagedNode
from tests.fixtures.waiting import eventually

PAGE = "docs/walkthrough.md"
_ANONYMOUS = (
    "Jan 12 09:14:0{0} worker-2 kubelet[912]: E0112 09:14:0{0}.118204     912 "
    'kubelet_node_status.go:107] "Unable to register node with API server" err="nodes is '
    r"forbidden: User \"system:anonymous\" cannot create resource \"nodes\" in API group \"\" at "
    'the cluster scope" node="worker-2"\n'
)


def administrators_shell(plane):
    kubeconfig = plane.write_kubeconfig(context="lab")
    return plane.kubectl_environment() | {"KUBECONFIG": str(kubeconfig)}


async def follow(reader, plane):
    """From the block after the installation to the end of the page."""
    try:
        async with Stage(plane) as stage, aiohttp.ClientSession(reader.url) as http:
            story = _Story(reader, stage, http)
            await story.look_and_explain()
            await story.approve()
            await story.write_a_policy()
            await story.automate()
            await story.turn_on_the_gate()
        assert reader.blocks == []
    finally:
        # Other tests share the control plane.
        await asyncio.to_thread(plane.kubectl, "delete", "validatingwebhookconfiguration", "--all")


class _Story:
    def __init__(self, reader, stage, http):
        self.reader, self.stage, self.http = reader, stage, http
        self.folder = reader.home / "joinwatch-tour"

    async def look_and_explain(self):
        reader, admin = self.reader, self.stage.admin
        role = {"node-role.kubernetes.io/control-plane": ""}
        await admin.create_node("cp-1", ["192.0.2.11"], labels=role)
        await admin.create_node("worker-1", ["192.0.2.21"])
        reader.finds(await self._power_on("worker-2", "192.0.2.22"))
        await reader.types("joinwatch --version")
        await reader.types("joinwatch status", status=1)
        (self.folder / "kubelet.log").write_text("".join(map(_ANONYMOUS.format, range(3))))
        await reader.types("joinwatch explain")

    async def approve(self):
        reader = self.reader
        await reader.types("> token")
        await self._serve("joinwatch serve")
        await reader.types("joinwatch show")
        await reader.types("joinwatch approve")
        await self._shows_up(await self.stage.nodes["worker-2"].serving.filed())
        await reader.types("joinwatch backlog")
        await reader.types("joinwatch wait worker-2")

    async def write_a_policy(self):
        reader, policy = self.reader, self.folder / "policy.yaml"
        await reader.types("joinwatch policy init")
        edited, expected = reader.take("yaml"), yaml.safe_load(policy.read_text())
        expected["hosts"].append({"name": "worker-3", "addresses": ["192.0.2.23"]})
        expected["rules"][0]["auto"].insert(0, "client")
        assert yaml.safe_load(edited) == expected
        policy.write_text(edited)
        assert "worker-3" in (await reader.types("joinwatch policy plan")).rpartition("WHY")[2]
        await self._serve("--policy")
        await self._shows_up(await self._power_on("worker-3", "192.0.2.23"))
        await reader.types("joinwatch backlog")

    async def automate(self):
        reader, policy = self.reader, self.folder / "policy.yaml"
        assert not self.stage.nodes["worker-3"].client.certificate
        policy.write_text(policy.read_text().partition("automation:")[0] + reader.take("yaml"))
        await reader.types("joinwatch wait worker-3")
        await eventually(lambda: self.stage.nodes["worker-3"].serving.certificate)
        assert "Intact" in await reader.types("joinwatch verify")
        assert "rule:known-nodes" in (self.folder / "history.jsonl").read_text()

    async def turn_on_the_gate(self):
        reader, admin = self.reader, self.stage.admin
        await reader.types("GATE_IP=")
        await self._serve("--gate warn")
        await reader.types("joinwatch gate manifest")
        await self._shows_up(request := await admin.file_client("worker-8"))
        await eventually(self._gate_warns, request)
        await reader.watches_a_colleague(status=0)
        await admin.wait_for_certificate(request)

        await self._serve("--gate strict")
        await self._shows_up(request := await admin.file_client("worker-9"))
        await reader.watches_a_colleague(status=1)
        await reader.types("joinwatch deny")
        status = (await admin.get(CSRS, request["metadata"]["name"]))["status"]
        assert [each["type"] for each in status["conditions"]] == ["Denied"]

        assert "deleted" in await reader.types("kubectl delete")
        await reader.stops_the_server()
        assert list((reader.home / ".local/share/joinwatch").iterdir())

    async def _power_on(self, name, ip):
        node = self.stage.power_on(StagedNode(self.stage.plane, name, [ip], ready_after=0))
        return await node.client.filed()

    async def _get(self, path):
        token = (self.folder / "token").read_text().strip()
        url, headers = f"/api/v1/clusters/lab{path}", {"Authorization": f"Bearer {token}"}
        async with self.http.get(url, headers=headers) as response:
            return await response.json() if response.ok else {}

    async def _serve(self, about):
        async def is_live():
            return (await self._get("")).get("state") == "live"

        await self.reader.starts_the_server(about)
        await eventually(is_live, timeout=60)

    async def _shows_up(self, request):
        self.reader.finds(request)
        await eventually(self._get, f"/csrs/{request['metadata']['uid']}")

    async def _gate_warns(self, request):
        """The API server starts to call a new webhook a moment later. A dry run shows when."""
        plane = self.stage.plane
        body = request | {"status": {"conditions": [{"type": "Approved", "status": "True"}]}}
        url = f"{plane.url}{CSRS.path(request['metadata']['name'])}/approval?dryRun=All"
        headers = {"Authorization": f"Bearer {plane.admin_token}"}
        async with (
            aiohttp.ClientSession(headers=headers) as http,
            http.put(url, json=body, ssl=plane.ssl_context()) as response,
        ):
            return "Warning" in response.headers
