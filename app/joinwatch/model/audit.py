"""What the audit of one request found."""

from datetime import datetime
from enum import StrEnum

from msgspec.structs import replace

from joinwatch.model.value import Value, rfc3339

RIVALS_CHECK = "rivals"


class Verdict(StrEnum):
    """From best to worst."""

    VERIFIED = "verified"
    CONSISTENT = "consistent"
    REVIEW = "review"
    BLOCKED = "blocked"


class Result(StrEnum):
    """One check's answer, from best to worst."""

    PASS = "pass"
    UNPROVEN = "unproven"
    UNKNOWN = "unknown"
    REVIEW = "review"
    BLOCKED = "blocked"

    @property
    def severity(self) -> int:
        return _SEVERITY[self]

    @property
    def verdict(self) -> Verdict:
        return _VERDICT[self]


_SEVERITY = {result: rank for rank, result in enumerate(Result)}
_VERDICT = {
    Result.PASS: Verdict.VERIFIED,
    Result.UNPROVEN: Verdict.CONSISTENT,
    Result.UNKNOWN: Verdict.REVIEW,
    Result.REVIEW: Verdict.REVIEW,
    Result.BLOCKED: Verdict.BLOCKED,
}


class Purpose(StrEnum):
    JOIN = "join"
    REJOIN = "rejoin"
    RENEWAL = "renewal"
    OTHER = "other"


class AuditTiming(StrEnum):
    """When a recorded audit was made, compared with when its request stopped waiting."""

    AT_THE_TIME = "at-the-time"
    # The last audit that we have from while it waited. The evidence may have changed since.
    BEFORE = "before"
    AFTERWARDS = "afterwards"
    # The first release did not record it.
    UNKNOWN = "unknown"


def timing_note(timing: AuditTiming | None, at: datetime | None) -> str:
    """A note for the reader if the audit was not made at the moment its request stopped waiting."""
    if timing is AuditTiming.BEFORE and at:
        return (
            f"This audit is from {rfc3339(at)}, the last that joinwatch has from while the "
            "request waited. The evidence may have changed before the request ended."
        )
    if timing is AuditTiming.AFTERWARDS and at:
        return (
            f"joinwatch audited this request only afterwards, at {rfc3339(at)}. "
            "The evidence may have been different while it waited."
        )
    if timing is AuditTiming.UNKNOWN:
        return "The time of this audit was not recorded. It may have been made afterwards."
    return ""


class Check(Value, frozen=True, omit_defaults=False):
    id: str
    title: str
    result: Result
    message: str
    saw: str = ""
    expected: str = ""
    source: str = ""


class NameFinding(Value, frozen=True, omit_defaults=False):
    """One requested name or address, beside what backs it."""

    name: str
    result: Result
    message: str
    sources: tuple[str, ...] = ()


class Objection(Value, frozen=True):
    """The finding that speaks against a `review` request, as opposed to a mere doubt."""

    check: str
    message: str


class AuditSummary(Value, frozen=True):
    verdict: Verdict
    purpose: Purpose
    headline: str
    digest: str
    contested: bool = False


class Audit(Value, frozen=True, omit_defaults=False):
    verdict: Verdict
    purpose: Purpose
    # The leading reason for the verdict.
    headline: str
    checks: tuple[Check, ...]
    names: tuple[NameFinding, ...]
    # Changes whenever anything above, the request or its Node's identity does.
    digest: str
    # Set once the audit goes on record.
    timing: AuditTiming | None = None
    at: datetime | None = None

    @property
    def timing_note(self) -> str:
        return timing_note(self.timing, self.at)

    def dated(self, by_joinwatch: bool) -> "Audit":
        """Fills in the timing of an audit that the first release stored without one.

        That release audited its own decisions as it made them. For others, the timing is unknown.
        """
        if self.timing:
            return self
        return self.made(AuditTiming.AT_THE_TIME if by_joinwatch else AuditTiming.UNKNOWN, None)

    def made(self, timing: AuditTiming, at: datetime | None) -> "Audit":
        return replace(self, timing=timing, at=at)

    @property
    def contested(self) -> bool:
        """Another requestor asks for the same first certificate, so a person must choose."""
        return any(check.id == RIVALS_CHECK for check in self.checks)

    @property
    def for_another_signer(self) -> bool:
        return any(check.id == "signer" and check.result is Result.BLOCKED for check in self.checks)

    @property
    def summary(self) -> AuditSummary:
        return AuditSummary(self.verdict, self.purpose, self.headline, self.digest, self.contested)
