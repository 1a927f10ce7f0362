"""The probe in a running joinwatch, with a real API server and its real signer."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from joinwatch.cluster.kubelet_ca import NoKubeletCaError, find_kubelet_ca
from joinwatch.model.errors import InvalidInputError
from joinwatch.model.policy import Policy
from joinwatch.model.settings import Settings
from joinwatch.model.value import now
from joinwatch.sandbox import objects
from joinwatch.sandbox.pki import new_key
from joinwatch.sandbox.resources import CSRS, NAMESPACES, Resource
from joinwatch.workflows.policy.look import look
from joinwatch.workflows.policy.plan import plan
from joinwatch.workflows.targets import open_targets
from tests.fixtures.waiting import eventually
from tests.probing.kubelets import DAY, IP, Pair, authority, certify


async def add_node(admin, name, ip):
    node = objects.node(name, [ip])
    node["status"]["daemonEndpoints"] = {"kubeletEndpoint": {"Port": 10250}}
    await admin.create(node)


async def test_a_running_cluster_is_known_at_once(control_plane, admin, start_joinwatch, network):
    for number, ip in enumerate((IP, "192.0.2.2", "192.0.2.3", "169.254.169.254"), 1):
        await add_node(admin, f"w{number}", ip)
    await network.serve(certify(control_plane.authority))
    await network.serve(certify(None, r"CN=\<b\>", start=now() - 2 * DAY), "192.0.2.2")
    joinwatch = await start_joinwatch(probe_kubelets=True, grace_seconds=0)

    async def text(path):
        async with joinwatch.http.get(path, raise_for_status=True) as response:
            return await response.text()

    await eventually(lambda: len(list(joinwatch.view.probes)) == 4)
    await joinwatch.verdict(await admin.file_serving("w1", ["w1", IP]), "verified")
    rows = (await (await joinwatch.http.get(f"{joinwatch.api}/certificates")).json())["items"]
    assert [
        (r["node"], r["probe"]["reach"], r["served"] and r["served"]["trusted"]) for r in rows
    ] == [
        ("w2", "answered", False),
        ("w1", "answered", True),
        ("w3", "unreachable", None),
        ("w4", "not-dialled", None),
    ]
    assert rows[1]["expires_at"] == rows[1]["served"]["not_after"]
    assert "169.254.169.254" not in network.dialled

    problems = joinwatch.cluster.problems
    expected = {"serving-cert-untrusted", "cert-expiring"}
    await eventually(lambda: {each.cause for each in problems.open("w2")} == expected)
    assert not problems.open("w3")
    pages = f"/clusters/{joinwatch.cluster.name}"
    listing = await text(f"{pages}/certificates")
    assert all(each in listing for each in ("Expired", "Trusted", "Not reachable from here"))
    assert "Serving certificate expired" in await text(pages)
    page = await text(f"{pages}/nodes/w2")
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "metadata address" in await text(f"{pages}/nodes/w4")
    metrics = await text("/metrics")
    assert 'reach="answered"} 2.0' in metrics
    assert 'soonest_expiry_timestamp_seconds{cluster="sandbox",kind="serving"}' in metrics

    settings = Settings("", kubeconfig=control_plane.kubeconfig, probe_kubelets=True)
    await joinwatch.stop()
    planned = await plan(await look(settings), Policy())
    verdicts = {i.node: i.planned.verdict for i in planned.items if i.kind == "serving"}
    assert (verdicts["w1"], verdicts["w2"]) == ("verified", "consistent")
    assert "2 kubelets showed no certificate to a probe from here" in planned.warnings


async def test_a_blind_approval_is_remembered_when_only_the_store_has_it(
    admin, start_joinwatch, network
):
    await add_node(admin, "w1", IP)
    joinwatch, key = await start_joinwatch(), new_key()
    greedy = await admin.file_serving("w1", ["w1", IP, "192.0.2.9"], key=key)
    await joinwatch.verdict(greedy, "review")
    # The newer request counts as the Node's last, and the older one is signed later.
    modest = await admin.file_serving("w1", ["w1"])
    for csr in (modest, greedy):
        await admin.approve(csr)
        pem = await admin.wait_for_certificate(csr)
        await admin.delete(CSRS, csr["metadata"]["name"])
        await asyncio.sleep(1 if csr is modest else 0)  # Certificates are dated to the second.
    await eventually(lambda: not list(joinwatch.view.requests))
    await joinwatch.stop()

    await network.serve(Pair(pem, key))
    joinwatch = await start_joinwatch(probe_kubelets=True)
    [probe] = await eventually(lambda: list(joinwatch.view.probes))
    assert (probe.served.trusted, probe.served.clean_history) == (True, False)
    await joinwatch.verdict(await admin.file_serving("w1", ["w1", IP]), "consistent")


async def test_which_ca_is_taken(control_plane, admin, start_joinwatch, tmp_path):
    async def client_of(kubeconfig):
        [target] = await open_targets(Settings("", kubeconfig=kubeconfig), stack)
        return target.client

    other, file = authority().pem.decode(), tmp_path / "ca.pem"
    file.write_text(other)
    async with AsyncExitStack() as stack:
        client = await client_of(control_plane.kubeconfig)
        assert (
            await find_kubelet_ca(client, None, False)
        ).pem == control_plane.authority.pem.decode()
        assert (await find_kubelet_ca(client, file, True)).pem == other
        with pytest.raises(NoKubeletCaError, match="csr-controller-ca does not exist"):
            await find_kubelet_ca(client, None, True)
        for openshift, namespace, name, key in (
            (False, "kube-system", "kube-root-ca.crt", "ca.crt"),
            (True, "openshift-config-managed", "csr-controller-ca", "ca-bundle.crt"),
        ):
            if not await admin.find(NAMESPACES, namespace):
                await admin.create(NAMESPACES.new(namespace))
            config_maps = Resource("v1", "ConfigMap", namespace)
            await admin.create(config_maps.new(name, data={key: other}))
            stack.push_async_callback(admin.delete, config_maps, name)
            assert (await find_kubelet_ca(client, None, openshift)).pem == other
        token = control_plane.service_account_token("no-rights")
        with pytest.raises(NoKubeletCaError, match="not allowed") as refused:
            await find_kubelet_ca(
                await client_of(control_plane.write_kubeconfig(token=token)), None, True
            )
        assert 'resourceNames: ["csr-controller-ca"], verbs: [get]' in refused.value.missing_rule

    for settings, words in (
        ({"kubelet_cas": (str(file),)}, "needs --probe-kubelets"),
        ({"probe_kubelets": True, "kubelet_cas": (__file__,)}, "holds no certificate"),
        ({"probe_kubelets": True, "kubelet_cas": (f"nowhere={file}",)}, "no cluster is called"),
    ):
        with pytest.raises(InvalidInputError, match=words):
            await start_joinwatch(**settings)

    await admin.pose_as_openshift()
    joinwatch = await start_joinwatch(probe_kubelets=True)
    warnings = joinwatch.fleet.warnings_for
    await eventually(lambda: "kubelet-ca" in [each.concern for each in warnings("sandbox")])
