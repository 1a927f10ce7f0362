"""Held to the format that Slack documents. Slack itself is never called."""

import json
import re

import pytest

from joinwatch.model.notifications import Change
from joinwatch.workflows.notifications.targets.slack import payload
from tests.notifications.receiver import message, problem, workers

LINK = "https://joinwatch.example.com/clusters/lab/problems?cause=a&b"
MARKUP = "<!channel> <@U1> <https://example.com|here> @here https://example.com *a* ``` &"


def texts(sent):
    """Every text object, after checking the limits of the message and its blocks."""
    assert sent["text"]
    assert 1 <= len(sent["blocks"]) <= 50
    for block in sent["blocks"]:
        limit = {"header": 150, "section": 3000, "context": 3000}[block["type"]]
        assert set(block) == {"type", "elements" if block["type"] == "context" else "text"}
        for text in block.get("elements") or [block["text"]]:
            assert 1 <= len(text["text"]) <= limit
            assert not re.search(r"&(?!amp;|lt;|gt;)", text["text"])
            options = {key: value for key, value in text.items() if key != "text"}
            plain = options == {"type": "plain_text", "emoji": False}
            assert plain or options == {"type": "mrkdwn", "verbatim": True}
            assert plain or block["type"] == "section"
            yield text


def test_one_message_has_the_names_the_next_step_and_the_link():
    head, what, nodes, step, command, link, _ = (
        text["text"] for text in texts(payload(message(workers(200)), LINK))
    )
    assert head.endswith("(200 nodes in lab)")
    assert what == "The oldest of 200 problems: worker-000 waits."
    assert nodes.startswith("Nodes: worker-000, worker-001, ")
    assert nodes.endswith("worker-019 and 180 more")
    assert (step, command) == ("Next step: Approve it.", "```joinwatch show x```")
    assert link == f"<{LINK.replace('&', '&amp;')}|Open in joinwatch>"


def test_the_end_gives_no_advice():
    sent = payload(message(workers(2), Change.RESOLVED), None)
    head, nodes, period = (text["text"] for text in texts(sent))
    assert head.startswith("Resolved: ")
    assert nodes == "Nodes: worker-000, worker-001"
    assert period.endswith("from 2026-01-05T08:00:00Z to 2026-01-05T08:01:00Z")


@pytest.mark.parametrize(
    "name", [MARKUP, MARKUP.replace("`", ""), "&" * 5000, "<😀" * 999, "\ud800"]
)
def test_a_name_makes_no_mention_or_link_and_breaks_no_limit(name):
    odd = [problem(f"{name}{n}", next_step=name, command=f"echo {name}") for n in range(30)]
    sent = payload(message(odd), None)
    assert not re.search("[<>]", json.dumps(sent))
    assert "example.com" not in sent["text"]
    for text in texts(sent):
        assert text["type"] == "plain_text" or re.fullmatch("```[^`]+```", text["text"])
