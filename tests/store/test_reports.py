"""The register and the join times over a stored history, in small batches, on both databases."""

from datetime import timedelta

import pytest

from joinwatch.model.credentials import CredentialFilter
from joinwatch.model.history import BlindSpell, Fact
from joinwatch.model.join_times import JoinSelection
from joinwatch.model.ledger import Action, Draft, Outcome
from joinwatch.model.value import clock_stopped_at
from joinwatch.store import join_times as stored_joins
from joinwatch.store.cluster import ClusterRow, ClusterStore
from joinwatch.store.notices import Notices
from joinwatch.store.retention import Pruner
from joinwatch.store.schema import open_database
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.history.recorder import Recorder
from joinwatch.workflows.requests import credentials
from joinwatch.workflows.timelines.join_times import join_times
from tests.diagnosis.test_credentials import named
from tests.diagnosis.timeline.stories import DAY, at, client, joins_of, node


@pytest.fixture
async def store(database_url, monkeypatch):
    monkeypatch.setattr(credentials, "BATCH", 2)
    monkeypatch.setattr(stored_joins, "BATCH", 2)
    async with open_database(database_url) as database:
        with clock_stopped_at(at(0)):
            opened = await ClusterStore.open(database, Notices(database), "prod")
        await opened.leadership.try_to_take()
        yield opened
        await opened.leadership.release()


async def test_both_reports_read_the_history_in_batches(store):
    records = [BlindSpell(at(50), "not running", at(60)), node(0, 5, name="idle", deleted=9)]
    for day in range(5):
        name, start, image = f"w{day}", day * DAY, "image=new" if day > 2 else "image=old"
        asked = named(client(start, start + 1, start + 1, name=name), f"system:node:{name}")
        ready = start + (302 if day > 2 else 32)
        joined = node(start + 2, ready, name=name, deleted=start + 900, join_label_lines=image)
        (join,) = joins_of([asked, joined], start + 400)
        records += [asked, joined, Fact("join", join.key, join.ended_at, join, name)]
    (denied,) = joins_of([client(DAY, denied=DAY + 5, name="odd")], DAY + 9)
    records.append(Fact("join", denied.key, denied.started_at, denied, "odd"))
    override = Draft("ada", Action.OVERRIDE, Outcome.APPROVED, "w0-c0", reason="checked")
    await store.record(records, [override], at(100 * DAY))

    times = await join_times(store.history, JoinSelection(at(DAY), None, "image"))
    first_day = await join_times(store.history, JoinSelection(at(1), at(DAY)))

    counts = [(g.name, g.attempts, g.whole.failures) for g in times.groups]
    assert counts == [("new", 2, 0), ("old", 2, 0), (None, 1, 1)]
    assert [g.steps["ready"].median_seconds for g in times.groups[:2]] == [300, 30]
    assert (len(times.blind_spells), len(first_day.blind_spells)) == (0, 1)
    assert [group.attempts for group in first_day.groups] == [1]

    async for _ in Pruner(store).steps(at(10 * DAY), at(10 * DAY), ()):
        pass
    view = ClusterView("prod")
    view.put_node(node(20 * DAY, name="w0"), at(20 * DAY))
    register = credentials.CredentialRegister(view, store, Recorder(store, view), timedelta(90))
    with clock_stopped_at(at(100 * DAY)):
        first = await register.page(CredentialFilter(orphaned=True), 3)
        rest = await register.page(CredentialFilter(orphaned=True), 3, first.next)
        (overridden,) = (await register.page(CredentialFilter(override=True), 3)).items
        coverage = await register.coverage()

    assert [each.node for each in first.items + rest.items] == ["w4", "w3", "w2", "w1", "w0"]
    assert rest.next is None
    assert (overridden.approved_by, overridden.node_state) == ("ada", "replaced")
    assert await store.history.nodes_named(["idle"]) == []
    assert coverage.complete_since == at(10 * DAY)


def test_a_first_run_that_recorded_nothing_is_a_blind_spell():
    row = ClusterRow(at(0), None, None)

    with clock_stopped_at(at(1)):
        assert row.blind_from is None
    with clock_stopped_at(at(DAY)):
        assert row.blind_from == at(0)
