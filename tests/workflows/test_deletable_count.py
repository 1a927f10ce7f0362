from datetime import timedelta

import pytest

from joinwatch.diagnosis.problems.deletable import deletable
from joinwatch.model.value import now
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually


@pytest.mark.one_database
async def test_the_count_follows_changes_and_the_clock(admin, joinwatch):
    view, count = joinwatch.view, joinwatch.cluster.deleter.deletable.at
    assert count(now()) == 0
    serving = [await admin.file_serving("w1", ["w1"]) for _ in range(3)]
    for _ in range(2):
        await joinwatch.seen(await admin.file_client("w2"))
    assert count(now()) == 2
    await admin.approve(serving[0])
    await eventually(lambda: not view.requests.get(uid_of(serving[0])).waiting)
    assert count(now()) == 1
    later = now() + timedelta(hours=2)
    assert count(later) == len(deletable(view, later)) == 2
