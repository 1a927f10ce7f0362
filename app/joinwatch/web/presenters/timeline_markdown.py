"""A node's timeline as Markdown, for an incident report.

Whatever may hold text from the cluster goes in a code span. Backslash escapes would not do: many
renderers still make links of addresses and notify an @name. Tables hold only our own words,
because a `|` ends a cell even inside a code span.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from joinwatch.model.problems import Problem
from joinwatch.model.text import counted, printable
from joinwatch.model.timeline import Attempt, Span, Timeline
from joinwatch.web.charts.axis import taken
from joinwatch.web.presenters.words import utc


def literal(text: str) -> str:
    text = printable(text).strip() or "-"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def as_markdown(
    cluster: str, timeline: Timeline, problems: Sequence[Problem], at: datetime, current: bool
) -> str:
    """`current` is false if joinwatch cannot see the cluster's present state."""
    summary = timeline.summary
    since = f", since {utc(summary.since)}" if summary.since else ""
    stage = "Stage" if current else "joinwatch cannot see the cluster now. Stage when last seen"
    blocks = [
        f"# Timeline of {literal(summary.name)}",
        f"Cluster {literal(cluster)}, as of {utc(at)}. {stage}: **{summary.stage.label}**{since}.",
        *_section("Open problems", [_problem(problem) for problem in problems]),
    ]
    for attempt in timeline.attempts:
        blocks += _attempt(attempt, at)
    blocks += _section(
        "History",
        [
            f"{utc(item.at)}{' (inferred)' * item.inferred}: {literal(item.message)}"
            for item in timeline.items
        ],
    )
    if timeline.requests_left_out:
        blocks.append(f"Not listed: {counted(timeline.requests_left_out, 'more request')}.")
    blocks += _section(
        "When joinwatch was not watching",
        [
            f"{utc(spell.started_at)} to {utc(spell.ended_at) if spell.ended_at else 'now'}: "
            + literal(spell.reason)
            for spell in timeline.blind_spells
        ],
    )
    return "\n\n".join(blocks) + "\n"


def _section(title: str, items: list[str]) -> list[str]:
    return [f"## {title}", "\n".join(f"- {item}" for item in items)] if items else []


def _problem(problem: Problem) -> str:
    notes = (
        ", cluster-wide" * (problem.node is None)
        + ", as last seen" * problem.stale
        + ", named only by an unauthenticated caller" * problem.claimed
    )
    return (
        f"{literal(problem.cause)}, since {utc(problem.since)}{notes}: {literal(problem.summary)}"
    )


def _attempt(attempt: Attempt, at: datetime) -> Iterator[str]:
    yield f"## Attempt {attempt.number}: {attempt.join.purpose}"
    rows = [
        f"| {span.step.label} | {utc(span.start)} | {_took(span, at)}"
        f"{' (longest)' * (span == attempt.longest)} |"
        for span in attempt.spans
    ]
    if rows:
        yield "\n".join(["| Step | Began | Took |", "|---|---|---|", *rows])
    deciders = {"client": attempt.client_decided_by, "serving": attempt.serving_decided_by}
    for kind, decider in deciders.items():
        if decider:
            yield f"The {kind} request was decided by {literal(decider)}."


def _took(span: Span, at: datetime) -> str:
    length = taken(span.seconds(at)).replace("<", "under ")
    if span.inferred:
        return f"at most {length} (inferred)"
    return length + (", unfinished" if span.failed else " so far" if span.end is None else "")
