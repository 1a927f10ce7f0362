import random
from datetime import timedelta

import pytest
from sqlalchemy import select

from joinwatch.model.ledger import Action, Draft, EntryFilter, Outcome
from joinwatch.model.matching import actor_matcher, name_matcher
from joinwatch.model.requests import Content, Request
from joinwatch.model.value import now
from joinwatch.store import ledger_matching
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.matching import matching
from joinwatch.store.notices import Notices
from joinwatch.store.schema import open_database
from joinwatch.store.tables import ledger as table


@pytest.fixture
async def store(database_url):
    async with open_database(database_url) as database:
        other = await ClusterStore.open(database, Notices(database), "other")
        await other.ledger.append(
            [Draft("admin", Action.ATTRIBUTION, Outcome.DONE, "b", node="w1")]
        )
        yield await ClusterStore.open(database, Notices(database), "prod")


async def test_sql_matches_exactly_what_python_matches(store):
    chance = random.Random(16)

    def text(longest):
        return "".join(chance.choices("aAb1.%_/\\'[(^ éÉж-", k=chance.randint(1, longest)))

    nodes = [None, *(text(6) for _ in range(150))]
    await store.ledger.append([Draft("x", Action.LABEL, Outcome.DONE, node=n) for n in nodes])
    ours = select(table.c.node).where(table.c.cluster_id == store.id).order_by(table.c.seq)
    typed = ["", *(text(2) for _ in range(50)), *(f"={n.swapcase()}" for n in nodes[1:20])]
    async with store.database.read() as connection:
        for wanted in map(name_matcher, typed):
            found = await connection.scalars(ours.where(matching(table.c.node, wanted)))
            assert list(found) == list(filter(wanted.matches, nodes)), wanted


async def test_stored_requests_are_found_by_name_node_or_uid_newest_first(store):
    names = [("csr-W1", None), ("csr-b", "w10"), ("csr-c", "db"), ("csr-d", "cp-1")]
    requests = [
        Request(f"u{n}", name, now() + timedelta(hours=n), "signer", "ada", Content(), node)
        for n, (name, node) in enumerate(names)
    ]
    await store.leadership.try_to_take()
    await store.record(requests, [], None)
    await store.leadership.release()
    wanted, uid = name_matcher("w1"), name_matcher("U3")
    find = store.history.uids_matching
    assert await find(wanted, wanted.or_named(["db"]), 9) == ["u2", "u1", "u0"]
    assert await find(wanted, wanted, 1) == ["u1"]
    assert await find(uid, uid, 9) == ["u3"]


async def test_entries_are_found_alike_whether_few_or_many_match(store, monkeypatch):
    outside = Action.OUTSIDE_DECISION
    await store.ledger.append(
        [
            Draft("admin", Action.GATE_REFUSAL, Outcome.BLOCKED, "c", node="w1"),
            Draft("program:kubectl", outside, Outcome.APPROVED, "a", node="w1"),
            Draft("program:kubectl", outside, Outcome.APPROVED, "b", node="W10"),
            Draft("rule:workers", Action.APPROVE, Outcome.APPROVED, "c", node="cp-1"),
            Draft("Admin", Action.ATTRIBUTION, Outcome.DONE, "a", node="w1"),
            Draft("Zoë", Action.ACKNOWLEDGE, Outcome.DONE, "a", node="w1"),
            Draft("joinwatch", Action.POLICY_CHANGE, Outcome.DONE),
        ]
    )
    cases = [
        ("", "admin", None, [1, 2, 5]),
        ("", "ADM", "approved", [2]),
        ("", "kubectl", None, [2, 3]),
        ("", "The rule workers", None, [4]),
        ("", "ZOË", None, [6]),
        ("", "nobody", None, []),
        ("node/W1", "", "approved", [2, 3]),
        ("=w1", "kubectl", None, [2]),
        ("cp-1.example.com", "", None, [4]),
        ("%", "", None, []),
    ]
    for few in (ledger_matching.FEW, 0):
        monkeypatch.setattr(ledger_matching, "FEW", few)
        for node, actor, outcome, seqs in cases:
            where = EntryFilter(
                outcome=outcome, node_matches=name_matcher(node), actor_matches=actor_matcher(actor)
            )
            assert [e.seq for e in await store.ledger.entries(where, 9)] == seqs, where
            older = await store.ledger.entries(where, 9, after=3, newest_first=True)
            assert [e.seq for e in older] == [seq for seq in reversed(seqs) if seq < 3], where
