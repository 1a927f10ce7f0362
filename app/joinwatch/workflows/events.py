"""What workflows publish. The view's events are in view/events.py."""

from joinwatch.model.audit import Audit, AuditSummary
from joinwatch.model.ledger import Outcome
from joinwatch.model.requests import Request
from joinwatch.model.value import Value


class Audited(Value, frozen=True):
    """A request that a kubelet waits on was audited, whether or not the result changed."""

    request: Request
    audit: Audit


class AuditChanged(Value, frozen=True):
    """A waiting request has its first audit, or one that differs from the last."""

    request: Request
    summary: AuditSummary


class AuditsOutdated(Value, frozen=True):
    """`Auditor.summary` may now give another answer for a request of each of these nodes."""

    nodes: tuple[str | None, ...]


class IntentRecorded(Value, frozen=True):
    """The ledger has a decision's intent, and the write to the cluster is next."""

    request_uid: str
    intent_id: str
    audit: Audit


class Decided(Value, frozen=True):
    """This replica approved or denied a request."""

    request: Request
    outcome: Outcome
    # As written in the request's condition.
    message: str


class CallsSeen(Value, frozen=True):
    """The API server's audit events showed calls that bear on a join."""


class PodsWanted(Value, frozen=True):
    """The nodes whose pods the rules asked for in their last pass."""

    nodes: tuple[str, ...]


class OutsideApprovalsChanged(Value, frozen=True):
    """The ledger shows that an approval was acknowledged, or that it only imitated ours."""


class ProblemsChanged(Value, frozen=True):
    """A problem opened, closed or changed, or the rules can see more or less than before."""

    open: int


class BeganLeading(Value, frozen=True):
    """This replica may now act for the cluster. Another may have done so until now."""


class StoreChanged(Value, frozen=True):
    """The ledger, the pause or the declarations may have changed, or the store cannot be read."""
