"""A bulk job and a form's result, through repeats, restarts, replicas and lost answers."""

import asyncio
import secrets

import aiohttp
import pytest
from sqlalchemy import event, select

from joinwatch.model.settings import AuthMode
from joinwatch.store import tables
from joinwatch.store.jobs import JobStore
from joinwatch.web.pages import jobs as job_pages
from joinwatch.workflows.decisions import bulk, job_run
from tests.faults.steps import PUT, file_known
from tests.fixtures.service import QUICK, TOKEN, uid_of
from tests.fixtures.waiting import eventually
from tests.web.auth.people import APPROVER, LIST_NODES, VIEWER, Account, Visitor, bearer
from tests.web.pages.reading import get, hidden_fields, post, words
from tests.web.pages.scene import ANONYMOUS_LINE, home


@pytest.fixture(autouse=True)
def _one_at_a_time(monkeypatch):
    monkeypatch.setattr(bulk, "_WORKERS", 1)
    monkeypatch.setattr(bulk, "_MOST_WORKERS", 1)


async def previewed(admin, joinwatch, count, **options):
    for number in range(count):
        await joinwatch.seen(await admin.file_client(f"node-{number}"))
    return hidden_fields(await get(joinwatch, "/backlog/approve", **options)) | {"take": "ready"}


async def send(joinwatch, path, form, **options):
    """The address that the form leads to, below the cluster's pages."""
    url = home(joinwatch) + path
    async with joinwatch.http.post(url, data=form, allow_redirects=False, **options) as response:
        assert response.status == 303, words(await response.text())
        return response.headers["Location"].removeprefix(home(joinwatch))


def hold_from(proxy, first):
    """From the write with this number on, each waits until the event is set."""
    release = asyncio.Event()

    async def wait(_):
        if len(proxy.seen(**PUT)) >= first:
            await release.wait()

    proxy.before(wait, times=None, **PUT)
    return release


async def test_two_replicas_share_one_job_and_each_forms_result(
    admin, proxy, start, postgres_url, monkeypatch
):
    monkeypatch.setattr(job_run, "_REPORT_SECONDS", 0.05)
    one, other = [await start(database=postgres_url, timing=QUICK) for _ in range(2)]
    form, release = await previewed(admin, one, 3), hold_from(proxy, 2)
    sent = (send(each, "/backlog/approve", form) for each in (one, other, one))
    (address,) = set(await asyncio.gather(*sent))
    runner, onlooker = (one, other) if one.cluster.jobs._runs else (other, one)

    async def shows(text):
        assert text in words(await get(onlooker, address))
        return True

    await eventually(shows, "1 of 3 requests approved so far")
    await send(onlooker, f"{address}/stop", {})
    await eventually(lambda: runner.cluster.jobs._runs[form["job"]].job.stopped_by is not None)
    release.set()
    await eventually(shows, "2 of 3 requests approved Stopped")
    assert await send(onlooker, "/backlog/approve", form) == address
    assert [e.outcome for e in await one.ledger() if e.csr_uid] == ["intent", "approved"] * 2

    explained = await send(one, "/explain", {"log": ANONYMOUS_LINE})
    assert "system:anonymous" in await get(other, explained)
    async with one.cluster.store.database.read() as connection:
        assert "anonymous" not in "".join(await connection.scalars(select(tables.facts.c.body)))

    def lose_commit(_):
        raise ConnectionResetError("connection lost")

    writer = one.cluster.store.database._writer.sync_engine
    quarantine = {"switch": "quarantine", "node": "node-2", "reason": "Stolen."}
    event.listen(writer, "commit", lose_commit)
    page = await post(one, "/quarantine", quarantine, 503)
    async with one.http.post(f"{one.api}/nodes/node-2/quarantine", json={"reason": "Gone"}) as told:
        assert (told.status, (await told.json())["in_doubt"]) == (503, True)
    event.remove(writer, "commit", lose_commit)
    assert "The result is not known yet." in page
    assert "Stolen.</textarea>" in page


@pytest.mark.parametrize("crash", [False, True], ids=["shutdown", "crash"])
async def test_a_restart_cuts_a_job_off_and_its_page_says_so(
    admin, proxy, start, monkeypatch, crash
):
    joinwatch = await start(timing=QUICK)
    form, release = await previewed(admin, joinwatch, 3), hold_from(proxy, 2)
    if crash:
        # No progress reaches the store, so only the ledger can tell what was decided.
        monkeypatch.setattr(JobStore, "update", lambda *_: asyncio.sleep(0))
    address = await send(joinwatch, "/backlog/approve", form)
    await eventually(lambda: len(proxy.seen(**PUT)) == 2)
    stopping = asyncio.create_task(joinwatch.stop())
    await eventually(lambda: joinwatch.cluster.jobs._tasks.closing)
    release.set()
    await stopping

    again = await start(timing=QUICK, read_only=True)
    page = words(await get(again, address))
    assert "2 of 3 requests approved Cut off" in page
    assert "Approved node-2" in page
    assert "Not tried The job was cut off before this request." in page
    assert await send(again, "/backlog/approve", form) == address
    assert len(proxy.seen(**PUT)) == 2


async def test_only_those_with_the_right_see_start_or_stop_a_job(
    admin, control_plane, start, proxy
):
    joinwatch = await start(timing=QUICK, web={"auth": AuthMode.KUBERNETES, "token": ""})
    approver, viewer, outsider = [
        {
            "headers": (
                await Account(control_plane, f"u{secrets.token_hex(4)}").create(rules)
            ).headers
        }
        for rules in (APPROVER, VIEWER, [LIST_NODES])
    ]
    form, release = await previewed(admin, joinwatch, 1, **approver), hold_from(proxy, 1)
    refusal = await send(joinwatch, "/backlog/approve", form, **viewer)
    assert "lacks the right" in await get(joinwatch, refusal, 403, **viewer)
    assert "no longer kept" in await get(joinwatch, refusal, **approver)

    address = await send(joinwatch, "/backlog/approve", form, **approver)
    for path in (address, "/jobs"):
        assert "node-0" not in await get(joinwatch, path, 403, **outsider)
    assert ">Stop<" not in await get(joinwatch, address, **viewer)
    refusal = await send(joinwatch, f"{address}/stop", {}, **viewer)
    assert "It was not stopped." in await get(joinwatch, refusal, 403, **viewer)
    release.set()


async def test_a_second_click_is_not_told_as_a_failure(admin, proxy, start):
    joinwatch = await start(timing=QUICK)
    csr = await file_known(admin, joinwatch, "node-1")
    path = f"/requests/{uid_of(csr)}"
    form = hidden_fields(await get(joinwatch, path)) | {"decision": "approve"}
    assert await asyncio.gather(*(send(joinwatch, path, form) for _ in range(2))) == [path] * 2
    assert await joinwatch.outcomes(csr) == ["intent", "approved"]
    assert await send(joinwatch, path, form) == path
    for change in ({"decision": "deny"}, {"reason": "Another reason."}):
        assert "was not applied" in await post(joinwatch, path, form | change, 409)


@pytest.mark.parametrize("auth", AuthMode)
async def test_signing_out_stops_a_job(admin, control_plane, start, proxy, monkeypatch, auth):
    monkeypatch.setattr(bulk, "REVIEW_SECONDS", 0.02)
    until_lapsed, lapses = bulk._until_lapsed, []

    async def noted(*given):
        lapses.append(await until_lapsed(*given))
        return lapses[-1]

    monkeypatch.setattr(bulk, "_until_lapsed", noted)
    token, web = TOKEN, {}
    if auth is AuthMode.KUBERNETES:
        account = await Account(control_plane, f"u{secrets.token_hex(4)}").create(APPROVER)
        token, web = account.token, {"auth": auth, "token": ""}
    joinwatch = await start(timing=QUICK, web=web)
    form = await previewed(admin, joinwatch, 2, headers=bearer(token))
    release = hold_from(proxy, 1)
    jar = aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(joinwatch.url, cookie_jar=jar) as http:
        browser = Visitor(http)
        await browser.sign_in(token)
        csrf = {"csrf": await browser.csrf(home(joinwatch))}
        monkeypatch.setattr(job_pages, "_BRIEF_SECONDS", 0)
        await browser.post(home(joinwatch) + "/backlog/approve", data=form | csrf)
        await eventually(lambda: proxy.seen(**PUT))
        assert not lapses
        await browser.post("/logout", data=csrf)
    try:
        await eventually(lambda: lapses)
    finally:
        release.set()
    await joinwatch.cluster.jobs.wait(form["job"], 60)
    page = words(await get(joinwatch, f"/jobs/{form['job']}", headers=bearer(token)))
    assert "1 of 2 requests approved Stopped" in page
    assert "The sign-in that started it has ended." in page
