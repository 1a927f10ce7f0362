"""A damaged entry, a jump of the clock and a new signing key, as an operator meets them."""

import csv
import io
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from joinwatch.formats.history import BrokenChainError
from joinwatch.model.ledger import Action, Outcome, entry_time
from joinwatch.model.value import now, rfc3339
from joinwatch.store import ledger as ledger_module
from joinwatch.workflows.history.database_tools import verify_store
from joinwatch.workflows.ledger import audit_history, key_watch
from tests.cli.stored import run
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
from tests.formats.history.chains import verified
from tests.web.api.calls import add_entries, every, get, run_sql
from tests.web.api.test_audit import export
from tests.web.pages import reading
from tests.web.test_metrics import shows

EDITED = "was edited: it does not match its hash"
DAMAGE = {
    "both": [
        ("action = 'explode'", EDITED),
        ("outcome = 'sideways'", EDITED),
        ("evidence = '{'", EDITED),
        ("""evidence = '{"request": 7, "clock_at": []}'""", EDITED),
        (f"evidence = '{'[' * 50_000}'", EDITED),
    ],
    "sqlite": [
        *(
            (f"{name} = CAST(x'41ff' AS TEXT)", f"cannot be read: `{name}` is not UTF-8")
            for name in ("reason", "actor", "action", "node", "evidence", "hash")
        ),
        ("reason = x'ff00'", "cannot be read: `reason` is not UTF-8"),
        ("evidence = x'ff00'", "cannot be read: `evidence` cannot be decompressed"),
        ("actor = 7.5", EDITED),
        ("at = 'yesterday'", "cannot be read: `at` is not a time"),
        ("at = 12", "cannot be read: `at` is not a time"),
    ],
    "postgres": [
        ("at = 'infinity'", "cannot be read: `at` is not a time"),
        ("at = '20000-01-01'", "cannot be read: `at` is not a time"),
    ],
}


@pytest.fixture
def default_database(database_url):
    return database_url


@pytest.fixture(autouse=True)
def _quick_checks(monkeypatch):
    monkeypatch.setattr(audit_history, "_IDLE_SECONDS", 0.05)
    monkeypatch.setattr(audit_history, "_AGAIN_SOONEST_SECONDS", 0.05)


async def page(joinwatch, path):
    return reading.words(await reading.get(joinwatch, path))


async def warnings(joinwatch):
    return {each["concern"]: each["message"] for each in (await get(joinwatch, ""))["warnings"]}


async def test_a_damaged_entry_is_named_and_the_rest_stays_readable(joinwatch, database_url):
    await add_entries(joinwatch, 3, node="worker-1", csr_uid="u")
    await run_sql(joinwatch, "CREATE TABLE backup AS SELECT * FROM ledger WHERE seq = 3")
    tomorrow = entry_time(now() + timedelta(days=1))
    columns = "at, actor, action, outcome, node, reason, evidence, hash"
    kind = "sqlite" if database_url.startswith("sqlite") else "postgres"
    for change, fault in DAMAGE["both"] + DAMAGE[kind]:
        await run_sql(joinwatch, f"UPDATE ledger SET {change} WHERE seq = 3".replace(":", "\\:"))

        await shows(joinwatch, {"chain_intact": 0, "chain_unchecked": 0})
        assert f"entry 3 {fault}" in (await warnings(joinwatch))["broken-chain"]
        assert await every(joinwatch, "/audit", "fault", until=tomorrow) == [
            None,
            None,
            fault,
            None,
        ]
        assert (await get(joinwatch, "/audit/3"))["fault"] == fault
        for path in ("/audit", "/audit/3"):
            assert f"This entry {fault}." in await page(joinwatch, path)
        table = (await export(joinwatch, format="csv")).decode("utf-8-sig")
        assert [row["fault"] for row in csv.DictReader(io.StringIO(table))] == ["", "", fault, ""]
        with pytest.raises(BrokenChainError, match="entry 3 was edited"):
            verified(await export(joinwatch))
        assert (await verify_store(database_url, None, None))[0].fault == f"entry 3 {fault}"

        restore = f"UPDATE ledger SET ({columns}) = (SELECT {columns} FROM backup) WHERE seq = 3"
        await run_sql(joinwatch, restore)
        await shows(joinwatch, {"chain_intact": 1})


async def test_damage_at_the_end_stops_neither_a_start_nor_a_decision(
    admin, start_joinwatch, database_url
):
    first = await start_joinwatch(policy="hosts: [{name: other}]")
    await eventually(first.cluster.store.ledger.last_of, "joinwatch", Action.POLICY_CHANGE)
    await add_entries(first, 1, outcome=Outcome.INTENT, intent_id="lost", csr_name="gone")
    time = "'never'" if database_url.startswith("sqlite") else "'infinity'"
    await run_sql(first, f"UPDATE ledger SET evidence = '{{', action = 'odd', at = {time}")
    if database_url.startswith("sqlite"):
        await run_sql(first, "UPDATE ledger SET hash = CAST(x'ff' AS TEXT)")
    await first.stop()

    second = await start_joinwatch(policy="hosts: [{name: other}]")
    csr = await admin.file_client("worker-1")
    await second.decide(csr, approve=False)

    assert await second.outcomes(csr) == ["intent", "denied"]
    await shows(second, {"chain_intact": 0, "chain_ahead_seconds": 0, "failing_loops": 0})
    assert "worker-1" in await page(second, "/nodes/worker-1")


async def test_a_row_that_lost_its_number_is_noticed(joinwatch, database_url):
    await add_entries(joinwatch, 2)
    numbers = ["'last'", "2.5"] if database_url.startswith("sqlite") else []
    await run_sql(joinwatch, "UPDATE ledger SET node = 'marked' WHERE seq = 3")
    for number in (*numbers, "-3", 2**62):
        await run_sql(joinwatch, f"UPDATE ledger SET seq = {number} WHERE node = 'marked'")
        (chain,) = await verify_store(database_url, None, None)
        assert "its `seq` is no entry's number" in chain.fault
        assert await every(joinwatch, "/audit", "seq") == [1, 2]
    await shows(joinwatch, {"chain_intact": 0})


async def test_a_check_that_cannot_run_is_not_intact(joinwatch):
    await run_sql(joinwatch, "ALTER TABLE ledger RENAME TO elsewhere")
    await shows(joinwatch, {"chain_intact": 0, "chain_unchecked": 1})
    assert "cannot be read" in (await get(joinwatch, ""))["chain"]["check_error"]
    await run_sql(joinwatch, "ALTER TABLE elsewhere RENAME TO ledger")
    await shows(joinwatch, {"chain_intact": 1, "chain_unchecked": 0})


async def test_a_jump_of_the_clock_shows_until_the_clock_has_caught_up(
    admin, joinwatch, monkeypatch
):
    future = now() + timedelta(days=400, hours=1)
    with monkeypatch.context() as jumped:
        jumped.setattr(ledger_module, "now", lambda: future)
        await add_entries(joinwatch, 1)
    began = now()
    await joinwatch.decide(await admin.file_client("worker-1"))

    (entry,) = (await get(joinwatch, "/audit", outcome="approved"))["items"]
    assert entry["at"][:19] == entry_time(future)[:19]
    assert entry_time(began) <= entry["decided_at"] <= entry["clock_at"] <= entry_time(now())
    assert f"Chain time {future:%Y-%m-%d}" in await page(joinwatch, f"/audit/{entry['seq']}")
    await eventually(lambda: joinwatch.cluster.audit_history.chain.ahead_seconds > 400 * 86400)
    assert "400 days ahead of this server's clock" in await page(joinwatch, "/audit")
    assert (await shows(joinwatch, {"chain_intact": 1}))["chain_ahead_seconds"] > 400 * 86400

    monkeypatch.setattr(audit_history, "now", lambda: future)
    await shows(joinwatch, {"chain_ahead_seconds": 0})
    assert "clock" not in await warnings(joinwatch)


async def test_a_decision_made_while_we_were_away_has_both_times(
    admin, start_joinwatch, monkeypatch
):
    csr = await admin.file_client("worker-1")
    await admin.approve(csr)
    until = rfc3339(now() + timedelta(hours=1))
    monkeypatch.setattr(ledger_module, "now", lambda: now() + timedelta(days=3))
    joinwatch = await start_joinwatch()
    (entry,) = await eventually(joinwatch.ledger, csr)
    decided_at = rfc3339((await joinwatch.seen(csr)).decision.at)

    assert await every(joinwatch, "/audit", "seq", until=until) == []
    assert await every(joinwatch, "/audit", "decided_at", until=until, any_time="true") == [
        decided_at
    ]
    for path in (f"/audit?until={until}", f"/audit/{entry.seq}", f"/requests/{uid_of(csr)}"):
        assert f'decided <time datetime="{decided_at}"' in await reading.get(joinwatch, path)
    options = ("--database", joinwatch.fleet.settings.database, "--until", until, "--any-time")
    printed = await run("export", "--format=csv", *options)
    (row,) = csv.DictReader(io.StringIO(printed.stdout))
    assert row["decided_at"][:19] == decided_at[:19]


async def test_a_lost_key_is_reported_everywhere(
    admin, start_joinwatch, database_url, tmp_path, monkeypatch
):
    key = tmp_path / "key.pem"
    for _ in range(2):
        first = await start_joinwatch(signing_key=key)
        old = (await get(first, "/api/v1/signing-key"))["fingerprint"]
        assert await every(first, "/audit", "action") == [Action.SIGNING_KEY]
        await shows(first, {"signing_key_changed": 0})
        await first.stop()

    key.unlink()
    with capture_logs() as logs:
        second = await start_joinwatch(signing_key=key)

    new = (await get(second, "/api/v1/signing-key"))["fingerprint"]
    assert [(log["old"], log["new"]) for log in logs if "old" in log] == [(old, new)]
    assert (await get(second, "/audit/2"))["evidence"] == {"fingerprint": new, "replaces": old}
    assert f"The signing key changed from {old} to {new}" in await page(second, "")
    await shows(second, {"signing_key_changed": 1, "chain_intact": 1})
    file = tmp_path / "audit.jsonl"
    exported = await run("export", "--database", database_url, "--output", str(file))
    assert f"entry 2 records {new}" in exported.stderr
    for source in ((str(file),), ("--database", database_url)):
        result = await run("verify", *source)
        assert result.returncode == 0
        assert "Warning: entry 2 says that the signing key changed" in result.stdout
        assert ("another key signed this export" in result.stdout) == (len(source) == 1)

    monkeypatch.setattr(key_watch, "now", lambda: now() + timedelta(days=8))
    await shows(second, {"signing_key_changed": 0})


async def test_a_replica_with_another_key_says_so(admin, start_joinwatch, postgres_url, tmp_path):
    first = await start_joinwatch(database=postgres_url, signing_key=tmp_path / "one.pem")
    await start_joinwatch(database=postgres_url, signing_key=tmp_path / "two.pem")
    await shows(first, {"signing_key_changed": 1})
    assert "Give every replica the same" in (await warnings(first))["signing-key"]
