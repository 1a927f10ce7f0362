import re

import pytest

from joinwatch.diagnosis.logs.advice import ADVICE
from joinwatch.diagnosis.logs.matching import hits_in
from joinwatch.diagnosis.logs.records import Record
from joinwatch.diagnosis.logs.rules import RULES
from joinwatch.diagnosis.logs.wrapping import unwrap
from joinwatch.model.causes import CAUSES, CauseSource

from .messages import FIRES, MISMATCH, QUIET, SAMPLES, found, items


def test_every_log_cause_has_rules_advice_and_both_kinds_of_test():
    causes = {cause for cause, info in CAUSES.items() if CauseSource.LOG in info.sources}
    assert causes == {rule.cause for rule in RULES} == set(ADVICE) == set(FIRES) == set(QUIET)


def test_every_rule_decides_some_message():
    messages = [sample["line"] for sample in SAMPLES]
    messages += [message for cases in FIRES.values() for message, _ in cases]
    hits = [hit for message in messages for hit in hits_in(Record([unwrap(message)], 0))]
    assert {hit.rule for hit in hits} == set(RULES)


def test_a_root_cause_ranks_above_its_symptoms():
    for cause, advice in ADVICE.items():
        assert all(CAUSES[root].rank < CAUSES[cause].rank for root in advice.roots)


def test_every_prefilter_word_is_one_lower_case_word():
    assert all(re.fullmatch("[a-z]+", rule.word) for rule in RULES)


def test_every_quantifier_in_a_rule_is_bounded():
    for rule in RULES:
        for pattern in (*rule.patterns, rule.unless or ""):
            bare = re.sub(r"\[[^\]]*\]", "", re.sub(r"\\.", "", pattern))
            assert not re.search(r"[*+]|,\}", bare), pattern


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["cause"])
def test_a_sample_gives_its_cause_and_node(sample):
    expected = [] if sample["cause"] == "none" else [(sample["cause"], sample["node"])]
    assert found(sample["line"]) == expected


@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_the_samples_in_one_log_do_not_disturb_each_other(order):
    labelled = [(s["cause"], s["node"]) for s in SAMPLES if s["cause"] != "none"]
    result = items(*(sample["line"] for sample in SAMPLES[::order]))
    assert {(i.cause, i.node): i.count for i in result} == {k: labelled.count(k) for k in labelled}


@pytest.mark.parametrize("cause", FIRES)
def test_a_cause_fires(cause):
    for message, node in FIRES[cause]:
        assert found(message) == [(cause, node)], message


@pytest.mark.parametrize("cause", QUIET)
def test_a_lookalike_raises_nothing(cause):
    assert found(QUIET[cause]) == []


@pytest.mark.parametrize(
    ("message", "words"),
    [
        pytest.param(
            MISMATCH,
            "for ip-x, but the kubelet calls itself ip-x.ec2.internal",
            id="a mismatch gives both names",
        ),
        pytest.param(
            FIRES["clock-skew"][0][0],
            "10 minutes (600 s) behind",
            id="skew is computed across time zones",
        ),
        pytest.param(
            FIRES["approver-backlog-limit"][0][0],
            "counts 280. Its limit is 106",
            id="a backlog gives its limit",
        ),
        pytest.param(
            FIRES["approver-rule-mismatch"][0][0], "reason: not allowed.", id="a denial is quoted"
        ),
        pytest.param(
            FIRES["api-unreachable"][0][0], "go to api.example.com:6443", id="the endpoint is named"
        ),
    ],
)
def test_a_summary_holds_the_facts(message, words):
    assert words in items(message)[0].summary


def test_an_impossible_date_leaves_the_skew_out():
    (item,) = items("current time 2024-13-01T10:00:00Z is before 2024-03-01T10:00:00Z")
    assert item.cause == "clock-skew"
    assert "behind" not in item.summary
