"""The write of a decision is refused, unanswered or late."""

from datetime import timedelta

import pytest

from joinwatch.sandbox.resources import CSRS
from joinwatch.workflows.decisions import settle
from tests.faults.agreement import assert_recovered, outcomes
from tests.faults.steps import ONE_REQUEST, PUT, approve, deliver, file_known, must_approve
from tests.fixtures.service import QUICK
from tests.fixtures.waiting import eventually


@pytest.fixture
async def joinwatch(start, monkeypatch):
    monkeypatch.setattr(settle, "_IN_FLIGHT", timedelta(seconds=1))
    return await start(timing=QUICK)


@pytest.fixture
async def csr(admin, joinwatch):
    return await file_known(admin, joinwatch, "node-1")


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        pytest.param({"path": ONE_REQUEST}, ["intent", "approved"], id="on the read"),
        pytest.param(PUT, ["intent", "not-applied", "intent", "approved"], id="on the write"),
    ],
)
async def test_retry_after_is_honoured_in_a_decision(admin, proxy, joinwatch, csr, match, expected):
    proxy.throttle(2, **match)
    await must_approve(joinwatch, csr)
    refused, repeated = proxy.seen(**match)
    assert repeated.at - refused.at >= 1.95
    assert await outcomes(joinwatch, csr) == expected
    await assert_recovered(joinwatch, admin, blind=False)


async def test_a_lost_answer_is_made_up_for_by_reading(admin, proxy, joinwatch, csr):
    proxy.lose_answer(times=None, **PUT)
    await must_approve(joinwatch, csr)
    assert await outcomes(joinwatch, csr) == ["intent", "approved"]
    await assert_recovered(joinwatch, admin, blind=False)


# aiohttp sends a PUT again when its connection drops, and that one conflicts with the first.
@pytest.mark.parametrize(
    "lost",
    [pytest.param(None, id="every answer"), pytest.param(1, id="the first")],
)
async def test_a_lost_answer_when_the_read_fails_too(admin, proxy, joinwatch, csr, lost):
    async def break_reads(_):
        proxy.unavailable(method="GET", path=ONE_REQUEST, times=None)

    proxy.before(break_reads, **PUT)
    proxy.lose_answer(times=lost, **PUT)
    status, body = await approve(joinwatch, csr)
    assert status == 503
    assert proxy.seen(**PUT)[0].status == 200
    # The watch alone tells of it, while reads still fail.
    await assert_recovered(joinwatch, admin, blind=False)
    assert "may not have been written" in body["detail"]
    assert (body["outcome"], body["in_doubt"]) == ("unavailable", True)
    assert body["intent_id"] == (await joinwatch.ledger(csr))[-1].intent_id
    assert await outcomes(joinwatch, csr) == ["intent", "approved"]


async def test_a_write_that_lands_after_we_gave_up_on_it(admin, proxy, joinwatch, csr):
    proxy.answer(504, "upstream request timeout", **PUT)
    assert (await approve(joinwatch, csr))[0] == 503
    assert await assert_recovered(joinwatch, admin, blind=False) == {}
    assert await outcomes(joinwatch, csr) == ["intent", "not-applied"]
    await deliver(admin, proxy.seen(**PUT)[0])
    (entry,) = (await assert_recovered(joinwatch, admin, blind=False)).values()
    assert (entry.actor, entry.action, entry.outcome) == ("admin", "approve", "approved")


async def test_our_own_second_try_is_not_someone_else(admin, proxy, joinwatch, csr, monkeypatch):
    with monkeypatch.context() as still_in_flight:
        still_in_flight.setattr(settle, "_IN_FLIGHT", timedelta(hours=1))
        proxy.answer(504, "upstream request timeout", **PUT)
        assert (await approve(joinwatch, csr))[0] == 503
        await must_approve(joinwatch, csr)
    await assert_recovered(joinwatch, admin, blind=False)
    *_, approved, first_try = await joinwatch.ledger(csr)
    assert first_try.outcome == "conflict"
    assert f"another intent, {approved.intent_id}" in first_try.evidence


async def test_a_late_write_outlives_a_stop_right_after_it_was_seen(
    admin, proxy, joinwatch, csr, start
):
    proxy.answer(504, "upstream request timeout", **PUT)
    await approve(joinwatch, csr)
    await assert_recovered(joinwatch, admin, blind=False)
    await deliver(admin, proxy.seen(**PUT)[0])
    await eventually(lambda: not joinwatch.view.requests.backlog, interval=0.005)
    await joinwatch.stop()
    assert len(await assert_recovered(await start(), admin, blind=True)) == 1


async def test_an_unanswered_write_whose_request_is_then_deleted(admin, proxy, joinwatch, csr):
    async def delete(_):
        await admin.delete(CSRS, csr["metadata"]["name"])

    proxy.before(delete, **PUT)
    proxy.unavailable(**PUT)
    assert (await approve(joinwatch, csr))[0] == 503
    await assert_recovered(joinwatch, admin, blind=False)
    assert await outcomes(joinwatch, csr) == ["intent", "unknown"]
