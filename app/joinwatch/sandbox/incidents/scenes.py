"""Each function stages nodes that are stuck or healthy. They stay so until somebody acts."""

import asyncio
import contextlib
from datetime import timedelta

from joinwatch.model.causes import Cause
from joinwatch.model.value import now, rfc3339
from joinwatch.sandbox import inventory, karpenter, pods
from joinwatch.sandbox.access import OPENSHIFT_BOOTSTRAPPER
from joinwatch.sandbox.commands import SERVICE_IP
from joinwatch.sandbox.enrolment import persist
from joinwatch.sandbox.incidents.stage import Stage, together
from joinwatch.sandbox.resources import NODES, OPENSHIFT_MACHINES, Resource
from joinwatch.sandbox.staged_node import StagedNode

SIGNER = "name-signer"
SHORT_NAME = "ip-198-51-100-7"
FULL_NAME = f"{SHORT_NAME}.ec2.internal"
PENDING = {"cp-1": 94, "cp-2": 93, "cp-3": 93}
NETWORK_PODS = Resource("v1", "Pod", "openshift-ovn-kubernetes")
NETWORK_POD = "ovnkube-node-w4t8n"
# The only image that the staged registry has.
NETWORK_IMAGE = "registry.example.com/ovn:4.19"
# The problems that `everything` causes once the grace period is over. The demo waits for these.
SIGNS = frozenset(
    {
        (Cause.CLIENT_CERT_MISSING, "worker-1"),
        (Cause.CLIENT_CERT_MISSING, "worker-2"),
        (Cause.MACHINE_LINK_MISSING, "infra-1"),
        (Cause.MACHINE_HOSTNAME_MISSING, "metal-1"),
        (Cause.APPROVER_UNAVAILABLE, None),
        (Cause.CLIENT_CERT_MISSING, "compute-2"),
        *((Cause.MACHINE_LINK_MISSING, name) for name in PENDING),
        (Cause.NODE_NAME_MISMATCH, SHORT_NAME),
        (Cause("unsafe-request"), "edge-1"),
        (Cause.NODE_NOT_READY, "net-1"),
        (Cause.MACHINE_WITHOUT_NODE, None),
    }
)


async def everything(stage: Stage) -> None:
    await together(
        silent_node_claim(stage),
        failing_network_pod(stage),
        anonymous_worker(stage),
        broken_machine_links(stage),
        quiet_signer(stage),
        control_plane_without_machines(stage),
        two_names(stage),
        healthy_nodes(stage),
        impostor(stage),
    )


async def anonymous_worker(stage: Stage) -> None:
    """Incident 1: while its client request waits, a kubelet is refused as system:anonymous."""
    await stage.provision("worker-1", "192.0.2.21", calls_anonymously=True)
    await stage.provision("worker-2", "192.0.2.22", calls_anonymously=True)


async def broken_machine_links(stage: Stage) -> None:
    """Incident 2: Machines without a nodeRef, addresses or a hostname."""
    stage.run_bare_metal_controllers()
    await together(_renewal_without_a_link(stage), _host_without_a_hostname(stage))


async def _renewal_without_a_link(stage: Stage) -> None:
    name, ip, machine = "infra-1", "192.0.2.31", "infra-x7k2p"
    # It was never inspected, so its Machine has no address by which to find the Node.
    await stage.admin.add(
        inventory.bare_metal_host(name, machine=machine, state="externally provisioned")
    )
    await stage.admin.add(inventory.machine(machine, host=name))
    node = stage.power_on(StagedNode(stage.plane, name, [ip]))
    await stage.let_in(node)
    await stage.ask_for_serving(node, ip)


async def _host_without_a_hostname(stage: Stage) -> None:
    name, ip, machine = "metal-1", "192.0.2.33", "metal-q9d4w"
    await stage.admin.add(inventory.bare_metal_host(name, ips=[ip], machine=machine))
    await stage.admin.add(inventory.machine(machine, [ip], host=name))
    node = stage.power_on(StagedNode(stage.plane, name, [ip], bootstrapper=OPENSHIFT_BOOTSTRAPPER))
    await node.client.filed()


async def quiet_signer(stage: Stage) -> None:
    """Incident 3: an approver stops. Then one node is new, and one is removed and added again."""
    first = await stage.provision("compute-1", "192.0.2.51")
    second = await stage.provision("compute-2", "192.0.2.52")
    await together(stage.let_in(first, SIGNER), stage.let_in(second, SIGNER))

    await stage.power_off("compute-2")
    await stage.admin.delete(NODES, "compute-2")
    await stage.admin.delete(OPENSHIFT_MACHINES, "compute-2")
    await stage.provision("compute-2", "192.0.2.52")

    third = await stage.provision("compute-3", "192.0.2.53")
    await stage.admin.approve(await third.client.filed())
    await third.serving.filed()


async def control_plane_without_machines(stage: Stage) -> None:
    """Incident 4: nothing approves the serving requests of nodes that have no Machine."""
    await together(
        _healthy(stage, "app-1", "192.0.2.61"),
        *(_pile_up(stage, name, f"192.0.2.{11 + n}") for n, name in enumerate(PENDING)),
    )


async def _pile_up(stage: Stage, name: str, ip: str) -> None:
    node = stage.power_on(StagedNode(stage.plane, name, [ip], joined=True, wants_serving=False))
    await node.registered.wait()
    for _ in range(PENDING[name] - 1):
        await stage.admin.file_serving(name, [ip, name])
    # Kubernetes keeps whole seconds. Once it is decided, nothing else shows which came last.
    await asyncio.sleep(1 - now().microsecond / 1e6)
    await stage.ask_for_serving(node, ip)


async def two_names(stage: Stage) -> None:
    """Incident 5: the credential has the short hostname, and the kubelet uses the full one."""
    node = StagedNode(stage.plane, SHORT_NAME, ["198.51.100.7"], registered_name=FULL_NAME)
    await stage.admin.approve(await stage.power_on(node).client.filed())


async def silent_node_claim(stage: Stage) -> None:
    """Karpenter has launched a machine, and no kubelet on it ever calls."""
    provider_id = "aws:///us-east-1a/i-0a1b2c3d4e5f60718"
    claim = karpenter.node_claim("batch-7xk2p", "batch", provider_id=provider_id)
    # A machine gets five times the grace to boot, and the demo should not wait that long to start.
    for condition in claim["status"]["conditions"]:
        if condition["type"] == "Registered":
            condition["lastTransitionTime"] = rfc3339(now() - timedelta(minutes=1))
    await stage.admin.add(claim)


async def failing_network_pod(stage: Stage) -> None:
    """A Node stays not Ready, because the image of its network pod does not exist."""
    node = await stage.provision("net-1", "192.0.2.81", ready_after=None)
    await stage.admin.approve(await node.client.filed())
    await stage.admin.approve(await node.serving.filed())
    no_cni = "container runtime network not ready: no CNI configuration file in /etc/cni/net.d/"
    await stage.admin.set_ready(node.name, False, no_cni)
    image = f"{NETWORK_IMAGE}-typo"
    status = pods.waiting("ImagePullBackOff", f'Back-off pulling image "{image}"', image)
    pod = pods.pod(NETWORK_POD, node.name, status, namespace=NETWORK_PODS.namespace, image=image)
    await pods.add_pod(stage.admin, pod)
    stage.spawn(persist(1, _start_network_once_mended, stage, node.name))


async def _start_network_once_mended(stage: Stage, node: str) -> None:
    admin = stage.admin
    async with contextlib.aclosing(admin.follow(NETWORK_PODS, NETWORK_POD)) as states:
        async for pod in states:
            if pod["spec"]["containers"][0]["image"] == NETWORK_IMAGE:
                await admin.patch_status(NETWORK_PODS, NETWORK_POD, pods.running(NETWORK_IMAGE))
                await admin.set_ready(node, True)
                return


async def healthy_nodes(stage: Stage) -> None:
    await together(*(_healthy(stage, f"app-{n}", f"192.0.2.{60 + n}") for n in (2, 3, 4)))


async def _healthy(stage: Stage, name: str, ip: str) -> None:
    await stage.let_in(await stage.provision(name, ip))


async def impostor(stage: Stage) -> None:
    """A node that asks for a serving certificate in the API server's name."""
    wanted = ["kubernetes.default.svc", SERVICE_IP]
    node = await stage.provision("edge-1", "192.0.2.71", extra_sans=wanted)
    await stage.admin.approve(await node.client.filed())
    await node.serving.filed()
