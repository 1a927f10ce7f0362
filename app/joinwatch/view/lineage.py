"""Which of a node's requests replace each other, and which are rivals."""

from datetime import timedelta

from joinwatch.model.names import BOOTSTRAP_USER_PREFIX
from joinwatch.model.requests import Kind, Request, State

# How long a kubelet waits on one request, with a minute to spare.
KUBELET_WAIT = timedelta(minutes=16)
_ONE_SHOT_WAIT = timedelta(minutes=61)

# The node, the kind, the requestor, and whether the requests are blocked.
Lineage = tuple[str, Kind, str, bool]


def lineage(request: Request) -> Lineage | None:
    """Requests of one lineage may come from one kubelet, which waits on the newest alone.

    A malformed or blocked request, or one from somebody else, must not push an honest one aside.
    """
    if request.node is None or request.kind is Kind.OTHER or request.content.defect:
        return None
    any_token = request.requestor.startswith(BOOTSTRAP_USER_PREFIX) and not request.unexpected_token
    requestor = BOOTSTRAP_USER_PREFIX if any_token else request.requestor
    return request.node, request.kind, requestor, request.blocked_on_arrival


def patience(request: Request) -> timedelta:
    """How long the kubelet that filed it may go on waiting for it."""
    return _ONE_SHOT_WAIT if request.name.startswith("node-csr-") else KUBELET_WAIT


def supersedes(new: Request, old: Request) -> bool:
    """Whether `new` replaces `old`, which was filed no later."""
    ours, theirs = lineage(new), lineage(old)
    if ours is None or theirs is None or ours[:3] != theirs[:3]:
        return False
    if new.blocked_on_arrival and not old.blocked_on_arrival:
        return False
    if old.blocked_on_arrival or not _compete(new, old):
        return True
    # Another token may be another machine. Only a denial leaves the older request standing.
    return not new.waiting and new.state is not State.DENIED


def is_rival(other: Request, request: Request) -> bool:
    """Whether `other` asks for the same first certificate, or got it while `request` waited."""
    if other.superseded or not _compete(other, request):
        return False
    decision = other.decision
    return other.waiting or bool(
        decision and decision.approved and decision.at >= request.created_at
    )


def _compete(one: Request, other: Request) -> bool:
    if not (one.is_bootstrap and other.is_bootstrap) or one.requestor == other.requestor:
        return False
    first, second = (one, other) if one.order <= other.order else (other, one)
    return second.created_at - first.created_at < patience(first)
