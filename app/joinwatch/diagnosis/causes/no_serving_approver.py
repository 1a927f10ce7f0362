"""Serving requests wait in a cluster where nothing has ever approved one."""

from collections.abc import Iterator

from joinwatch.diagnosis.common import (
    NO_CERTIFICATE,
)
from joinwatch.diagnosis.definition import Advice, CauseDefinition, Folding
from joinwatch.diagnosis.output import Finding, Output
from joinwatch.diagnosis.platforms import Platform
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.approvers import NODE_FAULTS, longest, unexplained_kind
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.wording import decide, listed, problem, waiting
from joinwatch.model.causes import Cause
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind

CAUSE = CauseDefinition(
    Cause("no-serving-approver"),
    title="Nothing approves serving certificates",
    rank=2200,
    advice=Advice(
        "Audit each node's newest serving request in joinwatch, which blocks an unsafe one. To"
        " automate this, add a policy rule with auto: [serving], or check that your approver runs.",
        ("joinwatch status",),
    ),
    folding=Folding(symptoms=NO_CERTIFICATE),
    cluster_wide=True,
    after=NODE_FAULTS,
    log_folding=Folding(symptoms=(Cause.SERVING_CERT_MISSING, Cause.CSR_NOT_SIGNED)),
)


@CAUSE.rule(subjects.once)
def nobody_approves_serving(context: Context, _: None) -> Problem | None:
    view = context.view
    if any(approver.kind is Kind.SERVING for approver in view.approvers.values()):
        return None
    if any(Kind.SERVING in each.auto for each in view.policy.rules):
        return None
    waits = context.waits_by(unexplained_kind).get(Kind.SERVING)
    if not waits or any(kind is Kind.SERVING for _, kind in view.certificates):
        return None
    oldest = longest(waits)
    automate = "To automate this, add a policy rule with auto: [serving]."
    return problem(
        CAUSE.id,
        None,
        oldest.since,
        "Serving requests wait, and joinwatch has never seen one approved. "
        "The controller manager does not approve them.",
        (f"Waiting: {listed(sorted(wait.node for wait in waits))}.", *waiting(oldest)),
        decide(context, oldest, f"{automate} {oldest.node} has waited longest."),
        request=oldest.request,
    )


@CAUSE.output_rule
def serving_requests_listed_and_none_decided(output: Output) -> Iterator[Finding]:
    # In a table without signers, these could be renewals of client certificates.
    waits = [row for row in output.waiting(Kind.SERVING) if row.node and "-serving" in row.text]
    decided = any(row.kind is Kind.SERVING and row.state != "Pending" for row in output.requests)
    # These platforms come with an approver, so something else keeps it from approving.
    built_in = {Platform.OPENSHIFT, Platform.EKS, Platform.GKE, Platform.AKS}
    if len(waits) > 1 and not decided and built_in.isdisjoint(output.platforms):
        summary = (
            "Serving requests wait, and the output shows none that was decided."
            " The controller manager does not approve them."
        )
        yield from (Finding(row, None, summary) for row in waits)
