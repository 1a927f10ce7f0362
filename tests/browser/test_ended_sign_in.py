"""A sign-in that ends costs neither the place nor the reason, and decides nothing."""

from playwright.async_api import expect

from tests.browser.steps import cut_off, look_again
from tests.browser.test_deciding import button
from tests.fixtures.service import TOKEN, uid_of
from tests.web.pages.scene import file_consistent, file_for_review

ENDED = "Your sign-in ended, and nothing was decided"
REASON = "Rebuilt today; <b>checked</b> on the console."
RULE = "rules: [{name: workers, nodes: ['worker-*'], auto: [client]}]"


async def sign_out(page):
    await page.locator(".menu.end > summary").click()
    await button(page, "Sign out").click()


async def sign_in(page):
    await page.get_by_label("Token").fill(TOKEN)
    await button(page, "Sign in").click()


async def test_two_tabs_and_a_sign_in_that_ends(
    admin, proxy, east_and_west, start_joinwatch, browser
):
    browser.tolerate("401", "403", "net::ERR_")
    joinwatch = await start_joinwatch(policy=RULE, **east_and_west)
    csr = await file_for_review(admin, joinwatch)
    await file_consistent(admin, joinwatch, "cp-1", "192.0.2.11")
    page = await browser.open(joinwatch, f"/requests/{uid_of(csr)}")
    place, reason = page.url, page.locator("#reason")
    other = await page.context.new_page()
    await other.goto(f"{joinwatch.url}/clusters/east/backlog")

    await reason.fill(REASON)
    await page.context.clear_cookies()
    await button(other, "Approve the serving request of cp-1").click()
    await expect(other.locator("#refused")).to_contain_text(ENDED)
    await expect(other.locator("#disconnected")).to_have_text("Signed out")
    await expect(other.locator("#freshness")).to_be_hidden()
    await button(page, "Approve with this reason").click()
    await expect(page.get_by_role("alert")).to_contain_text(ENDED)
    await sign_in(page)
    await expect(page).to_have_url(place)
    await expect(reason).to_have_value(REASON)

    # The other tab learns of the new sign-in by itself, so its Sign out works.
    await look_again(other)
    await expect(other.locator("#freshness")).to_be_visible()
    # This one is kept from learning of the next.
    await page.route(
        place, lambda r: r.continue_() if r.request.is_navigation_request() else r.abort()
    )
    await sign_out(other)
    await sign_in(other)
    await button(page, "Approve with this reason").click()
    await expect(page.locator("h1")).to_have_text(ENDED)
    await page.unroute(place)
    await page.get_by_role("link", name="Back to the page").click()
    await expect(reason).to_have_value(REASON)
    await expect(page.locator("#restored")).to_be_visible()
    assert await joinwatch.ledger(node="db-1") == await joinwatch.ledger(node="cp-1") == []
    await button(page, "Approve with this reason").click()
    await admin.wait_for_certificate(csr)
    assert {entry.reason for entry in await joinwatch.ledger(csr)} == {REASON}
    await expect(page.locator("#restored")).to_be_hidden()

    await page.goto(f"{joinwatch.url}/clusters/east/audit?node=db-1")
    place = page.url
    await sign_out(other)
    await page.get_by_role("link", name="Export CSV").click()
    await expect(page.get_by_role("alert")).to_contain_text("nothing was downloaded")
    await sign_in(page)
    await expect(page).to_have_url(place)

    await page.get_by_role("link", name="Overview").click()
    cut_off(proxy)
    await expect(page.locator("#freshness")).to_have_text("Stale")
    await button(page, "Pause automation").click()
    await expect(page.locator("#automation")).to_contain_text("Paused by")
