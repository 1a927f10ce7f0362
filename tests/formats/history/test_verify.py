import json
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from joinwatch.formats.history import START, BrokenChainError, CsvExport, JsonlExport, Link
from tests.formats.history.chains import KEY, OTHER_KEY, chain, export, rehashed, verified

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
ENTRIES = chain(5)
INTACT = export(ENTRIES)
LINES = INTACT.splitlines(keepends=True)


def lines(*numbers):
    return b"".join(LINES[number - 1] for number in numbers)


def edited(number, old, new):
    assert old in LINES[number - 1]
    return INTACT.replace(LINES[number - 1], LINES[number - 1].replace(old, new, 1))


def swapped_for(number, entry):
    return INTACT.replace(LINES[number - 1], JsonlExport("lab", KEY).encode([entry]))


def fault(data, **options):
    with pytest.raises(BrokenChainError) as caught:
        verified(data, **options)
    return caught.value


HARMLESS = {
    "nothing": INTACT,
    "CRLF": INTACT.replace(b"\n", b"\r\n"),
    "CR": INTACT.replace(b"\n", b"\r"),
    "a byte-order mark": INTACT.decode().encode("utf-8-sig"),
    "UTF-16": INTACT.decode().encode("utf-16"),
    "no last line ending": INTACT.rstrip(),
    "blank lines": INTACT.replace(b"\n", b"\n\n"),
    "another JSON writer": "\n".join(
        json.dumps(json.loads(line), sort_keys=True) for line in LINES
    ).encode(),
}


@pytest.mark.parametrize("data", HARMLESS.values(), ids=HARMLESS)
def test_an_export_is_intact_after(data):
    assert verified(data, KEY.public_key()).head == Link(5, ENTRIES[-1].hash)


TAMPERED = {
    "an edited actor": (edited(3, b"alice", b"bob"), 3, "was edited"),
    "an edited first entry": (edited(1, b"alice", b"bob"), 1, "was edited"),
    "an edited first number": (edited(1, b'"seq":1', b'"seq":7'), 1, "entry 1"),
    "null made empty": (edited(3, b'"reason":null', b'"reason":""'), 3, "was edited"),
    "a removed key": (edited(3, b'"reason":null,', b""), 3, "reason"),
    "an unknown key": (edited(3, b"{", b'{"note":"ok",'), 3, 'unknown key "note"'),
    "an unknown key on line 1": (edited(1, b"{", b'{"note":"ok",'), 1, 'unknown key "note"'),
    "a duplicate key": (edited(3, b"{", b'{"actor":"bob",'), 3, '"actor" twice'),
    "an escaped duplicate key": (edited(3, b"{", b'{"\\u0061ctor":"bob",'), 3, "twice"),
    "a time with more digits": (edited(3, b"500000Z", b"5000001Z"), 3, "its time"),
    "a time without a zone": (edited(3, b"500000Z", b"500000"), 3, "its time"),
    "a time out of range": (
        edited(2, b"2026-01-01T00:00:01.000000Z", b"0001-01-01T00:00:01+01:00"),
        2,
        "field",
    ),
    "half a surrogate pair": (edited(3, b"alice", b"\\ud800"), 3, "not whole JSON"),
    "bytes that are not UTF-8": (edited(3, b"alice", b"\xff"), 3, "not whole JSON"),
    "an entry hashed again": (swapped_for(3, rehashed(ENTRIES[2], actor="bob")), 3, "rewritten"),
    "the last entry hashed again": (
        swapped_for(5, rehashed(ENTRIES[4], actor="bob")),
        None,
        "entry 5",
    ),
    "a dropped entry": (lines(1, 2, 4, 5, 6), 3, "missing"),
    "a dropped first entry": (lines(2, 3, 4, 5, 6), 1, "missing"),
    "a dropped first and later entry": (lines(2, 4, 5, 6), 1, "missing"),
    "a dropped last entry": (lines(1, 2, 3, 4, 6), 5, "missing"),
    "all entries dropped": (lines(6), 1, "missing"),
    "reordered entries": (lines(1, 3, 2, 4, 5, 6), 2, "out of order"),
    "reordered first entries": (lines(2, 1, 3, 4, 5, 6), 1, "out of order"),
    "a repeated entry": (lines(1, 2, 2, 3, 4, 5, 6), 3, "out of order"),
    "an added entry": (lines(1, 2, 3, 4, 5) + export(ENTRIES[:4]).splitlines()[-1], 5, "added"),
    "a cut between lines": (lines(1, 2, 3), 4, "cut off after entry 3"),
    "a cut inside a line": (lines(1, 2, 3)[:-40], 3, "cut off"),
    "a cut inside the checkpoint": (INTACT[:-40], None, "checkpoint on line 6 is damaged"),
    "text after the checkpoint": (
        INTACT + b"all fine\n",
        None,
        "follows the checkpoint, on line 7",
    ),
    "a second export appended": (INTACT + INTACT, None, "follows the checkpoint"),
    "an edited checkpoint": (edited(6, b'"signed_at":"2', b'"signed_at":"1'), None, "signature"),
    "a key added to the checkpoint": (edited(6, b"}", b',"note":1}'), None, "note"),
    "an empty file": (b"", None, "empty"),
    "endless nesting": (b"[" * 100_000, None, "not an entry"),
    "a CSV export": (CsvExport().encode(ENTRIES), None, "--format jsonl"),
    "a newer format with new fields": (
        INTACT.replace(b'"version":1', b'"version":2').replace(b'"actor"', b'"who"'),
        None,
        "newer joinwatch",
    ),
}


@pytest.mark.parametrize(("data", "seq", "words"), TAMPERED.values(), ids=TAMPERED)
def test_the_first_bad_entry_is_named_after(data, seq, words):
    error = fault(data)
    assert error.seq == seq
    assert words in str(error)


def test_only_a_trusted_key_catches_a_rewritten_chain():
    rewritten = export(chain(5, actor="bob"), OTHER_KEY)
    assert verified(rewritten).signer == OTHER_KEY.public_key()
    assert "not by the trusted key" in str(fault(rewritten, key=KEY.public_key()))


@pytest.mark.parametrize(
    ("data", "first", "last"),
    [
        (export(ENTRIES[2:4]), 3, 4),
        (export([]), 1, 0),
        (export([], after=Link(5, ENTRIES[4].hash)), 6, 5),
    ],
    ids=["a range from the middle", "an empty history", "an empty range at the end"],
)
def test_the_checkpoint_states(data, first, last):
    checkpoint = verified(data)
    assert (checkpoint.first_seq, checkpoint.last_seq) == (first, last)


def test_a_store_that_lost_its_front_does_not_pass_as_a_whole_history():
    assert fault(export(ENTRIES[2:], after=START)).seq == 1


def test_a_time_in_another_zone_is_exported_in_utc():
    at = datetime(2026, 1, 1, 2, 0, 0, 5, tzinfo=timezone(timedelta(hours=2)))
    data = export(chain(1, at=at))
    assert b'"at":"2026-01-01T00:00:00.000005Z"' in data
    assert verified(data).last_seq == 1


@pytest.mark.parametrize("start", [0, 2, 3])
def test_an_export_that_overlaps_or_adjoins_an_earlier_one_continues_it(start):
    assert verified(export(ENTRIES[start:]), earlier=verified(export(ENTRIES[:3]))).last_seq == 5


AGAINST_EARLIER = {
    "a shortened history": (export(ENTRIES[:2]), "entry 3 is missing: the history was shortened"),
    "an emptied history": (export([]), "entry 1 is missing: the history was shortened"),
    "a diverged history": (export(chain(5, actor="bob")), "diverged"),
    "a diverged adjoining range": (export(chain(5, actor="bob")[3:]), "diverged"),
    "a gap": (export(ENTRIES[4:]), "nothing ties the two together"),
    "another cluster": (export(chain(5, cluster="prod"), cluster="prod"), "of cluster lab"),
}


@pytest.mark.parametrize(("data", "words"), AGAINST_EARLIER.values(), ids=AGAINST_EARLIER)
def test_only_an_earlier_export_catches(data, words):
    verified(data, KEY.public_key())
    assert words in str(fault(data, earlier=verified(export(ENTRIES[:3]))))


@seeded
@given(st.text() | st.sampled_from(["checkpoint", "a\u2028b\x85c\r\n"]))
def test_any_reason_stays_on_its_line_and_verifies(reason):
    data = export(chain(2, reason=reason))
    assert len(data.decode().splitlines()) == 3
    assert verified(data).last_seq == 2


@seeded
@given(st.integers(0, len(INTACT) - 2), st.integers(0, 7))
def test_any_flipped_bit_is_caught(position, bit):
    data = bytearray(INTACT)
    data[position] ^= 1 << bit
    with pytest.raises(BrokenChainError):
        verified(bytes(data))
