"""A webhook that is signed as Standard Webhooks describes. It gets alerts and the ledger."""

import base64
import hmac
import ssl
from collections.abc import Iterator, Sequence

import msgspec

from joinwatch.model.errors import InvalidInputError
from joinwatch.model.ledger import Entry, entry_hash, entry_time
from joinwatch.model.notifications import BLIND, SECRET_VARIABLE, TEST, Change, Message
from joinwatch.model.settings import NotificationSettings
from joinwatch.model.value import rfc3339, wall_clock
from joinwatch.workflows.notifications import wording
from joinwatch.workflows.notifications.endpoint import Endpoint, checked_url
from joinwatch.workflows.notifications.target import Target

_MIN_KEY_BYTES = 24
_HOW = "make one with: echo whsec_$(openssl rand -base64 32)"


class Webhook(Target):
    def __init__(self, endpoint: Endpoint, keys: Sequence[bytes]) -> None:
        super().__init__("webhook", endpoint)
        self._keys = keys

    async def send(self, message: Message, link: str | None) -> None:
        await self._post(f"msg_{message.id}", payload(message, link))

    async def send_entry(self, entry: Entry) -> None:
        data = {name: getattr(entry, name) for name in Entry.__struct_fields__}
        data["at"] = at = entry_time(entry.at)
        # Not the stored hash: a receiver would drop an edited entry as one that it has already.
        name = f"entry_{entry_hash(entry)}"
        await self._post(name, {"type": "audit.entry", "timestamp": at, "data": data})

    async def _post(self, name: str, event: dict[str, object]) -> None:
        body, sent_at = msgspec.json.encode(event), str(int(wall_clock().timestamp()))
        signed = f"{name}.{sent_at}.".encode() + body
        digests = (base64.b64encode(hmac.digest(key, signed, "sha256")) for key in self._keys)
        headers = {
            "webhook-id": name,
            "webhook-timestamp": sent_at,
            "webhook-signature": " ".join(f"v1,{digest.decode()}" for digest in digests),
        }
        await self.endpoint.post(body, headers)


def configured(settings: NotificationSettings, tls: ssl.SSLContext | None) -> Iterator[Target]:
    secrets = settings.webhook_secret.split()
    if settings.webhook:
        url = checked_url(settings.webhook, "--webhook")
        if not secrets:
            raise InvalidInputError(f"--webhook needs {SECRET_VARIABLE}; {_HOW}")
        yield Webhook(Endpoint(url, tls), [_key(secret) for secret in secrets])
    elif secrets:
        raise InvalidInputError(f"{SECRET_VARIABLE} is set, so --webhook must be too")


def _key(secret: str) -> bytes:
    text = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < _MIN_KEY_BYTES:
        raise InvalidInputError(
            f"{SECRET_VARIABLE} needs at least {_MIN_KEY_BYTES} bytes in base64; {_HOW}"
        )
    return key


def payload(message: Message, link: str | None) -> dict[str, object]:
    alert = message.alert
    about = "blindness" if alert.key == BLIND else "problem"
    return {
        "type": "test" if message.change is Change.TEST else f"{about}.{message.change}",
        "timestamp": rfc3339(message.at),
        "data": {
            "cluster": message.cluster,
            "cause": None if alert.key in (BLIND, TEST) else alert.key,
            "title": alert.title,
            "severity": alert.severity,
            "since": rfc3339(alert.since),
            "summary": wording.description(alert),
            "nodes": alert.nodes,
            "node_count": alert.node_count,
            "claimed": alert.claimed,
            "next_step": alert.next_step or None,
            "command": alert.command or None,
            "link": link,
        },
    }
