"""Deciding many requests: the exact list first, then what came of each."""

from collections import Counter
from functools import partial

from aiohttp import web

from joinwatch.model.decisions import MAX_BULK, MAX_REASON, Answer, written_reason
from joinwatch.model.errors import InvalidInputError, UnavailableError
from joinwatch.web.context import actor_of, cluster_of
from joinwatch.web.form_fields import REASON_TOO_LONG, read_form, required, uid_in
from joinwatch.web.presenters.backlog import rows_of_any_verdict, selection_of
from joinwatch.web.presenters.bulk import split_for_approval
from joinwatch.web.presenters.candidates import Candidate, candidates_of_uids, why_buttons_are_off
from joinwatch.web.rendering import render_long
from joinwatch.workflows.decisions.bulk import abandoned, approve_all, clear_superseded

routes = web.RouteTableDef()


@routes.get("/clusters/{cluster}/backlog/approve")
async def preview_approvals(request: web.Request) -> web.Response:
    cluster = cluster_of(request)
    if request.query.get("scope") == "picked":
        candidates = candidates_of_uids(cluster, request.query.getall("pick", []))
    else:
        wanted = selection_of(request)
        rows = await rows_of_any_verdict(cluster, wanted)
        candidates = [row.lead for row in rows if row.lead_matches]
    return await _preview(request, candidates)


@routes.post("/clusters/{cluster}/backlog/approve")
async def approve_previewed(request: web.Request) -> web.Response:
    cluster, form = cluster_of(request), await read_form(request)
    ready, review = _digests(form, "ready"), _digests(form, "review")
    with_review = required(form, "take", "ready", "all") == "all"
    reason, trouble = form.get("reason", ""), None
    if len(reason) > MAX_REASON:
        trouble = REASON_TOO_LONG
    elif with_review and not written_reason(reason):
        trouble = "Requests that need review need a written reason, so nothing was approved."
    else:
        try:
            actor = await actor_of(request, cluster)
        except UnavailableError as error:
            trouble = f"Nothing was approved: {error}"
    if trouble:
        return await _preview(
            request, candidates_of_uids(cluster, [*ready, *review]), reason, trouble
        )
    digests = ready | review if with_review else ready
    again = partial(actor_of, request, cluster)
    answers = await approve_all(cluster.decider, actor, list(digests), reason, digests, again)
    return await _report(request, answers, "approved", reason)


@routes.get("/clusters/{cluster}/backlog/clear")
async def preview_clearing(request: web.Request) -> web.Response:
    cluster = cluster_of(request)
    off = await why_buttons_are_off(request, cluster)
    found = abandoned(cluster.view)
    allowed = [each for each in found if not off[each.kind]]
    context = {
        "requests": allowed[:MAX_BULK],
        "beyond": max(0, len(allowed) - MAX_BULK),
        "off": sorted({why for each in found if (why := off[each.kind])}),
    }
    return await render_long(request, "bulk/clear.html", context)


@routes.post("/clusters/{cluster}/backlog/clear")
async def clear_previewed(request: web.Request) -> web.Response:
    cluster, form = cluster_of(request), await read_form(request)
    uids = list(map(uid_in, required(form, "uids").split()))
    actor = await actor_of(request, cluster)
    again = partial(actor_of, request, cluster)
    answers = await clear_superseded(cluster.decider, cluster.view, actor, uids, again)
    return await _report(request, answers, "denied", skipped=len(set(uids)) - len(answers))


@routes.get("/clusters/{cluster}/backlog/delete")
async def preview_deletion(request: web.Request) -> web.Response:
    cluster = cluster_of(request)
    try:
        why_not = await cluster.deleter.why_not(await actor_of(request, cluster))
    except UnavailableError as error:
        why_not = f"joinwatch cannot tell whether deleting is allowed: {error}."
    context = {"preview": cluster.deleter.preview(), "why_not": why_not}
    return await render_long(request, "bulk/delete.html", context)


@routes.post("/clusters/{cluster}/backlog/delete")
async def delete_previewed(request: web.Request) -> web.Response:
    cluster, form = cluster_of(request), await read_form(request)
    uids = list(map(uid_in, required(form, "uids").split()))
    again = partial(actor_of, request, cluster)
    answers = await cluster.deleter.delete_all(await again(), uids, again)
    return await _report(request, answers, "deleted", skipped=len(set(uids)) - len(answers))


def _digests(form: dict[str, str], field: str) -> dict[str, str]:
    """One field holds them all, which keeps the largest form near half a megabyte."""
    pairs = [item.rpartition(".") for item in form.get(field, "").split()]
    if len(pairs) > MAX_BULK or not all(uid and digest for uid, _, digest in pairs):
        raise InvalidInputError(f"{field}: must be at most {MAX_BULK} pairs of UID and digest")
    return {uid_in(uid): digest for uid, _, digest in pairs}


async def _preview(
    request: web.Request, candidates: list[Candidate], reason: str = "", trouble: str | None = None
) -> web.Response:
    off = await why_buttons_are_off(request, cluster_of(request))
    context = {
        **split_for_approval(candidates, off),
        "reason": reason,
        "two_people": cluster_of(request).two_people.needed,
        "trouble": trouble,
    }
    return await render_long(request, "bulk/preview.html", context, 422 if trouble else 200)


async def _report(
    request: web.Request, answers: list[Answer], verb: str, reason: str = "", skipped: int = 0
) -> web.Response:
    context = {
        "answers": sorted(answers, key=lambda answer: answer.done),
        "done": sum(answer.done for answer in answers),
        "outcomes": Counter(answer.outcome for answer in answers),
        "verb": verb,
        "reason": reason,
        "skipped": skipped,
    }
    return await render_long(request, "bulk/report.html", context)
