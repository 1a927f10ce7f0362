import re

import pytest
from playwright.async_api import expect

from joinwatch.sandbox.resources import NODES
from joinwatch.sandbox.staged_node import StagedNode
from tests.fixtures.real_kubelet import RealKubelet
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
from tests.web.pages.scene import file_blocked, file_consistent, file_for_review

REASON = "Rack 4 lost power; this is the same machine."


def button(page, name):
    return page.get_by_role("button", name=name)


async def test_one_click_takes_a_row_to_ready_where_it_stands(
    control_plane, admin, joinwatch, browser
):
    async with StagedNode(control_plane, "worker-1", ["192.0.2.21"], ready_after=None):
        await eventually(joinwatch.cluster.requests.backlog)
        page = await browser.open(joinwatch, "/backlog")
        row = page.locator("tr[data-uid]")
        place = await row.bounding_box()
        await button(page, "Approve the client request of worker-1").click()
        await expect(row).to_contain_text("Registered")
        await admin.set_ready("worker-1", True)
        await expect(row).to_contain_text("Ready")

        await expect(button(page, "1 new: show")).to_be_visible()
        assert await row.bounding_box() == place
        await button(page, "1 new: show").click()
        await expect(row).to_contain_text("Serving certificate")
    assert len(await joinwatch.ledger(outcome="approved")) == 1


async def test_an_override_keeps_its_reason_through_changed_evidence(admin, joinwatch, browser):
    browser.tolerate("409")
    csr = await file_for_review(admin, joinwatch)
    page = await browser.open(joinwatch, f"/requests/{uid_of(csr)}")
    await page.get_by_label("Reason").fill(REASON)
    digest = await page.locator("[name=digest]").input_value()
    await admin.set_ready("db-1", None)
    await expect(button(page, "The evidence has changed: show")).to_be_visible()
    await expect(page.locator("[name=digest]")).to_have_value(digest)

    await button(page, "Approve with this reason").click()
    await expect(page.get_by_role("alert")).to_contain_text("The evidence has changed")
    await expect(page.get_by_label("Reason")).to_have_value(REASON)

    await page.get_by_label("Reason").fill(f"{REASON} Twice.")
    await admin.set_ready("db-1", True)
    await button(page, "The evidence has changed: show").click()
    await button(page, "Approve with this reason").click()
    await expect(page.get_by_role("status")).to_contain_text("The node is Ready")
    [entry] = await joinwatch.ledger(csr, outcome="approved")
    assert (entry.action, entry.reason) == ("override", f"{REASON} Twice.")


async def test_a_row_whose_evidence_changes_loses_its_button(admin, joinwatch, browser):
    csr = await file_consistent(admin, joinwatch, "cp-1", "192.0.2.11")
    page = await browser.open(joinwatch, "/backlog")
    row = page.locator("tr[data-uid]")
    await row.hover()
    place = await row.bounding_box()
    await admin.create_node("other", ["192.0.2.11"])
    await expect(row).to_contain_text("Evidence changed")
    await expect(button(row, "Approve")).to_have_count(0)
    assert await row.bounding_box() == place
    await button(page, "1 changed: show").click()
    await expect(row).to_contain_text("Needs review")
    assert await joinwatch.outcomes(csr) == []


async def test_a_blocked_request_can_only_be_denied(admin, joinwatch, browser):
    csr = await file_blocked(admin, joinwatch)
    page = await browser.open(joinwatch, "/backlog")
    await page.get_by_role("link", name="Inspect").click()
    await expect(page.locator(".check").first).to_contain_text("kubernetes.default.svc")
    await expect(button(page, "Approve")).to_have_count(0)
    await button(page, "Deny").click()
    await expect(page.locator(".banner")).to_contain_text("Denied.")
    assert await joinwatch.outcomes(csr) == ["intent", "denied"]


async def test_bulk_approval_takes_only_the_rows_that_were_ticked(admin, joinwatch, browser):
    for number in (1, 2, 3):
        await file_consistent(admin, joinwatch, f"cp-{number}", f"192.0.2.{number}")
    await file_for_review(admin, joinwatch)
    await file_blocked(admin, joinwatch)
    page = await browser.open(joinwatch, "/backlog")
    await page.get_by_label("Select every row").check()
    await page.get_by_label("Select the serving request of cp-3").uncheck()
    await button(page, "Approve selected").click()
    await expect(page.locator("tbody th a")).to_have_text(["db-1", "cp-1", "cp-2"])
    await page.get_by_label("Reason").fill(REASON)
    await button(page, "Approve 3 with this reason").click()
    await expect(page.locator("h1")).to_have_text("3 of 3 requests approved")
    approved = await joinwatch.ledger(outcome="approved")
    assert {entry.node for entry in approved} == {"cp-1", "cp-2", "db-1"}


async def test_approving_without_javascript_under_a_path_prefix(admin, start_joinwatch, browser):
    joinwatch = await start_joinwatch(web={"external_url": "http://localhost/tools/jw"})
    csr = await file_consistent(admin, joinwatch, "cp-1", "192.0.2.11")
    page = await browser.open(joinwatch, prefix="/tools/jw", java_script_enabled=False)
    await button(page, "Approve the serving request of cp-1").click()
    await expect(page).to_have_url(re.compile(f"/tools/jw/clusters/.*/requests/{uid_of(csr)}$"))
    await expect(page.locator(".steps .done").first).to_contain_text("Approved")


async def test_the_keyboard_is_enough_to_approve_and_to_search(admin, start_joinwatch, browser):
    joinwatch = await start_joinwatch(web={"external_url": "http://localhost/jw"})
    await file_consistent(admin, joinwatch, "cp-1", "192.0.2.11")
    page = await browser.open(joinwatch, "/backlog", prefix="/jw")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    for _ in range(30):
        await page.keyboard.press("Tab")
        if await page.locator(".action button:focus").count():
            break
    await expect(page.locator(".action button:focus")).to_have_css("outline-style", "solid")
    await page.keyboard.press("Enter")
    await expect(page.locator(".action a:focus")).to_contain_text("Issued")
    await page.keyboard.type("/192.0.2.11\n")
    await expect(page.get_by_role("link", name="cp-1")).to_be_visible()
    assert asked
    assert [url for url in asked if "/jw/" not in url] == []


@pytest.mark.real_kubelet
async def test_a_real_kubelet_joins_after_two_clicks(control_plane, admin, joinwatch, browser):
    page = await browser.open(joinwatch)
    with RealKubelet(control_plane, "worker-1") as kubelet:
        await button(page, "Approve the client request of worker-1").click(timeout=90_000)
        await page.mouse.move(0, 0)
        await button(page, "Approve the serving request of worker-1").click(timeout=90_000)
        await expect(page.locator("h1")).to_contain_text("asked for a serving certificate")
        await expect(page.get_by_role("status")).to_contain_text("is Ready", timeout=90_000)
        await eventually((kubelet.workspace.folder / "pki/kubelet-server-current.pem").exists)
        assert await admin.find(NODES, "worker-1")
    assert len(await joinwatch.ledger(outcome="approved")) == 2
