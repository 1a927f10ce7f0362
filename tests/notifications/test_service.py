"""Many clusters in one process, the test message and who may send it, and dumps."""

import asyncio
import secrets

from typer.testing import CliRunner

from joinwatch.cli.main import app
from joinwatch.model.settings import AuthMode, NotificationSettings, Settings
from joinwatch.workflows.ingest.dump import settings_for_dump
from tests.faults.steps import get, post
from tests.fixtures.service import TOKEN
from tests.fixtures.waiting import eventually
from tests.notifications.receiver import SECRET, Receiver
from tests.web.auth.people import APPROVER, VIEWER, Account
from tests.web.test_metrics import two_contexts


async def test_each_cluster_has_its_own_messages_and_a_dead_target_holds_up_no_other(
    admin, control_plane, start_joinwatch, receiver, hurried, tmp_path
):
    await admin.file_client("worker-1")
    async with Receiver() as slack:
        slack.status, slack.text = 404, "no_service"
        joinwatch = await start_joinwatch(
            notifications=NotificationSettings((), slack.url, receiver.url, SECRET),
            web={"external_url": "https://joinwatch.example.com"},
            grace_seconds=0,
            **two_contexts(control_plane, tmp_path),
        )
        await eventually(lambda: len(receiver.alerts()) == len(receiver.entries()) == 2)
        for each in (receiver.entries(), [event["data"] for event in receiver.alerts()]):
            assert sorted(data["cluster"] for data in each) == ["other", "sandbox"]
        assert len({call.headers["webhook-id"] for call, _ in receiver.taken}) == 4

        # With nothing left to send, a loop has no time at which it will wake.
        loops = joinwatch.fleet.health._loops
        idle = [dog for name, (_, dog) in loops.items() if name.endswith("to webhook")]
        await eventually(lambda: [dog._deadline for dog in idle] == [float("inf")] * 4)

        arguments = ["notify", "test", "--server", joinwatch.url, "--cluster", "other"]
        done = await asyncio.to_thread(
            CliRunner().invoke, app, arguments, env={"JOINWATCH_TOKEN": TOKEN}
        )
    assert done.exit_code == 1
    # The runner also catches the log of the server, which is in this process.
    assert [line for line in done.stdout.splitlines() if not line[:1].isdigit()] == [
        "slack: not delivered: it answered HTTP 404 (no_service)",
        "webhook: delivered",
    ]
    test = receiver.alerts()[-1]
    assert test["type"] == "test"
    assert test["data"]["link"] == "https://joinwatch.example.com/clusters/other"


async def test_an_approver_may_send_a_test_even_when_read_only_and_a_viewer_may_not(
    admin, control_plane, start_joinwatch, receiver
):
    joinwatch = await start_joinwatch(
        notifications=NotificationSettings(slack_webhook=receiver.url),
        web={"auth": AuthMode.KUBERNETES, "token": ""},
        read_only=True,
    )
    for rules, status, sent in ((VIEWER, 403, 0), (APPROVER, 200, 1)):
        account = await Account(control_plane, f"user-{secrets.token_hex(4)}").create(rules)
        joinwatch.http.headers.update(account.headers)
        assert (await post(joinwatch, "/notifications/test"))[0] == status
        assert len(receiver.calls) == sent
        assert (await get(joinwatch, "/notifications"))["targets"][0]["target"] == "slack"


def test_a_dump_has_no_target():
    everything = NotificationSettings(("http://a",), "http://b", "http://c", SECRET)
    with settings_for_dump(Settings("unused", notifications=everything)) as settings:
        assert settings.notifications == NotificationSettings()
