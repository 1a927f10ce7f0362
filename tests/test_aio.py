import asyncio

from joinwatch import aio


async def test_until_follows_its_condition_and_not_the_hint():
    hint, looks = asyncio.Event(), []
    hint.set()
    assert await aio.until(lambda: looks.append(1) or len(looks) == 3, 60, hint)
    assert not await aio.until(lambda: False, 0.01, asyncio.Event())
