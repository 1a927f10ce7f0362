"""The gate, called by the real API server for kubectl and for the controller manager."""

import asyncio
import json
import re
import subprocess
from contextlib import suppress

import pytest

from joinwatch.formats.gate_manifest import gate_manifest
from joinwatch.model.decisions import Order
from joinwatch.model.gate import CONFIGURATION_NAME, REMOVE_COMMAND
from joinwatch.sandbox.errors import ApiError
from joinwatch.sandbox.resources import CSRS
from joinwatch.sandbox.staged_node import StagedNode
from joinwatch.workflows.decisions.trial import Trial
from tests.faults.conftest import postgres_down
from tests.faults.steps import PUT, Barrier
from tests.fixtures.service import OPERATOR, uid_of
from tests.fixtures.waiting import eventually
from tests.gate.gated import GATE_TOKEN, review_of
from tests.gate.test_reviews import in_a_later_second

__all__ = ["postgres_down"]

CONFIGURATION = (
    f"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/{CONFIGURATION_NAME}"
)
CONTROLLER = "system:kube-controller-manager"
APPROVE_ALL = "kubectl get csr -o name | xargs kubectl certificate approve"


class Registrar:
    def __init__(self, plane, admin, certificates):
        self._plane, self._admin, self._ca = plane, admin, certificates.ca

    async def register(self, url, dashboard, fail_closed=False):
        """Returns once the API server calls the gate whose warnings link to that dashboard."""
        manifest = gate_manifest(url, self._ca.read_bytes(), "sandbox", GATE_TOKEN, fail_closed)
        await asyncio.to_thread(self._plane.apply, manifest)
        await self._until(lambda warning: dashboard in warning)

    async def remove(self):
        with suppress(ApiError):  # The test may have removed it.
            await self._admin.call("DELETE", CONFIGURATION)
        await self._until(lambda warning: warning == "")

    async def _until(self, expected):
        probe = await self._admin.file_serving("probe", ["kubernetes"])
        name = probe["metadata"]["name"]
        url = f"{CSRS.path(name)}/approval?dryRun=All"

        async def reached():
            body = review_of(probe)["request"]["object"]
            async with self._admin._session.put(url, json=body) as response:
                return response.ok and expected(response.headers.get("Warning", ""))

        await eventually(reached)
        await self._admin.delete(CSRS, name)


@pytest.fixture
async def registrar(control_plane, admin, certificates):
    made = Registrar(control_plane, admin, certificates)
    yield made
    await made.remove()


async def shell(plane, command):
    done = await asyncio.to_thread(
        subprocess.run,
        ["sh", "-c", command],
        env=plane.kubectl_environment(),
        capture_output=True,
        text=True,
    )
    return done.stdout + done.stderr


async def issued(admin, requests):
    """The names of those that get a certificate."""
    got = set()
    for label, csr in requests.items():
        if (await admin.get(CSRS, csr["metadata"]["name"]))["status"].get("conditions"):
            await admin.wait_for_certificate(csr)
            got.add(label)
    return got


async def file_a_mix(admin):
    for number in (1, 2, 3):
        await admin.create_node(f"n{number}", [f"192.0.2.{number}"])
    return {
        "honest client": await admin.file_client("new", name="a-client"),
        "honest serving": await admin.file_serving("n1", ["192.0.2.1"], name="b-serving"),
        "takeover": await admin.file_client("n1", name="c-takeover"),
        "other's address": await admin.file_serving("n2", ["192.0.2.1"], name="d-address"),
        "weak key": await admin.file_client("weak", key="rsa1024", name="e-weak"),
        "api server": await admin.file_serving("n3", ["kubernetes.default.svc"], name="f-api"),
    }


HONEST = {"honest client", "honest serving"}
REVIEW = {"takeover", "other's address"}
BLOCKED = {"weak key", "api server"}


@pytest.mark.parametrize(
    ("mode", "expected", "words"),
    [
        ("warn", HONEST | REVIEW | BLOCKED, "Warning: joinwatch allows this.*API server's name"),
        ("block", HONEST | REVIEW, "(?s)Warning: .*192.0.2.1.*denied the request.*too weak"),
        ("strict", HONEST, "denied the request: This request needs review.*give a reason at http"),
    ],
    ids=["warn", "block", "strict"],
)
async def test_approving_everything(
    control_plane, admin, start_gate, registrar, mode, expected, words
):
    gated = await start_gate(mode)
    await registrar.register(gated.gate_url, gated.url)
    await asyncio.to_thread(control_plane.set_auto_approval, True)
    requests = await file_a_mix(admin)
    joining = requests["honest client"]
    await admin.wait_for_certificate(joining)

    output = await shell(control_plane, APPROVE_ALL)

    assert output.count("denied the request") == len(requests.keys() - expected), output
    assert await issued(admin, requests) == expected
    entry, evidence = await gated.entry("outside-decision", joining)
    assert (entry.actor, evidence["gate"]["mode"]) == (CONTROLLER, mode)
    assert (await gated.entry("outside-decision", requests["honest serving"]))[0].actor == "admin"
    assert re.search(words, output), output
    assert gated.gate.status.missed == ()


async def test_the_controller_manager_is_refused_until_a_person_overrides(
    control_plane, admin, start_gate, registrar
):
    await admin.create_node("n1", ["192.0.2.1"])
    gated = await start_gate("strict")
    await registrar.register(gated.gate_url, gated.url)
    await asyncio.to_thread(control_plane.set_auto_approval, True)
    takeover = await admin.file_client("n1")

    await eventually(lambda: any(each.count > 1 for each in gated.gate.status.refusals))
    assert (await gated.entry("gate-refusal", takeover))[0].actor == CONTROLLER
    # With the dry run that automation sends first after a failure. That has no intent yet.
    order = Order(uid_of(takeover), True, OPERATOR, reason="It was reinstalled.")
    assert (await gated.cluster.decider.decide(order, trial=Trial(dry_run_first=True))).done
    await admin.wait_for_certificate(takeover)
    assert await gated.outcomes(takeover) == ["reason-needed", "intent", "approved"]


async def test_nodes_join_while_joinwatch_is_killed_and_the_history_says_so(
    control_plane, admin, start_process, start_gate, registrar, certificates
):
    files = "--gate-tls-cert", certificates.cert, "--gate-tls-key", certificates.key
    flags = "--gate", "strict", "--gate-listen", "127.0.0.1:0", *files
    process = await start_process(*flags, JOINWATCH_GATE_TOKEN=GATE_TOKEN)
    listening = await eventually(lambda: re.search(r"gate listens at (\S+),", process.output))
    await registrar.register(listening[1], process.url)
    await in_a_later_second()
    await asyncio.to_thread(control_plane.set_auto_approval, True)

    await process.kill()
    async with StagedNode(control_plane, "late", ["192.0.2.9"], wants_serving=False) as node:
        await asyncio.wait_for(node.registered.wait(), 60)

    assert GATE_TOKEN not in process.output
    gated = await start_gate("strict")
    [missed] = await eventually(lambda: gated.gate.status.missed)
    assert missed.node == "late"

    async def gap_is_recorded():
        return any("not running" in entry.reason for entry in await gated.entries("gate-gap"))

    await eventually(gap_is_recorded)
    await eventually(lambda: gated.gate.status.registration == "registered")


async def test_failing_closed_holds_everything_until_the_gate_is_removed(
    control_plane, admin, start_gate, start_joinwatch, registrar
):
    gated = await start_gate("block")
    await registrar.register(gated.gate_url, gated.url, fail_closed=True)
    await gated.stop()
    joinwatch, csr = await start_joinwatch(), await admin.file_client("new")

    answer = await joinwatch.decide(csr)

    assert "failed calling webhook" in answer.message
    assert GATE_TOKEN not in answer.message + repr(await joinwatch.ledger())
    with pytest.raises(ApiError, match=GATE_TOKEN):  # Kubernetes shows it to every approver.
        await admin.approve(csr)
    assert "deleted" in await shell(control_plane, REMOVE_COMMAND)
    await registrar.remove()
    await admin.wait_for_certificate(await admin.approve(csr))


async def test_two_replicas_on_postgresql(
    control_plane, admin, proxy, postgres_url, postgres_down, start_gate, registrar
):
    leader = await start_gate("strict", database=postgres_url, kubeconfig=proxy.write_kubeconfig())
    await eventually(lambda: leader.cluster.recorder.leading)
    follower = await start_gate("strict", database=postgres_url)
    await registrar.register(follower.gate_url, follower.url)
    requests = await file_a_mix(admin)
    takeover, address = requests["takeover"], requests["other's address"]

    await shell(control_plane, APPROVE_ALL)
    assert await issued(admin, requests) == HONEST
    assert (await leader.entry("outside-decision", requests["honest client"]))[0].actor == "admin"
    await leader.ask(review_of(takeover, "admin"))
    await eventually(lambda: [r.count for r in follower.gate.status.refusals] == [2, 1, 1, 1])
    assert len(await leader.entries("gate-refusal")) == 4

    # The leader's override is held between its intent and its write.
    proxy.before(barrier := Barrier(), **PUT)
    override = asyncio.create_task(leader.decide(takeover, reason="It was reinstalled."))
    await barrier.holds()
    intent, evidence = await leader.entry("override", takeover)
    copied = f"joinwatch intent {intent.intent_id}: Approved by operator."
    assert evidence["sent_as"] == "admin"
    with pytest.raises(ApiError, match="needs review"):
        await admin.approve(address, reason="JoinwatchApproved", message=copied)
    assert not (await follower.ask(review_of(takeover, "mallory", message=copied)))["allowed"]
    barrier.open()
    assert (await override).done
    await admin.wait_for_certificate(takeover)
    assert not (await follower.ask(review_of(takeover, "admin", message=copied)))["allowed"]

    # One trouble is recorded at a time, and the registration is read only now and then.
    await eventually(lambda: follower.gate.status.trouble is None)
    async with postgres_down():
        await eventually(lambda: follower.cluster.recorder.error)
        await admin.approve(address)
        with pytest.raises(ApiError, match="the API server's name"):
            await admin.approve(requests["api server"])

    async def is_recorded():
        entries = await follower.ledger()
        about = [entry for entry in entries if entry.csr_name == "d-address"]
        gaps = [json.loads(e.evidence)["cause"] for e in entries if e.action == "gate-gap"]
        assert any(e.actor == "admin" and e.outcome in ("approved", "done") for e in about)
        assert "joinwatch cannot use its database" in gaps
        assert not [cause for cause in gaps if "not running" in cause]
        return True

    await eventually(lambda: not follower.cluster.recorder.error)
    await eventually(is_recorded)
