import hashlib
import random
import sqlite3
import zlib
from contextlib import closing

import msgspec
import pytest

from joinwatch.checks.audit import audit
from joinwatch.formats.certificates import parse_request
from joinwatch.model.evidence import Evidence
from joinwatch.model.ledger import Action, Draft, EntryFilter, Outcome, fault_of
from joinwatch.model.policy import Policy
from joinwatch.model.requests import CLIENT_SIGNER, Request
from joinwatch.model.value import now
from joinwatch.sandbox.pki import request_pem
from joinwatch.store import compression, tables
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.compression import MARK, DamagedValueError, compress, expand
from joinwatch.store.dictionary import DICTIONARY
from joinwatch.store.notices import Notices
from joinwatch.store.schema import open_database

TEXT = '{"verdict":"verified","headline":"No newer request replaces it.","node":"né-1"}'


def test_the_dictionary_and_the_format_are_those_that_stored_rows_need():
    assert (
        hashlib.sha256(DICTIONARY).hexdigest()
        == "518201883f18b8d00ec4c1205849dae432eaeda8582075f2fcb43fe54b6cf283"
    )
    stored = "ff68620cd53bcfc3d143411eef255032427b58798757ea1a2ad502006a0d1baf"
    assert expand(bytes.fromhex(stored)).decode() == TEXT


def test_the_dictionary_fits_the_audits_wording():
    """If this fails, joins take more room than the manual says. Add a second dictionary."""
    content = parse_request(request_pem("ip-10-0-3-17.ec2.internal"))
    request = Request("uid", "csr-1", now(), CLIENT_SIGNER, "system:bootstrap:x1y2z3", content)
    text = msgspec.json.encode(audit(request, Evidence(Policy()))).decode()
    assert len(compress(text)) < len(text) / 4


def test_any_text_comes_back():
    chance = random.Random(1)
    for length in (0, 1, 63, 64, 5000, 70_000):
        text = "".join(chance.choices('ab"\x00\xff\n\U0001f600', k=length))
        stored = compress(text)
        assert (stored if isinstance(stored, str) else expand(stored).decode()) == text


def test_a_damaged_value_never_reads_as_other_text():
    stored = compress(TEXT)
    cut = [stored[:end] for end in range(1, len(stored))]
    flipped = [
        stored[:at] + bytes([stored[at] ^ 1]) + stored[at + 1 :] for at in range(1, len(stored))
    ]
    for damaged in (*cut, *flipped, stored + b"x"):
        with pytest.raises(DamagedValueError):
            expand(damaged)


def test_text_past_the_limit_is_stored_plain_and_nothing_expands_past_it(monkeypatch):
    monkeypatch.setattr(compression, "MAX_BYTES", 100)
    assert expand(compress("a" * 100)) == b"a" * 100
    assert compress("a" * 101) == "a" * 101
    with pytest.raises(DamagedValueError):
        expand(MARK + zlib.compress(b"a" * 1000))


def test_sql_cannot_filter_by_a_compressed_column():
    with pytest.raises(TypeError, match="compressed column"):
        tables.ledger.c.evidence.contains("worker-1")


async def test_plain_edited_and_damaged_rows_lie_beside_compressed_ones(tmp_path):
    file = tmp_path / "history.db"
    async with open_database(f"sqlite:///{file}") as database:
        ledger = (await ClusterStore.open(database, Notices(database), "prod")).ledger
        await ledger.append([Draft("dana", Action.APPROVE, Outcome.APPROVED, evidence=TEXT)] * 4)
        with closing(sqlite3.connect(file)) as connection, connection:
            stored = [value for (value,) in connection.execute("SELECT evidence FROM ledger")]
            edits = [(TEXT, 1), (compress(TEXT.replace("-1", "-2")), 2), (stored[2][:-1], 3)]
            connection.executemany("UPDATE ledger SET evidence = ? WHERE seq = ?", edits)
        entries = await ledger.entries(EntryFilter(), 10)
    assert stored == [compress(TEXT)] * 4
    assert [fault_of(entry) for entry in entries] == [
        None,
        "was edited: it does not match its hash",
        "cannot be read: `evidence` cannot be decompressed",
        None,
    ]
    assert entries[2].evidence == f"damaged:{stored[2][:-1].hex()}"
    assert entries[0].evidence == entries[3].evidence == TEXT
