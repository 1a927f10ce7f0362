"""Slack's incoming webhook, in Block Kit."""

import html
import re
import ssl
from collections.abc import Iterator

import msgspec

from joinwatch.model.notifications import SLACK_VARIABLE, Change, Message
from joinwatch.model.settings import NotificationSettings
from joinwatch.model.value import rfc3339
from joinwatch.workflows.notifications import wording
from joinwatch.workflows.notifications.endpoint import Endpoint, checked_url
from joinwatch.workflows.notifications.target import Target

Block = dict[str, object]

_MAX_HEADER = 150
_MAX_TEXT = 3000
# Slack allows one message a second.
_SPACING_SECONDS = 1.0
_ERRORS = (
    "action_prohibited",
    "channel_is_archived",
    "channel_not_found",
    "invalid_blocks",
    "invalid_payload",
    "invalid_token",
    "no_active_hooks",
    "no_service",
    "no_team",
    "team_disabled",
)


class Slack(Target):
    async def send(self, message: Message, link: str | None) -> None:
        await self.endpoint.post(msgspec.json.encode(payload(message, link)))


def configured(settings: NotificationSettings, tls: ssl.SSLContext | None) -> Iterator[Target]:
    if settings.slack_webhook:
        url = checked_url(settings.slack_webhook, SLACK_VARIABLE)
        yield Slack("slack", Endpoint(url, tls, spacing=_SPACING_SECONDS, known_answers=_ERRORS))


def payload(message: Message, link: str | None) -> dict[str, object]:
    return {
        # Shown in notifications. Slack looks for links in it, so it has no text from the cluster.
        "text": _escaped(wording.headline(message), _MAX_TEXT),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": list(_blocks(message, link)),
    }


def _blocks(message: Message, link: str | None) -> Iterator[Block]:
    alert, resolved = message.alert, message.change is Change.RESOLVED
    yield {"type": "header", "text": _plain(wording.headline(message), _MAX_HEADER)}
    if not resolved:
        yield _section(_plain(wording.description(alert)))
    if alert.nodes:
        yield _section(_plain(f"Nodes: {wording.names(alert)}"))
    if alert.next_step and not resolved:
        yield _section(_plain(f"Next step: {alert.next_step}"))
    code = f"```{html.escape(alert.command, quote=False)}```"
    # Nothing escapes a backtick, which could end the code block.
    if alert.command and not resolved and "`" not in alert.command and len(code) <= _MAX_TEXT:
        yield _section(_markup(code))
    if link:
        yield _section(_markup(f"<{_escaped(link.replace('|', '%7C'), 2900)}|Open in joinwatch>"))
    since = rfc3339(alert.since)
    period = f"from {since} to {rfc3339(message.at)}" if resolved else f"since {since}"
    yield {"type": "context", "elements": [_plain(f"{message.cluster}, {alert.key}, {period}")]}


def _section(text: Block) -> Block:
    return {"type": "section", "text": text}


def _plain(text: str, limit: int = _MAX_TEXT) -> Block:
    return {"type": "plain_text", "text": _escaped(text, limit), "emoji": False}


def _markup(text: str) -> Block:
    """Without `verbatim`, Slack turns bare URLs and words such as @here into links and mentions."""
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _escaped(text: str, limit: int) -> str:
    text = html.escape(text, quote=False)
    # Counted in UTF-16, which is never less than Slack's own count of characters.
    units = text.encode("utf-16-le")
    if len(units) <= 2 * limit:
        return text
    cut = units[: 2 * (limit - 1)].decode("utf-16-le", errors="ignore")
    return re.sub(r"&[a-z]*$", "", cut) + "…"
