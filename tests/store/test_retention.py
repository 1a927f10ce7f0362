"""A pass costs what has become old, and not what has to be kept."""

from sqlalchemy import update

from joinwatch.model.history import BlindSpell, Fact, Observation
from joinwatch.store import retention, tables
from joinwatch.store.retention import Pruner
from tests.diagnosis.timeline.stories import DAY, at, client, node
from tests.store.test_reports import store  # noqa: F401


async def test_kept_rows_are_revisited_in_turns(store, monkeypatch):  # noqa: F811
    monkeypatch.setattr(retention, "BATCH", 2)
    monkeypatch.setattr(retention, "REVISITED_BATCHES", 1)
    # All were deleted at one moment, so only the UID orders them.
    issued = [client(0, 1, 1, name=f"w{n}", deleted_at=at(9)) for n in range(5)]
    nodes = [node(2, name=f"w{n}", deleted=9) for n in range(5)]
    unsigned = client(0, name="late", deleted_at=at(20 * DAY))
    await store.record([*issued, *nodes, unsigned], [], None)
    pruner = Pruner(store)

    async def prune(before, day):
        steps = pruner.steps(at(before * DAY), at(day * DAY), {issued[4].uid})
        gone = [name async for step in steps for name, _ in step]
        return sorted(r.node for r in (await store.history.requests(10)).items), sorted(gone)

    assert await prune(10, 100) == (["late", "w0", "w1", "w2", "w3", "w4"], [])
    assert await prune(30, 400) == (["w2", "w3", "w4"], ["w0", "w1"])
    assert await prune(31, 401) == (["w4"], ["w2", "w3"])
    assert await prune(32, 402) == (["w4"], [])


async def test_a_damaged_request_is_kept_and_does_not_stop_the_pass(store):  # noqa: F811
    await store.record([client(0, name=name, deleted_at=at(9)) for name in "ab"], [], None)
    async with store.database.write() as connection:
        rows = tables.requests
        await connection.execute(update(rows).where(rows.c.node == "a").values(body="{"))
    async for _ in Pruner(store).steps(at(DAY), at(DAY), ()):
        pass
    async with store.database.read() as connection:
        assert [row.node for row in await connection.execute(rows.select())] == ["a"]


async def test_old_observations_spells_and_passing_facts_go(store, monkeypatch):  # noqa: F811
    monkeypatch.setattr(retention, "BATCH", 2)
    records = [Fact("kind", "lasting", at(0), node(0), lasting=True)]
    for second in (0, 1, 2, 2 * DAY):
        records += [
            Observation(str(second), "w1", at(second), "ready", "Ready."),
            BlindSpell(at(second), "not running", at(second + 0.5)),
            Fact("kind", str(second), at(second), node(0)),
        ]
    await store.record(records, [], None)
    async for _ in Pruner(store).steps(at(DAY), at(DAY), ()):
        pass
    async with store.database.read() as connection:
        for table, left in (("observations", 1), ("blind_spells", 1), ("facts", 2)):
            assert len((await connection.execute(getattr(tables, table).select())).all()) == left
