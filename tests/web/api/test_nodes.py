from tests.fixtures.waiting import eventually
from tests.web.api.calls import every, get


async def test_nodes_include_those_expected_and_asked_for(admin, start_joinwatch):
    await admin.create_node("cp-1", ["192.0.2.11"])
    await admin.file_client("worker-1")
    joinwatch = await start_joinwatch(policy="hosts: [{name: worker-2, addresses: [192.0.2.22]}]")

    assert await every(joinwatch, "/nodes", "name", limit=1) == ["cp-1", "worker-1", "worker-2"]
    assert await every(joinwatch, "/nodes", "stage") == ["ready", "awaiting-approval", "expected"]
    assert await every(joinwatch, "/nodes", "name", q="WORKER", stage="expected") == ["worker-2"]
    assert await every(joinwatch, "/nodes", "longest", name="worker-1") == ["client-approval"]
    assert await every(joinwatch, "/nodes/worker-2/timeline", "type") == []
    assert await every(joinwatch, "/join-statistics", "step") == ["ready"]
    assert "stage" in (await get(joinwatch, "/nodes", 400, stage="happy"))["detail"]
    await get(joinwatch, "/nodes/nobody/timeline", 404)


async def test_a_timeline_pages_oldest_first(admin, joinwatch):
    csr = await admin.file_client("w1")
    await joinwatch.decide(csr)
    await admin.wait_for_certificate(csr)
    await eventually(lambda: joinwatch.view.certificates)
    await admin.create_node("w1", ["192.0.2.5"])
    await eventually(joinwatch.view.nodes.get, "w1")

    types = await every(joinwatch, "/nodes/w1/timeline", "type", limit=2)
    assert [kind for kind in types if kind != "event"] == [
        "client-requested",
        "client-approved",
        "client-issued",
        "registered",
        "ready",
    ]
    (attempt,) = (await get(joinwatch, "/nodes/w1/timeline"))["attempts"]
    assert (attempt["client_decided_by"], attempt["client_requests"]) == ("operator", 1)
    assert len(attempt["steps"]) == 4
    await get(joinwatch, "/nodes/w1/timeline", 400, cursor="nonsense")
