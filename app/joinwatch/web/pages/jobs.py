"""Bulk decisions that run or have run: their list, each one's progress, and Stop."""

import re

from aiohttp import web

from joinwatch.model.errors import ForbiddenError, JoinwatchError, NotFoundError
from joinwatch.model.jobs import Job, JobState, Standing
from joinwatch.model.requests import KIND_OF_SIGNER
from joinwatch.web import url_state
from joinwatch.web.context import caller_of, cluster_of, watched_cluster_of, why_cannot_decide
from joinwatch.web.form_posts import see_failure, see_other
from joinwatch.web.presenters import jobs
from joinwatch.web.rendering import Links, render

routes = web.RouteTableDef()

JOB_ID = re.compile(r"[0-9a-f]{32}")
_ROWS_A_PAGE = 200
# A job that ends this soon is shown as over, with no look at its progress.
_BRIEF_SECONDS = 1.0


@routes.get("/clusters/{cluster}/jobs")
async def jobs_page(request: web.Request) -> web.Response:
    cursor = url_state.text(request, "cursor") or None
    page = await watched_cluster_of(request).jobs.recent(url_state.PAGE_SIZE, cursor)
    context = {"page": page, "titles": jobs.TITLES, "states": jobs.STATE_LOOKS}
    return render(request, "bulk/jobs.html", context)


@routes.get("/clusters/{cluster}/jobs/{id}")
async def job_page(request: web.Request) -> web.Response:
    show = url_state.choice(request, "show", list(Standing))
    report = await cluster_of(request).jobs.report(_job_id(request))
    job, counts = report.job, jobs.counts_of(report)
    rows = [row for row in report.rows if show in ("", row.standing)]
    context = {
        "job": job,
        "headline": jobs.headline(job, counts),
        "counts": counts,
        "looks": jobs.standing_looks(job),
        "state": jobs.STATE_LOOKS[job.state],
        "show": show,
        "page": url_state.paged(request, rows, _ROWS_A_PAGE),
        "may_stop": job.state is JobState.RUNNING and await _may_stop(request, job),
        "back": jobs.backlog_view(request),
    }
    return render(request, "bulk/job.html", context)


@routes.post("/clusters/{cluster}/jobs/{id}/stop")
async def stop_job(request: web.Request) -> web.Response:
    cluster, job_id = cluster_of(request), _job_id(request)
    try:
        if not await _may_stop(request, await cluster.jobs.job(job_id)):
            raise ForbiddenError("Only whoever started it, or may decide requests, can stop it.")
        await cluster.jobs.stop(job_id, caller_of(request).account or "")
    except JoinwatchError as error:
        return await see_failure(request, _url(request, job_id), error, None, "It was not stopped.")
    return await see_job(request, job_id)


async def see_job(request: web.Request, job_id: str) -> web.Response:
    await cluster_of(request).jobs.wait(job_id, _BRIEF_SECONDS)
    return see_other(_url(request, job_id))


def _url(request: web.Request, job_id: str) -> str:
    return Links(request).cluster_url(f"/jobs/{job_id}", back=request.query.get("back"))


def _job_id(request: web.Request) -> str:
    if not JOB_ID.fullmatch(request.match_info["id"]):
        raise NotFoundError("No bulk decision has this address.")
    return request.match_info["id"]


async def _may_stop(request: web.Request, job: Job) -> bool:
    """Its owner needs no answer from the cluster, which may be why they want to stop."""
    if job.account == caller_of(request).account:
        return True
    cluster = cluster_of(request)
    return not all([await why_cannot_decide(request, cluster, each) for each in KIND_OF_SIGNER])
