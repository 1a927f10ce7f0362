import pytest

from joinwatch.formats.history import BrokenChainError, ChainVerifier, Link
from tests.formats.history.chains import chain, export, rehashed, verified

ENTRIES = chain(4)


def follow(entries, **options):
    verifier = ChainVerifier("lab", **options)
    for entry in entries:
        verifier.add(entry)
    return verifier.finish()


def test_a_later_run_resumes_from_the_head():
    assert follow(ENTRIES[2:], after=follow(ENTRIES[:2])) == Link(4, ENTRIES[3].hash)


def test_a_fault_leaves_the_head_at_the_last_good_entry():
    verifier = ChainVerifier("lab")
    verifier.add(ENTRIES[0])
    with pytest.raises(BrokenChainError):
        verifier.add(ENTRIES[2])
    assert verifier.head == Link(1, ENTRIES[0].hash)


BROKEN = {
    "a lost front": (ENTRIES[1:], {}, "entry 1 is missing"),
    "another start": ([rehashed(ENTRIES[0], previous="f" * 64)], {}, "does not start a chain"),
    "another cluster": (chain(1, cluster="prod"), {}, "belongs to cluster prod"),
    "a changed past": (ENTRIES[2:], {"after": Link(2, "f" * 64)}, "rewritten"),
    "a lost end": (ENTRIES[:3], {"earlier": verified(export(ENTRIES))}, "shortened"),
}


@pytest.mark.parametrize(("entries", "options", "words"), BROKEN.values(), ids=BROKEN)
def test_a_store_is_broken_by(entries, options, words):
    with pytest.raises(BrokenChainError, match=words):
        follow(entries, **options)
