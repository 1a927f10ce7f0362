import asyncio

import pytest
from cryptography import x509

from joinwatch.model.value import rfc3339
from joinwatch.sandbox.objects import CLIENT_SIGNER, SERVING_SIGNER
from joinwatch.sandbox.resources import CSRS, NODES
from tests.fixtures.real_kubelet import RealKubelet
from tests.fixtures.waiting import eventually


@pytest.mark.real_kubelet
async def test_a_real_kubelet_joins_after_two_approvals_and_a_probe_backs_its_first_renewal(
    control_plane, admin, start_joinwatch
):
    async def requests_to(signer):
        return [each for each in await admin.items(CSRS) if each["spec"]["signerName"] == signer]

    async def is_ready():
        conditions = (await admin.get(NODES, "worker-1"))["status"]["conditions"]
        return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)

    with RealKubelet(control_plane, "worker-1") as kubelet:
        [client] = await eventually(requests_to, CLIENT_SIGNER, timeout=60)
        await eventually(lambda: "system:anonymous" in kubelet.log())
        assert await admin.items(NODES) == []

        await admin.approve(client)
        [serving] = await eventually(requests_to, SERVING_SIGNER, timeout=90)
        await admin.approve(serving)
        await eventually(is_ready, timeout=60)

        stored = kubelet.workspace.folder / "pki/kubelet-server-current.pem"
        await eventually(stored.exists)
        assert stored.stat().st_uid != 0
        tls = control_plane.ssl_context()
        _, connection = await asyncio.open_connection(kubelet.ip, kubelet.port, ssl=tls)
        assert ("DNS", "worker-1") in connection.get_extra_info("peercert")["subjectAltName"]
        served = x509.load_pem_x509_certificate(stored.read_bytes())
        connection.close()

        # As an hour later, when Kubernetes has deleted the requests.
        for each in (client, serving):
            await admin.delete(CSRS, each["metadata"]["name"])
        renewal = await admin.file_serving("worker-1", ["worker-1", kubelet.ip])
        unaided = await start_joinwatch()
        await unaided.verdict(renewal, "consistent")
        await unaided.stop()
        joinwatch = await start_joinwatch(probe_kubelets=True)
        audit = await joinwatch.verdict(renewal, "verified")
        assert (audit.purpose, f"{served.serial_number:x}" in audit.headline) == ("renewal", True)
        [row] = (await (await joinwatch.http.get(f"{joinwatch.api}/certificates")).json())["items"]
        assert row["expires_at"] == rfc3339(served.not_valid_after_utc)
        assert (row["serving"], row["served"]["trusted"]) == (None, True)
        assert (await joinwatch.decide(renewal)).outcome == "approved"
        assert "TLS handshake error" not in kubelet.log()


def test_a_real_kubelet_is_refused_on_the_hosts_network():
    with pytest.raises(AssertionError, match="real_kubelet"), RealKubelet(None, "worker-1"):
        pass
