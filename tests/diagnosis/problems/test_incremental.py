"""The incremental diagnosis must give what a full pass gives, whatever has happened."""

import os
import random
from datetime import timedelta

import pytest
from msgspec.structs import replace

from joinwatch.cluster import resources
from joinwatch.diagnosis.catalogue import CAUSES, RULES
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.diagnose import Diagnosis
from joinwatch.diagnosis.problems.incremental import dependencies
from joinwatch.diagnosis.problems.incremental.diagnosis import IncrementalDiagnosis, KeptContext
from joinwatch.inventory import kinds
from joinwatch.model.actors import OURSELVES
from joinwatch.model.api_calls import CallSeries
from joinwatch.model.declarations import Declaration
from joinwatch.model.inventory import Item
from joinwatch.model.nodes import Node, NodeEvent
from joinwatch.model.requests import Decision, Request
from joinwatch.model.sources import Distribution, SourceState
from joinwatch.model.value import Value
from joinwatch.view import events
from joinwatch.workflows.events import AuditsOutdated
from joinwatch.workflows.requests.auditor import Auditor
from tests.checks import scenes
from tests.checks.scenes import HOUR, NOW, node, serving
from tests.diagnosis.causes.checking import table_of
from tests.diagnosis.problems.looking import GRACE, IP, LATER, MINUTE, OPENSHIFT, put

CASES = [case for cause in CAUSES for case in table_of(cause, "CASES").values()]
# The few scenes that need hundreds of objects would take most of the time.
THINGS = [thing for case in CASES if len(case.fires) < 20 for thing in (*case.fires, *case.quiet)]
WAITS = [each for each in THINGS if isinstance(each, Request) and each.waiting]
NAMES = ("w1", "w2", "W1", "w1.example.com", "localhost")
STEPS = (timedelta(seconds=1), MINUTE, GRACE, 5 * GRACE, HOUR, 9000 * HOUR, -MINUTE)
PROGRAMS = (OURSELVES, "kubectl", "machine-approver", "kube-controller-manager")


class World:
    """A view that is wired as the service's is, and diagnosed in both ways."""

    def __init__(self, rules=RULES, at=LATER):
        self.view, self.rules, self.at = scenes.scene(), rules, at
        self.calls, self.filers, self.regained_at, self.acknowledged = {}, {}, {}, set()
        self.kept = IncrementalDiagnosis(rules)
        self.auditor = auditor = Auditor(self.view)
        on, changes = self.view.events.on, self.kept.changes
        on(events.RequestChanged, auditor.on_request)
        on(events.NodeChanged, auditor.on_node)
        on(events.NodeForgotten, auditor.on_node_forgotten)
        on(events.InventoryChanged, auditor.on_inventory)
        on(events.CertificateChanged, auditor.on_certificate)
        on(events.CertificateDropped, auditor.on_certificate_dropped)
        on(events.ProbeChanged, auditor.on_probe)
        on(events.DeclarationChanged, auditor.on_declaration)
        for kind in (events.SourceChanged, events.PolicyChanged, events.DistributionChanged):
            on(kind, auditor.outdate_all)
        on(AuditsOutdated, lambda event: list(map(changes.note_name, event.nodes)))
        for kind in vars(events).values():
            if isinstance(kind, type) and kind.__module__ == events.__name__:
                on(kind, changes.note)

    def put(self, *things):
        for thing in things:
            put(self.view, self.calls, Distribution(True) if thing is OPENSHIFT else thing)

    def context(self, kind, noticed):
        return kind(
            self.view,
            self.at,
            GRACE,
            self.auditor.summary,
            call_series=dict(self.calls),
            filed_from=self.filers.get,
            regained_at=self.regained_at,
            acknowledged=self.acknowledged,
            noticed_before=noticed,
        )

    def steps(self):
        self.last = self.context(KeptContext, self.kept.noticed)
        return self.kept.steps(self.last)

    def compare(self):
        before = dict(self.kept.open)
        full = Diagnosis(self.context(Context, dict(self.kept.noticed)), self.rules, before)
        list(full.steps())
        list(self.steps())
        kept = self.kept
        assert kept.open == full.open
        assert kept.crashes.keys() == full.crashes.keys()
        assert self.last.noticed == full.context.noticed
        assert self.last.pods_wanted == full.context.pods_wanted
        assert full.context.due is None or self.at < kept.due <= full.context.due
        changed = {key for key in before | kept.open if before.get(key) != kept.open.get(key)}
        assert kept.replaced == {key: before.get(key) for key in changed}


def undo(world, thing):
    view = world.view
    if isinstance(thing, Node | Request | Item):
        world.put(replace(thing, deleted_at=world.at))
    elif isinstance(thing, Declaration):
        view.declared.put(type(thing), thing.key, None)
    elif isinstance(thing, CallSeries):
        world.calls.pop(thing.key, None)
    elif isinstance(thing, NodeEvent) and view.nodes.recent_events:
        view.nodes.recent_events.popleft()
    elif isinstance(thing, str):
        world.put("")
    elif thing is OPENSHIFT:
        world.put(Distribution(False))


def renamed(thing, name):
    if isinstance(thing, Node):
        return replace(thing, name=name, uid=f"node-{name}")
    if isinstance(thing, Request) and thing.node:
        old, new = f"system:node:{thing.node}", f"system:node:{name}"
        content = replace(thing.content, common_name=thing.content.common_name.replace(old, new))
        fields = {"uid": f"{thing.uid}-{name}", "requestor": thing.requestor.replace(old, new)}
        return replace(thing, node=name, content=content, **fields)
    return replace(thing, node=name) if isinstance(thing, NodeEvent) else thing


def change(world, dice):
    view, roll = world.view, dice.randrange(20)
    requests = list(view.requests)
    if roll < 4:
        world.put(dice.choice(THINGS))
    elif roll < 7:
        world.put(renamed(dice.choice(THINGS), dice.choice(NAMES)))
    elif roll < 9:
        world.put(renamed(dice.choice(WAITS), dice.choice(NAMES)))
    elif roll < 12:
        declared = [*view.declared.quarantines.values(), *view.declared.expectations.values()]
        held = [*view.nodes, *requests, *view.inventory, *view.nodes.recent_events, *declared]
        undo(world, dice.choice([*held, *world.calls.values(), "", OPENSHIFT]))
    elif roll < 15:
        world.at += dice.choices(STEPS, (4, 8, 8, 4, 2, 1, 1))[0]
    elif roll < 17 and requests:
        at = dice.choice((NOW - HOUR, NOW + MINUTE, world.at))
        request = dice.choice(requests)
        request = scenes.issued(request, request.created_at) if roll % 2 else request
        decision = Decision(dice.random() < 0.8, at, program=dice.choice(PROGRAMS))
        world.put(replace(request, decision=decision))
    elif roll == 17 and requests:
        world.filers[dice.choice(requests).uid] = dice.choice((IP, "192.0.2.9"))
        world.acknowledged.add(dice.choice(requests).uid)
    elif roll == 18:
        blind = [each for each in view.sources.values() if not each.known]
        if blind:
            world.put(replace(blind[0], state=SourceState.LIVE))
            world.regained_at[blind[0].name] = world.at
        else:
            world.put(scenes.blind(dice.choice((*resources.BUILT_IN, *kinds.KINDS))))
    elif view.nodes.departed:
        gone = dice.choice(list(view.nodes.departed.values()))
        view.forget_departed(gone.name, gone.uid)


@pytest.mark.slow
def test_each_scene_built_and_taken_apart_piece_by_piece():
    fired = set()
    for case in CASES:
        # Passes over the few scenes with hundreds of objects are slow.
        pieces = 6 if len(case.fires) < 20 else 1
        world = World(at=NOW)
        world.put(*case.fires[:-pieces])
        world.compare()
        for thing in case.fires[-pieces:]:
            world.put(thing)
            world.compare()
        for world.at in (LATER, LATER + 6 * GRACE):
            world.compare()
            fired.update(each.rule for each in world.kept.open.values())
        for thing in case.fires[:pieces]:
            undo(world, thing)
            world.compare()
    assert fired == {rule.name for rule in RULES}


@pytest.mark.slow
def test_random_changes_and_clock_steps(monkeypatch):
    for seed in range(int(os.environ.get("DIAGNOSIS_SEEDS", "25"))):
        print("seed", seed)
        # Small limits, so that a small cluster merges its records as a large one does.
        monkeypatch.setattr(dependencies, "_MAX_READERS", 2 if seed % 3 == 0 else 64)
        dice, world = random.Random(seed), World()
        for case in dice.sample([case for case in CASES if len(case.fires) < 20], 2):
            world.put(*case.fires)
        for _ in range(40):
            change(world, dice)
            if dice.random() < 0.15:
                # The service lets the view change in the middle of a pass.
                for _ in world.steps():
                    if dice.random() < 0.03:
                        at = world.at
                        change(world, dice)
                        world.at = at
            world.compare()


def counting(rule, checked):
    def check(context, subject):
        checked.append(rule.name)
        return rule.check(context, subject)

    return replace(rule, check=check)


def checks_for_changes(size):
    checked = []
    world = World([counting(rule, checked) for rule in RULES])
    request = serving("w1")
    for number in range(size):
        name = f"n{number}"
        asks = renamed(request, name)
        asks = replace(asks, content=replace(asks.content, dns_names=(name,)))
        world.put(node(name, f"10.0.0.{number + 1}", name=name), asks)
    ours = Decision(True, LATER, program=OURSELVES)
    first, second = list(world.view.requests)[:2]
    world.put(replace(first, decision=ours))
    world.compare()
    assert len(world.kept.open) >= size - 1
    checked.clear()
    for thing in (
        serving("n3", name="n3"),
        node("n4", "10.0.0.5", name="n4", ready="False"),
        node("new", "10.0.1.1", name="new"),
        replace(second, decision=replace(ours, at=LATER + MINUTE)),
    ):
        world.put(thing)
        list(world.steps())
    return sorted(checked)


def test_a_change_runs_the_same_checks_however_many_nodes_wait():
    assert checks_for_changes(8) == checks_for_changes(80)


def rule_that(check, among=subjects.nodes):
    [model] = [rule for rule in RULES if rule.name == "not_ready"]
    return replace(model, subjects=among, check=check), model


def test_a_rule_that_reads_what_nobody_announces_is_never_stale():
    rule, model = rule_that(lambda c, each: c.view.new_field and model.check(c, each))
    world = World([rule])
    world.put(node(IP, ready="False"))
    for world.view.new_field in (False, True, False):
        world.compare()
        assert len(world.kept.open) == world.view.new_field


def test_an_event_of_a_new_kind_makes_everything_run():
    class NodeEdited(Value, frozen=True):
        pass

    world = World()
    world.compare()
    world.view.nodes.put(node(IP, ready="False"))
    world.kept.changes.note(NodeEdited())
    world.compare()
    assert world.kept.open


def divide(context, wait):
    return 1 / len(context.view.nodes.holding("192.0.2.2"))


@pytest.mark.parametrize("where", ["check", "subjects", "groups"])
def test_a_crash_keeps_the_rules_problems_as_stale_until_it_ends(where):
    def check(context, each):
        if where == "check":
            divide(context, None)
        elif where == "groups":
            context.waits_by(divide)
        return None if each.is_ready else model.check(context, each)

    def among(context):
        return divide(context, None) and context.view.nodes

    rule, model = rule_that(check, among if where == "subjects" else subjects.nodes)
    world, other = World([rule]), node("192.0.2.2", name="w2")
    world.put(node(IP, ready="False"), serving(IP))
    for thing, stale in ((other, False), (replace(other, deleted_at=NOW), True), (other, False)):
        world.put(thing)
        world.compare()
        assert [each.stale for each in world.kept.open.values()] == [stale]


def test_a_pass_that_was_broken_off_is_made_up_for():
    world = World()
    world.compare()
    world.put(node(IP, ready="False"))
    next(world.steps())
    world.compare()
    assert world.kept.open
