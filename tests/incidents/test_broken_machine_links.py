"""Incident 2."""

from joinwatch.sandbox.incidents import scenes
from tests.fixtures.waiting import eventually


async def test_each_broken_link_is_named_and_the_printed_patch_mends_it(stage, oncall):
    await scenes.broken_machine_links(stage)

    link = await oncall.problem("machine-link-missing", "infra-1")
    hostname = await oncall.problem("machine-hostname-missing", "metal-1")
    assert await oncall.roots() == {(each["cause"], each["node"]) for each in (link, hostname)}
    for word in ("infra-x7k2p", "nodeRef", "addresses"):
        assert word in link["summary"]
    for word in ("metal-q9d4w", "inspection of BareMetalHost"):
        assert word in hostname["summary"]

    for problem in (link, hostname):
        assert problem["command"].startswith("oc patch ")
        await oncall.paste(problem["command"])
        await oncall.sees_closed(problem)

    assert await oncall.click_approve("infra-1", "serving") == 200
    assert await oncall.click_approve("metal-1", "client") == 200
    assert await oncall.click_approve("metal-1", "serving") == 200
    await oncall.sees_no_problem()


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
