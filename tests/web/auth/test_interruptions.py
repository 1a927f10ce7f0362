"""What a browser is told when a form or a download meets an ended sign-in or a lost right."""

import html
import re

from tests.fixtures.service import TOKEN
from tests.fixtures.waiting import eventually
from tests.web.auth.people import APPROVER, VIEWER

ENDED = "Your sign-in ended, and nothing was decided"
HOME = "/clusters/sandbox"
PAUSE = f"{HOME}/automation"


def navigating_from(address):
    return {"Accept": "text/html", "Sec-Fetch-Mode": "navigate", "Referer": address}


def next_of(response):
    return html.unescape(re.search(r'name="next" value="([^"]*)"', response.page)[1])


async def test_the_way_back_is_a_page_of_ours_and_old_forms_stay_refused(joinwatch, visitor):
    client, root = visitor(joinwatch), joinwatch.url.rstrip("/")
    form = {"switch": "pause", "reason": "<i>why</i>"}
    for referrer, back in {
        f"{root}{HOME}/backlog?q=a%26b": f"{HOME}/backlog?q=a%26b",
        f"https://elsewhere.example{HOME}/backlog": HOME,
        f"{root}//elsewhere.example/": "/",
        f"{root}/login?token=x": "/",
        "http://[": HOME,
        "": HOME,
    }.items():
        refused = await client.post(PAUSE, data=form, headers=navigating_from(referrer))
        assert (refused.status, next_of(refused)) == (401, back)
        assert ENDED in refused.page
        assert ("&lt;i&gt;why" in refused.page) == (back != HOME)

    export, ours = (
        f"{joinwatch.api}/audit/export?format=csv",
        navigating_from(f"{root}{HOME}/audit"),
    )
    assert next_of(await client.get(export, headers=ours)) == f"{HOME}/audit"
    by_program = await client.get(export, headers={"Accept": "text/html, */*"})
    assert by_program.content_type == "application/problem+json"

    await client.sign_in(TOKEN)
    form["csrf"] = await client.csrf()
    await client.sign_in(TOKEN)
    stale = await client.post(PAUSE, data=form, headers=ours)
    assert (stale.status, ENDED in stale.page, "&lt;i&gt;why" in stale.page) == (403, True, True)
    by_script = await client.post(PAUSE, data=form, headers={"Accept": "application/json"})
    assert (by_script.status, ENDED in by_script.page) == (403, True)
    leaving = await client.post("/logout", data=form, headers=ours)
    assert (leaving.status, "You are still signed in" in leaving.page) == (403, True)
    # After its own sign-in, a proxy sends the browser to the address of the form that it stopped.
    for page in (HOME, f"{HOME}/requests/a-uid", f"{HOME}/jobs/1"):
        action = {HOME: "automation", f"{HOME}/jobs/1": "stop"}.get(page, "acknowledge")
        back = await client.get(f"{page}/{action}", headers=navigating_from(""))
        assert (back.status, back.headers["Location"]) == (303, page)
    assert await joinwatch.ledger() == []


async def test_a_lost_right_is_told_from_a_lost_sign_in(shared, account, visitor, no_caching):
    user, client = await account(APPROVER), visitor(shared)
    await client.sign_in(user.token)
    form = {"switch": "pause", "csrf": await client.csrf()}
    ours = navigating_from(shared.url.rstrip("/") + HOME)
    await user.set_rules(VIEWER)

    async def refused_with(status):
        response = await client.post(PAUSE, data=form, headers=ours)
        return response.status == status and response.page

    page = await eventually(refused_with, 403)
    assert "lacks the right" in page
    assert ENDED not in page
    await client.post("/logout", data=form)
    assert ENDED in await refused_with(401)


async def test_pause_needs_no_cluster_with_local_sign_in(admin, proxy, start_joinwatch):
    proxy.disconnect(times=None)
    joinwatch = await start_joinwatch(kubeconfig=proxy.write_kubeconfig(), live=False)
    async with joinwatch.http.post(f"{joinwatch.api}/automation/pause", json={}) as response:
        assert (await response.json())["paused_by"].startswith("kubeconfig:")
    async with joinwatch.http.post(f"{joinwatch.api}/automation/resume", json={}) as response:
        assert response.status == 503
