"""What holds for every cause, and what keeps the manual and the alert rules in step with them."""

import pkgutil
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import msgspec
import pytest

from joinwatch.diagnosis import causes
from joinwatch.diagnosis.catalogue import CAUSES, DEFINITIONS, LOG_ROOTS, LOG_RULES, ROOTS, RULES
from joinwatch.diagnosis.definition import Advice
from joinwatch.diagnosis.logs.matching import hits_in
from joinwatch.diagnosis.logs.records import Record
from joinwatch.diagnosis.logs.wrapping import unwrap
from joinwatch.diagnosis.platforms import Platform
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.folding import group_by_root
from joinwatch.model.causes import Cause, CauseSource
from joinwatch.model.problems import Problem
from tests.checks.scenes import NOW
from tests.diagnosis.causes.checking import first_message, table_of
from tests.diagnosis.logs.messages import SAMPLES, items
from tests.diagnosis.problems.looking import OPENSHIFT, lease, problems

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/guides/troubleshooting.md").read_text("utf-8")
ALERTS = (ROOT / "deploy/helm/joinwatch/files/alerts.yaml").read_text("utf-8")
WORDS = {"watch": "watched objects", "audit": "audit webhook", "log": "log"}
each_cause = pytest.mark.parametrize("cause", DEFINITIONS.values(), ids=list(map(str, DEFINITIONS)))


def test_each_file_is_listed_once_and_named_after_its_cause():
    files = sorted(module.name for module in pkgutil.iter_modules(causes.__path__))
    assert sorted(causes.MODULES) == files == sorted(cause.replace("-", "_") for cause in CAUSES)


def test_every_id_that_is_referred_to_is_in_the_catalogue():
    referred = set(Cause).union(ROOTS, LOG_ROOTS, *ROOTS.values(), *LOG_ROOTS.values())
    assert referred == set(CAUSES)


def test_ranks_and_rule_names_are_unique():
    assert len({info.rank for info in CAUSES.values()}) == len(CAUSES)
    assert len({rule.name for rule in RULES}) == len(RULES)


def test_in_a_log_a_root_cause_ranks_above_its_symptoms():
    for cause, roots in LOG_ROOTS.items():
        assert all(CAUSES[root].rank < CAUSES[cause].rank for root in roots), cause


def test_no_cause_is_its_own_root():
    assert set(TopologicalSorter(ROOTS).static_order()) == set(CAUSES)


@each_cause
def test_every_rule_has_a_case(cause):
    assert cause.rules or cause.log_rules or cause.output_rules
    tested = {case.rule for case in table_of(cause.id, "CASES").values()}
    assert tested == {rule.name for rule in cause.rules}


@each_cause
def test_a_log_cause_has_advice_and_both_kinds_of_message(cause):
    parts = cause.advice, table_of(cause.id, "MESSAGES"), table_of(cause.id, "LOOKALIKES")
    assert all(parts) if cause.log_rules else not any(parts[1:])
    for advice in filter(None, (cause.advice, *cause.platform_advice.values())):
        assert advice.commands[-1].format_map(Platform.KUBERNETES.commands)


def test_every_log_rule_decides_some_message():
    messages = [sample["line"] for sample in SAMPLES]
    messages += [message for cause in CAUSES for message, _ in table_of(cause, "MESSAGES")]
    # A hint shows nothing by itself, so its message is among the lookalikes.
    messages += [message for cause in CAUSES for message in table_of(cause, "LOOKALIKES")]
    hits = [hit for message in messages for hit in hits_in(Record([unwrap(message)], 0))]
    assert {hit.rule for hit in hits} == set(LOG_RULES)


def test_a_rule_says_whether_it_reads_audit_events():
    for rule in RULES:
        for case in table_of(rule.cause, "CASES").values():
            if case.rule == rule.name:
                watched = [thing for thing in case.fires if not hasattr(thing, "seen")]
                fires = rule.name in {each.rule for each in problems(*watched)}
                assert fires is (rule.source is CauseSource.WATCH), rule.name


@each_cause
def test_rules_ask_only_for_the_causes_that_ran_before_them(cause, monkeypatch):
    asked = set()
    monkeypatch.setattr(Context, "has", lambda _, node, *wanted: asked.update(wanted))
    for case in table_of(cause.id, "CASES").values():
        problems(*case.fires, rules=cause.rules)
    assert asked <= set(cause.after)


def test_a_platforms_advice_replaces_the_general_one_in_logs_and_problems(monkeypatch):
    cause = DEFINITIONS[Cause.CONTROLLER_MANAGER_DOWN]
    advice = Advice("Ask the operator.", ("{kubectl} get clusteroperators",))
    monkeypatch.setitem(cause.platform_advice, Platform.OPENSHIFT, advice)
    message = first_message(cause.id)
    for [found] in (items(message, openshift=True), problems(OPENSHIFT, lease(NOW))):
        assert (found.next_step, found.command) == ("Ask the operator.", "oc get clusteroperators")
    for [found] in (items(message), problems(lease(NOW))):
        assert found.next_step == cause.advice.next_step


def test_the_manual_has_one_entry_for_each_cause():
    assert sorted(re.findall(r"^### (.*)", MANUAL, re.M)) == sorted(CAUSES)


def test_each_entry_lists_the_sources_of_its_cause():
    entries = re.findall(r"### (\S+).*?Sources: ([^.]*)", " ".join(MANUAL.split()))
    assert {cause: set(sources.split(", ")) for cause, sources in entries} == {
        cause: {WORDS[source] for source in info.sources} for cause, info in CAUSES.items()
    }


def test_the_alert_rules_name_only_causes_that_can_open_a_problem():
    named = "|".join(re.findall(r'cause[=!]~?"(.*?)"', ALERTS)).split("|")
    assert set(named) <= {rule.cause for rule in RULES}


def test_a_stored_problem_with_an_unknown_cause_loads_and_sorts_last():
    [known] = problems(lease(NOW))
    stored = msgspec.json.encode(known).replace(known.cause.encode(), b"from-a-later-release")
    unknown = msgspec.json.decode(stored, type=Problem)
    assert unknown.cause is Cause("from-a-later-release")
    assert unknown.cause not in CAUSES
    assert msgspec.json.encode(unknown) == stored
    titles = [group.title for group in group_by_root([unknown, known])]
    assert titles == ["The controller manager is down", "from-a-later-release"]


@pytest.mark.parametrize("text", ["", "Swap", "a b", "a|b", "a" * 64, 7])
def test_a_malformed_id_is_refused(text):
    with pytest.raises(ValueError, match="not a valid Cause"):
        Cause(text)


@pytest.mark.parametrize(
    "first",
    ["joinwatch.model.problems", "joinwatch.diagnosis.causes.clock_skew"],
)
def test_the_model_finds_the_catalogue_whatever_is_imported_first(first):
    script = f"import {first}; from joinwatch.model.causes import CAUSES; print(len(CAUSES))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == f"{len(CAUSES)}\n", done.stderr
