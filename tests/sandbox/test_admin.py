import pytest
from cryptography import x509

from joinwatch.sandbox import inventory, resources
from joinwatch.sandbox.access import BOOTSTRAPPER, OPENSHIFT_BOOTSTRAPPER, Identity, node_identity
from joinwatch.sandbox.errors import SandboxError
from joinwatch.sandbox.resources import CRDS, CSRS, NODES, Resource


@pytest.mark.parametrize("key", ["p256", "p384", "rsa1024", "rsa2048", "ed25519"])
async def test_the_signer_issues_an_approved_request(admin, key):
    request = await admin.file_serving("worker-1", ["worker-1", "2001:db8::1"], key=key)
    approved = await admin.approve(request, manager="machine-approver")

    certificate = x509.load_pem_x509_certificate(await admin.wait_for_certificate(request))

    sans = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert [str(san.value) for san in sans] == ["worker-1", "2001:db8::1"]
    assert "machine-approver" in [each["manager"] for each in approved["metadata"]["managedFields"]]


async def test_a_name_over_64_characters_is_issued(admin):
    request = await admin.file_client("n" * 60 + ".example.com", expiration_seconds=3600)
    await admin.approve(request)
    assert (await admin.wait_for_certificate(request)).startswith(b"-----BEGIN CERTIFICATE")


async def test_waiting_for_a_denied_request_says_so(admin):
    await admin.deny(await admin.file_client("worker-1", name="csr-one"), message="Not ours.")
    with pytest.raises(SandboxError, match="csr-one is Denied: Not ours"):
        await admin.wait_for_certificate("csr-one")


@pytest.mark.parametrize(
    "by",
    [BOOTSTRAPPER, OPENSHIFT_BOOTSTRAPPER, node_identity("worker-1"), Identity("dev", ("team",))],
    ids=lambda identity: identity.user,
)
async def test_a_request_can_be_filed_in_any_name(admin, by):
    spec = (await admin.file_client("worker-1", by=by))["spec"]
    assert spec["username"] == by.user
    assert set(spec["groups"]) >= {*by.groups, "system:authenticated"}


async def test_every_inventory_kind_is_stored_whole_and_cleared(admin):
    machines = [
        resources.OPENSHIFT_MACHINES,
        resources.CAPI_V1BETA1_MACHINES,
        resources.CAPI_V1BETA2_MACHINES,
        resources.KUBERMATIC_MACHINES,
    ]
    built = [
        *(
            inventory.machine(f"m-{number}", ["192.0.2.1"], resource=kind, node="worker-1")
            for number, kind in enumerate(machines)
        ),
        inventory.bare_metal_host("h", hostname="worker-1", ips=["192.0.2.1"], machine="m-0"),
        inventory.hardware_data("h", hostname="worker-1"),
        inventory.host_subnet("worker-1", ["192.0.2.9"]),
        inventory.egress_ip("e", {"192.0.2.9": "worker-1"}),
        inventory.cloud_private_ip_config("2001:db8::9", "worker-1"),
    ]
    for obj in built:
        await admin.add(obj)
        stored = await admin.get(Resource.of(obj), obj["metadata"]["name"])
        assert stored | {"metadata": None} == obj | {"metadata": None}
    await admin.create_node("worker-1", ["192.0.2.1"])
    await admin.file_client("worker-2")

    await admin.clear()

    assert [await admin.items(kind) for kind in (CRDS, CSRS, NODES)] == [[], [], []]
    await admin.install_crds(resources.OPENSHIFT_MACHINES)
    assert await admin.items(resources.OPENSHIFT_MACHINES) == []
