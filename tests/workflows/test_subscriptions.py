"""Parts hear of each other through events that are subscribed in one place."""

import re
from pathlib import Path

from joinwatch.model.value import Value
from joinwatch.view import events as view_events
from joinwatch.workflows import events, subscriptions
from joinwatch.workflows.requests.auditor import Auditor
from tests.checks import scenes

WIRING = Path(subscriptions.__file__)


def test_every_event_is_heard():
    kinds = {
        name
        for module in (view_events, events)
        for name, kind in vars(module).items()
        if isinstance(kind, type) and issubclass(kind, Value) and kind.__module__ == module.__name__
    }
    unnamed = kinds - set(re.findall(r"\bon\(\s*(\w+),", WIRING.read_text()))
    # Diagnosis hears every Change, and these matter to nothing else.
    assert unnamed == {"Change", "ClaimEventSeen", "PodsChanged", "ServerVersionChanged"}


def test_no_other_workflow_subscribes():
    subscribing = re.compile(r"\.(on|listen)\(")
    files = [each for each in WIRING.parent.rglob("*.py") if subscribing.search(each.read_text())]
    assert files == [WIRING]


def test_reading_a_verdict_publishes_nothing():
    request = scenes.bootstrap()
    view, heard = scenes.scene(request), []
    for kind in (events.Audited, events.AuditChanged):
        view.events.on(kind, heard.append)
    assert Auditor(view).summary(view.requests.get(request.uid)).verdict == "consistent"
    assert heard == []
