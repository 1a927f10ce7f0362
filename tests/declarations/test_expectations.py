"""Expected joins, by API, command and page."""

import asyncio

import pytest

from joinwatch.sandbox.resources import NODES
from joinwatch.store.database import StoreError
from tests.checks.test_expected_join import IP, OURS, THEIRS
from tests.declarations.commands import command, page
from tests.fixtures.service import Running, uid_of
from tests.fixtures.waiting import eventually
from tests.web.api.calls import call, get, post

POLICY = "hosts: [{name: cp-1, spare: true}]"
on_postgres = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)


async def state_of(joinwatch, csr):
    return (await get(joinwatch, f"/csrs/{uid_of(csr)}"))["state"]


async def test_a_node_joins_once_with_no_rule_across_a_restart(admin, start_joinwatch):
    joinwatch = await start_joinwatch(policy=POLICY)
    done = await command(joinwatch, "expect", "w1", "--address", IP, "--token-id", "abcdef")
    assert "Expecting w1 once" in done.output
    assert (await get(joinwatch, "/nodes", name="w1"))["items"][0]["stage"] == "expected"
    await joinwatch.stop()
    ours, theirs = [await admin.file_client("w1", by=who) for who in (OURS, THEIRS)]
    joinwatch = await start_joinwatch(policy=POLICY)

    await admin.wait_for_certificate(ours)
    await admin.create_node("w1", [IP])
    serving = await admin.file_serving("w1", ["w1", IP])
    await admin.wait_for_certificate(serving)

    await admin.delete(NODES, "w1")
    again = await admin.file_client("w1", by=OURS)
    assert "has used that" in (await joinwatch.verdict(again, "review")).headline
    assert [await state_of(joinwatch, csr) for csr in (theirs, again)] == ["pending"] * 2
    (held,) = (await get(joinwatch, "/expectations"))["items"]
    used = held["state"], held["client_csr_uid"], held["serving_csr_uid"]
    assert used == ("used", uid_of(ours), uid_of(serving))
    actors = [entry.actor for entry in await joinwatch.ledger(outcome="approved")]
    assert actors == [f"expectation:{held['by']}"] * 2
    assert [e.action for e in await joinwatch.ledger(node="w1", outcome="done")] == ["expect-join"]
    assert "serving request" in await page(joinwatch, "/expected")


async def test_a_pause_holds_it_and_another_approver_uses_it(admin, joinwatch):
    await post(joinwatch, "/automation/pause")
    await post(joinwatch, "/expectations", node="w1", addresses=[IP])
    csr = await admin.file_client("w1")
    plan = await eventually(joinwatch.cluster.automation.plan_for, uid_of(csr))
    assert plan.holding == "paused"
    assert "Resume automation" in await page(joinwatch, "")
    assert await joinwatch.outcomes(csr) == []

    await admin.approve(csr)
    await admin.create_node("w1", [IP])
    serving = await admin.file_serving("w1", [IP])
    await post(joinwatch, "/automation/resume")

    await admin.wait_for_certificate(serving)


async def test_one_that_runs_out_is_a_problem_and_approves_nothing(admin, start_joinwatch):
    joinwatch = await start_joinwatch(policy=POLICY + "\nautomation: {dry_run: true}")
    csr = await admin.file_client("w1")
    await joinwatch.verdict(csr, "review")
    await post(joinwatch, "/expectations", node="w1", expires_in_seconds=1)
    await joinwatch.verdict(csr, "verified")

    await joinwatch.verdict(csr, "review")
    (problem,) = await eventually(joinwatch.cluster.problems.open)

    assert (problem.cause, problem.node) == ("machine-without-node", "w1")
    assert joinwatch.cluster.automation.plan_for(uid_of(csr)) is None
    assert "Ran out unused" in await page(joinwatch, "/expected")
    assert "no longer" in (await command(joinwatch, "expect", "w1", "--cancel")).output
    await eventually(lambda: not joinwatch.cluster.problems.open())
    await call(joinwatch, "DELETE", "/expectations/w1", 404)


async def test_the_page_makes_and_cancels_one_and_never_shows_a_token(joinwatch):
    form = {"switch": "expect", "node": "w1", "addresses": f"{IP}, w1.example.com", "wait": "30m"}
    refused = await page(joinwatch, "/expected", 400, token_id="abcdef.0123456789abcdef", **form)
    assert "w1.example.com" in refused
    assert "0123456789" not in refused
    assert "Token abcdef" in await page(joinwatch, "/expected", token_id="abcdef", **form)
    assert "No join is expected" in await page(joinwatch, "/expected", switch="cancel", node="w1")
    assert "cancelled the expected join of" in await page(joinwatch, "/audit")


async def test_while_the_database_is_down_nothing_is_used_or_lifted(admin, joinwatch, monkeypatch):
    def down():
        raise StoreError("the database is down")

    await post(joinwatch, "/expectations", node="w1")
    await post(joinwatch, "/nodes/w2/quarantine", reason="Stolen")
    with monkeypatch.context() as outage:
        for way in ("read", "write"):
            outage.setattr(joinwatch.cluster.store.database, way, down)
        expected, quarantined = await admin.file_client("w1"), await admin.file_client("w2")
        await joinwatch.verdict(quarantined, "blocked")
        assert (await joinwatch.decide(expected)).outcome == "unavailable"
        await post(joinwatch, "/expectations", 503, node="w3")
        await post(joinwatch, "/nodes/w2/release", 503)
        assert (await get(joinwatch, "/nodes/w2/quarantine"))["quarantined"]
        assert joinwatch.view.requests.get(uid_of(expected)).waiting
    assert (await joinwatch.decide(expected)).outcome in ("approved", "already-decided")
    await admin.wait_for_certificate(expected)


@on_postgres
async def test_a_leader_that_has_not_heard_approves_nothing(
    admin, start_joinwatch, database_url, deaf
):
    policy = "rules: [{name: r, nodes: [rule-*], networks: [192.0.2.0/24], auto: [client]}]"
    leader = await start_joinwatch(database=database_url, policy=policy)
    await eventually(lambda: leader.cluster.recorder.leading)
    other = await start_joinwatch(database=database_url, policy=policy)

    await post(leader, "/expectations", node="w1")
    await call(other, "DELETE", "/expectations/w1")
    cancelled = await admin.file_client("w1")
    await eventually(lambda: not leader.view.declared.expectations)
    await post(other, "/expectations", node="rule-1", token_id="abcdef")
    theirs = await admin.file_client("rule-1", by=THEIRS)

    for csr in (cancelled, theirs):
        await leader.verdict(csr, "review")
        assert await leader.outcomes(csr) == []

    await post(other, "/automation/pause")
    ours = await admin.file_client("rule-1", by=OURS)
    await eventually(lambda: leader.cluster.pause.by)
    assert await leader.outcomes(ours) == []


@on_postgres
async def test_two_replicas_cannot_use_it_twice(admin, start_joinwatch, database_url, deaf):
    policy = POLICY + "\nautomation: {dry_run: true}"
    replicas = [await start_joinwatch(database=database_url, policy=policy) for _ in range(2)]
    await post(replicas[0], "/expectations", node="w1")
    await replicas[1].cluster.declarations.reload()
    requests = [await admin.file_client("w1", by=OURS), await admin.file_client("w1", by=THEIRS)]
    # Each replica's watch has shown only one of the two, so nothing but the store can object.
    for replica, hidden in zip(replicas, reversed(requests), strict=True):
        await replica.seen(requests[1])
        replica.view.requests.remove(uid_of(hidden))

    answers = await asyncio.gather(*map(Running.decide, replicas, requests))

    assert sorted(answer.outcome for answer in answers) == ["approved", "reason-needed"]
