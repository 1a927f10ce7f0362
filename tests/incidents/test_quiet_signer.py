"""Incident 3."""

import json

from joinwatch.sandbox.incidents import scenes
from tests.fixtures.waiting import eventually

ROLE = "node-role.kubernetes.io/compute"


async def test_the_quiet_approver_is_named_and_the_node_rejoins_with_its_labels(stage, oncall):
    await scenes.quiet_signer(stage)

    quiet = await oncall.problem("approver-unavailable", None, saying="compute-3")
    assert scenes.SIGNER in quiet["summary"]
    assert f"The last approval by {scenes.SIGNER}" in quiet["evidence"][0]
    symptom = await oncall.problem("serving-cert-missing", "compute-3")
    assert symptom["caused_by"] == "approver-unavailable"
    await oncall.paste(quiet["command"])
    await oncall.sees_closed(quiet)

    rejoin = await oncall.problem("client-cert-missing", "compute-2")
    row = await oncall.waiting("compute-2", "client")
    assert (row["newest"]["purpose"], row["newest"]["verdict"]) == ("rejoin", "verified")
    await oncall.paste(rejoin["command"])
    assert await oncall.click_approve("compute-2", "serving") == 200
    await eventually(stage.nodes["compute-2"].ready.is_set)
    await oncall.sees_no_problem()

    async def labelled():
        nodes = json.loads(await oncall.paste(f"kubectl get nodes -l {ROLE} -o json"))["items"]
        return [node["metadata"]["name"] for node in nodes] == [f"compute-{n}" for n in (1, 2, 3)]

    await eventually(labelled)
    entries = await oncall.items("audit", limit=1000)
    approvals = [entry["csr_uid"] for entry in entries if entry["outcome"] == "approved"]
    assert len(approvals) == len(set(approvals)) == 8
