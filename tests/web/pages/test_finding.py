"""Search and every filter box take the same forms."""

import csv
import html
import io
import re
from urllib.parse import quote

import pytest
from msgspec.structs import replace

from joinwatch.model.ledger import Action, Draft, Outcome
from joinwatch.sandbox.resources import CSRS
from joinwatch.web.presenters.backlog import MAX_RIVALS
from joinwatch.web.url_state import PAGE_SIZE
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
from tests.web.pages.reading import get, nodes_in_rows, words
from tests.web.pages.scene import POLICY, file_consistent


@pytest.mark.slow
async def test_every_box_finds_a_node_by_any_of_its_forms(admin, start_joinwatch):
    joinwatch = await start_joinwatch(policy=POLICY, grace_seconds=0)
    await joinwatch.seen(await admin.file_client("worker-1"))
    filed = [await file_consistent(admin, joinwatch, f"cp-{n}", f"192.0.2.1{n}") for n in (1, 2)]
    await eventually(lambda: all(map(joinwatch.cluster.problems.open, ("cp-1", "cp-2"))))

    async def only_cp_1_in(*boxes):
        for box in boxes:
            for typed in ("node/CP-1", "https://192.0.2.11:10250/pods", "cp-1.example.com"):
                page = words(await get(joinwatch, box + quote(typed))).replace(typed, "")
                assert "cp-1" in page, (box, typed)
                assert "cp-2" not in page, (box, typed)

    await only_cp_1_in("/backlog?q=", "/problems?node=", "/nodes?q=", "/certificates?q=")
    assert nodes_in_rows(await get(joinwatch, "/backlog?q=192.0.2.21")) == ["worker-1"]
    assert "All 2 Awaiting serving approval 2 Name" in words(await get(joinwatch, "/nodes?q=cp"))

    for csr in filed:
        await joinwatch.decide(csr)
        await admin.wait_for_certificate(csr)
        await eventually(lambda csr=csr: joinwatch.view.requests.get(uid_of(csr)).issued)
        await admin.delete(CSRS, csr["metadata"]["name"])
    await eventually(lambda: not joinwatch.view.requests.get(uid_of(filed[1])))
    await eventually(lambda: not joinwatch.cluster.problems.open("cp-1"))
    await only_cp_1_in("/credentials?node=", "/audit?node=", "/problems?show=closed&node=")
    found = nodes_in_rows(await get(joinwatch, "/search?q=system:node:CP-1"))
    assert found == ["cp-1", filed[0]["metadata"]["name"]]


async def test_a_rival_lists_its_row_but_bulk_takes_only_a_lead_that_matches(admin, joinwatch):
    honest = await joinwatch.seen(await file_consistent(admin, joinwatch, "cp-1", "192.0.2.1"))
    bad = replace(honest.content, dns_names=("kubernetes.default.svc",))
    for number in range(MAX_RIVALS + 2):
        name = f"rival-{number}"
        rival = replace(honest, uid=name, name=name, content=bad, blocked_on_arrival=True)
        joinwatch.view.requests.put(replace(rival, requestor=name, position=10**9 + number))
    for query in ("verdict=blocked", "q=kubernetes.default", "q=RIVAL-0"):
        assert nodes_in_rows(await get(joinwatch, f"/backlog?{query}")) == ["cp-1"]
        assert honest.uid not in await get(joinwatch, f"/backlog/approve?{query}")
    assert "/requests/rival-0" not in await get(joinwatch, "/backlog")
    assert "/requests/rival-0" in await get(joinwatch, "/backlog?q=rival-0")
    assert "All 1 Verified 0 Consistent 1 Needs review 0 Blocked 1" in words(
        await get(joinwatch, "/backlog")
    )


async def test_the_user_behind_an_outside_approval_stays_with_it(joinwatch):
    ledger = joinwatch.cluster.store.ledger
    [decision, *_] = await ledger.append(
        [
            Draft("program:kubectl", Action.OUTSIDE_DECISION, Outcome.APPROVED, "u", node="w1"),
            *[Draft("ada", Action.PAUSE, Outcome.DONE)] * PAGE_SIZE,
            Draft("kube:admin", Action.ATTRIBUTION, Outcome.DONE, "u", node="w1"),
        ]
    )
    older = re.search(r"\?cursor=[^\"]+", await get(joinwatch, "/audit"))[0]
    for path in (f"/{decision.seq}", older, "?actor=kubectl", "?actor=Admin&outcome=approved"):
        page = await get(joinwatch, f"/audit{path}")
        assert "names the user kube:admin" in words(page), path
    export = html.unescape(re.search(r'href="([^"]*format=csv[^"]*)"', page)[1])
    async with joinwatch.http.get(export) as response:
        [row] = csv.DictReader(io.StringIO(await response.text()))
    assert (row["actor"], row["attributed_to"]) == ("program:kubectl", "kube:admin")

    exact = export.replace("actor_matches=Admin", "actor=kube:admin")
    async with joinwatch.http.get(exact) as response:
        assert not list(csv.DictReader(io.StringIO(await response.text())))
    backwards = await get(joinwatch, "/audit?since=2026-02-01&until=2026-01-01")
    assert "must be later than" in backwards
