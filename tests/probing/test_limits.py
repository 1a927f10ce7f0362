import asyncio
import math

from msgspec.structs import replace

from joinwatch.cluster.kubelet_ca import KubeletCa
from joinwatch.model.served import Reach
from joinwatch.model.sources import Distribution
from joinwatch.model.watchdog import Watchdog
from joinwatch.view.events import NodeChanged
from joinwatch.workflows.probing import prober as probing
from joinwatch.workflows.probing import trust
from joinwatch.workflows.probing.schedule import Schedule, pause_after
from tests.checks.scenes import HOUR, NOW, node, probed, scene
from tests.fixtures.waiting import eventually
from tests.probing.kubelets import IP, authority, certify


def test_a_fault_is_looked_at_ever_more_seldom_and_a_refused_address_never():
    silent = replace(probed(), reach=Reach.UNREACHABLE)
    pauses = [pause_after(silent, setbacks) for setbacks in (0, 1, 5, 9999)]
    assert pauses == [(10, 1), (30, 2), (2430, 6), (3600, 10_000)]
    assert pause_after(probed(), 5) == (3600, 0)
    assert pause_after(probed(start=NOW, end=NOW + HOUR), 0) == (0.9 * 3600 - 10, 0)
    assert pause_after(replace(probed(), reach=Reach.NOT_DIALLED), 0) == (math.inf, 0)


def test_each_node_is_due_once_at_its_earliest_time():
    schedule = Schedule()
    for at in range(500, 4, -1):
        schedule.by("a", at)
    assert [schedule.by(*each) for each in (("a", 9), ("b", 3), ("c", 1))] == [False, True, True]
    schedule.forget("c")
    assert [schedule.take(at) for at in (2, 999, 999, 999)] == [None, "b", "a", None]
    assert schedule.next_at == math.inf


async def test_the_loop_keeps_its_limits_and_follows_a_new_ca(network, monkeypatch):
    cas, reads = [authority()], []

    async def find(*_):
        reads.append(cas[-1])
        return KubeletCa(cas[-1].pem.decode(), "a test's")

    monkeypatch.setattr(trust, "find_kubelet_ca", find)
    monkeypatch.setattr(probing, "AT_ONCE", 2)
    monkeypatch.setattr(probing, "PER_SECOND", 10_000)
    under_way, most, connect = set(), [], network.connect

    async def slowly(address, port):
        under_way.add(address)
        most.append(len(under_way))
        await asyncio.sleep(0.01)
        under_way.remove(address)
        return await connect(address, port)

    monkeypatch.setattr("joinwatch.cluster.kubelet_tls._connect", slowly)
    await network.serve(certify(cas[0]))
    nodes = [
        node(name=f"w{n}", kubelet_address=f"192.0.2.{n}", kubelet_port=1) for n in range(1, 7)
    ]
    view = scene(Distribution(False), *nodes)
    prober = probing.Prober(view, None, None, None)
    view.events.on(NodeChanged, prober.on_node)
    running = asyncio.create_task(prober.run(Watchdog()))
    try:
        await eventually(lambda: len(list(view.probes)) == 6)
        assert (max(most), len(reads)) == (2, 1)
        assert view.probes.of(nodes[0]).served.trusted

        for port in range(2, 50):
            view.put_node(replace(nodes[0], kubelet_port=port), NOW)
            await asyncio.sleep(0)
        cas.append(authority())
        prober.on_other_cluster(None)
        view.put_node(node(name="new", kubelet_address="192.0.2.9", kubelet_port=1), NOW)
        await eventually(lambda: len(list(view.probes)) == 7)
        assert view.probes.of(nodes[0]).served.trusted is None
        assert network.dialled.count(IP) == 1

        view.put_node(replace(nodes[0], deleted_at=NOW), NOW)
        assert "w1" not in {probe.node for probe in view.probes}
    finally:
        running.cancel()
        await asyncio.wait([running])
