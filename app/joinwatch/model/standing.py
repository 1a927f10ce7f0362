"""What people are told of a waiting request, where its verdict alone would mislead."""

from enum import StrEnum

from joinwatch.model.audit import Verdict
from joinwatch.model.requests import Kind


class Aside(StrEnum):
    """The API still gives these requests the verdicts `review` and `blocked`."""

    SUPERSEDED = "superseded"
    NOT_OURS = "not-ours"


def standing(kind: str, superseded: bool, verdict: str) -> str:
    if kind == Kind.OTHER:
        return Aside.NOT_OURS
    return Aside.SUPERSEDED if superseded and verdict != Verdict.BLOCKED else verdict
