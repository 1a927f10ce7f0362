"""Incident 1."""

import json

import pytest

from joinwatch.sandbox import inventory
from joinwatch.sandbox.incidents import scenes
from tests.fixtures.own_network import NODE_IP
from tests.fixtures.real_kubelet import RealKubelet
from tests.fixtures.waiting import eventually


async def follow_the_advice_until_ready(oncall, problem):
    node = problem["node"]
    assert problem["request_uid"] == (await oncall.waiting(node, "client"))["newest"]["uid"]
    assert problem["caused_by"] is None
    assert "system:anonymous" in problem["summary"]
    await oncall.paste(problem["command"])
    await oncall.sees_closed(problem)

    serving = await oncall.problem("serving-cert-missing", node)
    assert serving["caused_by"] == "no-serving-approver"
    await oncall.paste(serving["command"])
    await oncall.paste(f"kubectl wait --for=condition=Ready node/{node} --timeout=90s")
    await oncall.sees_no_problem(node=node)


async def test_anonymous_errors_are_tied_to_the_waiting_request(stage, oncall):
    await scenes.anonymous_worker(stage)

    problem = await oncall.problem("client-cert-missing", "worker-1", saying="system:anonymous")
    assert await oncall.paste("kubectl get nodes --output=name") == ""
    assert "worker-1" in [node["name"] for node in await oncall.items("nodes")]
    assert {cause for cause, _ in await oncall.roots()} == {"client-cert-missing"}

    await follow_the_advice_until_ready(oncall, problem)
    assert ("client-cert-missing", "worker-2") in await oncall.roots()


@pytest.mark.real_kubelet
async def test_a_real_kubelet_is_diagnosed_from_the_cluster_and_from_its_log(
    plane, stage, oncall, tmp_path
):
    await stage.admin.add(inventory.bare_metal_host("u01", hostname="worker-1", ips=[NODE_IP]))
    with RealKubelet(plane, "worker-1") as kubelet:
        problem = await oncall.problem("client-cert-missing", "worker-1", saying="system:anonymous")
        assert await oncall.roots() == {("client-cert-missing", "worker-1")}

        await eventually(lambda: "Unable to register node" in kubelet.log(), timeout=60)
        (tmp_path / "kubelet.log").write_text(kubelet.log())
        explained = json.loads(
            await oncall.paste(f"joinwatch explain --json {tmp_path}/kubelet.log")
        )
        assert [(each["cause"], each["node"]) for each in explained["items"]] == [
            ("client-cert-missing", "worker-1")
        ]

        await follow_the_advice_until_ready(oncall, problem)
        await oncall.sees_no_problem()
