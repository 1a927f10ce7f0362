"""joinwatch's own credentials and rights change while it runs."""

import asyncio
import re

import yaml

from joinwatch.sandbox.access import rule
from joinwatch.sandbox.resources import SERVICE_ACCOUNTS
from tests.faults.agreement import assert_recovered
from tests.faults.steps import approve, file_known, get, must_approve, shown_stale, whole
from tests.fixtures.waiting import eventually

EVERYTHING = [rule("*", "*", "*")]


async def test_a_token_is_revoked_and_a_new_one_is_written(admin, control_plane, start, tmp_path):
    async def write_token():
        token = await asyncio.to_thread(control_plane.service_account_token, "rotated", EVERYTHING)
        return control_plane.write_kubeconfig(tmp_path / "kubeconfig", token=token)

    joinwatch = await start(kubeconfig=await write_token())
    await admin.delete(SERVICE_ACCOUNTS, "rotated")
    assert "401" in (await shown_stale(joinwatch))["message"]
    unseen = await admin.file_client("node-1")
    await write_token()
    await whole(joinwatch)
    await must_approve(joinwatch, unseen)
    decisions = await assert_recovered(joinwatch, admin, blind=True)
    assert [entry.actor for entry in decisions.values()] == [
        "system:serviceaccount:default:rotated"
    ]


async def test_rbac_is_withdrawn_and_the_printed_rules_mend_it(admin, control_plane, start):
    token = await asyncio.to_thread(control_plane.service_account_token, "demoted", EVERYTHING)
    joinwatch = await start(kubeconfig=control_plane.write_kubeconfig(token=token))
    csr = await file_known(admin, joinwatch, "node-1")

    async def grant(printed):
        rules = [yaml.safe_load(text) for text in printed]
        await asyncio.to_thread(control_plane.set_rules, "demoted", rules)

    async def all_forbidden():
        sources = (await get(joinwatch))["sources"]
        missing = [source["missing_rule"] for source in sources if source["state"] != "absent"]
        return all(missing) and missing

    await grant([])
    assert (await shown_stale(joinwatch))["missing_rule"]
    printed = await eventually(all_forbidden)
    await grant(printed)
    await whole(joinwatch)

    async def approved_once_granted():
        status, body = await approve(joinwatch, csr)
        if status != 200:
            assert status == 503, body
            printed.append(re.search(r"needs the RBAC rule (\{.*\})", body["detail"])[1])
            await grant(printed)
        return status == 200

    for_watching = set(printed)
    await eventually(approved_once_granted, interval=0.2)
    needed = {yaml.safe_load(text)["resources"][0] for text in set(printed) - for_watching}
    assert needed == {"certificatesigningrequests/approval", "signers"}
    assert len(await assert_recovered(joinwatch, admin, blind=True)) == 1
