"""The signed webhook: alerts and the ledger, through outages, a kill and a change of leader."""

import asyncio
import base64
import json

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from joinwatch.formats.history.chain import ChainVerifier
from joinwatch.formats.history.jsonl import decode_line
from joinwatch.model.history import Fact
from joinwatch.model.settings import NotificationSettings
from joinwatch.model.value import now
from joinwatch.sandbox.resources import CSRS
from joinwatch.workflows.notifications.ledger_stream import Position
from joinwatch.workflows.notifications.targets import configured_targets
from tests.faults.steps import get, must_approve, post
from tests.fixtures.waiting import eventually
from tests.notifications.receiver import HIDDEN, SECRET, WAITING, message, workers
from tests.web.test_metrics import scrape, shows


async def test_each_secret_signs_and_no_other(receiver):
    second, stranger = ("whsec_" + base64.b64encode(b * 25).decode() for b in (b"a", b"b"))
    settings = NotificationSettings(webhook=receiver.url, webhook_secret=f"{SECRET} {second}")
    [target] = configured_targets(settings)
    await target.send(message(workers(250)), None)
    await target.endpoint.close()
    [(call, body)] = receiver.taken
    [event] = receiver.events()
    assert Webhook(second).verify(body, dict(call.headers)) == event
    with pytest.raises(WebhookVerificationError):
        Webhook(stranger).verify(body, dict(call.headers))
    assert event["type"] == "problem.opened"
    assert (len(event["data"]["nodes"]), event["data"]["node_count"]) == (200, 250)


async def holds_every_entry(receiver, joinwatch):
    """Without repeats, what it took is the whole chain, in order."""

    async def reached():
        stored = (await get(joinwatch, "/audit?limit=1000"))["items"]
        taken = {entry["hash"]: entry for entry in receiver.entries()}
        assert list(taken) == [entry["hash"] for entry in sorted(stored, key=lambda e: e["seq"])]
        return taken

    chain = ChainVerifier("sandbox")
    for entry in (await eventually(reached)).values():
        chain.add(decode_line(json.dumps(entry).encode()))
    return chain.head.seq


async def add_entries(joinwatch, pairs=1):
    for verb in ("pause", "resume") * pairs:
        assert (await post(joinwatch, f"/automation/{verb}"))[0] == 200


async def warning_of(joinwatch):
    warnings = (await get(joinwatch))["warnings"]
    return next((each["message"] for each in warnings if each["concern"] == "notifications"), None)


async def test_the_receiver_holds_every_entry_after_its_outage_and_our_kill(
    admin, start_process, start_joinwatch, receiver, tmp_path
):
    first = await start_process(JOINWATCH_WEBHOOK=receiver.url, JOINWATCH_WEBHOOK_SECRET=SECRET)
    await add_entries(first)
    taken = await holds_every_entry(receiver, first)

    receiver.status, receiver.text = 503, receiver.url
    await add_entries(first, 2)
    assert '"webhook": it answered HTTP 503' in await eventually(warning_of, first)
    await shows(first, {"notification_target_up webhook": 0, "notifications_waiting webhook": 4})
    calls = len(receiver.calls)
    receiver.answering.clear()
    await eventually(lambda: len(receiver.calls) > calls)
    # The decision is made while a delivery hangs.
    await must_approve(first, await admin.file_client("worker-1"))
    shown = json.dumps([await get(first), await get(first, "/notifications"), await scrape(first)])
    await first.kill()
    files = await asyncio.to_thread(lambda: [f.read_bytes() for f in tmp_path.glob("*.db*")])
    assert files
    for secret in (HIDDEN, SECRET[6:]):
        assert secret not in f"{shown} {first.output} {files}"

    receiver.status = 200
    receiver.answering.set()
    second = await start_joinwatch(notifications=receiver.as_webhook)
    assert await holds_every_entry(receiver, second) == taken + 6
    assert [entry["seq"] for entry in receiver.entries()].count(1) == 1
    await shows(second, {"notification_target_up webhook": 1, "notifications_waiting webhook": 0})
    assert await warning_of(second) is None

    # The stored position names an entry that the history no longer has.
    await second.stop()
    third = await start_joinwatch()
    lost = Fact("ledger-position:webhook", "", now(), Position(2, "f" * 64))
    await third.cluster.store.share([lost], "test")
    await third.stop()
    receiver.taken.clear()
    await holds_every_entry(receiver, await start_joinwatch(notifications=receiver.as_webhook))


async def test_only_the_leader_sends_and_the_next_goes_on(
    admin, start_joinwatch, postgres_url, receiver, hurried
):
    settings = {"database": postgres_url, "notifications": receiver.as_webhook, "grace_seconds": 0}
    request = await admin.file_client("worker-1")
    leader = await start_joinwatch(**settings)
    [opened] = await eventually(receiver.alerts)
    assert (opened["data"]["cause"], opened["data"]["nodes"]) == (WAITING, ["worker-1"])
    async with leader.http.get(opened["data"]["link"].removeprefix(leader.url)) as page:
        assert "worker-1" in await page.text()
    follower = await start_joinwatch(**settings)
    await add_entries(follower)
    await holds_every_entry(receiver, follower)

    receiver.status = 500
    await add_entries(leader)
    assert "HTTP 500" in await eventually(warning_of, follower)
    [status] = follower.cluster.notifier.status()
    assert (status.delivered, status.failed) == (0, 0)
    await leader.stop()
    receiver.status = 200
    await add_entries(follower)
    last = await holds_every_entry(receiver, follower)
    assert [entry["seq"] for entry in receiver.entries()] == list(range(1, last + 1))
    assert await warning_of(follower) is None

    await admin.delete(CSRS, request["metadata"]["name"])
    await eventually(lambda: receiver.alerts()[1:])
    assert [event["type"] for event in receiver.alerts()] == ["problem.opened", "problem.resolved"]
