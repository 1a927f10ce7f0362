"""A receiver that is slow, and a history that changes under the stream."""

from datetime import timedelta

from sqlalchemy import delete

from joinwatch.model.ledger import Action, Draft, Outcome
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.notices import Notices
from joinwatch.store.schema import open_database
from joinwatch.store.tables import ledger
from joinwatch.workflows.notifications import notifier
from joinwatch.workflows.notifications.ledger_stream import LedgerStream
from tests.fixtures.waiting import eventually
from tests.notifications.test_webhook import add_entries, holds_every_entry, warning_of
from tests.web.test_metrics import shows


async def test_a_slow_receiver_is_said_not_to_have_caught_up(
    admin, start_joinwatch, receiver, monkeypatch
):
    joinwatch = await start_joinwatch(notifications=receiver.as_webhook)
    await holds_every_entry(receiver, joinwatch)
    calls = len(receiver.calls)
    receiver.answering.clear()
    await add_entries(joinwatch)
    await eventually(lambda: len(receiver.calls) > calls)
    assert await warning_of(joinwatch) is None
    monkeypatch.setattr(notifier, "_BEHIND", timedelta(0))
    assert await warning_of(joinwatch) == (
        'The target "webhook" has not caught up with the audit history: 2 messages to go.'
    )
    await shows(joinwatch, {"notification_target_up webhook": 0})
    receiver.answering.set()
    await shows(joinwatch, {"notification_target_up webhook": 1})
    assert await warning_of(joinwatch) is None


async def test_a_longer_chain_that_replaces_ours_is_sent_from_its_start(tmp_path):
    """The stream can look before the replica has noticed the loss and stopped leading."""
    taken = []

    class Target:
        async def send_entry(self, entry):
            taken.append((entry.actor, entry.seq))

    async with open_database(f"sqlite:///{tmp_path}/history.db") as database:

        async def write_chain(actor, length):
            async with database.write() as connection:
                await connection.execute(delete(ledger))
            store = await ClusterStore.open(database, Notices(database), "prod")
            await store.ledger.append([Draft(actor, Action.DENY, Outcome.DENIED)] * length)
            return store

        stream = LedgerStream("webhook", Target(), await write_chain("ada", 2), lambda: True)
        await stream._turn()
        await write_chain("eve", 3)
        await stream._turn()
    assert taken == [("ada", 1), ("ada", 2), ("eve", 1), ("eve", 2), ("eve", 3)]
