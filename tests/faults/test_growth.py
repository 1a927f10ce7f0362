"""More requests than the view holds."""

from functools import partial

import pytest

from joinwatch.sandbox.resources import CSRS
from joinwatch.view import cluster as view_module
from joinwatch.view.events import RequestChanged
from joinwatch.view.requests import Requests
from tests.faults.agreement import assert_recovered
from tests.faults.steps import REQUESTS, get, must_approve, shown_stale, whole
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually

LIMIT = 20
NODES = [f"node-{number}" for number in range(5)]
ROUNDS = 16


@pytest.fixture(autouse=True)
def lowered_limit(monkeypatch):
    monkeypatch.setattr(view_module, "Requests", partial(Requests, LIMIT))


async def flood(admin):
    """Oldest first, so the last of the list are each node's newest."""
    return [await admin.file_client(node) for _ in range(ROUNDS) for node in NODES]


def sizes_seen(joinwatch):
    sizes = [len(joinwatch.view.requests)]
    joinwatch.view.events.on(RequestChanged, lambda _: sizes.append(len(joinwatch.view.requests)))
    return sizes


async def counts_up_to(joinwatch, total):
    async def adds_up():
        left_out = (await get(joinwatch))["requests_left_out"]
        assert left_out + len(joinwatch.view.requests) == total
        return True

    await eventually(adds_up, timeout=15)


async def approve_newest(joinwatch, csrs):
    newest = csrs[-len(NODES) :]
    rows = (await get(joinwatch, "/backlog"))["items"]
    assert {row["newest"]["uid"] for row in rows} == set(map(uid_of, newest))
    for csr in newest:
        await must_approve(joinwatch, csr)


async def test_a_flood_stays_bounded_and_counted_across_deletes_and_relists(admin, proxy, start):
    joinwatch = await start()
    sizes = sizes_seen(joinwatch)
    csrs = await flood(admin)
    await counts_up_to(joinwatch, 80)
    (warning,) = (await get(joinwatch))["warnings"]
    assert "leave out 60 requests" in warning["message"]

    async def delete(held):
        older = csrs[: -len(NODES)]
        for csr in [c for c in older if bool(joinwatch.view.requests.get(uid_of(c))) == held][:3]:
            csrs.remove(csr)
            await admin.delete(CSRS, csr["metadata"]["name"])

    for held in (False, True):
        await delete(held)
        await counts_up_to(joinwatch, len(csrs))
    await admin.deny(next(csr for csr in csrs if not joinwatch.view.requests.get(uid_of(csr))))
    await assert_recovered(joinwatch, admin, blind=False)

    outage = proxy.unavailable(path=REQUESTS, times=None)
    await shown_stale(joinwatch)
    for held in (False, True):
        await delete(held)
    csrs += [await admin.file_client(node) for _ in range(3) for node in NODES]
    outage.remove()
    await whole(joinwatch)
    await counts_up_to(joinwatch, len(csrs))
    await approve_newest(joinwatch, csrs)
    assert len(await assert_recovered(joinwatch, admin, blind=True)) == len(NODES) + 1
    assert max(sizes) == LIMIT


async def test_a_restart_in_a_flood_stays_bounded(admin, start):
    csrs = await flood(admin)
    first = await start()
    await counts_up_to(first, 80)
    await first.stop()
    csrs += await flood(admin)
    joinwatch = await start(live=False)
    sizes = sizes_seen(joinwatch)
    await whole(joinwatch)
    await counts_up_to(joinwatch, 160)
    await approve_newest(joinwatch, csrs)
    assert len(await assert_recovered(joinwatch, admin, blind=True)) == len(NODES)
    assert max(sizes) == LIMIT
