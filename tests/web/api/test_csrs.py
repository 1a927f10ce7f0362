from joinwatch.sandbox.access import Identity
from joinwatch.sandbox.resources import CSRS
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
from tests.web.api.calls import every, get, post, run_sql


async def test_a_waiting_request_has_every_field_with_nulls(admin, joinwatch):
    await admin.create_node("worker-1", ["192.0.2.1"])
    csr = await admin.file_serving("worker-1", ["192.0.2.1"], name="csr-one")
    audit = await joinwatch.verdict(csr, "consistent")

    shown = await get(joinwatch, f"/csrs/{uid_of(csr)}")

    expected = {
        "uid": uid_of(csr),
        "name": "csr-one",
        "node": "worker-1",
        "kind": "serving",
        "state": "pending",
        "created_at": csr["metadata"]["creationTimestamp"],
        "deleted_at": None,
        "superseded": False,
        "verdict": "consistent",
        "audit_digest": audit.digest,
        "requestor": "system:node:worker-1",
        "filed_from": None,
        "decision": None,
        "decided_by": None,
        "certificate": None,
        "certificate_pem": None,
    }
    assert {name: shown[name] for name in expected} == expected
    assert [(c["id"], c["result"], c["message"]) for c in shown["checks"]] == [
        (check.id, check.result, check.message) for check in audit.checks
    ]
    assert [name["name"] for name in shown["names"]] == ["192.0.2.1"]
    assert shown["request_pem"].startswith("-----BEGIN CERTIFICATE REQUEST-----")
    await get(joinwatch, "/csrs/no-such-uid", 404)


async def test_a_deleted_request_stays_with_its_certificate(admin, joinwatch):
    csr = await admin.file_client("worker-1")
    await admin.approve(csr)
    certificate = await admin.wait_for_certificate(csr)
    await admin.delete(CSRS, csr["metadata"]["name"])
    await eventually(lambda: joinwatch.view.certificates and not len(joinwatch.view.requests))

    shown = await get(joinwatch, f"/csrs/{uid_of(csr)}")

    assert (shown["state"], shown["decision"]["program"]) == ("issued", "kubectl")
    assert shown["deleted_at"].endswith("Z")
    assert shown["certificate"]["common_name"] == "system:node:worker-1"
    assert shown["certificate_pem"] == certificate.decode()
    assert await every(joinwatch, "/csrs", "uid") == [uid_of(csr)]


async def test_the_list_filters_and_pages(admin, joinwatch):
    filed = [await admin.file_client(f"worker-{n}", name=f"csr-{n}") for n in range(5)]
    await joinwatch.decide(filed[4], approve=False)

    assert sorted(await every(joinwatch, "/csrs", "name", limit=2)) == [
        f"csr-{n}" for n in range(5)
    ]
    assert await every(joinwatch, "/csrs", "name", node="worker-1", state="") == ["csr-1"]
    assert await every(joinwatch, "/csrs", "node", name="csr-2") == ["worker-2"]
    assert await every(joinwatch, "/csrs", "name", state="denied") == ["csr-4"]


async def test_a_waiting_request_is_shown_while_the_history_cannot_be_read(admin, joinwatch):
    csr = await admin.file_client("worker-1")
    await joinwatch.seen(csr)
    await run_sql(joinwatch, "ALTER TABLE request_documents RENAME TO elsewhere")

    shown = await get(joinwatch, f"/csrs/{uid_of(csr)}")

    assert (shown["state"], shown["request_pem"]) == ("pending", None)


async def test_the_backlog_has_an_item_for_each_node_and_kind(admin, joinwatch):
    await admin.create_node("cp-1", ["192.0.2.1"])
    retries = [await admin.file_serving("cp-1", ["192.0.2.1"]) for _ in range(3)]
    rival = await admin.file_client("worker-1", by=Identity("mallory", ("system:bootstrappers",)))
    honest = await admin.file_client("worker-1")
    await joinwatch.verdict(await admin.file_serving("worker-2", ["kubernetes"]), "blocked")

    serving, client, _ = (await get(joinwatch, "/backlog"))["items"]

    assert (serving["node"], serving["kind"], serving["pending"]) == ("cp-1", "serving", 3)
    assert serving["since"] == retries[0]["metadata"]["creationTimestamp"]
    assert (serving["newest"]["uid"], serving["rivals"]) == (uid_of(retries[-1]), [])
    assert client["newest"]["uid"] == uid_of(honest)
    assert [(r["uid"], r["verdict"]) for r in client["rivals"]] == [(uid_of(rival), "review")]
    assert await every(joinwatch, "/backlog", "node", kind="client") == ["worker-1"]
    assert await every(joinwatch, "/backlog", "node", verdict="blocked") == ["worker-2"]
    assert await every(joinwatch, "/backlog", "pending", node="cp-1") == [3]


async def test_deciding_one_page_of_the_backlog_shifts_nothing_on_the_next(admin, joinwatch):
    for number in range(4):
        await joinwatch.seen(await admin.file_client(f"worker-{number}"))
    first = await get(joinwatch, "/backlog", limit=2)

    await post(joinwatch, "/approvals", uids=[item["newest"]["uid"] for item in first["items"]])

    second = await get(joinwatch, "/backlog", limit=2, cursor=first["next"])
    assert [item["node"] for item in second["items"]] == ["worker-2", "worker-3"]
    assert second["next"] is None
