"""What the audit of one request found."""

from enum import StrEnum

from joinwatch.model.value import Value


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


class AuditSummary(Value, frozen=True):
    verdict: Verdict
    purpose: Purpose
    headline: str
    digest: str


class Audit(Value, frozen=True, omit_defaults=False):
    verdict: Verdict
    purpose: Purpose
    # The leading reason for the verdict.
    headline: str
    checks: tuple[Check, ...]
    names: tuple[NameFinding, ...]
    # Changes whenever anything above, the request or its Node's identity does.
    digest: str

    @property
    def summary(self) -> AuditSummary:
        return AuditSummary(self.verdict, self.purpose, self.headline, self.digest)
