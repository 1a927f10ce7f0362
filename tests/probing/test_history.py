"""What the stored history says against a served certificate."""

from msgspec.structs import replace
from sqlalchemy import update

from joinwatch.model.audit import Verdict
from joinwatch.store import node_approvals, tables
from joinwatch.workflows.probing.prober import Prober
from tests.checks.scenes import issued, renewal, scene, serving
from tests.store.test_reports import store  # noqa: F401


async def clean_names(store, names):  # noqa: F811
    prober = Prober(scene(), None, None, store.history)
    return [name for name in names if await prober._has_clean_history(name)]


async def test_a_crafted_request_counts_against_the_name_that_was_signed(store, monkeypatch):  # noqa: F811
    monkeypatch.setattr(node_approvals, "BATCH", 2)

    def signed_for(name, verdict, read_as):
        return replace(issued(serving("192.0.2.9", name=name)), node=read_as, final_verdict=verdict)

    records = [
        signed_for("w1", Verdict.CONSISTENT, "w1"),
        signed_for("w2", Verdict.CONSISTENT, "w2"),
        signed_for("w3", Verdict.BLOCKED, None),
        signed_for("w4", Verdict.BLOCKED, "w5"),
        signed_for("w6", Verdict.CONSISTENT, "w6"),
    ]
    await store.record(records, [], None)
    names = [f"w{number}" for number in range(1, 7)]
    assert await clean_names(store, names) == ["w1", "w2", "w6"]

    async with store.database.write() as connection:
        rows = tables.requests
        await connection.execute(update(rows).where(rows.c.node == "w2").values(body="{"))
    assert await clean_names(store, names) == ["w1", "w6"]


async def test_a_node_that_renews_without_end_is_not_read_without_end(store, monkeypatch):  # noqa: F811
    monkeypatch.setattr(node_approvals, "MAX_OF_A_NODE", 3)
    records = [issued(renewal(name)) for name in ["w1"] * 3 + ["w2"] * 4]
    await store.record(records, [], None)
    assert await clean_names(store, ["w1", "w2"]) == ["w1"]
