"""The running check of the ledger's chain, as the cluster's status reports it."""

import pytest

from joinwatch.model.ledger import Action, Draft, Outcome
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.notices import Notices
from joinwatch.workflows.events import StoreChanged
from joinwatch.workflows.ledger.audit_history import AuditHistory
from tests.fixtures.waiting import eventually
from tests.web.api.calls import add_entries, get, run_sql


async def verify_all(history):
    while await history.verify_more():
        pass
    return history.chain


async def test_new_entries_are_verified_and_a_bad_one_is_reported(joinwatch):
    await add_entries(joinwatch, 450)
    await eventually(lambda: joinwatch.cluster.audit_history.chain.verified_through == 451)
    assert (await get(joinwatch, ""))["chain"]["first_bad"] is None

    await run_sql(joinwatch, "UPDATE ledger SET actor = 'bo' WHERE seq = 300")
    joinwatch.cluster.audit_history.start_again()
    # A resting check would otherwise sleep until its next regular pass.
    joinwatch.view.events.publish(StoreChanged())

    await eventually(lambda: joinwatch.cluster.audit_history.chain.error)
    status = await get(joinwatch, "")
    assert (status["chain"]["verified_through"], status["chain"]["first_bad"]) == (299, 300)
    assert [warning["message"] for warning in status["warnings"]] == [
        "The audit history does not verify: entry 300 was edited: it does not match its hash."
    ]


@pytest.mark.parametrize(
    ("refill", "first_bad"),
    [(0, 4), (5, 1)],
    ids=["a shortened chain", "a sound chain that is not the one seen before"],
)
async def test_a_second_pass_is_held_to_the_first(joinwatch, refill, first_bad):
    history = AuditHistory(joinwatch.cluster.store.ledger)
    await add_entries(joinwatch, 4)
    assert (await verify_all(history)).verified_through == 5
    await run_sql(joinwatch, "DELETE FROM ledger WHERE seq > 3")
    # This server would refuse to append now. One that started later knows no better.
    store = joinwatch.cluster.store
    later = await ClusterStore.open(store.database, Notices(store.database), "sandbox")
    await later.ledger.append([Draft("bo", Action.PAUSE, Outcome.DONE)] * refill)

    history.start_again()

    for _ in range(2):
        assert (await verify_all(history)).first_bad == first_bad
