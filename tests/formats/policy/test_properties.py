import json
import re

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from joinwatch.formats.policy import describe_policy, parse_policy
from joinwatch.model.errors import InvalidInputError
from tests.formats.policy.test_accepted import CLEAN

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
names = st.text("abcno019", min_size=1, max_size=3)
addresses = st.ip_addresses().map(lambda address: address.exploded)
hosts = st.fixed_dictionaries({"name": names, "addresses": st.lists(addresses, max_size=3)})
rules = st.fixed_dictionaries(
    {"name": names, "nodes": names.map("*{}".format)},
    optional={
        "networks": st.lists(addresses, max_size=3),
        "auto": st.sampled_from(["client", "serving"]),
        "labels": st.dictionaries(names, names, max_size=2),
    },
)
documents = st.fixed_dictionaries(
    {
        "hosts": st.lists(hosts, max_size=3, unique_by=lambda host: host["name"]),
        "rules": st.lists(rules, max_size=3, unique_by=lambda rule: rule["name"]),
    }
)
yaml_fragments = st.sampled_from(
    [*"[]{}:,*&!|>'\"#%?-\n\t\\", "&a ", "*a ", ": ", "- ", "~", '"\\ud800"', '"\\e"', "\ufeff"]
)


def assert_read_or_refused_in_one_line(data):
    try:
        outcome = parse_policy(data, "p").digest
    except InvalidInputError as error:
        outcome = str(error)
    assert re.fullmatch(r"[0-9a-f]{64}|p:[1-9]\d*: .+", outcome)
    assert outcome.isprintable()


@seeded
@given(st.binary())
def test_any_bytes_are_read_or_refused(data):
    assert_read_or_refused_in_one_line(data)


@settings(seeded, max_examples=500)
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.lists(yaml_fragments | st.text()))
def test_any_slip_of_the_hand_is_read_or_refused(start, length, typed):
    text = CLEAN[:start] + "".join(typed) + CLEAN[start + length :]
    assert_read_or_refused_in_one_line(text.encode())


@settings(seeded, max_examples=60)
@given(documents)
def test_yaml_json_and_the_description_mean_the_same(document):
    policy = parse_policy(yaml.safe_dump(document).encode(), "p")
    assert parse_policy(json.dumps(document).encode(), "p") == policy
    assert parse_policy(json.dumps(describe_policy(policy)).encode(), "p").digest == policy.digest
