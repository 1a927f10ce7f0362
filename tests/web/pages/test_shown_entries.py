"""An entry is checked when it is shown, long before the next pass over the whole chain."""

import pytest
from msgspec.structs import replace

from joinwatch.model.ledger import entry_hash
from joinwatch.workflows.ledger.audit_history import AuditHistory
from tests.web.api.calls import add_entries, run_sql
from tests.web.pages.reading import get, words


@pytest.fixture(autouse=True)
def _no_background_check(monkeypatch):
    async def idle(_):
        return False

    monkeypatch.setattr(AuditHistory, "check", idle)


async def test_an_edit_is_never_shown_as_intact(admin, joinwatch):
    history = joinwatch.cluster.audit_history
    entry = (await add_entries(joinwatch, 5, reason="true"))[2]
    seq, forged = entry.seq, entry_hash(replace(entry, reason="false"))
    for path, new_hash in ((f"/audit/{seq}", forged), ("/audit", forged), ("/audit", entry.hash)):
        await history.verify_more()
        assert "Intact" in words(await get(joinwatch, f"/audit/{seq}"))
        change = "UPDATE ledger SET reason = '{}', hash = '{}' WHERE seq = {}"
        await run_sql(joinwatch, change.format("false", new_hash, seq))
        page = words(await get(joinwatch, path))
        assert history.chain.first_bad == seq
        assert "Degraded" in page
        assert "joinwatch is not working fully" in words(await get(joinwatch))
        assert not any(good in page for good in ("Intact", "Verified through"))
        await run_sql(joinwatch, change.format("true", entry.hash, seq))
