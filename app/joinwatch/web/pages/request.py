"""One request: its audit, the decision, and what followed."""

from aiohttp import web

from joinwatch.model.decisions import MAX_REASON, Answer, Order
from joinwatch.model.errors import UnavailableError
from joinwatch.model.ledger import Action, Outcome
from joinwatch.model.standing import Aside, standing
from joinwatch.model.value import now
from joinwatch.view.requests import is_abandoned
from joinwatch.web.context import actor_of, cluster_of
from joinwatch.web.form_fields import REASON_TOO_LONG, read_form, required, uid_in
from joinwatch.web.presenters.candidates import candidates_of_node, why_buttons_are_off
from joinwatch.web.presenters.progress import progress_of
from joinwatch.web.presenters.request_entries import entries_of_request
from joinwatch.web.rendering import Links, render

routes = web.RouteTableDef()

_STATUS_OF_REFUSAL = {
    Outcome.FORBIDDEN: 403,
    Outcome.BLOCKED: 422,
    Outcome.REASON_NEEDED: 422,
    Outcome.UNAVAILABLE: 503,
    Outcome.UNKNOWN: 503,
}


@routes.get("/clusters/{cluster}/requests/{uid}")
async def request_page(request: web.Request) -> web.Response:
    return await _page(request)


@routes.post("/clusters/{cluster}/requests/{uid}")
async def decide(request: web.Request) -> web.Response:
    """A refusal is drawn at once and not after a redirect, so that the typed reason is kept."""
    uid, form = uid_in(request.match_info["uid"]), await read_form(request)
    answer = await _answer(request, uid, form)
    if request.headers.get("Accept") == "application/json":
        return web.json_response({"done": answer.done, "message": answer.message})
    if answer.done or answer.outcome is Outcome.AWAITING_SECOND:
        return web.Response(status=303, headers={"Location": Links(request).request_url(uid)})
    return await _page(request, answer, form.get("reason", ""))


@routes.post("/clusters/{cluster}/requests/{uid}/acknowledge")
async def acknowledge(request: web.Request) -> web.Response:
    cluster, uid = cluster_of(request), uid_in(request.match_info["uid"])
    note = (await read_form(request)).get("note", "")
    try:
        actor = await actor_of(request, cluster)
        answer = await cluster.acknowledgements.acknowledge(actor, uid, note)
    except UnavailableError as error:
        answer = Answer(uid, Outcome.UNAVAILABLE, str(error))
    if answer.done:
        return web.Response(status=303, headers={"Location": Links(request).request_url(uid)})
    return await _page(request, answer, note=note)


async def _answer(request: web.Request, uid: str, form: dict[str, str]) -> Answer:
    cluster = cluster_of(request)
    approve = required(form, "decision", "approve", "deny") == "approve"
    digest, reason = required(form, "digest"), form.get("reason", "")
    if len(reason) > MAX_REASON:
        return Answer(uid, Outcome.REASON_NEEDED, REASON_TOO_LONG)
    try:
        actor = await actor_of(request, cluster)
    except UnavailableError as error:
        return Answer(uid, Outcome.UNAVAILABLE, str(error))
    return await cluster.decider.decide_and_show(Order(uid, approve, actor, reason, digest))


async def _page(
    request: web.Request, refusal: Answer | None = None, reason: str = "", note: str | None = None
) -> web.Response:
    cluster, uid = cluster_of(request), uid_in(request.match_info["uid"])
    off = await why_buttons_are_off(request, cluster)
    entries = await entries_of_request(cluster, uid)
    audited = await cluster.requests.request(uid)
    csr = audited.request
    doubted = (each for each in cluster.problems.open(csr.node) if each.approval_uid == uid)
    # The problem closes a moment after its acknowledgement.
    acknowledged = any(told.entry.action == Action.ACKNOWLEDGE for told in entries or ())
    shown = standing(csr.kind, csr.superseded, audited.audit.verdict)
    context = {
        "csr": csr,
        "audit": audited.audit,
        "off": off,
        "plan": cluster.automation.plan_for(uid),
        "two_people": cluster.two_people.needed,
        "first": cluster.two_people.first_approval(csr, audited.audit.digest),
        "progress": progress_of(cluster, csr),
        "standing": shown,
        "leftover": csr.waiting and shown == Aside.SUPERSEDED and is_abandoned(csr, now()),
        "others": [o for o in candidates_of_node(cluster, csr.node) if o.request.uid != uid],
        "filed_from": cluster.apiserver_audit.filed_from(uid),
        "entries": entries,
        "refusal": refusal,
        "reason": reason,
        "doubted": None if acknowledged else next(doubted, None),
        "note": note,
    }
    status = _STATUS_OF_REFUSAL.get(refusal.outcome, 409) if refusal else 200
    return render(request, "request.html", context, status)
