import html
import re

import pytest
from msgspec.structs import replace

from joinwatch.model.decisions import MAX_BULK
from joinwatch.sandbox.access import Identity
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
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


async def test_the_later_of_two_tokens_does_not_look_like_the_better_one(admin, joinwatch):
    await admin.file_client("worker-1")
    token = Identity("system:bootstrap:zzzzzz", STRANGER.groups)
    later = await admin.file_client("worker-1", by=token)
    await joinwatch.verdict(later, "consistent")
    assert "Consistent" not in (await get(joinwatch, "/backlog")).partition("<tbody>")[2]
    assert "no reason to prefer it" in await get(joinwatch, f"/requests/{uid_of(later)}")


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


async def test_previews_say_what_dropped_out_since_the_backlog_page_was_shown(admin, joinwatch):
    decided, retried, outdated, _ = [
        await file_consistent(admin, joinwatch, f"cp-{n}", f"192.0.2.{n}") for n in (1, 2, 3, 4)
    ]
    old = [await admin.file_serving("cp-5", ["192.0.2.5"]) for _ in range(3)]
    await joinwatch.seen(old[-1])
    backlog = html.unescape(await get(joinwatch, "/backlog?verdict=consistent"))
    approve, clear = (
        re.search(rf'(/backlog/{x}\?[^"]*)', backlog)[1] for x in ("approve", "clear")
    )
    assert "Dropped out" not in await get(joinwatch, approve)
    assert "fewer" not in await get(joinwatch, clear)

    await joinwatch.decide(decided)
    await admin.deny(old[0])
    await eventually(lambda: not joinwatch.view.requests.get(uid_of(old[0])).waiting)
    assert "There is 1 fewer than the backlog page counted." in await get(joinwatch, clear)
    await joinwatch.seen(await admin.file_serving("cp-2", ["192.0.2.2"]))
    await admin.create_node("other", ["192.0.2.3"])
    await joinwatch.verdict(outdated, "review")
    dropped = re.search(r'id="dropped".*?</section>', await get(joinwatch, approve), re.S)[0]
    assert re.findall(r'/requests/([^"]*)', dropped) == [*map(uid_of, (decided, retried, outdated))]
    assert "cp-2 Serving certificate Superseded" in words(dropped)
    assert "counted: must be" in words(await get(joinwatch, "/backlog/clear?counted=x", 400))
