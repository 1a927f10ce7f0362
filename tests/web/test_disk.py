"""The warning of a filling disk, from stored sizes to the page, the API, metrics and `status`."""

import math
import shutil
from datetime import timedelta
from types import SimpleNamespace

import pytest

from joinwatch.model.disk import SizeSample
from joinwatch.model.value import wall_clock
from joinwatch.store import size
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.notices import Notices
from joinwatch.store.schema import open_database
from joinwatch.workflows.history.disk_watch import DiskWatch, look_once
from tests.cli.stored import run
from tests.fixtures.waiting import eventually
from tests.web.test_metrics import values


async def grow_from_nothing_in_a_day(database):
    await size.store_samples(database, (SizeSample(wall_clock() - timedelta(hours=24), 0),))


async def test_sizes_are_stored_once_the_start_is_over(database_url):
    assert "is not known: " in (await look_once(database_url)).message
    async with open_database(database_url) as database:
        await ClusterStore.open(database, Notices(database), "prod")
        watch = DiskWatch(database)
        await watch.turn(settled=False)
        assert await size.stored_samples(database) == ()
        await watch.turn(settled=True)
        used = watch.status.used_bytes
        await watch.turn(settled=True)
        assert [each.used_bytes for each in await size.stored_samples(database)] == [used]
        assert "not known yet" in watch.status.message

        await grow_from_nothing_in_a_day(database)
        found = await look_once(database_url)
        assert found.growth_bytes_per_day == pytest.approx(found.used_bytes, rel=0.01)
        unknown = found.free_bytes is None, found.days_left is None
        assert unknown == (database.is_postgres, database.is_postgres)


async def test_a_filling_disk_shows_on_pages_in_the_api_and_in_metrics(joinwatch, monkeypatch):
    disk, cluster = joinwatch.fleet.disk, joinwatch.cluster
    await eventually(lambda: disk.status.used_bytes)
    assert math.isnan((await values(joinwatch))["database_full_in_seconds"])
    assert joinwatch.fleet.warnings_for(cluster.name) == []

    free = int(10.5 * disk.status.used_bytes)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    await grow_from_nothing_in_a_day(cluster.store.database)
    await disk.turn(settled=False)

    days = disk.status.days_left
    assert days == pytest.approx(free / disk.status.used_bytes, rel=0.1)
    page = await (await joinwatch.http.get(f"/clusters/{cluster.name}")).text()
    assert f"will be full in about {int(days)} days" in page
    answer = await (await joinwatch.http.get(f"/api/v1/clusters/{cluster.name}")).json()
    assert [each["concern"] for each in answer["warnings"]] == ["disk"]
    assert answer["database"]["days_left"] == days
    assert (await values(joinwatch))["database_full_in_seconds"] == days * 86400


@pytest.mark.slow
async def test_status_reads_the_database_that_it_is_given(joinwatch, control_plane):
    await grow_from_nothing_in_a_day(joinwatch.cluster.store.database)
    url = joinwatch.fleet.settings.database
    flags = "--kubeconfig", str(control_plane.kubeconfig), "--database", url
    assert "The database's disk will be full in" in (await run("status", *flags)).stdout
