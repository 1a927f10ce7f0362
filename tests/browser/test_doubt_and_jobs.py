"""Slow and lost answers, and Back, reload and a closed tab around a bulk decision."""

import asyncio
import re
from datetime import timedelta

import pytest
from playwright.async_api import expect

from joinwatch.workflows.decisions import bulk, settle
from tests.browser.test_deciding import button
from tests.faults.steps import ONE_REQUEST, PUT
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
from tests.web.pages.scene import file_consistent, home


@pytest.fixture
async def joinwatch(admin, start_joinwatch, proxy):
    return await start_joinwatch(kubeconfig=proxy.write_kubeconfig())


async def file_some(admin, joinwatch, count):
    numbers = range(1, count + 1)
    return [await file_consistent(admin, joinwatch, f"cp-{n}", f"192.0.2.{n}") for n in numbers]


def hold(proxy, **match):
    """Calls wait until the event is set."""
    release = asyncio.Event()
    proxy.before(lambda _: release.wait(), times=None, **match)
    return release


async def test_a_lost_answer_is_not_known_yet_until_it_settles(
    admin, proxy, joinwatch, browser, monkeypatch
):
    browser.tolerate("503")
    first, second, third = await file_some(admin, joinwatch, 3)
    page = await browser.open(joinwatch, f"/requests/{uid_of(first)}")
    backlog = await page.context.new_page()
    await backlog.goto(f"{joinwatch.url}{home(joinwatch)}/backlog")

    # The write lands, and neither its answer, a new read nor the watch says so.
    async def break_reads(_):
        proxy.unavailable(method="GET", path=ONE_REQUEST, times=None)

    proxy.freeze_watches("certificatesigningrequests")
    proxy.before(break_reads, **PUT)
    proxy.lose_answer(times=None, **PUT)
    await button(page, "Approve").click()
    await expect(page.get_by_role("alert")).to_contain_text("The result is not known yet.")
    await page.reload()
    await expect(page.get_by_role("alert")).to_contain_text("The result is not known yet.")
    await expect(button(page, "Approve")).to_have_count(0)
    proxy.clear()
    await expect(page.get_by_role("alert")).to_contain_text("Your decision was applied.")
    await page.reload()
    await expect(page.locator(".decide")).to_contain_text("The request is decided.")
    assert await joinwatch.outcomes(first) == ["intent", "approved"]

    # These two never reach the cluster, which joinwatch cannot know at first.
    monkeypatch.setattr(settle, "_IN_FLIGHT", timedelta(hours=1))
    proxy.answer(504, "upstream request timeout", times=None, **PUT)
    await button(backlog, "Approve the serving request of cp-2").click()
    await expect(backlog.locator("#refused")).to_contain_text("Not known yet. cp-2")
    await page.goto(f"{joinwatch.url}{home(joinwatch)}/backlog/approve?q=cp-3")
    await button(page, "Approve 1 request").click()
    await expect(page.locator("h1")).to_have_text("Of 1 request: 1 not known yet")
    monkeypatch.setattr(settle, "_IN_FLIGHT", timedelta(0))
    await expect(backlog.locator("#refused")).to_contain_text("Not approved. cp-2")
    await expect(button(backlog, "Approve the serving request of cp-2")).to_be_enabled()
    await expect(page.locator("tbody tr")).to_contain_text("Not approved The request still waits.")
    for csr in (second, third):
        assert await joinwatch.outcomes(csr) == ["intent", "not-applied"]


async def test_a_button_stays_busy_until_its_answer_comes(admin, proxy, joinwatch, browser):
    (csr,) = await file_some(admin, joinwatch, 1)
    page = await browser.open(joinwatch, f"/requests/{uid_of(csr)}")
    await page.get_by_label("Reason").fill("Not ours.")
    posts = []
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent.url))
    release = hold(proxy, **PUT)
    # In one script, because Playwright does not look at a page that is about to be left.
    busy = await page.evaluate("""() => {
        const [approve, deny] = document.querySelectorAll(".decide button");
        let sent = 0;
        addEventListener("submit", () => sent++);
        deny.click();
        approve.click();
        return [sent, approve.ariaDisabled, deny.ariaDisabled];
    }""")
    assert busy == [1, "true", "true"]
    release.set()
    await expect(page.locator(".banner:visible")).to_contain_text("Denied.")
    assert len(posts) == 1
    assert [entry.reason for entry in await joinwatch.ledger(csr)] == ["Not ours."] * 2


async def test_a_job_survives_back_reload_and_a_closed_tab_and_can_be_stopped(
    admin, proxy, joinwatch, browser, monkeypatch
):
    monkeypatch.setattr(bulk, "_WORKERS", 1)
    monkeypatch.setattr(bulk, "_MOST_WORKERS", 1)
    filed = await file_some(admin, joinwatch, 5)
    page = await browser.open(joinwatch, "/backlog?kind=serving&sort=node")
    everything = page.get_by_label("Select every row")
    await everything.check()
    await page.get_by_label("Select the serving request of cp-5").uncheck()
    await expect(everything).not_to_be_checked()
    await button(page, "Approve selected").click()
    await joinwatch.decide(filed[0])
    await page.reload()
    await expect(page.locator("#dropped")).to_contain_text("cp-1")

    # The rows have moved up by one, and the ticks move with them.
    await page.go_back()
    await expect(page.locator("tr:has([name=pick]:checked) .name")).to_have_text(
        ["cp-2", "cp-3", "cp-4"]
    )
    await button(page, "Approve selected").click()
    cancel = page.get_by_role("link", name="Cancel")
    await expect(cancel).to_have_attribute("href", re.compile(r"backlog\?kind=serving&sort=node$"))

    release = hold(proxy, **PUT)
    await button(page, "Approve 3 requests").click()
    await expect(page.locator("h1")).to_have_text("0 of 3 requests approved so far")
    context = page.context
    await page.close()
    page = await context.new_page()
    await page.goto(f"{joinwatch.url}{home(joinwatch)}/jobs")
    await page.get_by_role("link", name="Approve: 3 requests").click()
    await eventually(lambda: len(proxy.seen(**PUT)) == 2)
    await button(page, "Stop").click()
    await expect(page.locator("#job")).to_contain_text("Stopping")
    release.set()
    await expect(page.locator("h1")).to_have_text("1 of 3 requests approved")

    entries = len(await joinwatch.ledger())
    await page.get_by_role("link", name=filed[1]["metadata"]["name"]).click()
    await page.go_back()
    await page.reload()
    await expect(page.locator("tbody tr")).to_contain_text(
        [
            re.compile(words, re.S)
            for words in ("cp-2.*Approved", "cp-3.*Not tried", "cp-4.*Not tried")
        ]
    )
    assert len(await joinwatch.ledger()) == entries
