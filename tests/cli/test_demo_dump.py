"""The dump that ships in the package."""

import asyncio
import lzma
import re

import aiohttp
import pytest

from joinwatch.cli.demo.dump import DUMP, staged_dump
from joinwatch.model.settings import Settings, WebSettings
from joinwatch.sandbox.incidents.scenes import SIGNS
from joinwatch.service import running
from tests.fixtures.service import TOKEN
from tests.fixtures.waiting import eventually


def test_it_is_small_and_holds_no_secret():
    assert DUMP.stat().st_size < 150_000
    text = lzma.decompress(DUMP.read_bytes()).decode()
    assert not re.search(
        r'PRIVATE KEY|"kind": "Secret|"token":|/tmp/|\b[a-z0-9]{6}\.\w{16}\b', text
    )


@pytest.mark.slow
async def test_it_shows_the_incidents_a_slow_join_and_weeks_of_joins():
    dump = await asyncio.to_thread(staged_dump, "A reason.")
    assert dump.info.skipped == ()
    settings = Settings(database="", web=WebSettings(port=0, token=TOKEN))
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with (
        running(settings, dump=dump) as service,
        aiohttp.ClientSession(f"{service.url}/api/v1/clusters/sandbox/", headers=headers) as http,
    ):
        problems = service.fleet.clusters["sandbox"].problems
        await eventually(lambda: {(each.cause, each.node) for each in problems.open()} >= SIGNS)

        async def has_the_joins():
            async with http.get("join-statistics?by=pool") as response:
                groups = (await response.json())["groups"]
            assert {g["group"]: g["joins"] for g in groups if g["group"]} == {
                "general": 13,
                "gpu": 8,
            }
            return True

        await eventually(has_the_joins)
        async with http.get("nodes/worker-0/timeline.md") as response:
            assert "26m" in await response.text()
