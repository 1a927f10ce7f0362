"""What people type to declare something, checked and made canonical."""

import re
from collections.abc import Sequence
from datetime import timedelta
from ipaddress import ip_address

from joinwatch.formats.policy import values
from joinwatch.formats.policy.nodes import seconds
from joinwatch.model.decisions import MAX_REASON, written_reason
from joinwatch.model.errors import InvalidInputError
from joinwatch.model.names import NODE_USER_PREFIX, first_label, is_ip
from joinwatch.model.text import printable

MAX_ADDRESSES = 64
USUAL_WAIT_SECONDS = 3600
LONGEST_WAIT_SECONDS = 7 * 86400
# Refused here, because the policy's own error would advise a YAML list.
_SEVERAL = re.compile(r"[*\s,;]")


def node_name(text: str) -> str:
    text = text.strip()
    try:
        if text.startswith(NODE_USER_PREFIX):
            raise ValueError(f"is a user; write the node's name without {NODE_USER_PREFIX}")
        if not text or _SEVERAL.search(text):
            raise ValueError("is not the name of one node")
        return values.host_name(text)
    except ValueError as error:
        raise InvalidInputError(f'node: "{printable(text, 80)}" {error}') from None


def reason(text: str | None) -> str | None:
    if text and len(text) > MAX_REASON:
        raise InvalidInputError(f"reason: is over {MAX_REASON:,} characters")
    return written_reason(text)


def addresses(texts: Sequence[str]) -> tuple[str, ...]:
    if len(texts) > MAX_ADDRESSES:
        raise InvalidInputError(f"addresses: at most {MAX_ADDRESSES}, not {len(texts)}")
    return tuple(sorted({_address(text.strip()) for text in texts}))


def _address(text: str) -> str:
    try:
        if not text or "/" in text or _SEVERAL.search(text):
            raise ValueError("is not one address or name")
        found = values.address(text)
        ip = ip_address(found) if is_ip(found) else None
        shared = ip and (ip.is_loopback or ip.is_unspecified or ip.is_multicast or ip.is_link_local)
        if shared or first_label(found) == "localhost":
            raise ValueError("cannot be one machine's")
    except ValueError as error:
        raise InvalidInputError(f'addresses: "{printable(text, 80)}" {error}') from None
    return found


def token_id(text: str | None) -> str | None:
    """An empty one is refused, as from an unset variable: taken for none, any token would match."""
    # The text is not repeated, because it may be a whole token.
    if text is not None and not re.fullmatch("[a-z0-9]{6}", text):
        raise InvalidInputError(
            "token_id: must be the six lower-case letters or digits before the token's dot"
        )
    return text


def wait(count: int, field: str = "expires_in_seconds") -> timedelta:
    if not 1 <= count <= LONGEST_WAIT_SECONDS:
        raise InvalidInputError(f"{field}: must be from one second to seven days")
    return timedelta(seconds=count)


def wait_seconds(field: str, text: str) -> int:
    try:
        count = round(seconds(text.strip()))
    except ValueError as error:
        raise InvalidInputError(f'{field}: "{printable(text, 80)}" {error}') from None
    wait(count, field)
    return count
