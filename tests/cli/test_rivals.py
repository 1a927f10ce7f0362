"""No way of approving lets one of two rivals through unread."""

import json

from joinwatch.sandbox.access import BOOTSTRAPPER, Identity
from tests.cli.stored import run
from tests.fixtures.service import TOKEN, uid_of
from tests.web.api.calls import get, post

OTHER = Identity("system:bootstrap:other1", BOOTSTRAPPER.groups)


async def test_only_a_digest_approves_a_rival(admin, joinwatch, monkeypatch):
    monkeypatch.setenv("JOINWATCH_TOKEN", TOKEN)
    first = uid_of(await admin.file_client("worker-1"))
    second = uid_of(await admin.file_client("worker-1", by=OTHER))
    await joinwatch.verdict(first, "review")
    shown = [await get(joinwatch, f"/csrs/{uid}") for uid in (first, second)]
    assert [(csr["contested"], csr["superseded"]) for csr in shown] == [(True, False)] * 2
    digests = {csr["uid"]: csr["audit_digest"] for csr in shown}

    async def approve(*arguments):
        result = await run("approve", *arguments, "--json", "--server", joinwatch.url)
        return [item["outcome"] for item in json.loads(result.stdout)["items"]]

    bulk = await post(joinwatch, "/approvals", uids=[first, second], digests=digests, reason="All")
    assert [item["outcome"] for item in bulk["items"]] == ["contested"] * 2
    assert (await post(joinwatch, f"/csrs/{second}/approve", 409))["outcome"] == "contested"
    assert await approve(first, second, "--reason", "All") == ["contested"] * 2
    assert await approve(first, "--reason", "Ours", "--digest", digests[first]) == ["approved"]
    assert await approve(second) == ["contested"]
