import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from joinwatch.model.names import cluster_name
from joinwatch.model.policy import Policy, Rule, matches


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("worker-*", "worker-12", True),
        ("worker-*", "worker-1.evil.example", False),
        ("worker-*", "my-worker-1", False),
        ("worker-**", "worker-1.example.com", True),
        ("*.example.com", "a.b.example.com", False),
        ("a.b", "axb", False),
    ],
)
def test_patterns(pattern, name, expected):
    assert matches(pattern, name) is expected


@settings(max_examples=500)
@given(st.text("ab.*", max_size=6), st.text("ab.", max_size=6))
def test_patterns_agree_with_a_regular_expression(pattern, name):
    expression = re.escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^.]*")
    assert matches(pattern, name) is bool(re.fullmatch(expression, name))


@pytest.mark.parametrize(
    ("context", "name"),
    [
        ("prod", "prod"),
        ("arn:aws:eks:eu-west-1:1:cluster/prod", "arn-aws-eks-eu-west-1-1-cluster-prod"),
        ("admin@kubernetes", "admin-kubernetes"),
        ("..", "cluster"),
    ],
)
def test_cluster_names_are_safe_in_a_url(context, name):
    assert cluster_name(context) == name


PATTERNS = st.text("ab.*", min_size=1, max_size=6)


@given(st.lists(st.lists(PATTERNS, min_size=1, max_size=3), max_size=6), st.text("ab.", max_size=7))
def test_the_index_finds_the_same_rules_in_the_same_order_as_trying_each(patterns, name):
    rules = tuple(Rule(f"r{number}", tuple(nodes)) for number, nodes in enumerate(patterns))
    policy = Policy(rules=rules)
    assert policy.rules_for(name) == tuple(rule for rule in rules if rule.covers(name))
    assert replace(policy, rules=()).rules_for(name) == ()
