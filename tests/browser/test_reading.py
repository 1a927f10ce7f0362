from playwright.async_api import expect

from joinwatch.model.value import now, rfc3339
from joinwatch.sandbox.pki import request_pem
from joinwatch.sandbox.resources import EVENTS
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
from tests.web.pages.scene import ANONYMOUS_LINE, file_consistent, home

MARKUP = "<img src=x onerror=alert(1)>"


async def test_a_pasted_log_leads_to_the_waiting_request(admin, joinwatch, browser):
    await joinwatch.seen(await admin.file_client("worker-1"))
    page = await browser.open(joinwatch, "/explain")
    await page.get_by_label("Paste the log").fill(ANONYMOUS_LINE)
    await page.get_by_role("button", name="Explain").click()
    await expect(page.locator("article h2")).to_have_text("The node has no client certificate")
    await expect(page.get_by_role("button", name="Approve the client request")).to_be_visible()


async def test_an_export_follows_the_filters(admin, joinwatch, browser):
    for number in (1, 2):
        csr = await file_consistent(admin, joinwatch, f"cp-{number}", f"192.0.2.{number}")
        await joinwatch.decide(csr)
    page = await browser.open(joinwatch, "/audit?node=cp-2")
    await expect(page.locator(".entry")).to_have_count(2)
    async with page.expect_download() as started:
        await page.get_by_role("link", name="Export CSV").click()
    exported = (await (await started.value).path()).read_text()
    assert "cp-2" in exported
    assert "cp-1" not in exported


async def test_markup_from_the_cluster_or_a_person_stays_text(admin, joinwatch, browser):
    csr = await admin.file_pem(request_pem("x", common_name=MARKUP), name=f"csr{MARKUP}")
    await joinwatch.seen(csr)
    await admin.create_node("cp-1")
    await admin.create(
        EVENTS.new(
            "cp-1.markup",
            involvedObject={"kind": "Node", "name": "cp-1"},
            type="Warning",
            reason="Rebooted",
            message=MARKUP,
            lastTimestamp=rfc3339(now()),
        )
    )
    await eventually(lambda: joinwatch.view.nodes.recent_events)
    page = await browser.open(joinwatch, "/backlog")

    async def shows_as_text(times):
        assert (await page.locator("main").text_content()).count(MARKUP) >= times
        assert await page.locator("img").count() == 0

    await shows_as_text(1)
    await joinwatch.decide(csr, approve=False, reason=MARKUP)
    places = {f"/requests/{uid_of(csr)}": 3, "/audit": 1, "/search?q=csr": 1, "/nodes/cp-1": 1}
    for path, times in places.items():
        await page.goto(joinwatch.url + home(joinwatch) + path)
        await shows_as_text(times)


async def test_a_lost_connection_is_plain_and_mends_itself(admin, start_joinwatch, browser):
    browser.tolerate("net::ERR_", "503")
    first = await start_joinwatch()
    page = await browser.open(first)
    await expect(page.locator("#freshness")).to_have_text("Live")
    await first.stop()
    await expect(page.get_by_text("The connection to joinwatch is lost")).to_be_visible()
    await expect(page.locator("#freshness")).to_be_hidden()

    await admin.file_client("worker-1")
    await start_joinwatch(web={"port": int(first.url.rpartition(":")[2])})
    await expect(page.locator("h1")).to_contain_text("1 node waiting")
    await expect(page.locator("#lost")).to_be_hidden()


async def test_a_stale_cluster_never_reads_as_all_clear(admin, proxy, start_joinwatch, browser):
    joinwatch = await start_joinwatch(kubeconfig=proxy.write_kubeconfig())
    page = await browser.open(joinwatch, "/backlog")
    await expect(page.locator(".empty h2")).to_have_text("Nothing is waiting for approval")
    proxy.unavailable(times=None)
    proxy.drop_connections()
    await expect(page.locator("#freshness")).to_have_text("Stale")
    await expect(page.locator("#warnings")).to_contain_text("joinwatch cannot read")
    await expect(page.locator(".empty h2")).to_have_text("Cannot tell what is waiting")
    await page.get_by_role("link", name="Overview").click()
    await expect(page.locator("h1")).to_contain_text("no current picture")
    await expect(page.locator("main .ok")).to_have_count(0)


async def test_the_theme_is_kept_and_a_hidden_tab_lets_go_of_its_stream(joinwatch, browser):
    page = await browser.open(joinwatch)
    await page.get_by_role("button", name="Switch between light and dark").click()
    async with page.expect_response("**/events") as opened:
        await page.reload()
    stream = (await opened.value).request
    await expect(page.locator("html")).to_have_css("color-scheme", "dark")

    async with page.expect_event("requestfailed", lambda request: request is stream):
        await page.evaluate("""() => {
            Object.defineProperty(document, "hidden", { value: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""")
