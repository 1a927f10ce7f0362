"""How a bulk job reads, and the way back to the backlog that it came from."""

from collections import Counter
from collections.abc import Mapping
from urllib.parse import parse_qsl

from aiohttp import web

from joinwatch.model.jobs import Job, JobReport, JobState, Standing
from joinwatch.model.ledger import Action
from joinwatch.web.presenters.words import Look

_VERBS = {Action.APPROVE: "approved", Action.DENY: "denied", Action.DELETE: "deleted"}
_BACKLOG_VIEW = ("q", "kind", "purpose", "verdict", "sort", "page")

TITLES = {
    Action.APPROVE: "Approve",
    Action.DENY: "Clear superseded",
    Action.DELETE: "Delete superseded",
}
STATE_LOOKS = {
    JobState.RUNNING: Look("Running", "info", "clock"),
    JobState.FINISHED: Look("Finished", "neutral", "ok"),
    JobState.STOPPED: Look("Stopped", "warn", "pause"),
    JobState.CUT_OFF: Look("Cut off", "warn", "warn"),
}


def verb_of(action: Action) -> str:
    return _VERBS[action]


def standing_looks(job: Job) -> dict[Standing, Look]:
    verb = verb_of(job.action)
    return {
        Standing.DONE: Look(verb.capitalize(), "ok", "ok"),
        Standing.IN_DOUBT: Look("Not known yet", "warn", "unknown"),
        Standing.UNKNOWN: Look("Unknown", "warn", "unknown"),
        Standing.AWAITING_SECOND: Look("First of two", "warn", "clock"),
        Standing.REFUSED: Look(f"Not {verb}", "bad", "bad"),
        Standing.NOT_TRIED: Look("Not tried", "neutral", "neutral"),
        Standing.TO_DO: Look("In progress", "info", "clock"),
    }


def counts_of(report: JobReport) -> Counter[Standing]:
    return Counter(row.standing for row in report.rows)


def headline(job: Job, counts: Counter[Standing]) -> str:
    """A doubt is counted apart, so that "0 of 2 approved" never stands for it."""
    done, verb = counts[Standing.DONE], verb_of(job.action)
    requests = f"{job.total:,} request{'s' * (job.total != 1)}"
    doubts = [
        f"{counts[standing]:,} {words}"
        for standing, words in ((Standing.IN_DOUBT, "not known yet"), (Standing.UNKNOWN, "unknown"))
        if counts[standing]
    ]
    if doubts:
        return f"Of {requests}: " + ", ".join([f"{done:,} {verb}"] * bool(done) + doubts)
    if job.state is JobState.RUNNING:
        return f"{done:,} of {requests} {verb} so far"
    return f"{done:,} of {requests} {verb}"


def backlog_view(request: web.Request) -> dict[str, str]:
    """The backlog's filters, order and page, which these pages pass along as `back`."""
    return backlog_view_of(dict(parse_qsl(request.query.get("back", ""))))


def backlog_view_of(query: Mapping[str, str]) -> dict[str, str]:
    return {name: query[name] for name in _BACKLOG_VIEW if query.get(name)}
