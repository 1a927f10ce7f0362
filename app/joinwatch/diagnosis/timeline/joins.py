"""Folds a name's Nodes and requests into attempts to join. Folding one twice changes nothing."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from joinwatch.model.inventory import Host, Machine
from joinwatch.model.names import NODE_USER_PREFIX
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Kind, Request, State
from joinwatch.model.timeline import Exchange, Join, Purpose
from joinwatch.view.lineage import KUBELET_WAIT

# A Ready transition counts as the first if it is this close to registration or to when we saw it.
PROMPT = timedelta(minutes=10)
# A waiting kubelet asks again within the hour, so a request after this long starts afresh.
SILENCE = timedelta(days=1)
# A first serving request that comes later than this could be a renewal.
_SERVING_WITHIN = timedelta(hours=1)
# A Machine older than this has probably carried an earlier Node that we never saw.
_BOOT_WITHIN = timedelta(days=7)
# Of two rivals, the join follows the one that has got further.
_PROSPECTS = {
    State.DENIED: 0,
    State.FAILED: 0,
    State.PENDING: 1,
    State.APPROVED: 2,
    State.ISSUED: 2,
}
_EPOCH = datetime.fromtimestamp(0, UTC)


def fold(known: Iterable[Join], news: Iterable[Node | Request], at: datetime) -> list[Join]:
    """The attempts of one name, oldest first."""
    joins = sorted(known, key=_order)
    ordered = sorted(news, key=_natural_order)
    if any(isinstance(each, Request) and each.state is State.DENIED for each in ordered):
        # A request that still waits takes the place of its denied rival, even of a later one.
        ordered += [each for each in ordered if isinstance(each, Request) and _awaited(each)]
    for value in ordered:
        if isinstance(value, Node):
            _take_node(joins, value, at)
        elif value.content.defect or value.node is None:
            continue
        elif value.is_bootstrap:
            _take_bootstrap(joins, value, value.node)
        elif value.kind is Kind.SERVING and value.requestor == NODE_USER_PREFIX + value.node:
            _take_serving(joins, value)
    return _related(joins)


def with_inventory(
    joins: list[Join], machines: Sequence[Machine], hosts: Sequence[Host]
) -> list[Join]:
    """Give each attempt the Machine and the host that were made ready just before it."""
    if not machines and not hosts:
        return joins
    made = [machine.created_at for machine in machines]
    provisioned = [host.provisioned_at for host in hosts if host.provisioned_at]
    result, previous = [], _EPOCH
    for join in joins:
        appeared = _appeared(join)
        after = max(previous, appeared - _BOOT_WITHIN)
        machine_at = join.machine_at or _latest(made, after, appeared)
        host_at = join.host_at or _latest(provisioned, after, appeared)
        pool = join.pool or next((m.pool for m in machines if m.created_at == machine_at), "")
        result.append(replace(join, machine_at=machine_at, host_at=host_at, pool=pool))
        previous = appeared
    return result


def issue_time(request: Request) -> datetime | None:
    if not request.issued:
        return None
    written = request.certificate and request.certificate.issued_at
    decided = request.decision.at if request.decision else request.created_at
    return max(written or decided, decided)


def _latest(moments: list[datetime], after: datetime, until: datetime) -> datetime | None:
    return max((moment for moment in moments if after < moment <= until), default=None)


def _appeared(join: Join) -> datetime:
    return join.appeared_at or join.started_at


def _order(join: Join) -> tuple[datetime, bool]:
    return _appeared(join), join.ended_at is None


def _natural_order(value: Node | Request) -> tuple[datetime, int, int]:
    """The cluster's times are whole seconds, so ties go by the order of the stages."""
    if isinstance(value, Node):
        return value.created_at, 1, value.deleted_at is None
    before_node = value.is_bootstrap and not _awaited(value)
    return value.created_at, 0 if before_node else 2, value.position


def _awaited(request: Request) -> bool:
    return request.waiting and not request.superseded


def _take_node(joins: list[Join], node: Node, at: datetime) -> None:
    index = next((i for i, join in enumerate(joins) if join.key == node.uid), None)
    if index is None:
        joins[:] = _related(joins)
        index = sum(_appeared(join) <= node.created_at for join in joins) - 1
        if index < 0 or joins[index].registered_at or joins[index].ended_at:
            index += 1
            joins.insert(index, Join(node.name, node.uid))
        watched = at - node.created_at <= PROMPT
        joins[index] = replace(
            joins[index], key=node.uid, registered_at=node.created_at, watched=watched
        )
    join = joins[index]
    if join.ready_at is None and node.first_ready_at:
        # The kubelet writes this time, by its own clock.
        ready_at = max(min(node.first_ready_at, at), node.created_at)
        witnessed = join.watched and at - ready_at <= PROMPT
        inferred = not witnessed and ready_at - node.created_at > PROMPT
        join = replace(join, ready_at=ready_at, ready_inferred=inferred)
    joins[index] = replace(join, ended_at=node.deleted_at) if node.deleted_at else join


def _take_bootstrap(joins: list[Join], request: Request, name: str) -> None:
    own = [i for i, j in enumerate(joins) if j.client and j.client.request_uid == request.uid]
    if fitting := own or [i for i, join in enumerate(joins) if _is_part_of(join, request)]:
        join = joins[fitting[0]]
        client = _with(join.client, request, settled=join.registered_at is not None)
        joins[fitting[0]] = replace(join, client=client)
        return
    joins.append(Join(name, request.uid, client=_with(None, request, settled=False)))
    joins.sort(key=_order)


def _is_part_of(join: Join, request: Request) -> bool:
    filed, client = request.created_at, join.client
    if join.registered_at and filed > join.registered_at:
        return False
    if filed == join.registered_at and _awaited(request):
        return False
    if client and filed > (client.issued_at or client.last_at + SILENCE):
        return False
    return (issue_time(request) or filed) >= _appeared(join) - SILENCE


def _take_serving(joins: list[Join], request: Request) -> None:
    filed = request.created_at
    for index in reversed(range(len(joins))):
        join = joins[index]
        able_at = (join.client and join.client.issued_at) or join.registered_at
        if able_at is None or able_at > filed:
            continue
        if join.serving and _renews(request, join.serving):
            return
        if join.serving:
            closes = join.serving.issued_at or join.serving.last_at + SILENCE
        else:
            closes = (join.registered_at or able_at) + _SERVING_WITHIN
        if filed <= closes and (join.ended_at is None or filed <= join.ended_at):
            joins[index] = replace(join, serving=_with(join.serving, request, settled=False))
        return


def _renews(request: Request, first: Exchange) -> bool:
    """Times are whole seconds. A request from the second of the issue is taken to follow it."""
    later = request.uid != first.request_uid and request.order > (
        first.last_at,
        first.last_position,
    )
    return later and first.issued_at is not None and request.created_at >= first.issued_at


def _are_rivals(asked: Exchange, request: Request) -> bool:
    others = asked.requestor not in ("", request.requestor) and not request.superseded
    return others and abs(request.created_at - asked.last_at) < KUBELET_WAIT


def _with(old: Exchange | None, request: Request, settled: bool) -> Exchange:
    """A kubelet holds only its newest key, unless its Node shows that it used an older one."""
    new = Exchange(
        first_at=min(old.first_at, request.created_at) if old else request.created_at,
        last_at=request.created_at,
        last_position=request.position,
        tries=1,
        request_uid=request.uid,
        state=request.state,
        decided_at=request.decision.at if request.decision else None,
        issued_at=issue_time(request),
        dropped_at=None if request.issued else request.deleted_at,
        end_unknown=request.end_unknown,
        requestor=request.requestor if request.is_bootstrap else "",
    )
    if old is None:
        return new
    last = (old.last_at, old.last_position)
    newer = request.order > last
    decisive = newer or request.uid == old.request_uid
    if _are_rivals(old, request) and _PROSPECTS[new.state] != _PROSPECTS[old.state]:
        decisive = _PROSPECTS[new.state] > _PROSPECTS[old.state]
    if (settled or request.order == last) and bool(old.issued_at) != request.issued:
        decisive = request.issued
    last_at, last_position = max(last, request.order)
    return replace(
        new if decisive else old,
        first_at=new.first_at,
        last_at=last_at,
        last_position=last_position,
        tries=old.tries + newer,
    )


def _related(joins: list[Join]) -> list[Join]:
    """Work out each attempt's purpose and end from its neighbours."""
    result = []
    life: Join | None = None
    for index, join in enumerate(joins):
        purpose, ended_at = Purpose.REJOIN if life else Purpose.JOIN, join.ended_at
        later = joins[index + 1 :]
        if join.registered_at:
            life = join
            ended_at = ended_at or next((j.registered_at for j in later if j.registered_at), None)
        else:
            # We may see a deletion late, so a certificate issued just before it is for a rejoin.
            used_at = (
                join.client.issued_at + PROMPT if join.client and join.client.issued_at else None
            )
            if life and (life.ended_at is None or (used_at and used_at < life.ended_at)):
                purpose, ended_at = Purpose.REBOOTSTRAP, ended_at or life.ended_at
            ended_at = ended_at or (_appeared(later[0]) if later else None)
        if purpose is Purpose.JOIN:
            # Earlier attempts may no longer be loaded.
            purpose = join.purpose
        result.append(replace(join, purpose=purpose, ended_at=ended_at))
    return result
