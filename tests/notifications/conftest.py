from datetime import timedelta

import pytest

from joinwatch.workflows.notifications.tracker import Pace
from tests.notifications.receiver import Receiver


@pytest.fixture
async def receiver():
    async with Receiver() as started:
        yield started


@pytest.fixture
def hurried(monkeypatch):
    brief = timedelta(seconds=0.3)
    monkeypatch.setattr(Pace, "for_grace", lambda _: Pace(gather=brief, blind=brief, settle=brief))
