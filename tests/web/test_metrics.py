import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from joinwatch.model.settings import AuthMode
from joinwatch.model.value import now
from joinwatch.sandbox.access import rule
from tests.deploy.tools import ALERTS, ROOT, needs_promtool, promtool
from tests.fixtures.waiting import eventually


def two_contexts(control_plane, folder):
    """Settings that watch one control plane under two names."""
    config = yaml.safe_load(control_plane.kubeconfig.read_text())
    config["contexts"].append(config["contexts"][0] | {"name": "other"})
    (folder / "two").write_text(yaml.safe_dump(config))
    return {"kubeconfig": folder / "two", "contexts": ("sandbox", "other")}


async def scrape(joinwatch, **options):
    async with joinwatch.http.get("/metrics", **options) as response:
        assert response.status == 200
        return await response.text()


async def values(joinwatch):
    """By the name without its prefix, then the labels but for the cluster."""
    return {
        " ".join([s.name[10:], *(v for k, v in s.labels.items() if k != "cluster")]): s.value
        for family in text_string_to_metric_families(await scrape(joinwatch))
        for s in family.samples
    }


async def shows(joinwatch, expected):
    async def reached():
        found = await values(joinwatch)
        assert {key: found.get(key) for key in expected} == expected
        return found

    return await eventually(reached)


@pytest.fixture
async def busy(admin, start_joinwatch):
    """One node has joined, leaving a superseded request. Another's request is blocked."""
    joinwatch = await start_joinwatch(grace_seconds=0)
    await admin.file_client("worker-1")
    joining = await admin.file_client("worker-1")
    await joinwatch.verdict(joining, "consistent")
    await joinwatch.decide(joining)
    await admin.wait_for_certificate(joining)
    await admin.create_node("worker-1", ["192.0.2.1"])
    blocked = await admin.file_serving("worker-2", ["kubernetes.default"])
    await joinwatch.verdict(blocked, "blocked")
    await joinwatch.decide(blocked)
    await shows(joinwatch, {"nodes ready": 1})
    return joinwatch


async def test_they_follow_the_cluster_and_name_no_node(admin, busy):
    found = await shows(
        busy,
        {
            "backlog_nodes serving blocked": 1,
            "backlog_nodes serving verified": 0,
            "pending_requests client": 1,
            "oldest_wait_seconds client": 0,
            "decisions_total approved": 1,
            "decisions_total blocked": 1,
            "decisions_total denied": 0,
            "cluster_live": 1,
            "recording": 1,
            "source_blind_seconds nodes": 0,
            "failing_loops": 0,
        },
    )
    assert found["oldest_wait_seconds serving"] > 0
    assert found["soonest_expiry_timestamp_seconds client"] > now().timestamp()
    assert found["join_step_median_seconds client-approval"] >= 0
    await admin.file_client("worker-3")
    await shows(busy, {"open_problems client-cert-missing": 1})
    assert "worker" not in await scrape(busy)


@needs_promtool
async def test_promtool_accepts_them_and_the_alerts_and_the_page_match(busy):
    text = await scrape(busy)
    promtool("check", "metrics", stdin=text)
    served = set(re.findall(r"^joinwatch_\w+", text, re.MULTILINE))
    page = (ROOT / "docs/reference/metrics.md").read_text()
    # These have samples only with a target, and tests/notifications reads them.
    served |= set(re.findall(r"^# TYPE (joinwatch_notification\w+)", text, re.MULTILINE))
    assert set(re.findall(r"joinwatch_\w+", page)) == served
    assert set(re.findall(r"joinwatch_\w+", ALERTS.read_text())) <= served


async def test_blindness_and_a_broken_policy_show(control_plane, start_joinwatch, tmp_path):
    kubeconfig = control_plane.write_kubeconfig(token=control_plane.service_account_token("none"))
    joinwatch = await start_joinwatch(kubeconfig=kubeconfig, policy="{}", live=False)
    (tmp_path / "policy.yaml").write_text("rules: 7")
    found = await shows(joinwatch, {"cluster_live": 0, "diagnosis_complete": 0, "policy_valid": 0})
    assert found["source_blind_seconds nodes"] > 0


async def test_a_caller_sees_only_the_cluster_that_their_token_is_for(
    admin, control_plane, start_joinwatch, tmp_path
):
    contexts = two_contexts(control_plane, tmp_path)
    joinwatch = await start_joinwatch(web={"auth": AuthMode.KUBERNETES}, **contexts)
    rules = [rule("", "nodes", "list"), rule("certificates.k8s.io", "*", "list")]
    headers = {"Authorization": f"Bearer {control_plane.service_account_token('scraper', rules)}"}
    text = await scrape(joinwatch, headers=headers, params={"cluster": "other"})
    assert set(re.findall(r'cluster="(.*?)"', text)) == {"other"}
