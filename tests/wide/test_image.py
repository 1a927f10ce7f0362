"""The container image, built from the Dockerfile and run. This needs root."""

import asyncio
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import aiohttp
import pytest

from joinwatch.sandbox import binaries
from joinwatch.sandbox.processes import Workspace, free_port
from tests.deploy.tools import ROOT, tool
from tests.fixtures.own_network import in_new_network
from tests.fixtures.waiting import eventually
from tests.wide import image

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


@pytest.fixture(autouse=True)
def tools():
    image.require_tools()


def test_the_service_approves_as_compose_and_the_chart_run_it():
    """In a network of its own, where it can listen on every address at its usual port."""
    image.build("service")
    # That network has no way out, so fetch the programs first.
    binaries.install(*binaries.CONTROL_PLANE)
    binaries.install(*binaries.POSTGRESQL, for_other_users=True)
    tool("helm", "version")
    command = in_new_network(sys.executable, "-m", "pytest", "-q", "tests/wide/deployed_image.py")
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


async def test_the_demo_fetches_its_control_plane_and_approves():
    """It needs the network, so it is told to listen on loopback alone."""
    name, address = await asyncio.to_thread(image.build, "demo"), f"127.0.0.1:{free_port()}"
    with closing(Workspace("image")) as workspace:
        container = image.Container(name, workspace)
        try:
            assert container.config["Cmd"] == ["demo", "--listen", "0.0.0.0:8080"]
            resolver = {name: Path(name) for name in ("/etc/resolv.conf", "/etc/hosts")}
            container.start(
                args=["demo", "--listen", address],
                read_only=False,
                writable={"/cache": container.named_volume("/cache")},
                readable=resolver | image.own_trust(),
            )
            ended = re.compile("Ctrl-C stops the demo|exit status")
            await eventually(lambda: ended.search(container.output), timeout=900, interval=1)
            link = re.search(r"/login\?token=(\S+)", container.output)
            assert link, container.output
            headers = {"Authorization": f"Bearer {link[1]}"}
            async with aiohttp.ClientSession(f"http://{address}", headers=headers) as http:
                [cluster] = (await (await http.get("/api/v1/clusters")).json())["items"]
                api = f"/api/v1/clusters/{cluster['name']}"
                backlog = await (await http.get(f"{api}/backlog?node=worker-1")).json()
                answer = await http.post(
                    f"{api}/csrs/{backlog['items'][0]['newest']['uid']}/approve"
                )
                assert (await answer.json())["outcome"] == "approved"
            await asyncio.to_thread(container.stop)
        finally:
            container.remove()
