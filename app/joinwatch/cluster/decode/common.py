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
    resource_version: str = ""


class _Identified(Wire, frozen=True):
    metadata: _Identity


_decode_identified = decoder(_Identified)


def uid_of(raw: Raw) -> str:
    return _decode_identified(raw).metadata.uid


def name_of(raw: Raw) -> str:
    return _decode_identified(raw).metadata.name


def version_of(raw: Raw) -> tuple[str, int | None]:
    """The UID, and the resourceVersion as a number that is only fit to compare for equality."""
    meta = _decode_identified(raw).metadata
    return meta.uid, hash(meta.resource_version) if meta.resource_version else None
