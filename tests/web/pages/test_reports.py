"""One node's join, as a pipeline, a security team and a post-mortem see it."""

import asyncio
import csv
from urllib.parse import urlsplit

import pytest

from joinwatch.model.errors import InvalidInputError
from joinwatch.sandbox.resources import NODES
from tests.declarations.commands import command
from tests.fixtures.waiting import eventually
from tests.web.api import calls
from tests.web.pages.reading import get, nodes_in_rows, words


async def download(joinwatch, path):
    async with joinwatch.http.get(joinwatch.api + path) as response:
        assert response.status == 200
        return response.content_type, await response.text("utf-8-sig")


@pytest.mark.slow
async def test_a_join_is_awaited_and_then_reported(admin, start_joinwatch, monkeypatch):
    monkeypatch.setattr("joinwatch.cli.client.wait._POLL_SECONDS", 0.1)
    joinwatch = await start_joinwatch(grace_seconds=0)
    first = await admin.file_client("w1")
    problem, *_ = await eventually(joinwatch.cluster.problems.open, "w1")

    stuck = await command(joinwatch, "wait", "w1", "--timeout", "0")
    assert stuck.exit_code == 1
    assert f"\n{problem.cause}: " in stuck.stdout
    mistyped = await command(joinwatch, "wait", "w1", "--timeout", "soon")
    assert isinstance(mistyped.exception, InvalidInputError)

    waiting = asyncio.create_task(command(joinwatch, "wait", "w1", "--timeout", "30s", "--json"))
    await joinwatch.stop()
    joinwatch = await start_joinwatch(web={"port": urlsplit(joinwatch.url).port})
    await joinwatch.decide(first, reason="Checked the rack")
    await admin.wait_for_certificate(first)
    await admin.create_node("w1", ["192.0.2.1"], labels={"karpenter.sh/nodepool": "spot"})
    done = await waiting
    assert done.exit_code == 0
    # The server logs to the same stream here.
    assert '"ready": true' in done.stdout

    async def joins_by_pool():
        found = await calls.get(joinwatch, "/join-statistics", by="pool")
        assert [(g["group"], g["joins"]) for g in found["groups"]] == [("spot", 1)]
        assert [each["failures"] for each in found["items"]] == [0] * 4
        return True

    await eventually(joins_by_pool)
    steps = await calls.every(joinwatch, "/join-statistics", "step", by="pool", limit=3)
    assert steps == ["client-approval", "client-signing", "registration", "ready"]
    assert "by: " in (await calls.get(joinwatch, "/join-statistics", 400, by="a b"))["detail"]
    assert "spot" in words(await get(joinwatch, "/join-times"))
    backwards = await get(joinwatch, "/join-times?since=2026-02-01&until=2026-01-01", 400)
    assert "“Before” must be later than “From”" in backwards
    assert 'name="since" value="2026-02-01"' in backwards

    media_type, report = await download(joinwatch, "/nodes/w1/timeline.md")
    assert media_type == "text/markdown"
    assert "The client request was decided by `operator`." in report
    assert "# Timeline of `w1`" in await get(joinwatch, "/nodes/w1/markdown")

    register = await calls.get(joinwatch, "/credentials", valid="true")
    (held,) = register["items"]
    assert (held["node"], held["approved_by"], held["orphaned"]) == ("w1", "operator", False)
    assert register["complete_since"]
    assert nodes_in_rows(await get(joinwatch, "/credentials?show=orphaned")) == []
    await admin.delete(NODES, "w1")
    await eventually(lambda: not joinwatch.view.nodes.get("w1"))
    assert nodes_in_rows(await get(joinwatch, "/credentials?show=orphaned")) == ["w1"]
    _, table = await download(joinwatch, "/credentials/export?orphaned=true")
    (row,) = csv.DictReader(table.splitlines())
    assert (row["serial"], row["node_state"]) == (held["serial"], "deleted")
