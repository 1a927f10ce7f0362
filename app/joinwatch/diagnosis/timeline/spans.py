"""The steps of a join as spans of time, and what is usual across a fleet."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from statistics import median

from joinwatch.model.requests import State
from joinwatch.model.timeline import Exchange, Join, Purpose, Span, Step, StepStatistics


def spans_of(join: Join) -> tuple[Span, ...]:
    return tuple(_spans(join))


def until_ready(join: Join) -> Span:
    own = [span for span in spans_of(join) if not span.step.serving]
    # Of a Node that we found later we know neither when it began nor whether it was ever Ready.
    unseen = join.client is None and not join.watched
    if join.ready_at:
        return Span(Step.READY, join.started_at, join.ready_at, join.ready_inferred or unseen)
    inferred = any(span.inferred for span in own)
    return Span(Step.READY, join.started_at, None, inferred, any(span.failed for span in own))


def with_serving(join: Join, ready: Span) -> Span:
    """Extends the span until Ready to the serving certificate, if the kubelet asked for one."""
    if join.serving is None or ready.end is None:
        return ready
    last = spans_of(join)[-1]
    end = last.end and max(last.end, ready.end)
    return Span(last.step, ready.start, end, ready.inferred or last.inferred, last.failed)


def longest(spans: Iterable[Span], at: datetime) -> Span | None:
    """An inferred span is only an upper bound, so it is never called the longest."""
    measured = [span for span in spans if not span.inferred and span.seconds(at) > 0]
    return max(measured, key=lambda span: span.seconds(at), default=None)


def statistics(spans: Iterable[Span]) -> list[StepStatistics]:
    """Counts only the steps that reached their milestone at a known time."""
    taken: defaultdict[Step, list[float]] = defaultdict(list)
    for span in spans:
        if span.end and not span.inferred and not span.failed:
            taken[span.step].append((span.end - span.start).total_seconds())
    return [
        StepStatistics(step, len(times), median(times), p95(times))
        for step in Step
        if (times := sorted(taken[step]))
    ]


def p95(ordered: list[float]) -> float:
    return ordered[math.ceil(0.95 * len(ordered)) - 1]


def _span(step: Step, start: datetime, end: datetime | None, cut: datetime | None) -> Span:
    """`cut` ends a step that never finished. Clocks differ, so a negative length becomes zero."""
    finish = end or cut
    return Span(step, start, finish and max(start, finish), failed=end is None and cut is not None)


def _spans(join: Join) -> Iterator[Span]:
    client, registered_at, ended_at = join.client, join.registered_at, join.ended_at
    # Metal3 provisions a host for its Machine; elsewhere the host is there first.
    prepared = sorted(at for at in (join.host_at, join.machine_at) if at)
    if len(prepared) == 2:
        yield Span(Step.HOST, prepared[0], prepared[1])
    if prepared:
        boot = _span(Step.MACHINE, prepared[-1], join.appeared_at, ended_at)
        # Without its request, the time to registration may hide a wait for approval.
        unseen = registered_at is not None and client is None and not join.watched
        yield Span(boot.step, boot.start, boot.end, inferred=unseen, failed=boot.failed)
    if client:
        cut = registered_at or ended_at
        yield from _exchange(client, Step.CLIENT_APPROVAL, Step.CLIENT_SIGNING, cut)
        if client.issued_at and join.purpose is not Purpose.REBOOTSTRAP:
            yield _span(Step.REGISTRATION, client.issued_at, registered_at, ended_at)
    if registered_at and join.ready_at:
        yield Span(Step.READY, registered_at, join.ready_at, inferred=join.ready_inferred)
    elif registered_at:
        yield Span(Step.READY, registered_at, ended_at, not join.watched, ended_at is not None)
    if join.serving:
        if registered_at:
            yield _span(Step.SERVING_REQUEST, registered_at, join.serving.first_at, None)
        yield from _exchange(join.serving, Step.SERVING_APPROVAL, Step.SERVING_SIGNING, ended_at)


def _unseen(asked: Exchange, approval: Step, signing: Step, by: datetime) -> list[Span]:
    """The last step that we saw begin was over `by` then. We cannot say that it failed."""
    if asked.decided_at is None:
        return [Span(approval, asked.first_at, max(asked.first_at, by), inferred=True)]
    return [
        _span(approval, asked.first_at, asked.decided_at, None),
        Span(signing, asked.decided_at, max(asked.decided_at, by), inferred=True),
    ]


def _exchange(asked: Exchange, approval: Step, signing: Step, cut: datetime | None) -> list[Span]:
    if asked.end_unknown and asked.dropped_at:
        return _unseen(asked, approval, signing, min(asked.dropped_at, cut or asked.dropped_at))
    cut = asked.dropped_at or cut
    if asked.decided_at is None or asked.state is State.DENIED:
        return [_span(approval, asked.first_at, None, asked.decided_at or cut)]
    cut = asked.decided_at if asked.state is State.FAILED else cut
    return [
        _span(approval, asked.first_at, asked.decided_at, None),
        _span(signing, asked.decided_at, asked.issued_at, cut),
    ]
