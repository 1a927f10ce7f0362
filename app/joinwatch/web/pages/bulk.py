"""Deciding many requests: the exact list first, and then a job that decides them."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from aiohttp import web

from joinwatch.model.decisions import MAX_BULK, MAX_REASON, written_reason
from joinwatch.model.errors import (
    ForbiddenError,
    InDoubtError,
    InvalidInputError,
    JoinwatchError,
    NotFoundError,
    UnavailableError,
)
from joinwatch.model.ledger import Action
from joinwatch.model.requests import Kind
from joinwatch.web import url_state
from joinwatch.web.context import actor_of, caller_of, cluster_of, review_caller
from joinwatch.web.form_fields import REASON_TOO_LONG, read_form, required, uid_in
from joinwatch.web.form_posts import address_of, see_failure, see_other
from joinwatch.web.form_result import FormResult, typed_before
from joinwatch.web.pages.jobs import JOB_ID, see_job
from joinwatch.web.presenters.backlog import rows_of_any_verdict, selection_of
from joinwatch.web.presenters.bulk import split_for_approval
from joinwatch.web.presenters.candidates import candidates_of_uids, why_buttons_are_off
from joinwatch.web.presenters.dropped import dropped_from
from joinwatch.web.presenters.jobs import backlog_view, verb_of
from joinwatch.web.rendering import Links, render_long
from joinwatch.workflows.decisions.bulk import abandoned
from joinwatch.workflows.protocols import JobForm

routes = web.RouteTableDef()


@routes.get("/clusters/{cluster}/backlog/approve")
async def preview_approvals(request: web.Request) -> web.Response:
    cluster = cluster_of(request)
    typed = typed_before(request)
    picked = [*map(uid_in, request.query.getall("pick", [])), *typed.get("uids", "").split()]
    shown = [*map(uid_in, request.query.get("shown", "").split())]
    if request.query.get("scope") == "picked":
        candidates = candidates_of_uids(cluster, picked)
    else:
        wanted = selection_of(request)
        rows = await rows_of_any_verdict(cluster, wanted)
        candidates = [row.lead for row in rows if row.lead_matches]
    listed = {each.request.uid for each in candidates}
    context = {
        **split_for_approval(candidates, await why_buttons_are_off(request, cluster)),
        "dropped": await dropped_from(cluster, picked + shown, listed),
        "reason": typed.get("reason", ""),
        "two_people": cluster.two_people.needed,
    }
    return await _preview(request, "bulk/preview.html", context)


@routes.post("/clusters/{cluster}/backlog/approve")
async def approve_previewed(request: web.Request) -> web.Response:
    form = await read_form(request)
    ready, review = _digests(form, "ready"), _digests(form, "review")
    with_review = required(form, "take", "ready", "all") == "all"
    reason, trouble = form.get("reason", ""), None
    if len(reason) > MAX_REASON:
        trouble = REASON_TOO_LONG
    elif with_review and not written_reason(reason):
        trouble = "Requests that need review need a written reason."
    typed = {"reason": reason, "uids": " ".join([*ready, *review])}
    if trouble:
        result = FormResult("Nothing was approved.", trouble, 422, typed)
        return see_other(await address_of(request, _preview_url(request, typed), result))
    digests = ready | review if with_review else ready
    return await _start(request, form, Action.APPROVE, list(digests), digests, typed)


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
        "fewer": _fewer_than_counted(request, len(found)),
    }
    return await _preview(request, "bulk/clear.html", context)


@routes.post("/clusters/{cluster}/backlog/clear")
async def clear_previewed(request: web.Request) -> web.Response:
    form = await read_form(request)
    return await _start(request, form, Action.DENY, _uids(form))


@routes.get("/clusters/{cluster}/backlog/delete")
async def preview_deletion(request: web.Request) -> web.Response:
    cluster = cluster_of(request)
    try:
        why_not = await cluster.deleter.why_not(await actor_of(request, cluster))
    except UnavailableError as error:
        why_not = f"joinwatch cannot tell whether deleting is allowed: {error}."
    preview = cluster.deleter.preview()
    fewer = _fewer_than_counted(request, len(preview.requests) + preview.beyond)
    context = {"preview": preview, "why_not": why_not, "fewer": fewer}
    return await _preview(request, "bulk/delete.html", context)


@routes.post("/clusters/{cluster}/backlog/delete")
async def delete_previewed(request: web.Request) -> web.Response:
    form = await read_form(request)
    return await _start(request, form, Action.DELETE, _uids(form))


def _fewer_than_counted(request: web.Request, count: int) -> int:
    """The backlog page shows only the number of these requests, so only that can be compared."""
    return max(0, url_state.number(request, "counted", count) - count)


def _uids(form: dict[str, str]) -> list[str]:
    return list(map(uid_in, required(form, "uids").split()))


def _digests(form: dict[str, str], field: str) -> dict[str, str]:
    """One field holds them all, which keeps the largest form near half a megabyte."""
    pairs = [item.rpartition(".") for item in form.get(field, "").split()]
    if len(pairs) > MAX_BULK or not all(uid and digest for uid, _, digest in pairs):
        raise InvalidInputError(f"{field}: must be at most {MAX_BULK} pairs of UID and digest")
    return {uid_in(uid): digest for uid, _, digest in pairs}


async def _preview(
    request: web.Request, template: str, context: Mapping[str, object]
) -> web.Response:
    """The form carries its job's id, so that sending it again leads to the same job."""
    shared = {
        "job_id": secrets.token_hex(16),
        "action": _preview_url(request),
        "backlog_url": Links(request).cluster_url("/backlog", **backlog_view(request)),
    }
    return await render_long(request, template, {**context, **shared})


def _preview_url(request: web.Request, typed: Mapping[str, str] | None = None) -> str:
    """With `typed`, it lists exactly the requests that the refused form had."""
    scope, back = "picked" if typed else None, request.query.get("back")
    return Links(request).url(request.rel_url.raw_path, scope=scope, back=back)


async def _start(
    request: web.Request,
    form: dict[str, str],
    action: Action,
    uids: Sequence[str],
    digests: Mapping[str, str] | None = None,
    typed: dict[str, str] | None = None,
) -> web.Response:
    cluster, job_id = cluster_of(request), form.get("job") or secrets.token_hex(16)
    if not JOB_ID.fullmatch(job_id):
        raise InvalidInputError("job: must be 32 hexadecimal digits")
    reason = typed and typed["reason"]
    asked = JobForm(job_id, action, uids, caller_of(request).account, reason or None, digests)
    try:
        # First, so that a repeat never says "Nothing was approved" of a job that ran.
        with suppress(NotFoundError):
            await cluster.jobs.job(job_id)
            return await see_job(request, job_id)
        # Deleting checks its own rights. Without this, a viewer could fill the store with jobs.
        off = await why_buttons_are_off(request, cluster)
        if action is not Action.DELETE and off[Kind.CLIENT] and off[Kind.SERVING]:
            raise ForbiddenError(off[Kind.CLIENT])
        await cluster.jobs.start(asked, partial(review_caller, request, cluster))
    except JoinwatchError as error:
        # Even if the job was stored, it never began.
        failed = UnavailableError(str(error)) if isinstance(error, InDoubtError) else error
        page, failure = _preview_url(request, typed), f"Nothing was {verb_of(action)}."
        return await see_failure(request, page, failed, typed, failure)
    return await see_job(request, job_id)
