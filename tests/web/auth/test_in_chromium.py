from playwright.async_api import expect

from tests.fixtures.service import TOKEN
from tests.web.auth.people import APPROVER


async def test_the_link_works_from_another_site(joinwatch, browser):
    page = await browser.new_page()
    await page.goto(f"data:text/html,<a href='{joinwatch.url}/login?token={TOKEN}'>Open</a>")
    await page.get_by_role("link", name="Open").click()
    await expect(page.get_by_role("link", name="Audit history").first).to_be_visible()
    assert TOKEN not in page.url
    assert await page.evaluate("document.cookie") == ""


async def test_paste_a_token_approve_and_sign_out(shared, admin, account, browser):
    browser.tolerate("401")
    user, csr = await account(APPROVER), await admin.file_client("worker-1")
    await shared.seen(csr)
    wanted = f"{shared.url}/clusters/sandbox/requests/{csr['metadata']['uid']}"
    page = await browser.new_page(java_script_enabled=False)
    await page.goto(wanted)
    await page.get_by_label("Token").fill(user.token)
    await page.get_by_role("button", name="Sign in").click()
    await expect(page).to_have_url(wanted)
    await page.get_by_role("button", name="Approve").click()
    await admin.wait_for_certificate(csr)
    assert {entry.actor for entry in await shared.ledger(csr)} == {user.user}
    await page.locator("summary", has_text=user.user).first.click()
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert (await page.goto(wanted)).status == 401
