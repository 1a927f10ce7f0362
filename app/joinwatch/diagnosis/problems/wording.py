"""Sentences and commands that several rules share. Text from the cluster is escaped in both."""

import shlex
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache

from joinwatch.diagnosis.definition import CauseDefinition
from joinwatch.diagnosis.problems.context import Context, Wait
from joinwatch.model.audit import Verdict
from joinwatch.model.causes import Cause
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind, Request
from joinwatch.model.text import printable
from joinwatch.model.value import rfc3339

_NAMED = 5

Step = tuple[str, str]


def problem(
    cause: Cause,
    node: str | None,
    since: datetime,
    summary: str,
    evidence: Iterable[str],
    step: Step,
    *,
    request: Request | None = None,
    kind: Kind | None = None,
    subject: str = "",
    claimed: bool = False,
) -> Problem:
    return Problem(
        cause=cause,
        node=node and printable(node, 253),
        since=since,
        summary=printable(summary),
        evidence=tuple(map(printable, filter(None, evidence))),
        next_step=printable(step[0]),
        command=step[1],
        request_uid=request.uid if request and request.waiting else None,
        kind=kind or (request.kind if request else None),
        subject=printable(subject, 400),
        claimed=claimed,
    )


def about_wait(
    cause: Cause, wait: Wait, summary: str, step: Step, *evidence: str, subject: str = ""
) -> Problem:
    lines = (*evidence, *waiting(wait))
    return problem(
        cause, wait.node, wait.since, summary, lines, step, request=wait.request, subject=subject
    )


def waiting(wait: Wait) -> tuple[str, str]:
    request = wait.request
    return (
        f"{request.requestor} filed {request.name} at {rfc3339(request.created_at)}; it waits.",
        f"Its audit says {wait.audit.verdict}: {wait.audit.headline}",
    )


def listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + rest if names else "none"


def command(words: Sequence[str], name: str | None = None, flags: Sequence[str] = ()) -> str:
    """A name that starts with a dash goes last, after `--`, where it cannot be a flag."""
    if name is None:
        parts = [*words, *flags]
    elif name.startswith("-"):
        parts = [*words, *flags, "--", name]
    else:
        parts = [*words, name, *flags]
    return " ".join(map(_quoted, parts))


@lru_cache(maxsize=64)
def _quoted(word: str) -> str:
    return shlex.quote(printable(word, 20_000))


def kubectl(context: Context, words: str, name: str | None = None, *flags: str) -> str:
    return command([context.platform.kubectl, *words.split()], name, flags)


def joinwatch(context: Context, verb: str, request: Request | None = None) -> str:
    if request and not request.name.isprintable():
        verb, request = "backlog", None
    # A dump's name is not that of the cluster on which the command must run.
    where = [] if context.view.dump else ["--cluster", context.view.name]
    return command(["joinwatch", verb], request.name if request else None, where)


def advised(context: Context, cause: CauseDefinition) -> Step:
    """The cause's advice for this platform, with the command that needs no facts."""
    advice = cause.advice_on(context.platform)
    return advice.next_step, advice.commands[-1].format_map(context.platform.commands)


def decide(context: Context, wait: Wait, first: str = "") -> Step:
    """Advises a decision through joinwatch, which audits the request again before approving."""
    if wait.audit.contested and wait.audit.verdict is not Verdict.BLOCKED:
        # `first` may say that only the newest counts, which is not true of rivals.
        text = "Another requestor asks in this name too. Find out which is the real machine."
        return f"{text} Deny the other's request.", joinwatch(context, "backlog")
    if wait.looks_honest:
        text = "Approve its newest request; joinwatch audits it again first."
    elif wait.audit.verdict is Verdict.BLOCKED:
        text = "Do not approve its request: the audit blocks it. Find out what filed it."
    else:
        text = "Read the audit of its request. Approving it needs a written reason."
    verb = "approve" if wait.looks_honest else "show"
    return f"{first} {text}".strip(), joinwatch(context, verb, wait.request)
