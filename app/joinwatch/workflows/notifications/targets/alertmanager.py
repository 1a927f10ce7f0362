"""Alertmanager's v2 API."""

import re
import ssl
from collections.abc import Iterator
from datetime import datetime, timedelta

import msgspec

from joinwatch.model.notifications import BLIND, TEST, Change, Message
from joinwatch.model.settings import NotificationSettings
from joinwatch.model.value import now, rfc3339
from joinwatch.workflows.notifications import wording
from joinwatch.workflows.notifications.endpoint import Endpoint, checked_url
from joinwatch.workflows.notifications.target import Target

_PATH = "/api/v2/alerts"
# Alertmanager calls an alert resolved once its end has passed. With a near end, every alert would
# be resolved whenever joinwatch or its database is down.
_LASTS = timedelta(hours=24)
_TEST_LASTS = timedelta(minutes=5)
# Not "JoinwatchBlind", which is one of our Prometheus rules and may have the same labels.
_NAMES = {BLIND: "JoinwatchCannotSee", TEST: "JoinwatchTest"}
# Alertmanager's templates pass annotations on to Slack unescaped.
_SLACK_MARKUP = re.compile(r"<(?=[!@#]|[^\s<>:|]*[:|])")


class Alertmanager(Target):
    # It keeps alerts only in memory, so a restart loses them.
    repeat_seconds = 60.0

    async def send(self, message: Message, link: str | None) -> None:
        await self.endpoint.post(msgspec.json.encode([payload(message, link, now())]))


def configured(settings: NotificationSettings, tls: ssl.SSLContext | None) -> Iterator[Target]:
    for number, text in enumerate(settings.alertmanagers, 1):
        url = checked_url(text, "--alertmanager")
        path = url.raw_path.rstrip("/").removesuffix(_PATH) + _PATH
        endpoint = Endpoint(url.with_path(path, encoded=True, keep_query=True), tls)
        yield Alertmanager("alertmanager" if number == 1 else f"alertmanager-{number}", endpoint)


def payload(message: Message, link: str | None, at: datetime) -> dict[str, object]:
    alert = message.alert
    # The labels are the alert's identity, so nothing that changes may be among them.
    labels = {
        "alertname": _NAMES.get(alert.key, "JoinwatchProblem"),
        "cluster": message.cluster,
        "severity": alert.severity.value,
    }
    if alert.key not in _NAMES:
        labels["cause"] = alert.key
    annotations = {
        "summary": wording.subject(message),
        "description": wording.description(alert),
        "nodes": wording.names(alert),
        "node_count": str(alert.node_count),
        "next_step": alert.next_step,
        "command": "" if _SLACK_MARKUP.search(alert.command) else alert.command,
    }
    ends = {Change.RESOLVED: message.at, Change.TEST: at + _TEST_LASTS}
    return {
        "labels": labels,
        "annotations": {
            name: _SLACK_MARKUP.sub("< ", text) for name, text in annotations.items() if text
        },
        # An end before the start is refused, and `since` may come from the cluster's clock.
        "startsAt": rfc3339(min(alert.since, message.at)),
        "endsAt": rfc3339(ends.get(message.change, at + _LASTS)),
        **({"generatorURL": link} if link else {}),
    }
