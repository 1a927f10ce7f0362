"""Clusters in one process share their policy, and their loops sleep until there is work."""

import asyncio
import time

import pytest
import yaml

from joinwatch.aio import QUIET_SECONDS, Wakeup
from joinwatch.model import watchdog
from joinwatch.model.ledger import Action
from joinwatch.workflows.health import Health
from joinwatch.workflows.ingest import policy_file
from tests.fixtures.service import OPERATOR
from tests.fixtures.waiting import eventually


async def test_a_loop_that_sleeps_long_is_healthy_and_is_soon_noticed_when_stuck(monkeypatch):
    health, wakeup, stuck = Health(), Wakeup(), asyncio.Event()

    async def loop(dog):
        await wakeup.wait(dog, QUIET_SECONDS)
        stuck.set()
        await asyncio.Event().wait()

    def failing_in(seconds):
        later = type("Clock", (), {"monotonic": lambda: time.monotonic() + seconds})
        with monkeypatch.context() as patch:
            patch.setattr(watchdog, "time", later)
            return health.failing()

    health.start("sleeper", loop)
    await asyncio.sleep(0)
    assert (failing_in(QUIET_SECONDS), failing_in(QUIET_SECONDS + 21)) == ([], ["sleeper"])
    wakeup.set()
    await stuck.wait()
    assert failing_in(21) == ["sleeper"]
    await health.stop()


@pytest.mark.one_database
async def test_a_shared_policy_is_parsed_and_held_once_and_recorded_for_each(
    admin, control_plane, start_joinwatch, tmp_path, monkeypatch
):
    names, config = ("east", "west"), yaml.safe_load(control_plane.kubeconfig.read_text())
    config["contexts"] = [config["contexts"][0] | {"name": name} for name in names]
    (kubeconfig := tmp_path / "both").write_text(yaml.safe_dump(config))
    parsed, parse = [], policy_file.parse_policy

    def counting(data, where):
        parsed.append(data)
        return parse(data, where)

    monkeypatch.setattr(policy_file, "parse_policy", counting)
    joinwatch = await start_joinwatch(
        kubeconfig=kubeconfig, contexts=names, policy="hosts: [{name: old}]"
    )
    east, west = joinwatch.fleet.clusters.values()

    async def recorded(cluster, count):
        async def entries():
            head = await cluster.store.ledger.last_of("joinwatch", "policy-change")
            return head and head.seq == 1 + count

        await eventually(entries)

    for count, host in enumerate(("old", "new"), 1):
        (tmp_path / "policy.yaml").write_text(f"hosts: [{{name: {host}}}]")
        await asyncio.gather(recorded(east, count), recorded(west, count))
        assert list(east.view.policy.hosts) == [host]
        assert east.view.policy is west.view.policy
        assert east.view.policy_hosts_by_address is west.view.policy_hosts_by_address
    assert parsed.count(b"hosts: [{name: new}]") == 1


async def test_a_fleet_that_is_split_over_one_database_keeps_each_clusters_history(
    admin, control_plane, start_joinwatch, postgres_url, tmp_path
):
    names, config = ("east", "west"), yaml.safe_load(control_plane.kubeconfig.read_text())
    config["contexts"] = [config["contexts"][0] | {"name": name} for name in names]
    (kubeconfig := tmp_path / "both").write_text(yaml.safe_dump(config))
    settings = {"kubeconfig": kubeconfig, "database": postgres_url}
    whole = await start_joinwatch(contexts=names, **settings)
    for cluster in whole.fleet.clusters.values():
        await cluster.pause.set(OPERATOR, True)
    await whole.stop()

    parts = [await start_joinwatch(contexts=(name,), **settings) for name in names]
    for name, part in zip(names, parts, strict=True):
        (cluster,) = part.fleet.clusters.values()
        await eventually(lambda cluster=cluster: cluster.recorder.leading)
        assert (await cluster.store.ledger.last_of(OPERATOR.name, Action.PAUSE)).cluster == name
