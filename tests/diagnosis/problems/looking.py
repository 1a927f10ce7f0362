"""Diagnosing a small cluster, ten minutes after its requests were filed."""

from datetime import timedelta

from msgspec.structs import replace

from joinwatch.diagnosis.catalogue import RULES
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.diagnose import Diagnosis
from joinwatch.model.api_calls import CallSeries
from joinwatch.model.nodes import NodeEvent
from joinwatch.model.pods import NodePods
from joinwatch.model.requests import Decision
from joinwatch.model.sources import ControllerLease, ControllerPod, ServerVersion
from joinwatch.workflows.requests.auditor import Auditor
from tests.checks import scenes
from tests.checks.scenes import HOUR, NOW

MINUTE = timedelta(minutes=1)
LATER = NOW + 10 * MINUTE
GRACE = 2 * MINUTE
OPENSHIFT = object()
IP = "192.0.2.1"


class ClaimEvent(NodeEvent, frozen=True):
    """An Event about the NodeClaim that `node` names."""


def series(seen, user="", name="", first_at=NOW, last_at=LATER, address=IP, **fields):
    return CallSeries(seen, first_at, last_at, user, name, address, **{"count": 20} | fields)


def approved_by(program, request, at=NOW - HOUR, reason="Approved"):
    return replace(scenes.issued(request, at), decision=Decision(True, at, reason, program=program))


def openshift_machine(*addresses, **fields):
    """On OpenShift, only the Machines of this namespace count."""
    return scenes.machine(*addresses, namespace="openshift-machine-api", **fields)


def lasting(request, start, end):
    done = scenes.issued(request, start)
    return replace(done, certificate=replace(done.certificate, not_after=end))


def lease(renewed_at):
    return ControllerLease("lease", "cp-1", renewed_at, 15)


def pod(crash_looping, name="kcm-1"):
    return ControllerPod(name, name, 7, crash_looping)


def put(view, call_series, thing):
    if isinstance(thing, CallSeries):
        call_series[thing.key] = thing
    elif isinstance(thing, ControllerLease):
        view.controller_lease = thing
    elif isinstance(thing, ControllerPod):
        view.controller_pods[thing.uid] = thing
    elif isinstance(thing, NodePods):
        view.put_pods(thing)
    elif isinstance(thing, ServerVersion):
        view.put_server_version(thing)
    elif isinstance(thing, ClaimEvent):
        view.put_claim_event(thing)
    elif isinstance(thing, NodeEvent):
        view.put_event(thing)
    elif thing is OPENSHIFT:
        view.is_openshift = True
    else:
        scenes.put(view, thing)


def diagnose(*things, at=LATER, held=None, rules=RULES, **options):
    view, call_series = scenes.scene(), {}
    for thing in things:
        put(view, call_series, thing)
    context = Context(view, at, GRACE, Auditor(view).summary, call_series=call_series, **options)
    diagnosis = Diagnosis(context, rules, held or {})
    list(diagnosis.steps())
    assert rules is not RULES or not diagnosis.crashes
    return diagnosis


def problems(*things, **options):
    return list(diagnose(*things, **options).open.values())
