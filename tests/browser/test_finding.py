from playwright.async_api import expect

from joinwatch.sandbox import inventory


async def test_a_pasted_name_leads_to_the_node_and_limits_a_bulk_approval(
    admin, start_joinwatch, browser
):
    await admin.add(inventory.machine("infra-x7k2p", ["192.0.2.1"], node="infra-1"))
    joinwatch = await start_joinwatch()
    for number in (1, 2):
        await admin.create_node(f"infra-{number}", [f"192.0.2.{number}"])
        await joinwatch.seen(await admin.file_serving(f"infra-{number}", [f"192.0.2.{number}"]))

    page = await browser.open(joinwatch, "/backlog")
    box = page.get_by_role("textbox", name="Node or address")
    await box.fill("https://192.0.2.1:10250/pods")
    await box.press("Enter")
    await expect(page.locator("#backlog tbody .name")).to_have_text(["infra-1"])
    await page.get_by_role("link", name="Approve all that match").click()
    await page.wait_for_url("**/backlog/approve?*")
    await expect(page.locator("main")).to_contain_text("infra-1")
    await expect(page.locator("main")).not_to_contain_text("infra-2")

    await page.get_by_role("searchbox").fill('"machine/INFRA-x7k2p"')
    await page.get_by_role("searchbox").press("Enter")
    await page.get_by_role("row", name="infra-x7k2p").get_by_role("link").click()
    await expect(page.locator("h1")).to_contain_text("infra-1")
