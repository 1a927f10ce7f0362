"""Telling OpenShift from other clusters, and finding its controller manager."""

import asyncio

import pytest

from joinwatch.model.sources import CONTROLLER_PODS, SourceState
from joinwatch.sandbox import inventory
from joinwatch.sandbox.resources import NAMESPACES, PODS, SERVICE_ACCOUNTS, Resource
from joinwatch.view.events import InventoryChanged
from joinwatch.workflows.ingest import request_sink
from tests.fixtures.waiting import eventually

NAMESPACE = "openshift-kube-controller-manager"


@pytest.fixture(autouse=True)
def _brief_wait_for_evidence(monkeypatch):
    """While discovery fails, requests are listed only after this wait."""
    monkeypatch.setattr(request_sink, "_EVIDENCE_WAIT_SECONDS", 2)


@pytest.mark.one_database
async def test_a_group_under_openshift_io_is_not_openshift(admin, start_joinwatch):
    await admin.install_crds(
        Resource("sriovnetwork.openshift.io/v1", "SriovNetwork", "default"),
        Resource("config.openshift.io/v1", "Infrastructure"),
    )
    view = (await start_joinwatch()).view
    assert not view.may_be_openshift
    await admin.pose_as_openshift()
    await eventually(lambda: view.is_openshift)


@pytest.mark.parametrize(
    ("path", "status"),
    [("^/apis$", 503), ("^/apis/config.openshift.io/v1$", 503), ("config.openshift.io", 404)],
)
@pytest.mark.one_database
async def test_a_failed_discovery_is_no_answer(admin, proxy, start_joinwatch, path, status):
    await admin.pose_as_openshift()
    await admin.add(inventory.machine("m1", ["w1"]))
    request = await admin.file_client("w1")
    fault = proxy.answer(status, path=path, times=None)
    joinwatch = await start_joinwatch(kubeconfig=proxy.write_kubeconfig())
    view = joinwatch.view
    await joinwatch.verdict(request, "review")
    assert view.may_be_openshift
    assert not view.inventory

    on_arrival = []
    view.events.on(InventoryChanged, lambda _: on_arrival.append(view.is_openshift))
    fault.remove()
    await joinwatch.verdict(request, "verified")
    assert on_arrival == [True]


async def test_openshift_is_remembered_with_its_inventory(admin, proxy, start_joinwatch):
    await admin.pose_as_openshift()
    await admin.add(inventory.machine("m1", ["w1"]))
    first = await start_joinwatch()
    await first.ledger()
    await first.stop()
    proxy.unavailable(path="^/apis$", times=None)
    view = (await start_joinwatch(kubeconfig=proxy.write_kubeconfig())).view
    assert view.inventory
    assert view.is_openshift


def container(name, crashing):
    state = {"waiting": {"reason": "CrashLoopBackOff"}} if crashing else {"running": {}}
    rest = {"image": "i", "imageID": "", "ready": not crashing, "restartCount": 4 * crashing}
    return {"name": name, "state": state, **rest}


@pytest.mark.one_database
async def test_the_controller_manager_is_found_in_openshifts_namespace(
    admin, control_plane, start_joinwatch
):
    joinwatch = await start_joinwatch(grace_seconds=0)
    await admin.pose_as_openshift()
    await asyncio.to_thread(control_plane.apply, NAMESPACES.new(NAMESPACE))
    await asyncio.to_thread(control_plane.apply, SERVICE_ACCOUNTS.new("static", NAMESPACE))
    names = ("cluster-policy-controller", "kube-controller-manager")
    spec = {
        "serviceAccountName": "static",
        "containers": [{"name": n, "image": "i"} for n in names],
    }
    pods = Resource("v1", PODS.kind, NAMESPACE)
    pod = pods.new("kube-controller-manager-cp-1", spec=spec)
    pod["metadata"]["labels"] = {"app": "kube-controller-manager"}
    await admin.create(pod)

    async def crash(which):
        statuses = [container(name, name == which) for name in names]
        await admin.patch_status(pods, pod["metadata"]["name"], {"containerStatuses": statuses})

    await crash("cluster-policy-controller")
    [seen] = await eventually(lambda: list(joinwatch.view.controller_pods.values()))
    assert not seen.crash_looping
    await crash("kube-controller-manager")
    [down] = await eventually(joinwatch.cluster.problems.open)
    assert down.command == (
        f"oc logs kube-controller-manager-cp-1 --namespace={NAMESPACE}"
        " --container=kube-controller-manager --previous"
    )
    assert joinwatch.view.sources[CONTROLLER_PODS].state is SourceState.LIVE
    await admin.delete(pods, pod["metadata"]["name"])
