"""The API under `--auth kubernetes`, with real RBAC."""

import secrets

import pytest

from joinwatch.model.settings import AuthMode
from joinwatch.web.api import events
from joinwatch.workflows.sign_in import reviews
from tests.fixtures.service import uid_of
from tests.web.api.calls import get, post
from tests.web.api.test_events import follow, next_event
from tests.web.auth.people import VIEWER, Account


@pytest.fixture
async def viewer(control_plane):
    return await Account(control_plane, f"viewer-{secrets.token_hex(4)}").create(VIEWER)


@pytest.fixture
async def joinwatch(admin, start_joinwatch, viewer):
    running = await start_joinwatch(web={"auth": AuthMode.KUBERNETES, "token": ""})
    running.http.headers.update(viewer.headers)
    return running


async def test_a_viewer_reads_and_changes_nothing(admin, joinwatch):
    older, newer = [uid_of(await admin.file_serving("cp-1", ["192.0.2.1"])) for _ in range(2)]
    await joinwatch.seen(newer)

    assert (await post(joinwatch, f"/csrs/{newer}/deny", 403))["outcome"] == "forbidden"
    await post(joinwatch, "/automation/pause", 403)
    for path, uid in (("/approvals", newer), ("/superseded/clear", older)):
        (answer,) = (await post(joinwatch, path, uids=[uid]))["items"]
        assert answer["outcome"] == "forbidden"
    assert (await get(joinwatch, "/backlog"))["items"][0]["pending"] == 2


async def test_a_stream_ends_when_the_right_to_view_goes(joinwatch, viewer, monkeypatch):
    monkeypatch.setattr(events, "PING_SECONDS", 0.05)
    monkeypatch.setattr(reviews, "FRESH_SECONDS", 0.05)
    async with follow(joinwatch) as response:
        await next_event(response, "ping")

        await viewer.set_rules([])

        await response.read()
    await get(joinwatch, "/events", 403)
