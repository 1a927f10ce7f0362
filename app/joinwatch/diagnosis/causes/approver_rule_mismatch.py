"""Another approver denies or skips a request that looks honest."""

from collections.abc import Iterator
from functools import partial

from joinwatch.diagnosis.common import (
    DESCRIBE_REQUEST,
    LIST_REQUESTS,
    LOGGED_WHILE_UNAPPROVED,
    NO_CERTIFICATE,
)
from joinwatch.diagnosis.definition import Advice, CauseDefinition, Folding
from joinwatch.diagnosis.log_rule import REASON, Precedence
from joinwatch.diagnosis.output import Finding, Output
from joinwatch.diagnosis.platforms import Platform
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.approvers import (
    NODE_FAULTS,
    approver_name,
    is_unexplained,
    last_decision,
    last_denial,
    usual_approver,
)
from joinwatch.diagnosis.problems.context import Context, Wait
from joinwatch.diagnosis.problems.wording import about_wait, advised, decide, joinwatch, problem
from joinwatch.model.audit import Verdict
from joinwatch.model.causes import Cause
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind
from joinwatch.model.value import rfc3339

CAUSE = CauseDefinition(
    Cause("approver-rule-mismatch"),
    title="Another approver's rules refuse the request",
    rank=2100,
    advice=Advice(
        "Compare the request with the approver's rules. If the node is honest, correct the rule"
        " or the DNS record that it relies on; the kubelet will ask again.",
        (DESCRIBE_REQUEST, LIST_REQUESTS),
    ),
    folding=Folding(symptoms=NO_CERTIFICATE),
    log_folding=Folding(symptoms=LOGGED_WHILE_UNAPPROVED),
    after=(*NODE_FAULTS, Cause.BOOTSTRAP_RBAC_MISSING),
)


@CAUSE.rule(subjects.unissued)
def approver_denies(context: Context, subject: tuple[str, Kind]) -> Problem | None:
    found = last_denial(context, *subject)
    if found is None or subject[0] in context.leaving:
        return None
    last, denial = found
    verdict, headline = last.final_verdict, last.final_headline
    if verdict is None:
        verdict, headline = context.audit(last).verdict, context.audit(last).headline
    # Denying such a request is right, and no fault of the approver's rules.
    if verdict is Verdict.BLOCKED:
        return None
    text = advised(context, CAUSE)[0]
    if verdict is Verdict.REVIEW:
        text = f"joinwatch cannot vouch for the request either, so read its audit first. {text}"
    return problem(
        CAUSE.id,
        last.node,
        denial.at,
        f"{denial.program or 'Another approver'} denies the {last.kind} requests of {last.node}: "
        f'"{denial.message or denial.reason}"',
        (
            f"It denied {last.name} at {rfc3339(denial.at)}, with the reason {denial.reason}.",
            f"Our audit {'said' if last.final_verdict else 'now says'} {verdict}: {headline}",
        ),
        (text, joinwatch(context, "show", last)),
        request=last,
        subject=last.kind,
    )


@CAUSE.rule(subjects.waits)
def approver_skips(context: Context, wait: Wait) -> Problem | None:
    usual = usual_approver(context, wait)
    if not usual or usual.decision.at <= wait.since or not is_unexplained(context, wait):
        return None
    if context.has(wait.node, Cause.BOOTSTRAP_RBAC_MISSING):
        return None
    name = approver_name(usual)
    return about_wait(
        CAUSE.id,
        wait,
        f"{name} approves other {usual.kind} requests and passes over {wait.node}'s.",
        decide(context, wait, f"Compare {wait.node} with the rules of {name}."),
        last_decision(usual),
        subject=usual.kind,
    )


_approver_logs = partial(CAUSE.log_rule, about_host=False, precedence=Precedence.APPROVER)
_DENIED = "An approver refuses the request of {who}. Its reason: {reason}."

_approver_logs(
    "denying", (rf"Denying kubelet-serving CSR(?:.{{0,80}}?Reason: ?{REASON})?",), _DENIED
)
_approver_logs(
    "provider", (rf"did not pass the provider-specific tests(?:\. Reason: ?{REASON})?",), _DENIED
)
_approver_logs(
    "recognized",
    (r"not recognized as (?:a )?kubelet serving csr",),
    "An approver skips the request: it does not take it for a kubelet's serving request.",
)
_approver_logs(
    "creation",
    (r"(?P<reason>CSR creation time .{1,60}? not in range \([^)]{1,120}\))",),
    _DENIED,
    platform=Platform.OPENSHIFT,
)
_approver_logs(
    "already",
    (r"machine for node .{1,400}?(?P<reason>already has node ref)",),
    "The machine approver refuses a bootstrap request: the Machine still points at a Node.",
    platform=Platform.OPENSHIFT,
)
_approver_logs(
    "csr",
    (
        rf"(?:CSR \S{{1,253}} not authorized|serving cert error, cannot approve): {REASON}"
        r"|rejected as the flow is disabled",
    ),
    _DENIED,
    platform=Platform.OPENSHIFT,
)
CAUSE.log_rule(
    "denied",
    (rf"certificate signing request is (?:denied|not approved)(?:, reason: {REASON})?",),
    _DENIED,
    precedence=Precedence.APPROVER,
)


@CAUSE.output_rule
def request_listed_as_denied(output: Output) -> Iterator[Finding]:
    said = {each.name: each for each in output.conditions if each.type == "Denied"}
    summary = "An approver denied a request of {who}. Its reason: {said}."
    for row in output.requests:
        if row.state == "Denied":
            condition = said.pop(row.name, None)
            yield Finding(row, row.node, summary, condition.said if condition else "")
    for condition in said.values():
        yield Finding(condition, None, summary, condition.said)
