import csv
import io

import pytest

from joinwatch.formats.history import CsvExport
from tests.formats.history.chains import chain

CONTRACT = ["seq", "at", "actor", "action", "outcome", "csr_uid", "node", "reason", "hash"]


def rows(*batches):
    writer = CsvExport()
    data = b"".join(map(writer.encode, batches)) + writer.finish()
    assert data.startswith(b"\xef\xbb\xbf")
    return csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""))


def test_an_empty_export_has_its_header():
    assert rows().fieldnames[:10] == [*CONTRACT, "verdict"]


def test_batches_share_one_header():
    entries = chain(2)
    first, second = rows(entries[:1], [], entries[1:])
    assert first["seq"] == "1"
    assert second == {
        "seq": "2",
        "at": "2026-01-01T00:00:01.000000Z",
        "actor": "alice",
        "action": "approve",
        "outcome": "approved",
        "csr_uid": "uid-2",
        "node": "worker-1",
        "reason": "",
        "hash": entries[1].hash,
        "verdict": "verified",
        "cluster": "lab",
        "csr_name": "csr-2",
        "intent_id": "",
        "decided_at": "",
        "clock_at": "2026-01-01T00:00:01.000000Z",
        "fault": "",
        "attributed_to": "",
    }


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("  =1", "'  =1"),
        ("\uff1d1", "'\uff1d1"),
        ("\t=1", "\\t=1"),
        ("a\r\n=1", "a\\r\\n=1"),
        ("a;=1", "a;'=1"),
        ('Zoë said "yes", twice; a-b', 'Zoë said "yes", twice; a-b'),
    ],
)
def test_no_cell_is_a_formula(text, cell):
    (row,) = rows(chain(1, actor=text, node=text, reason=text, csr_name=text))
    assert {row["actor"], row["node"], row["reason"], row["csr_name"]} == {cell}


@pytest.mark.parametrize("evidence", ["{}", "[]", "{", '{"audit":null}', '{"audit":{"verdict":1}}'])
def test_evidence_without_a_verdict_leaves_the_cell_empty(evidence):
    (row,) = rows(chain(1, evidence=evidence))
    assert row["verdict"] == ""
