from playwright.async_api import expect

from joinwatch.model.settings import AuthMode
from tests.browser.test_deciding import button
from tests.fixtures.waiting import eventually
from tests.web.auth.people import VIEWER, Account
from tests.web.pages.scene import POLICY, file_consistent, home

ONE_AN_HOUR = """
automation: {first_joins_per_hour: 1}
rules:
  - {name: workers, nodes: ["worker-*"], auto: [client]}
"""


async def test_the_node_page_approves_as_the_user_in_its_header(admin, joinwatch, browser):
    csr = await file_consistent(admin, joinwatch, "cp-1", "192.0.2.11")
    page = await browser.open(joinwatch, "/nodes/cp-1")
    header = page.locator(".menu.end > summary")
    await expect(header).not_to_have_text("Local token")
    named = await header.inner_text()
    await button(page, "Approve the serving request of cp-1").click()
    await expect(page.locator(".steps .done").first).to_contain_text("Approved")
    [entry] = await joinwatch.ledger(csr, outcome="approved")
    assert entry.actor == named.strip()


async def test_copy_puts_the_command_on_the_clipboard(admin, start_joinwatch, browser):
    joinwatch = await start_joinwatch(grace_seconds=0)
    csr = await file_consistent(admin, joinwatch, "cp-1", "192.0.2.11")
    await eventually(joinwatch.cluster.problems.open, "cp-1")
    page = await browser.open(joinwatch, permissions=["clipboard-read", "clipboard-write"])
    await button(page, "Copy").click()
    await expect(button(page, "Copied")).to_be_visible()
    assert await page.evaluate("navigator.clipboard.readText()") == (
        f"joinwatch approve {csr['metadata']['name']} --cluster {joinwatch.cluster.name}"
    )


async def test_a_request_that_the_limit_holds_says_so(admin, start_joinwatch, browser):
    joinwatch = await start_joinwatch(policy=POLICY + ONE_AN_HOUR)
    await admin.wait_for_certificate(await admin.file_client("worker-1"))
    page = await browser.open(joinwatch)
    await admin.file_client("worker-2")
    await expect(page.locator("#automation")).to_contain_text(
        "1 request held by the limit of 1 first join an hour."
    )
    await page.get_by_role("link", name="Open the backlog").click()
    await expect(page.locator("tr[data-uid]")).to_contain_text("held back by the limit")


async def test_a_viewer_sees_why_the_button_is_off(admin, control_plane, start_joinwatch, browser):
    joinwatch = await start_joinwatch(web={"auth": AuthMode.KUBERNETES, "token": ""})
    csr = await file_consistent(admin, joinwatch, "cp-1", "192.0.2.11")
    viewer = await Account(control_plane, "dashboard-viewer").create(VIEWER)
    page = await browser.new_page()
    await page.goto(f"{joinwatch.url}/login")
    await page.get_by_label("Token").fill(viewer.token)
    await button(page, "Sign in").click()
    await page.wait_for_url(f"**{home(joinwatch)}")
    for path in ("", "/backlog", "/nodes/cp-1", f"/requests/{csr['metadata']['uid']}"):
        await page.goto(joinwatch.url + home(joinwatch) + path)
        await expect(page.get_by_role("button", name="Approve", exact=True)).to_be_disabled()
        await expect(page.get_by_text(f"{viewer.user} lacks the right to").first).to_be_visible()
