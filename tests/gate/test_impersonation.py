"""With `as` in our kubeconfig, the gate still knows our own approvals."""

import json
from datetime import timedelta

import pytest
import yaml

from joinwatch.cluster import credentials
from joinwatch.model.decisions import Order
from tests.fixtures.service import OPERATOR, uid_of
from tests.gate.test_on_the_sandbox import registrar

__all__ = ["registrar"]


@pytest.mark.one_database
async def test_our_approvals_pass_a_strict_gate_under_the_name_that_we_act_as(
    control_plane, admin, start_gate, registrar, tmp_path, monkeypatch
):
    def act_as(name):
        config = yaml.safe_load(control_plane.kubeconfig.read_text())
        config["users"][0]["user"] |= {"as": name, "as-groups": ["other", "system:masters"]}
        (tmp_path / "new").write_text(yaml.safe_dump(config))
        return (tmp_path / "new").replace(tmp_path / "config")

    monkeypatch.setattr(credentials, "_REREAD", timedelta(0))
    monkeypatch.setattr(credentials, "_RETRY", timedelta(0))
    await admin.create_node("n1", ["192.0.2.1"])
    gated = await start_gate("strict", kubeconfig=act_as("first"))
    await registrar.register(gated.gate_url, gated.url)

    # An override, and then a plain approval after the name has changed.
    for name, node, verdict in (("first", "n1", "review"), ("second", "new", "consistent")):
        act_as(name)
        request = await admin.file_client(node)
        await gated.verdict(request, verdict)
        order = Order(uid_of(request), True, OPERATOR, reason="It was reinstalled.")
        assert (await gated.cluster.decider.decide(order)).done
        await admin.wait_for_certificate(request)
        intent, outcome = await gated.ledger(request)
        assert (intent.outcome, outcome.outcome) == ("intent", "approved")
        assert json.loads(intent.evidence)["sent_as"] == name
    assert gated.gate.status.refusals == ()
