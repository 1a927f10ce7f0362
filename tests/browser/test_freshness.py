"""No page is green while joinwatch, or the browser, is blind."""

from playwright.async_api import expect

from tests.browser.steps import cut_off, look_again
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
from tests.web.api.calls import run_sql
from tests.web.pages.scene import file_consistent

CUT_PLACEHOLDERS = """() => [...document.querySelectorAll("input[placeholder]")].filter((field) => {
    field.value = field.placeholder;
    return field.scrollWidth > field.clientWidth;
}).map((field) => field.placeholder)"""


async def test_open_pages_tell_of_an_outage_and_of_its_end(
    admin, proxy, east_and_west, start_joinwatch, browser
):
    joinwatch = await start_joinwatch(**east_and_west)
    csr = await file_consistent(admin, joinwatch, "cp-1", "192.0.2.11")
    backlog = await browser.open(joinwatch, "/backlog")
    fleet, west = [await backlog.context.new_page() for _ in range(2)]
    await fleet.goto(joinwatch.url)
    await west.goto(f"{joinwatch.url}/clusters/west/certificates")
    row = backlog.locator(f"tr[data-uid='{uid_of(csr)}']")

    cut_off(proxy)
    await expect(backlog.locator("#freshness")).to_have_text("Stale")
    await expect(backlog.locator("#freshness-east")).to_have_text("Stale")
    await expect(backlog.locator("#warnings")).to_contain_text("the connection was cut off")
    await expect(row.locator(".action")).to_have_text("Cannot check now")
    await look_again(fleet)
    await expect(fleet.locator("#freshness-east")).to_have_text("Stale")
    await expect(fleet.locator("#summary-east")).to_contain_text("no current picture")
    await expect(fleet.locator("#freshness-west")).to_have_text("Live")
    await west.locator("summary", has_text="west").click()
    await expect(west.locator("#freshness-east")).to_have_text("Stale")

    proxy.clear()
    await expect(row.get_by_role("button", name="Approve")).to_be_visible()
    await expect(backlog.locator("#offer")).to_be_hidden()
    await expect(west.locator("#offer")).to_be_hidden()
    await expect(west.locator("#as-of")).to_be_hidden()
    await backlog.set_viewport_size({"width": 360, "height": 640})
    assert await backlog.evaluate(CUT_PLACEHOLDERS) == []
    await row.get_by_role("button", name="Approve").click()
    await west.get_by_label("Node", exact=True).fill("half typed")
    await eventually(lambda: joinwatch.fleet.cluster("west").view.certificates)
    await backlog.close()
    await look_again(west)
    await west.get_by_role("button", name="There is news: show").click()
    await expect(west.locator("[data-label=Serving] time")).to_be_visible()
    await expect(west.get_by_label("Node", exact=True)).to_have_value("half typed")

    await eventually(lambda: joinwatch.fleet.cluster("west").audit_history.chain.verified_through)
    await run_sql(joinwatch, "UPDATE ledger SET reason = 'edited' WHERE seq = 1")
    await west.request.get(f"{joinwatch.url}/clusters/west/audit/1")
    for page in (fleet, west):
        await look_again(page)
        await expect(page.locator("#freshness-west")).to_have_text("Degraded")
    await expect(west.locator("#freshness")).to_have_text("Degraded")

    await west.goto(f"{joinwatch.url}/clusters/west/search")
    await expect(west.locator("#as-of")).to_be_visible()
