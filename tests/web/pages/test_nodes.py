import re

from joinwatch.web.charts.axis import RANGES
from tests.diagnosis.timeline import stories
from tests.fixtures.waiting import eventually
from tests.web.pages.scene import home


async def page(joinwatch, path, status=200):
    async with joinwatch.http.get(home(joinwatch) + path) as response:
        assert response.status == status, await response.text()
        return await response.text()


def names(html):
    return re.findall(r'<a class="name"[^>]*>([^<]*)', html)


async def test_the_nodes_page_filters_sorts_and_pages(admin, joinwatch):
    assert "No nodes yet" in await page(joinwatch, "/nodes")
    stories.view_of(
        [stories.node(n, 2 * n + 1, name=f"n{n:02}") for n in range(60)], joinwatch.view
    )
    await joinwatch.seen(await admin.file_client("worker-1"))

    assert names(await page(joinwatch, "/nodes"))[0] == "worker-1"
    assert names(await page(joinwatch, "/nodes?stage=awaiting-approval")) == ["worker-1"]
    assert names(await page(joinwatch, "/nodes?q=N1&sort=slowest"))[:2] == ["n19", "n18"]
    assert names(await page(joinwatch, "/nodes?sort=name&page=2"))[0] == "n50"
    assert "No node matches" in await page(joinwatch, "/nodes?q=zzz")
    for span in (*RANGES, "aligned"):
        assert len(names(await page(joinwatch, f"/nodes?sort=newest&range={span}"))) == 50
    assert "range" in await page(joinwatch, "/nodes?range=forever", 400)


async def test_a_waiting_node_shows_its_problem_its_button_and_an_open_bar(admin, start_joinwatch):
    joinwatch = await start_joinwatch(grace_seconds=0)
    await joinwatch.verdict(await admin.file_client("w1"), "consistent")
    problem, *_ = await eventually(joinwatch.cluster.problems.open, "w1")
    for query in ("", "?scale=compressed&range=15m"):
        html = await page(joinwatch, "/nodes/w1" + query)
        assert problem.title in html
        assert ">Approve</button>" in html
        assert "so far" in html
    await page(joinwatch, "/nodes/nobody", 404)


async def test_a_nodes_own_words_stay_text(admin, joinwatch):
    await admin.create_node("w1", ["192.0.2.5"])
    await admin.set_ready("w1", False, "<b>disk</b> full")
    await eventually(lambda: (node := joinwatch.view.nodes.get("w1")) and not node.is_ready)
    html = await page(joinwatch, "/nodes/w1")
    assert "&lt;b&gt;disk&lt;/b&gt; full" in html
    assert "<b>disk" not in html
    assert " style=" not in html


async def test_a_host_that_only_the_policy_names_has_a_page(admin, start_joinwatch):
    joinwatch = await start_joinwatch(policy="hosts: [{name: cp-1, addresses: [192.0.2.11]}]")
    assert "No attempt to join has been seen" in await page(joinwatch, "/nodes/cp-1")
    assert names(await page(joinwatch, "/nodes")) == ["cp-1"]
