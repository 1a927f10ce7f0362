"""Another approver has gone quiet, lacks permissions, or crashes."""

from collections.abc import Iterable, Iterator
from functools import partial

from joinwatch.diagnosis.common import (
    LOGGED_WHILE_UNAPPROVED,
    NO_CERTIFICATE,
)
from joinwatch.diagnosis.definition import Advice, CauseDefinition, Folding
from joinwatch.diagnosis.log_rule import (
    Precedence,
    Q,
)
from joinwatch.diagnosis.problems.approvers import (
    NODE_FAULTS,
    approver_name,
    asks_for_other_names,
    is_built_in,
    is_unexplained,
    last_decision,
    longest,
    openshift_approver_handles,
    unexplained_kind,
    usual_approver,
)
from joinwatch.diagnosis.problems.context import Context, Wait
from joinwatch.diagnosis.problems.pods import (
    pod_evidence,
    pod_step,
    pod_trouble,
    unschedulable,
)
from joinwatch.diagnosis.problems.refusals import about_refusal, is_ongoing
from joinwatch.diagnosis.problems.subjects import sighted
from joinwatch.diagnosis.problems.wording import command, decide, listed, problem
from joinwatch.model.actors import OURSELVES
from joinwatch.model.api_calls import CallKind, CallSeries
from joinwatch.model.causes import Cause, CauseSource
from joinwatch.model.pods import Duty, Pod
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Approver, Kind
from joinwatch.model.value import rfc3339

CAUSE = CauseDefinition(
    Cause("approver-unavailable"),
    title="Another approver has stopped working",
    rank=1700,
    advice=Advice(
        "Mend the approver's version, settings or permissions, and restart it. Until then,"
        " decide each waiting request yourself. Approve it only if joinwatch's audit passes it.",
        ("{kubectl} get pods --all-namespaces | grep -i -e approver -e signer",),
    ),
    folding=Folding(
        roots=(Cause.APPROVER_BACKLOG_LIMIT,), symptoms=(*NO_CERTIFICATE, Cause.NO_SERVING_APPROVER)
    ),
    log_folding=Folding(symptoms=LOGGED_WHILE_UNAPPROVED),
    cluster_wide=True,
    after=(*NODE_FAULTS, Cause.CONTROLLER_MANAGER_DOWN),
)


@CAUSE.rule(sighted(CallKind.APPROVAL_FORBIDDEN), source=CauseSource.AUDIT)
def forbidden_to_approve(context: Context, series: CallSeries) -> Problem | None:
    # A person who tries once without the right is not an approver that broke.
    is_program = series.user.startswith("system:serviceaccount:") or series.count > 2
    if not is_program or not is_ongoing(context, series) or not context.overdue(series.first_at):
        return None
    summary = f"The approver {series.user} is forbidden to decide requests."
    rights = command([context.platform.kubectl, "auth", "can-i", "--list", f"--as={series.user}"])
    step = (
        "Give it update on certificatesigningrequests/approval, and approve on the signer.",
        f"{rights} | grep certificates.k8s.io",
    )
    return about_refusal(CAUSE.id, None, series, summary, step, series.user, kind=None)


def _is_for(pod: Pod, wait: Wait) -> bool:
    """Of the approvers that run as pods, only OpenShift's is known to take client requests."""
    if "machine-approver" in pod.name:
        return openshift_approver_handles(wait.request)
    return wait.request.kind is Kind.SERVING


def _unscheduled(context: Context) -> Iterator[tuple[Pod, list[Wait]]]:
    """For each kind of request, an approver's pod that has no node, and those who wait for it."""
    groups = context.waits_by(unexplained_kind)
    for kind in sorted(groups):
        for pod in unschedulable(context, Duty.APPROVER):
            own = [each for each in groups[kind] if _is_for(pod, each)]
            # A later approval shows that another replica works.
            own = [
                w
                for w in own
                if not ((a := usual_approver(context, w)) and a.decision.at > w.since)
            ]
            if own:
                yield pod, own
                break


@CAUSE.rule(_unscheduled)
def approver_has_no_node(context: Context, subject: tuple[Pod, list[Wait]]) -> Problem:
    pod, waits = subject
    oldest = longest(waits)
    text, describe = pod_step(context, pod)
    return problem(
        CAUSE.id,
        None,
        oldest.since,
        f"{oldest.request.kind.capitalize()} requests wait, and the approver's pod "
        f"{pod_trouble(context, pod)}.",
        (pod_evidence(pod), f"Waiting: {listed(sorted(wait.node for wait in waits))}."),
        (f"{text} Meanwhile, audit and approve the waiting requests yourself.", describe),
        request=oldest.request,
        subject=f"{oldest.request.kind} {pod.key}",
    )


def _stalled_approver(context: Context, wait: Wait) -> Approver | None:
    usual = usual_approver(context, wait)
    if not usual or usual.program == OURSELVES or usual.decision.at > wait.since:
        return None
    # An installer approves a node once, and is not expected back when its address changes.
    if asks_for_other_names(context, wait) or not is_unexplained(context, wait):
        return None
    told = not wait.request.is_bootstrap or context.has(None, Cause.CONTROLLER_MANAGER_DOWN)
    return None if is_built_in(usual) and told else usual


def _stalled(context: Context) -> Iterable[tuple[Approver, list[Wait]]]:
    stalled: dict[tuple[str, Kind], tuple[Approver, list[Wait]]] = {}
    groups = context.waits_by(_stalled_approver)
    podless = {w.request.uid for _, own in _unscheduled(context) for w in own} if groups else ()
    # One program may approve first requests and renewals. Quote the later of the two.
    for usual in sorted(groups, key=lambda each: (each.decision.at, each.key), reverse=True):
        if waits := [wait for wait in groups[usual] if wait.request.uid not in podless]:
            stalled.setdefault((usual.program, usual.kind), (usual, []))[1].extend(waits)
    return stalled.values()


@CAUSE.rule(_stalled)
def approver_went_quiet(context: Context, subject: tuple[Approver, list[Wait]]) -> Problem:
    approver, waits = subject
    oldest = longest(waits)
    name = approver_name(approver)
    repair = (
        "Its binding for bootstrap requests may be gone."
        if is_built_in(approver)
        else f"Read the log of {name} and restart it; its pod may still be Running."
    )
    return problem(
        CAUSE.id,
        None,
        oldest.since,
        f"{approver.program or 'An unnamed program'} used to approve {approver.kind} requests, "
        f"and has approved none since {rfc3339(approver.decision.at)}.",
        (
            last_decision(approver),
            f"Waiting since then: {listed(sorted(wait.node for wait in waits))}.",
        ),
        decide(context, oldest, f"{repair} Meanwhile, {oldest.node} has waited longest."),
        request=oldest.request,
        subject=f"{approver.kind} {approver.program}",
    )


_approver_logs = partial(CAUSE.log_rule, about_host=False, precedence=Precedence.APPROVER)

_approver_logs(
    "certificatesigningrequest",
    (
        rf"no matches for kind {Q}CertificateSigningRequest"
        r"|v1beta1\.CertificateSigningRequest: the server could not find the requested",
    ),
    "An approver uses a certificates API that this cluster no longer serves.",
)
_approver_logs(
    "serviceaccount",
    (
        rf"User {Q}(?P<user>system:serviceaccount:[\w:.-]{{1,320}}){Q} cannot "
        rf"(?P<verb>list|watch|update|patch) (?:resource )?{Q}certificatesigningrequests",
    ),
    "The approver {user} is not allowed to {verb} certificate requests.",
    unless="node-bootstrapper",
)
_approver_logs(
    "permitted",
    (rf"not permitted to approve requests with signerName {Q}(?P<signer>[\w./-]{{1,253}})",),
    "An approver is not allowed to approve for {signer}.",
)
_approver_logs(
    "prefix",
    (r"(?P<reason>Unable to parse IP prefix: [^\s,]{0,80}), exiting",),
    "An approver exits at start. Its reason: {reason}.",
)
_approver_logs(
    "approver",
    (
        r"CrashLoopBackOff|[Bb]ack-off.{0,20} restarting failed",
        r"(?:csr|cert|machine)-approver",
    ),
    "An approver's pod keeps crashing.",
)
_approver_logs(
    "traceback",
    (r"Traceback \(most recent call last\)", r"certificate_signing_request"),
    "An approver raised an exception while it handled a request. Its pod may still be Running.",
)
