import pytest

from tests.web.pages.scene import ANONYMOUS_LINE, home, stage_everything, two_contexts

SERIOUS_VIOLATIONS = """async () => {
    for (const details of document.querySelectorAll("main details")) details.open = true;
    const found = [];
    for (const theme of ["light", "dark"]) {
        document.documentElement.dataset.theme = theme;
        // Only colours differ between the themes.
        const only = theme === "dark" ? { runOnly: ["color-contrast", "link-in-text-block"] } : {};
        const { violations } = await axe.run({ resultTypes: ["violations"], ...only });
        for (const { id, impact, nodes } of violations) {
            if (["serious", "critical"].includes(impact)) {
                found.push(`${theme}: ${id}: ${nodes[0].html.slice(0, 200)}`);
            }
        }
    }
    return found;
}"""
BEYOND_THE_EDGE = "cells => cells.some((cell) => cell.getBoundingClientRect().right > innerWidth)"
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@pytest.mark.timeout(600)
async def test_every_page_passes_axe_in_both_themes_and_fits_a_phone(
    admin, start_joinwatch, browser, axe_source
):
    browser.tolerate("404")
    scene = await stage_everything(admin, start_joinwatch)
    root = scene.joinwatch.url
    cluster = root + home(scene.joinwatch)
    page = await browser.open(scene.joinwatch, "/explain")
    found = {}

    async def inspect(name):
        await page.evaluate(axe_source)
        faults = await page.evaluate(SERIOUS_VIOLATIONS)
        await page.set_viewport_size(PHONE)
        if await page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
            faults.append("wider than a phone")
        if await page.locator(".join-times td").evaluate_all(BEYOND_THE_EDGE):
            faults.append("figures out of sight on a phone")
        await page.set_viewport_size(LAPTOP)
        if faults:
            found[name] = faults

    await page.get_by_label("Paste the log").fill(ANONYMOUS_LINE)
    await page.get_by_role("button", name="Explain").click()
    await page.get_by_text("What the log shows").wait_for()
    await inspect("an explained log")
    for url in (*(cluster + path for path in scene.paths), f"{root}/login", f"{root}/api/v1/docs"):
        assert (await page.goto(url)).status == 200, url
        await inspect(url)
    await page.goto(f"{cluster}/requests/none")
    await inspect("an error")
    await page.goto(f"{cluster}/backlog/approve")
    await page.get_by_role("button", name="Approve 2 requests").click()
    await page.get_by_text("2 of 2 requests approved").wait_for()
    await inspect("a bulk report")
    assert found == {}

    await page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert "button-name" in "".join(await page.evaluate(SERIOUS_VIOLATIONS)), "axe sees nothing"


async def test_the_list_of_clusters_passes_axe(
    admin, control_plane, start_joinwatch, browser, axe_source, tmp_path
):
    joinwatch = await start_joinwatch(**two_contexts(control_plane, tmp_path))
    page = await browser.open(joinwatch)
    await page.get_by_role("link", name="joinwatch", exact=True).click()
    await page.get_by_role("heading", name="Clusters").wait_for()
    await page.evaluate(axe_source)
    assert await page.evaluate(SERIOUS_VIOLATIONS) == []
