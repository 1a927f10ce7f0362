"""A sign-in that ends costs neither the place nor the reason, and decides nothing."""

from playwright.async_api import expect

from tests.browser.steps import cut_off, look_again
from tests.browser.test_deciding import button
from tests.fixtures.service import TOKEN, uid_of
from tests.web.pages.scene import file_consistent, file_for_review

ENDED = "Your sign-in ended, and nothing was decided"
REASON = "Rebuilt today; <b>checked</b> on the console."
RULE = "rules: [{name: workers, nodes: ['worker-*'], auto: [client]}]"


async def only_navigation(route):
    await (route.continue_ if route.request.is_navigation_request() else route.abort)()


async def as_oauth2_proxy(route):
    """What it answers once its own session has ended."""
    if route.request.headers.get("accept") == "application/json":
        await route.fulfill(status=401, json={})
    else:
        await route.fulfill(status=403, content_type="text/html", body="<button>Sign in</button>")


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
    await other.route("**/clusters/**", as_oauth2_proxy)
    await button(other, "Approve the serving request of cp-1").click()
    await expect(other.locator("#refused")).to_contain_text(ENDED)
    await expect(other.locator("#disconnected")).to_have_text("Signed out")
    await button(other, "Dismiss").click()
    await other.unroute("**/clusters/**")

    await button(other, "Approve the serving request of cp-1").click()
    await expect(other.locator("#refused")).to_contain_text(ENDED)
    await expect(other.locator("#disconnected")).to_have_text("Signed out")
    await expect(other.locator("#freshness")).to_be_hidden()
    await button(page, "Approve with this reason").click()
    await expect(page.get_by_role("alert")).to_contain_text(ENDED)
    await page.get_by_label("Token").fill(TOKEN)
    await button(page, "Sign in").click()
    await expect(page).to_have_url(place)
    await expect(reason).to_have_value(REASON)

    # The other tab takes the new sign-in's CSRF token by itself.
    await look_again(other)
    await expect(other.locator("#freshness")).to_be_visible()
    assert await other.input_value("header [name=csrf]") == await page.input_value("[name=csrf]")
    await other.close()

    # This one is kept from learning of the next sign-in.
    await page.route(place, only_navigation)
    await page.request.get(f"{joinwatch.url}/login?token={TOKEN}", max_redirects=0)
    await button(page, "Approve with this reason").click()
    await expect(page.locator("h1")).to_have_text(ENDED)
    await page.unroute(place)
    await page.get_by_role("link", name="Back to the page").click()
    await expect(reason).to_have_value(REASON)
    assert await joinwatch.ledger(node="db-1") == await joinwatch.ledger(node="cp-1") == []

    cut_off(proxy)
    await page.get_by_role("link", name="Overview").click()
    await expect(page.locator("#freshness")).to_have_text("Stale")
    await button(page, "Pause automation").click()
    await expect(page.locator("#automation")).to_contain_text("Paused by")
