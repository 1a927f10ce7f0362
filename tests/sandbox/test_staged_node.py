import pytest
from cryptography import x509

from joinwatch.sandbox.access import BOOTSTRAPPER, OPENSHIFT_BOOTSTRAPPER
from joinwatch.sandbox.resources import CSRS, LEASES, NODES
from joinwatch.sandbox.staged_node import StagedNode
from tests.fixtures.waiting import eventually


@pytest.mark.parametrize("by", [None, OPENSHIFT_BOOTSTRAPPER], ids=["token", "openshift"])
async def test_it_reaches_ready_with_the_certificate_that_was_issued(control_plane, admin, by):
    options = {"extra_sans": ["extra.example.com"], "bootstrapper": by, "ready_after": 0}
    async with StagedNode(control_plane, "worker-1", ["192.0.2.1"], **options) as node:
        client = await node.client.filed()
        assert client["spec"]["username"] == (by or BOOTSTRAPPER).user
        assert await admin.items(NODES) == []

        await admin.approve(client)
        serving = await node.serving.filed()
        assert serving["spec"]["username"] == "system:node:worker-1"
        await admin.approve(serving)

        issued = x509.load_pem_x509_certificate(await eventually(lambda: node.serving.certificate))
        sans = issued.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        assert {str(san.value) for san in sans} == {"worker-1", "192.0.2.1", "extra.example.com"}
        await eventually(node.ready.is_set)
        assert (await admin.get(NODES, "worker-1"))["status"]["conditions"][0]["status"] == "True"
        await eventually(admin.find, LEASES, "worker-1")


async def test_it_files_again_after_a_denial_and_a_deletion(control_plane, admin):
    async with StagedNode(control_plane, "worker-1", backoff=0.05) as node:
        await admin.deny(await node.client.filed(1))
        await admin.delete(CSRS, (await node.client.filed(2))["metadata"]["name"])
        await admin.approve(await node.client.filed(3))
        await eventually(node.registered.is_set)
    assert len({request["spec"]["request"] for request in node.client.requests}) == 3


@pytest.mark.usefixtures("admin")
async def test_it_files_again_when_its_patience_ends(control_plane):
    options = {"joined": True, "patience": 0.1, "backoff": 0.05}
    async with StagedNode(control_plane, "cp-1", ["192.0.2.1"], **options) as node:
        await node.serving.filed(3)
    assert node.client.requests == []


async def test_another_name_is_refused_until_it_is_mended(control_plane, admin):
    options = {"joined": True, "registered_name": "ip-1.ec2.internal", "backoff": 0.05}
    async with StagedNode(control_plane, "ip-1", **options) as node:
        refusal = await eventually(lambda: node.refusal)
        assert 'node "ip-1" is not allowed to modify node "ip-1.ec2.internal"' in refusal
        node.registered_name = "ip-1"
        await eventually(admin.find, NODES, "ip-1")
