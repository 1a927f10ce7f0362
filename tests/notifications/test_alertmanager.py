"""Against Debian's Alertmanager, which passes what it makes of our alerts on to a receiver."""

import asyncio
import json
import shutil
from datetime import datetime, timedelta

import aiohttp
import pytest

from joinwatch.model.settings import NotificationSettings
from joinwatch.model.value import now
from joinwatch.sandbox.processes import Workspace, free_port
from joinwatch.sandbox.resources import CSRS
from joinwatch.workflows.notifications.targets.alertmanager import Alertmanager, payload
from tests.faults.steps import post
from tests.fixtures.service import QUICK
from tests.fixtures.waiting import eventually
from tests.notifications.receiver import START, WAITING, message, problem

PROGRAM = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")


class RealAlertmanager:
    def __init__(self, workspace, receiver):
        route = {
            "receiver": "r",
            "group_by": ["..."],
            "group_wait": "0s",
            "group_interval": "200ms",
        }
        receivers = [{"name": "r", "webhook_configs": [{"url": receiver.url}]}]
        config = workspace.write("config.yml", json.dumps({"route": route, "receivers": receivers}))
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        self._workspace = workspace
        self._command = [
            PROGRAM,
            f"--config.file={config}",
            f"--storage.path={config.parent / 'data'}",
            f"--web.listen-address={address}",
            "--cluster.listen-address=",
        ]

    async def restart(self):
        if self._workspace.pids():
            await asyncio.to_thread(self._workspace.stop, "alertmanager")
        self._workspace.start("alertmanager", self._command)

    async def firing(self, *names):
        """Wait until exactly these fire, and return them by name."""

        async def reached():
            try:
                async with aiohttp.request("GET", f"{self.url}/api/v2/alerts") as response:
                    found = {each["labels"]["alertname"]: each for each in await response.json()}
            except aiohttp.ClientError as error:
                raise AssertionError(error) from None
            assert sorted(found) == sorted(names)
            return [found]

        return (await eventually(reached))[0]


@pytest.fixture
async def alertmanager(receiver):
    if not PROGRAM:
        pytest.skip("Debian's prometheus-alertmanager package is missing")
    workspace = Workspace("alertmanager")
    try:
        await (real := RealAlertmanager(workspace, receiver)).restart()
        await real.firing()
        yield real
    finally:
        workspace.close()


async def test_an_alert_fires_outlasts_blindness_and_restarts_and_is_resolved(
    admin, start_joinwatch, proxy, alertmanager, receiver, hurried, monkeypatch
):
    def passed_on(name):
        found = (alert for body in receiver.bodies() for alert in body["alerts"])
        return [each["status"] for each in found if each["labels"]["alertname"] == name]

    monkeypatch.setattr(Alertmanager, "repeat_seconds", 0.5)
    settings = {
        "notifications": NotificationSettings(alertmanagers=(alertmanager.url,)),
        "web": {"external_url": "https://joinwatch.example.com/"},
        "kubeconfig": proxy.write_kubeconfig(),
        "grace_seconds": 0,
        "timing": QUICK,
    }
    requests = [await admin.file_client(f"worker-{number}") for number in range(3)]
    first = await start_joinwatch(**settings)
    alert = (await alertmanager.firing("JoinwatchProblem"))["JoinwatchProblem"]
    labels = {"cluster": "sandbox", "cause": WAITING, "severity": "critical"}
    assert alert["labels"] == {"alertname": "JoinwatchProblem"} | labels
    assert alert["annotations"]["nodes"] == "worker-0, worker-1, worker-2"
    assert alert["annotations"]["next_step"]
    link = f"https://joinwatch.example.com/clusters/sandbox/problems?cause={WAITING}"
    assert alert["generatorURL"] == link
    assert datetime.fromisoformat(alert["endsAt"]) > now() + timedelta(hours=23)
    await eventually(lambda: passed_on("JoinwatchProblem") == ["firing"])

    proxy.unavailable(times=None)
    proxy.drop_connections()
    await alertmanager.firing("JoinwatchProblem", "JoinwatchCannotSee")
    for request in requests:
        await admin.delete(CSRS, request["metadata"]["name"])
    await alertmanager.restart()
    again = await alertmanager.firing("JoinwatchProblem", "JoinwatchCannotSee")
    assert "as last seen" in again["JoinwatchProblem"]["annotations"]["description"]
    await first.stop()
    assert "resolved" not in passed_on("JoinwatchProblem")

    proxy.clear()
    second = await start_joinwatch(**settings)
    await alertmanager.firing()
    for name in ("JoinwatchProblem", "JoinwatchCannotSee"):
        await eventually(lambda name=name: "resolved" in passed_on(name))
    assert (await post(second, "/notifications/test"))[1]["targets"][0]["delivered"]
    await alertmanager.firing("JoinwatchTest")


def test_annotations_carry_no_slack_markup_for_alertmanager_to_pass_on():
    name = "<!channel><@U1><https://example.com|x>"
    sent = payload(message([problem(name, command=f"echo '{name}'")]), None, START)["annotations"]
    assert sent["nodes"] == "< !channel>< @U1>< https://example.com|x>"
    assert "command" not in sent
    usual = payload(message([problem("w", command="ssh <address> true")]), None, START)
    assert usual["annotations"]["command"] == "ssh <address> true"


def test_a_cluster_whose_clock_is_ahead_gives_no_start_after_the_end():
    sent = payload(message([problem("w", since=999)], "resolved"), None, START)
    assert sent["startsAt"] == sent["endsAt"] == "2026-01-05T08:01:00Z"
