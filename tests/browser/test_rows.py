from playwright.async_api import expect

from joinwatch.sandbox.access import BOOTSTRAPPER, Identity
from joinwatch.sandbox.pki import request_pem
from tests.fixtures.service import uid_of

POLICY = "hosts: [{name: worker-1}]\nrules: [{name: workers, nodes: [worker-*], labels: {pool: a}}]"
OTHER = Identity("system:bootstrap:other1", BOOTSTRAPPER.groups)


async def test_leftovers_rivals_and_other_signers_read_as_what_they_are(
    admin, start_joinwatch, browser
):
    joinwatch = await start_joinwatch(policy=POLICY)
    await admin.create_node("cp-1", ["192.0.2.11"])
    retries = [await admin.file_serving("cp-1", ["192.0.2.11"]) for _ in range(3)]
    honest = await admin.file_client("worker-1")
    rival = await admin.file_client("worker-1", by=OTHER)
    foreign = await admin.file_pem(request_pem("alice"), signer="example.com/people")
    await joinwatch.seen(foreign)

    page = await browser.open(joinwatch, "/backlog")
    rows = page.locator("tr[data-uid]")
    await page.get_by_role("button", name="Approve the serving request of cp-1").click()
    await expect(rows.filter(has_text="cp-1")).to_contain_text("Issued")
    await page.reload()
    await expect(page.locator("#leftovers")).to_contain_text("Done")
    await expect(page.locator("#leftovers")).to_contain_text("2 leftovers")
    await expect(page.locator("#backlog")).not_to_contain_text("cp-1")
    await expect(page.locator("#backlog-count")).to_have_text("1")
    await expect(page.locator("#backlog-verdicts")).to_contain_text("Blocked 0")
    await expect(rows.filter(has_text="alice")).to_contain_text("Not ours to judge")
    rivals = rows.filter(has_text="Has a rival")
    await expect(rivals).to_have_count(2)
    await expect(rivals.first).to_have_attribute("data-uid", uid_of(honest))
    await expect(rivals.locator("button, input")).to_have_count(0)

    home = page.url.removesuffix("/backlog")
    await page.get_by_role("link", name="Approve all").click()
    await expect(page.get_by_role("heading", name="Nothing to approve")).to_be_visible()
    for csr, heading in ((retries[0], "Superseded"), (foreign, "Not ours to judge")):
        await page.goto(f"{home}/requests/{uid_of(csr)}")
        await expect(page.locator(".checks h2")).to_have_text(heading)
        await expect(page.get_by_role("button", name="Approve")).to_have_count(0)

    await page.goto(f"{home}/requests/{uid_of(rival)}")
    await page.get_by_role("button", name="Deny").click()
    await expect(page.locator(".waiting")).to_contain_text("Verified")
    await page.goto(home)
    await expect(page.locator("#automation")).to_contain_text("Labels only")
