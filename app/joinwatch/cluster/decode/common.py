"""Parts that every kind shares."""

from datetime import datetime

from msgspec import Raw, Struct

from joinwatch.cluster.decode.depth import decoder


class Wire(Struct, rename="camel", frozen=True, gc=False):
    pass


class Meta(Wire, frozen=True):
    uid: str
    creation_timestamp: datetime
    name: str = ""


class Condition(Wire, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    # Kept as text, because clients write these. A year that Python refuses must not make the
    # whole object unreadable.
    last_transition_time: str | None = None
    last_update_time: str | None = None


class _Identity(Wire, frozen=True):
    uid: str
    name: str = ""


class _Identified(Wire, frozen=True):
    metadata: _Identity


_decode_identified = decoder(_Identified)


def uid_of(raw: Raw) -> str:
    return _decode_identified(raw).metadata.uid


def name_of(raw: Raw) -> str:
    return _decode_identified(raw).metadata.name


def fingerprint_of(raw: Raw) -> int:
    """The resourceVersion alone is not enough, because a restored cluster uses versions again."""
    text = bytes(raw)
    # Before the metadata, an event says what kind its object is, and the item of a list does not.
    return hash(text[max(0, text.find(b'"metadata"')) :])
