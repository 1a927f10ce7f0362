"""One request: its audit, the decision, and what followed."""

from aiohttp import web
from msgspec.structs import replace

from joinwatch.model.decisions import MAX_REASON, Answer, Order
from joinwatch.model.errors import UnavailableError
from joinwatch.model.ledger import Action, Outcome
from joinwatch.model.standing import Aside, standing
from joinwatch.model.value import now
from joinwatch.view.requests import is_abandoned
from joinwatch.web.context import actor_of, cluster_of
from joinwatch.web.form_fields import REASON_TOO_LONG, read_form, required, uid_in
from joinwatch.web.form_posts import address_of, see_failure, see_other
from joinwatch.web.form_result import RESULT, FormResult, typed_before
from joinwatch.web.presenters.candidates import candidates_of_node, why_buttons_are_off
from joinwatch.web.presenters.progress import progress_of
from joinwatch.web.presenters.request_entries import entries_of_request, has_open_intent
from joinwatch.web.rendering import Links, render

routes = web.RouteTableDef()

_STATUS_OF_REFUSAL = {
    Outcome.FORBIDDEN: 403,
    Outcome.BLOCKED: 422,
    Outcome.REASON_NEEDED: 422,
    Outcome.UNAVAILABLE: 503,
    Outcome.UNKNOWN: 503,
}


@routes.post("/clusters/{cluster}/requests/{uid}")
async def decide(request: web.Request) -> web.Response:
    uid, form = uid_in(request.match_info["uid"]), await read_form(request)
    answer = await _answer(request, uid, form)
    typed = {"reason": form.get("reason", "")}
    address = await _address_after(request, answer, "Your decision was not applied.", typed)
    return _as_json(answer, address) if _wants_json(request) else see_other(address)


@routes.post("/clusters/{cluster}/requests/{uid}/acknowledge")
async def acknowledge(request: web.Request) -> web.Response:
    cluster, uid = cluster_of(request), uid_in(request.match_info["uid"])
    typed, failure = (
        {"note": (await read_form(request)).get("note", "")},
        "Nothing was acknowledged.",
    )
    try:
        actor = await actor_of(request, cluster)
        answer = await cluster.acknowledgements.acknowledge(actor, uid, typed["note"])
    except UnavailableError as error:
        return await see_failure(request, Links(request).request_url(uid), error, typed, failure)
    return see_other(await _address_after(request, answer, failure, typed))


async def _address_after(
    request: web.Request, answer: Answer, failure: str, typed: dict[str, str]
) -> str:
    page = Links(request).request_url(answer.uid)
    held = cluster_of(request).view.requests.get(answer.uid)
    if answer.done and held and held.waiting:
        # The watch is behind, so the page alone would offer the same decision again.
        return await address_of(request, page, FormResult(answer=answer))
    if answer.done or answer.outcome is Outcome.AWAITING_SECOND:
        return page
    status = _STATUS_OF_REFUSAL.get(answer.outcome, 409)
    return await address_of(
        request, page, FormResult(failure, answer.message, status, typed, answer)
    )


def _wants_json(request: web.Request) -> bool:
    return request.headers.get("Accept") == "application/json"


def _as_json(answer: Answer, address: str) -> web.Response:
    """For a button that stays on its page. While in doubt, it asks `address` again."""
    told = {"done": answer.done, "in_doubt": answer.in_doubt, "message": answer.message}
    return web.json_response(told | {"address": address})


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
    order = Order(uid, approve, actor, reason, digest)
    answer = await cluster.decider.decide_and_show(order)
    if answer.outcome is Outcome.ALREADY_DECIDED and await cluster.doubts.is_repeat(order):
        # The caller's own earlier click did it, so this is no failure.
        return replace(answer, outcome=Outcome.APPROVED if approve else Outcome.DENIED)
    return answer


@routes.get("/clusters/{cluster}/requests/{uid}")
async def request_page(request: web.Request) -> web.Response:
    result, typed = request.get(RESULT), typed_before(request)
    if result and result.answer and _wants_json(request):
        return _as_json(result.answer, Links(request).url(request.rel_url.raw_path_qs))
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
        "in_doubt": [csr] if csr.waiting and has_open_intent(entries or ()) else [],
        "reason": typed.get("reason", ""),
        "doubted": None if acknowledged else next(doubted, None),
        "note": typed.get("note"),
    }
    return render(request, "request.html", context)
