from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
from tests.web.pages.reading import get, hidden_fields, post, words
from tests.web.pages.scene import file_blocked, file_consistent, file_for_review


async def form_for(joinwatch, csr, **more):
    path = f"/requests/{uid_of(csr)}"
    return path, hidden_fields(await get(joinwatch, path)) | {"decision": "approve"} | more


async def test_no_refusal_loses_the_typed_reason(admin, joinwatch):
    csr = await file_for_review(admin, joinwatch)
    path, form = await form_for(joinwatch, csr)
    long = "word " * 300
    assert f"{long}</textarea>" in await post(joinwatch, path, form | {"reason": long}, 422)
    await admin.deny(csr)
    page = await post(joinwatch, path, form | {"reason": "Same machine."}, 409)
    assert "already denied" in page
    assert "Same machine.</textarea>" in page


async def test_a_form_cannot_approve_without_a_digest_or_past_a_block(admin, joinwatch):
    csr = await file_consistent(admin, joinwatch, "cp-1", "192.0.2.1")
    path, form = await form_for(joinwatch, csr, digest="")
    assert "digest: missing" in await post(joinwatch, path, form, 400)
    path, form = await form_for(joinwatch, await file_blocked(admin, joinwatch), reason="Please.")
    assert "Your decision was not applied" in await post(joinwatch, path, form, 422)
    assert await joinwatch.ledger(outcome="approved") == []


async def test_a_button_that_is_off_says_why(admin, start_joinwatch):
    joinwatch = await start_joinwatch(read_only=True)
    csr = await file_consistent(admin, joinwatch, "cp-1", "192.0.2.1")
    for path in ("", "/backlog", "/backlog/approve", f"/requests/{uid_of(csr)}"):
        page = await get(joinwatch, path)
        assert "This joinwatch is read-only." in words(page), path
        assert 'name="digest"' not in page, path


async def test_an_outside_decision_is_told_and_opens_to_its_evidence(admin, joinwatch):
    csr = await file_consistent(admin, joinwatch, "cp-1", "192.0.2.1")
    await admin.approve(csr)

    [entry] = await eventually(joinwatch.ledger, csr)
    sentence = "The program kubectl approved a serving certificate for cp-1 , outside joinwatch."
    assert sentence in words(await get(joinwatch, f"/requests/{uid_of(csr)}"))
    assert sentence in words(await get(joinwatch, "/audit?since=2020-01-01T00:00"))
    assert sentence not in words(await get(joinwatch, "/audit?until=2020-01-01T00:00"))
    assert "The audit said: Consistent" in words(await get(joinwatch, f"/audit/{entry.seq}"))
    assert "since must look like 2026-01-31" in await get(joinwatch, "/audit?since=yesterday", 400)


async def test_a_decision_shows_although_the_watch_is_behind(
    admin, start_joinwatch, proxy, monkeypatch
):
    joinwatch = await start_joinwatch(kubeconfig=proxy.write_kubeconfig())
    path = f"/requests/{uid_of(await file_consistent(admin, joinwatch, 'cp-1', '192.0.2.1'))}"
    form = hidden_fields(await get(joinwatch, path)) | {"decision": "approve"}
    monkeypatch.setattr("joinwatch.workflows.decisions.decide._WATCH_LAG_SECONDS", 0)
    proxy.freeze_watches("certificatesigningrequests")
    page = await post(joinwatch, path, form)
    assert "Your decision was applied." in page
    assert "was lost" not in page
    assert 'name="decision"' not in page
