"""The pure parts: what may be typed, who is a second person, and what two people agreed on."""

import pytest
from msgspec.structs import replace

from joinwatch.formats import declarations as typed
from joinwatch.formats.policy import parse_policy
from joinwatch.model.declarations import Person, Use
from joinwatch.model.errors import InvalidInputError
from joinwatch.workflows.automation.expectations import merged
from tests.checks.scenes import HOUR, NOW
from tests.checks.test_expected_join import ADA, BOB, OPEN

BY_BOB = replace(OPEN, id="e2", by=BOB, made_at=NOW, expires_at=NOW + 9 * HOUR)
AGREED = replace(OPEN, seconded_by=BOB)
REPLACING = {
    "one approver is enough": (OPEN, BY_BOB, 1),
    "the same person again": (OPEN, replace(BY_BOB, by=ADA), 2),
    "other addresses": (AGREED, replace(BY_BOB, addresses=()), 2),
    "another token": (OPEN, replace(BY_BOB, token_id=None), 2),
    "it has run out": (replace(AGREED, expires_at=NOW), BY_BOB, 2),
    "it is used": (replace(AGREED, client=Use("a", "a", NOW)), BY_BOB, 2),
    "it was made with the shared token": (replace(OPEN, by=Person("admin")), BY_BOB, 2),
}


@pytest.mark.parametrize(("old", "new", "approvers"), REPLACING.values(), ids=REPLACING)
def test_a_new_expectation_starts_without_a_second_person(old, new, approvers):
    assert merged(old, new, approvers) is new


def test_a_second_person_agrees_and_nobody_extends_that_alone():
    assert merged(OPEN, BY_BOB, 2) == AGREED
    assert merged(AGREED, BY_BOB, 2) == AGREED


@pytest.mark.parametrize(
    ("other", "differs"),
    [
        (BOB, True),
        (Person("bob", "", True), True),
        (Person("ada", "9", True), False),
        (Person("ada@example.com", "1", True), False),
        (Person("bob", "2"), False),
    ],
)
def test_a_second_person_is_another_authenticated_user(other, differs):
    assert ADA.is_other_than(other) is other.is_other_than(ADA) is differs


@pytest.mark.parametrize(
    "address", ["192.0.2.0/24", "*.example.com", "127.0.0.1", "::", "localhost", "fe80::1", ""]
)
def test_an_address_must_be_one_machines(address):
    with pytest.raises(InvalidInputError, match=r"^addresses: "):
        typed.addresses([address])


def test_addresses_have_one_spelling_and_one_order():
    given = ["W1.Example.com.", "2001:DB8:0::1", "::ffff:192.0.2.1", "192.0.2.1"]
    assert typed.addresses(given) == ("192.0.2.1", "2001:db8::1", "w1.example.com")


@pytest.mark.parametrize("text", ["abcdef.0123456789abcdef", "0123456789abcdef", "ABCDEF", ""])
def test_a_wrong_token_id_is_refused_and_not_repeated(text):
    with pytest.raises(InvalidInputError, match=r"^token_id: ") as refusal:
        typed.token_id(text)
    assert "0123456789" not in str(refusal.value)


@pytest.mark.parametrize("text", ["0", "8d", "soon", "-1h"])
def test_a_wait_is_from_a_second_to_a_week(text):
    with pytest.raises(InvalidInputError, match=r"^--for: "):
        typed.wait_seconds("--for", text)


def digest(text):
    return parse_policy(text.encode(), "policy").digest


def test_only_a_policy_that_uses_the_new_keys_has_a_new_digest():
    before = "bfb009f4ccbac24ed6317fc530e970f35c012f52071d0a08990c5f2c33a9d70d"
    assert digest("hosts: [{name: w1}]") == before
    assert digest("{hosts: [{name: w1, spare: false}], overrides: {approvers: 1}}") == before
    assert digest("hosts: [{name: w1, spare: true}]") != before
    assert digest("{hosts: [{name: w1}], overrides: {approvers: 2}}") != before


@pytest.mark.parametrize("count", ["0", "3", "two"])
def test_an_override_takes_one_or_two_people(count):
    with pytest.raises(InvalidInputError, match=r"approvers: .* is neither 1 nor 2"):
        digest(f"overrides: {{approvers: {count}}}")


def test_a_form_is_not_told_to_write_a_yaml_list():
    with pytest.raises(InvalidInputError, match=r"is not the name of one node$"):
        typed.node_name("rack 9")
    with pytest.raises(InvalidInputError, match=r"is not one address or name$"):
        typed.addresses(["a;b"])
