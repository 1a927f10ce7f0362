"""The real `joinwatch demo` process, in a process group and a temporary folder of its own."""

import asyncio
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import aiohttp
import pytest

from joinwatch.sandbox import binaries
from joinwatch.sandbox.incidents.scenes import SIGNS
from tests.fixtures.process import JOINWATCH
from tests.fixtures.service import TOKEN
from tests.fixtures.waiting import eventually
from tests.incidents.oncall import OnCall

DECOY = "Not a kubeconfig, a policy or a key.\n"


class Demo:
    def __init__(self, folder):
        self.home, self.scratch, self._log = folder / "home", folder / "scratch", folder / "output"
        self.home.mkdir()
        self.scratch.mkdir()
        decoy = self.home / "decoy"
        decoy.write_text(DECOY)
        ours = ("KUBECONFIG", "CONTEXT", "POLICY", "SIGNING_KEY", "TLS_CERT", "AUTH")
        self.environment = {f"JOINWATCH_{name}": str(decoy) for name in ours} | {
            "KUBECONFIG": str(decoy),
            "JOINWATCH_DATABASE": f"sqlite:///{self.home}/history.db",
            "JOINWATCH_CACHE": str(binaries.cache_folder()),
            "JOINWATCH_TOKEN": TOKEN,
            "HOME": str(self.home),
            "TMPDIR": str(self.scratch),
        }
        self.child = None

    def start(self, listen="127.0.0.1:0", program=(JOINWATCH,)):
        with self._log.open("w") as log:
            self.child = subprocess.Popen(
                [*program, "demo", "--listen", listen],
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    async def says(self, text):
        await eventually(lambda: text in self.output or self.child.poll() is not None, timeout=200)
        assert text in self.output

    def programs(self):
        """Those that work in its folder."""
        found = []
        for link in Path("/proc").glob("[0-9]*/cwd"):
            with suppress(OSError):
                if link.readlink().is_relative_to(self.scratch):
                    found.append(link.parent.name)
        return found

    async def ends_without_a_trace(self, status=0):
        assert await asyncio.to_thread(self.child.wait, 60) == status, self.output
        assert "Traceback" not in self.output
        assert self.programs() == []
        assert list(self.scratch.iterdir()) == []
        assert {path.name: path.read_text() for path in self.home.iterdir()} == {"decoy": DECOY}


@pytest.fixture
def demo(tmp_path):
    binaries.install(*binaries.CONTROL_PLANE)
    made = Demo(tmp_path)
    yield made
    made.child.kill()
    made.child.wait()


async def test_the_demo_shows_five_incidents_and_a_node_joins(demo):
    demo.start()
    await demo.says("Ctrl-C")
    link, url = re.search(r"Sign in: ((http://[^/]+)\S+)", demo.output).groups()
    assert re.search(
        r"kubectl certificate approve \S+\n.*denied the request.*API server's name", demo.output
    )
    export_line = re.search(r"^export .*", demo.output, re.MULTILINE)[0]

    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
        overview = await (await browser.get(link)).text()
    for name in ("worker-1", "infra-1", "metal-1", "name-signer", "cp-1", "ec2.internal", "edge-1"):
        assert name in overview
    assert "batch-7xk2p" in overview

    async with aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {TOKEN}"}) as http:
        oncall = OnCall(http, export_line)
        assert await oncall.roots() == SIGNS
        verdicts = {row["node"]: row["newest"]["verdict"] for row in await oncall.items("backlog")}
        assert verdicts.pop("edge-1") == "blocked"
        assert set(verdicts.values()) == {"verified", "consistent"}
        assert await oncall.click_approve("edge-1", "serving") == 422

        assert await oncall.click_approve("worker-1", "client") == 200
        assert await oncall.click_approve("worker-1", "serving") == 200
        await oncall.paste("oc wait --for=condition=Ready node/worker-1 --timeout=60s")
        await oncall.sees_no_problem(node="worker-1")

    assert len(demo.programs()) == 3
    os.killpg(demo.child.pid, signal.SIGINT)
    await demo.ends_without_a_trace()


@pytest.mark.parametrize(
    ("moment", "number"),
    [
        ("Starting a Kubernetes", signal.SIGINT),
        ("Starting joinwatch", signal.SIGTERM),
        ("Staging", signal.SIGINT),
    ],
)
async def test_signals_during_the_start_leave_nothing(demo, moment, number):
    demo.start()
    await demo.says(moment)
    await eventually(demo.programs)
    os.killpg(demo.child.pid, number)
    os.killpg(demo.child.pid, number)
    await demo.ends_without_a_trace()
    assert "Sign in" not in demo.output


async def test_a_taken_port_is_one_line_before_anything_is_fetched(demo):
    demo.environment["JOINWATCH_CACHE"] = str(demo.home / "cache")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        demo.start(f"127.0.0.1:{taken.getsockname()[1]}")
        await demo.ends_without_a_trace(2)
    [line] = demo.output.splitlines()
    assert "the port is in use" in line


WITHOUT_THE_EXTRA = (
    "import sys; sys.modules['rattler'] = None; from joinwatch.cli.main import main; main()"
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (("-c", WITHOUT_THE_EXTRA), "The sandbox fetches its programs with py-rattler"),
        ((Path(__file__).with_name("like_windows.py"),), "needs Linux, and this is Windows."),
    ],
)
async def test_where_the_sandbox_cannot_run_it_shows_the_dump(demo, tmp_path, arguments, why):
    demo.environment["JOINWATCH_CACHE"] = str(tmp_path / "cache")
    demo.start(program=(sys.executable, *arguments))
    await demo.says("Ctrl-C stops")
    assert why in demo.output.partition("This demo is read-only.")[2]
    url = re.search(r"Sign in: (http://[^/]+)", demo.output)[1]
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with aiohttp.request("GET", f"{url}/clusters/sandbox", headers=headers) as response:
        page = await response.text()
    assert why in page
    assert "read-only, and its nodes and times are staged" in page
    demo.child.send_signal(signal.SIGINT)
    await demo.ends_without_a_trace()
