"""A verifier written from docs/reference/audit-history.md alone. It shares no product code."""

import hashlib
import json
from pathlib import Path

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from joinwatch.model.ledger import Action, Outcome
from tests.formats.history.chains import chain, export, verified

PAGE = (Path(__file__).parents[3] / "docs/reference/audit-history.md").read_text()
HASHED = (
    "previous cluster seq at actor action outcome csr_uid csr_name node reason intent_id evidence"
)
SIGNED = "version cluster first_seq first_previous last_seq last_hash signed_at public_key"


def framed(line, keys):
    values = (None if line[key] is None else str(line[key]).encode() for key in keys.split())
    return b"".join(b"-" if value is None else b"%d:%s," % (len(value), value) for value in values)


def check(data):
    *entries, end = map(json.loads, data.splitlines())
    assert (end["checkpoint"], end["version"]) == ("joinwatch-audit", 1)
    assert set(end) == {"checkpoint", "signature", *SIGNED.split()}
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(end["public_key"]))
    key.verify(bytes.fromhex(end["signature"]), b"joinwatch-checkpoint\n" + framed(end, SIGNED))
    seq, previous = end["first_seq"] - 1, end["first_previous"]
    assert seq > 0 or previous == "0" * 64
    for entry in entries:
        seq += 1
        assert set(entry) == {"hash", *HASHED.split()}
        assert (entry["cluster"], entry["seq"], entry["previous"]) == (
            end["cluster"],
            seq,
            previous,
        )
        previous = hashlib.sha256(b"joinwatch-ledger-1\n" + framed(entry, HASHED)).hexdigest()
        assert entry["hash"] == previous
    assert (seq, previous) == (end["last_seq"], end["last_hash"])
    return len(entries)


def test_the_page_gives_the_fields_in_this_order():
    assert HASHED in PAGE
    assert SIGNED in PAGE


@pytest.mark.parametrize("start", [0, 2, 4])
def test_it_accepts_a_real_export(start):
    assert check(export(chain(4, reason='Zoë: "ok"\n\u2028🙂')[start:])) == 4 - start


@pytest.mark.parametrize(("old", "new"), [(b"alice", b"bob"), (b'_at":"2', b'_at":"1')])
def test_it_refuses_an_edit(old, new):
    with pytest.raises((AssertionError, InvalidSignature)):
        check(export(chain(2)).replace(old, new))


def test_both_verifiers_accept_the_example_on_the_page():
    example = PAGE.split("```json\n")[1].split("```")[0].encode()
    assert check(example) == verified(example).last_seq == 1


def test_the_page_explains_every_action_and_outcome():
    assert [word for word in (*Action, *Outcome) if f"`{word}`" not in PAGE] == []
