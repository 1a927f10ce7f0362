"""How far a decided request has come: approved, issued and, for a join, registered and Ready."""

from msgspec.structs import replace

from joinwatch.model.causes import Cause
from joinwatch.model.nodes import Node
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind, Request, State
from joinwatch.model.value import Value
from joinwatch.view.evidence import registered_after
from joinwatch.view.lineage import KUBELET_WAIT
from joinwatch.view.reader import ViewReader
from joinwatch.web.presenters.node_problems import problems_of_node
from joinwatch.workflows.protocols import ClusterReader

_STEPS = ("Approved", "Issued", "Registered", "Ready")
_AWAITED = (
    "Waiting for the signer to issue the certificate.",
    "Waiting for the kubelet to register its Node.",
    "Waiting for the Node to report Ready.",
    "The node is Ready.",
)
_ISSUED = "The certificate was issued."
_NODE_WAS_THERE = (
    "The certificate was issued. The Node existed before it, so joinwatch cannot tell whether a "
    "kubelet uses it."
)
# These judge an approval, and hold up no node.
_NO_OBSTACLES = (Cause.UNSAFE_APPROVAL, Cause("unreviewed-approval"))


class Progress(Value, frozen=True):
    reached: int
    note: str
    steps: tuple[str, ...] = _STEPS
    # Whether the next step can still come.
    under_way: bool = False
    # The node's open root causes, while it is under way.
    problems: tuple[Problem, ...] = ()

    @property
    def word(self) -> str:
        return self.steps[self.reached - 1]

    @property
    def complete(self) -> bool:
        return self.reached == len(self.steps)


def progress_of(cluster: ClusterReader, request: Request) -> Progress | None:
    progress = steps_of(cluster.view, request)
    if progress is None or not progress.under_way or request.node is None:
        return progress
    found = problems_of_node(cluster, request.node)
    return replace(progress, problems=obstacles(found, request))


def obstacles(problems: list[Problem], request: Request) -> tuple[Problem, ...]:
    """Leaves out those about a request's wait for approval, and about the other certificate."""
    own = [
        each
        for each in problems
        if each.request_uid is None and each.kind in (None, request.kind)
        if each.node and each.cause not in _NO_OBSTACLES
    ]
    named = {each.caused_by for each in own}
    roots = [each for each in problems if each.cause in named and (each in own or not each.node)]
    explained = {root.cause for root in roots}
    rest = [each for each in own if each not in roots and each.caused_by not in explained]
    return (*roots, *rest)


def steps_of(view: ViewReader, request: Request) -> Progress | None:
    """None unless it is a kubelet's request that was approved and not refused by the signer."""
    if request.kind is Kind.OTHER or request.state not in (State.APPROVED, State.ISSUED):
        return None
    node = _node_after(view, request)
    joins = request.is_bootstrap and (node is None or registered_after(view, node, request))
    steps = _STEPS if joins else _STEPS[:2]
    if request.end_unknown:
        note = "The request is gone, and whether a certificate was issued is unknown."
        return Progress(1, note, steps)
    if not request.issued and request.deleted_at:
        return Progress(1, "The request was deleted before joinwatch saw a certificate.", steps)
    if not request.issued:
        return Progress(1, _AWAITED[0], steps, under_way=True)
    if not joins and request.is_bootstrap:
        return Progress(2, _NODE_WAS_THERE, steps)
    if not joins:
        ready = node is not None and node.deleted_at is None and node.is_ready
        return Progress(2, f"{_ISSUED} {_AWAITED[-1]}" if ready else _ISSUED, steps)
    if node and node.deleted_at:
        return Progress(4 if node.first_ready_at else 3, "That Node has since been deleted.")
    reached = 2 if node is None else 4 if node.is_ready else 3
    return Progress(reached, _AWAITED[reached - 1], under_way=reached < len(_STEPS))


def _node_after(view: ViewReader, request: Request) -> Node | None:
    """The Node that had the name once the request was approved, even if it has since gone."""
    departed = view.nodes.departed.get(request.node or "")
    if departed and departed.deleted_at and request.decision:
        # A Node that is deleted soon after the approval makes way for the new machine.
        stayed = departed.deleted_at - request.decision.at > KUBELET_WAIT
        if stayed or registered_after(view, departed, request):
            return departed
    return view.nodes.get(request.node or "")
