import json

import pytest
from msgspec.structs import replace

from joinwatch.model.decisions import Answer
from joinwatch.model.jobs import standing_of
from joinwatch.model.ledger import Entry, Outcome
from joinwatch.model.value import now
from joinwatch.workflows.decisions.doubts import settle

DOUBT = Answer("uid", Outcome.UNAVAILABLE, "Lost.", in_doubt=True, intent_id="ours")
INTENT = Entry(
    "c", 1, now(), "me", "approve", "intent", "uid", "n", "w1", None, "ours", "{}", "", ""
)


@pytest.mark.parametrize(
    ("later", "standing", "message"),
    [
        pytest.param([], "in-doubt", "Lost.", id="an open intent stays in doubt"),
        pytest.param([("approved", "theirs")], "in-doubt", "Lost.", id="another's is not ours"),
        pytest.param([("approved", "ours")], "done", "", id="it landed"),
        pytest.param([("done", "ours")], "done", "", id="a deletion went through"),
        pytest.param([("not-applied", "ours")], "refused", "Why.", id="it never landed"),
        pytest.param([("conflict", "ours")], "refused", "Why.", id="someone else came first"),
        pytest.param([("unknown", "ours")], "unknown", "Why.", id="nobody can tell"),
        pytest.param([("not-applied", "ours"), ("approved", "ours")], "done", "", id="very late"),
    ],
)
def test_the_ledger_settles_a_doubt(later, standing, message):
    evidence = json.dumps({"detail": "Why."})
    entries = [replace(INTENT, outcome=end, intent_id=of, evidence=evidence) for end, of in later]
    settled = settle(DOUBT, [INTENT, *entries], None)
    assert (standing_of(settled), settled.message) == (standing, message)
