import asyncio
import time

import pytest

from joinwatch import aio
from joinwatch.model.watchdog import Watchdog


@pytest.fixture
def busy_for(monkeypatch):
    """The CPU clock runs at full speed for so many looks. Returns the looks still to come."""
    monkeypatch.setattr(aio, "_LOOK_SECONDS", 0.001)

    def stage(looks):
        readings = [1000.0, 0.0] * looks
        monkeypatch.setattr(time, "thread_time", lambda: readings.pop() if readings else 0.0)
        return readings

    return stage


async def test_a_lull_comes_only_after_the_burst(busy_for):
    left = busy_for(5)
    await aio.lull(Watchdog(), longest=60)
    assert left == []


async def test_a_burst_without_end_does_not_hold_work_up_for_ever(busy_for):
    left = busy_for(100_000)
    await aio.lull(Watchdog(), longest=0.01)
    assert left


async def test_until_follows_its_condition_and_not_the_hint():
    hint, looks = asyncio.Event(), []
    hint.set()
    assert await aio.until(lambda: looks.append(1) or len(looks) == 3, 60, hint)
    assert not await aio.until(lambda: False, 0.01, asyncio.Event())
