import pytest
from msgspec.structs import replace

from joinwatch.model.decisions import MAX_BULK
from tests.fixtures.service import uid_of
from tests.web.pages.reading import get, hidden_fields, nodes_in_rows, post, words
from tests.web.pages.scene import STRANGER, file_blocked, file_consistent, file_for_review


async def test_filters_and_order_come_from_the_url(admin, joinwatch):
    await file_consistent(admin, joinwatch, "cp-1", "2001:db8::1")
    await file_for_review(admin, joinwatch, "db-1")
    await file_blocked(admin, joinwatch, "edge-7")
    for query, expected in {
        "": ["cp-1", "db-1", "edge-7"],
        "sort=verdict": ["edge-7", "db-1", "cp-1"],
        "kind=client": ["db-1"],
        "purpose=rejoin": ["db-1"],
        "verdict=blocked": ["edge-7"],
        "q=2001:DB8:0::1": ["cp-1"],
        "q=EDGE&page=9": ["edge-7"],
    }.items():
        assert nodes_in_rows(await get(joinwatch, f"/backlog?{query}")) == expected, query
    for field in ("sort", "page", "verdict"):
        assert f"{field}: must be" in words(await get(joinwatch, f"/backlog?{field}=x", 400))


async def test_a_strangers_newer_request_does_not_take_the_honest_ones_place(admin, joinwatch):
    honest = await admin.file_client("worker-1")
    rival = await admin.file_client("worker-1", by=STRANGER)
    await joinwatch.verdict(rival, "review")
    overview, backlog = await get(joinwatch), await get(joinwatch, "/backlog")
    for page in (overview, backlog):
        assert page.index(uid_of(honest)) < page.index(uid_of(rival))
    assert "Another request in this name from ci-runner" in words(backlog)
    assert uid_of(rival) not in await get(joinwatch, "/backlog/approve")


async def test_bulk_approval_holds_each_request_to_its_preview(admin, joinwatch):
    await file_consistent(admin, joinwatch, "cp-1", "192.0.2.1")
    await file_consistent(admin, joinwatch, "cp-2", "192.0.2.2")
    await file_for_review(admin, joinwatch)
    form = hidden_fields(await get(joinwatch, "/backlog/approve"))

    refused = await post(joinwatch, "/backlog/approve", form | {"take": "all", "reason": "?!"}, 422)
    assert "need a written reason" in refused
    assert "?!</textarea>" in refused

    changed = await file_consistent(admin, joinwatch, "late", "192.0.2.3")
    await admin.create_node("other", ["192.0.2.2"])
    await joinwatch.verdict(joinwatch.view.requests.of_node("cp-2")[0].uid, "review")
    form |= {"take": "ready", "reason": "New rack."}
    report = words(await post(joinwatch, "/backlog/approve", form))
    assert "1 of 2 requests approved" in report
    assert "Not approved The evidence has changed" in report
    assert [entry.node for entry in await joinwatch.ledger(outcome="approved")] == ["cp-1"]
    assert await joinwatch.outcomes(changed) == []


@pytest.mark.slow
async def test_a_backlog_past_the_bulk_limit_is_paged_and_its_form_still_fits(admin, joinwatch):
    real = await joinwatch.seen(await admin.file_client("worker"))
    for number in range(MAX_BULK):
        name = f"worker-{number}"
        content = replace(real.content, common_name=f"system:node:{name}")
        uid = f"{number:036}"
        joinwatch.view.requests.put(replace(real, uid=uid, name=name, node=name, content=content))
    backlog = await get(joinwatch, "/backlog?page=2")
    assert "51\N{EN DASH}100 of 5,001" in backlog
    assert len(backlog) < 100_000

    preview = await get(joinwatch, "/backlog/approve")
    form = hidden_fields(preview)
    assert len(form["ready"].split()) == MAX_BULK
    assert "Come back for the other 1." in preview
    assert "need a written reason" in await post(
        joinwatch, "/backlog/approve", form | {"take": "all"}, 422
    )


async def test_clearing_denies_the_previewed_leftovers_and_spares_the_newest(admin, joinwatch):
    await admin.create_node("cp-1", ["192.0.2.1"])
    filed = [await admin.file_serving("cp-1", ["192.0.2.1"]) for _ in range(3)]
    await joinwatch.seen(filed[-1])
    assert "2 retries" in await get(joinwatch, "/backlog")
    uids = hidden_fields(await get(joinwatch, "/backlog/clear"))["uids"]
    assert uids.split() == [uid_of(csr) for csr in filed[:2]]
    report = await post(joinwatch, "/backlog/clear", {"uids": f"{uids} {uid_of(filed[-1])}"})
    assert "2 of 3 requests denied" in report
    assert (await joinwatch.seen(filed[-1])).waiting
