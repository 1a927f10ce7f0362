"""Incident 2."""

import json
import re
from pathlib import Path

from joinwatch.sandbox import inventory
from joinwatch.sandbox.incidents import scenes
from joinwatch.sandbox.resources import OPENSHIFT_MACHINES
from tests.fixtures.waiting import eventually

PAGE = Path(__file__).parents[2] / "docs/guides/troubleshooting.md"


async def test_each_broken_link_is_named_and_the_documented_mend_lasts(stage, oncall, tmp_path):
    await scenes.broken_machine_links(stage)

    link = await oncall.problem("machine-link-missing", "infra-1")
    hostname = await oncall.problem("machine-hostname-missing", "metal-1")
    assert await oncall.roots() == {(each["cause"], each["node"]) for each in (link, hostname)}
    for word in ("infra-x7k2p", "nodeRef", "addresses"):
        assert word in link["summary"]
    for word in ("metal-q9d4w", "inspection of BareMetalHost"):
        assert word in hostname["summary"]

    # A patched status is gone within moments, and the problem is back.
    named = [{"type": "InternalDNS", "address": "metal-1"}]
    await stage.admin.patch_status(OPENSHIFT_MACHINES, "metal-q9d4w", {"addresses": named})

    async def overwritten():
        status = (await stage.admin.get(OPENSHIFT_MACHINES, "metal-q9d4w"))["status"]
        return status["addresses"] == [{"type": "InternalIP", "address": "192.0.2.33"}]

    await eventually(overwritten)
    hostname = await oncall.problem("machine-hostname-missing", "metal-1")

    data = inventory.hardware_data("metal-1", ips=["192.0.2.33"])
    data["metadata"]["finalizers"] = ["baremetalhost.metal3.io/hardwareData"]
    await stage.admin.add(data)
    save, apply = re.findall(
        r"```sh\n(HOST=.*?|oc patch hardwaredata.*?)```", PAGE.read_text(), re.S
    )
    for problem, ip in ((link, "192.0.2.31"), (hostname, "192.0.2.33")):
        name = problem["node"]
        assert (
            f"hardware details of BareMetalHost openshift-machine-api/{name}"
            in problem["next_step"]
        )
        edit = f"echo '{json.dumps(inventory.hardware(name, [ip]))}' > hardware.json"
        await oncall.paste(f"cd {tmp_path}\n{save.replace('rack1-u04', name)}{edit}\n{apply}")
        await oncall.sees_closed(problem)

    assert await oncall.click_approve("infra-1", "serving") == 200
    assert await oncall.click_approve("metal-1", "client") == 200
    assert await oncall.click_approve("metal-1", "serving") == 200
    await oncall.sees_no_problem()


async def test_the_printed_commands_let_both_nodes_through_meanwhile(stage, oncall):
    await scenes.broken_machine_links(stage)
    # The problem may open a moment before the renewal has waited out its grace period.
    renewal = (await stage.nodes["infra-1"].serving.filed())["metadata"]["name"]
    link = await oncall.problem("machine-link-missing", "infra-1", saying=renewal)
    await oncall.paste(link["command"])
    await eventually(lambda: stage.nodes["infra-1"].serving.certificate)

    metal = stage.nodes["metal-1"]
    for enrolment in (metal.client, metal.serving):
        name = (await enrolment.filed())["metadata"]["name"]
        problem = await oncall.problem("machine-hostname-missing", "metal-1", saying=name)
        await oncall.paste(problem["command"])
        await eventually(lambda done=enrolment: done.certificate)


async def test_a_rule_takes_the_renewal_and_leaves_what_a_cron_job_would_sign(stage, oncall):
    await scenes.broken_machine_links(stage)
    await scenes.impostor(stage)
    renewal = await oncall.waiting("infra-1", "serving")
    assert renewal["newest"]["verdict"] == "verified"
    assert any("last certificate" in check["message"] for check in renewal["newest"]["checks"])

    policy = 'rules: [{name: everybody, nodes: ["**"], auto: [serving]}]'
    stage.plane.workspace.write("policy.yaml", policy)

    await eventually(lambda: stage.nodes["infra-1"].serving.certificate, timeout=60)
    assert (await oncall.waiting("edge-1", "serving"))["newest"]["verdict"] == "blocked"
