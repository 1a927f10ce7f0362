"""Rules must leave these requests alone, on a real API server with its real signer."""

import json
from datetime import timedelta

import pytest

from joinwatch.model.requests import Kind
from joinwatch.model.value import now
from joinwatch.sandbox import inventory
from joinwatch.sandbox.access import OPENSHIFT_BOOTSTRAPPER, Identity
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.pki import Authority, request_pem
from joinwatch.sandbox.resources import CSRS, NAMESPACES, OPENSHIFT_MACHINES
from joinwatch.view import evidence
from joinwatch.workflows.requests import auditor
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually

IP, GATEWAY, VIP, VAULT = "192.0.2.1", "192.0.2.254", "192.0.2.100", "vault.example.com"
AUTOMATIC = "rules: [{name: all, nodes: '**', auto: [client, serving]}]\n"
NETWORK = """
rules:
  - {name: r, nodes: worker-*, networks: 192.0.2.0/24, dns_names: "{node}", auto: serving}
"""


async def left_alone(joinwatch, admin, csr, verdict, words):
    assert words in (await joinwatch.verdict(csr, verdict)).headline
    assert joinwatch.cluster.automation.plan_for(uid_of(csr)) is None
    assert not (await admin.get(CSRS, csr["metadata"]["name"]))["status"].get("conditions")


async def certified(joinwatch, admin, csr):
    await admin.wait_for_certificate(csr)
    held = joinwatch.view.certificates
    await eventually(lambda: any(each.request_uid == uid_of(csr) for each in held.values()))


async def causes(joinwatch):
    async with joinwatch.http.get(f"{joinwatch.api}/problems") as response:
        return {(item["cause"], item["node"]) for item in (await response.json())["items"]}


@pytest.mark.one_database
async def test_a_hubs_other_cluster_expects_no_node_here(admin, start_joinwatch):
    await admin.pose_as_openshift()
    if not await admin.find(NAMESPACES, "spoke"):
        await admin.create(NAMESPACES.new("spoke"))
    await admin.add(inventory.bare_metal_host("ours", hostname="worker-1"))
    await admin.add(inventory.bare_metal_host("theirs", hostname="spoke-1", namespace="spoke"))
    joinwatch = await start_joinwatch(policy=AUTOMATIC)
    foreign = await admin.file_client("spoke-1", by=OPENSHIFT_BOOTSTRAPPER)
    await admin.wait_for_certificate(await admin.file_client("worker-1", by=OPENSHIFT_BOOTSTRAPPER))
    await left_alone(joinwatch, admin, foreign, "review", "No Machine")


@pytest.mark.one_database
async def test_a_host_is_doubted_once_it_runs_under_another_name(admin, joinwatch):
    await admin.add(inventory.bare_metal_host("rack1-u4", hostname="worker-1", ips=[IP]))
    csr = await admin.file_client("worker-1")
    await joinwatch.verdict(csr, "verified")
    await admin.create_node("worker-1.example.com", [IP])
    await left_alone(joinwatch, admin, csr, "consistent", "running as Node worker-1.example.com")


@pytest.mark.one_database
async def test_a_network_backs_only_what_is_reported_and_not_reserved(admin, start_joinwatch):
    joinwatch = await start_joinwatch(policy=NETWORK + f"reserved: {VIP}")
    for number, ip in enumerate((IP, VIP, "192.0.2.3"), 1):
        await admin.create_node(f"worker-{number}", [ip])
    unreported = await admin.file_serving("worker-1", [IP, GATEWAY])
    reserved = await admin.file_serving("worker-2", [VIP])
    await admin.wait_for_certificate(await admin.file_serving("worker-3", ["192.0.2.3"]))
    await left_alone(joinwatch, admin, unreported, "review", "not an address that the Node")
    await left_alone(joinwatch, admin, reserved, "review", "reserved by the policy")


@pytest.mark.one_database
async def test_the_api_servers_vip_is_learnt_from_its_certificate(
    start_control_plane, start_joinwatch, monkeypatch
):
    issue = Authority.issue_serving
    names = ("127.0.0.1", "API.example.com", VIP)
    monkeypatch.setattr(Authority, "issue_serving", lambda self: issue(self, names))
    plane = await start_control_plane()
    async with Admin(plane) as admin:
        await admin.create_node("worker-1", [VIP])
        csr = await admin.file_serving("worker-1", [VIP])
        joinwatch = await start_joinwatch(policy=NETWORK, kubeconfig=plane.kubeconfig)
        assert joinwatch.view.api_server_names.names == {"127.0.0.1", "api.example.com", VIP}
        await left_alone(joinwatch, admin, csr, "review", "belongs to the API server")


async def test_a_renewal_is_verified_until_its_certificate_expires(admin, joinwatch, monkeypatch):
    # The clock jumps below, and the auditor would sleep on until the time that it had worked out.
    monkeypatch.setattr(auditor, "QUIET_SECONDS", 0.2)
    await admin.create_node("worker-1", [IP])
    first = await admin.file_serving("worker-1", ["worker-1", IP], expiration_seconds=600)
    await joinwatch.verdict(first, "consistent")
    await admin.approve(first)
    await certified(joinwatch, admin, first)
    renewal = await admin.file_serving("worker-1", ["worker-1", IP])
    await joinwatch.verdict(renewal, "verified")
    for module in (evidence, auditor):
        monkeypatch.setattr(module, "now", lambda: now() + timedelta(minutes=11))
    await joinwatch.verdict(renewal, "consistent")


@pytest.mark.parametrize("by", ["an override", "kubectl"])
async def test_a_name_that_was_let_through_once_is_no_witness(admin, start_joinwatch, by):
    joinwatch = await start_joinwatch(policy=AUTOMATIC)
    await admin.create_node("worker-1", [IP])
    first = await admin.file_serving("worker-1", ["worker-1", IP, VAULT])
    await joinwatch.verdict(first, "review")
    if by == "kubectl":
        await admin.approve(first)
    else:
        await joinwatch.decide(first, reason="Just this once.")
    await certified(joinwatch, admin, first)
    assert joinwatch.view.certificates["worker-1", Kind.SERVING].against_audit
    again = await admin.file_serving("worker-1", ["worker-1", IP, VAULT])
    await left_alone(joinwatch, admin, again, "review", f"{VAULT} is not a name of worker-1")


@pytest.mark.one_database
async def test_a_blocked_request_does_not_supersede_an_honest_one(admin, start_joinwatch):
    await admin.create_node("worker-1", [IP])
    honest = await admin.file_serving("worker-1", [IP])
    blocked = await admin.file_serving("worker-1", [IP, "kubernetes.default"])
    for _ in ("first start", "restart"):
        joinwatch = await start_joinwatch()
        await joinwatch.verdict(blocked, "blocked")
        await joinwatch.verdict(honest, "consistent")
        await joinwatch.stop()


async def test_only_an_unreadable_request_that_hid_something_is_an_unsafe_approval(
    admin, joinwatch
):
    attestation = b"-----BEGIN ATTESTATION DATA-----\nAAAA\n-----END ATTESTATION DATA-----\n"
    gke = await admin.file_pem(
        request_pem("gke-1") + attestation,
        by=Identity("kubelet-bootstrap", ("system:bootstrappers",)),
    )
    assert "cannot read this request safely" in (await joinwatch.verdict(gke, "blocked")).headline
    assert (await joinwatch.decide(gke, reason="Please.")).outcome == "blocked"
    # Text before the block hides from us what the signer goes on to read.
    hidden = await admin.file_pem(
        b"hello\n" + request_pem("worker-1", ["kubernetes.default"]),
        signer="kubernetes.io/kubelet-serving",
        by=Identity("system:node:worker-1", ("system:nodes",)),
    )
    for csr in (gke, hidden):
        await admin.approve(csr)
        await admin.wait_for_certificate(csr)

    async def reported():
        unsafe = {node for cause, node in await causes(joinwatch) if cause == "unsafe-approval"}
        assert unsafe == {"worker-1"}
        return True

    await eventually(reported)


async def test_a_first_start_says_nothing_false_of_a_node_that_has_joined(admin, start_joinwatch):
    await admin.add(inventory.machine("m1", ["app-1", IP]))
    csr = await admin.file_client("app-1", by=OPENSHIFT_BOOTSTRAPPER)
    await admin.approve(csr)
    node = await admin.create_node("app-1", [IP])
    link = {"nodeRef": {"name": "app-1", "uid": uid_of(node)}}
    await admin.patch_status(OPENSHIFT_MACHINES, "m1", link)
    joinwatch = await start_joinwatch()
    (entry,) = await eventually(joinwatch.ledger, csr)
    said = json.dumps(json.loads(entry.evidence)["audit"])
    assert "Node app-1 registered " in said
    assert "deleted Node" not in said
