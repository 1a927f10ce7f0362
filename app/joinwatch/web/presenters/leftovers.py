"""Backlog rows that hold only superseded requests, and what became of the request after them."""

from joinwatch.model.requests import Request
from joinwatch.model.value import Value
from joinwatch.view.backlog import BacklogRow
from joinwatch.view.reader import ViewReader


class Leftovers(Value, frozen=True):
    group: BacklogRow
    # The request that followed them, while the cluster still has it.
    successor: Request | None
    # A later request got its certificate. We know that also once Kubernetes has deleted it.
    done: bool


def leftovers_of(view: ViewReader, group: BacklogRow) -> Leftovers:
    node, last = group.node or "", group.newest
    later = (
        each
        for each in view.requests.latest_of_node(node)
        if each.kind is group.kind and not each.waiting and each.order > last.order
    )
    held = view.certificates.get((node, group.kind))
    done = held is not None and (held.requested_at, held.position) > last.order
    return Leftovers(group, max(later, key=lambda each: each.order, default=None), done)
