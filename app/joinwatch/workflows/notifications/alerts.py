"""Turns a cluster's open problems and blind sources into alerts, one for each root cause."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Sequence

from joinwatch.diagnosis.catalogue import ROOTS, RULES
from joinwatch.model.causes import Cause
from joinwatch.model.notifications import BLIND, Alert, Severity
from joinwatch.model.problems import Problem, ProblemGroup
from joinwatch.model.redaction import redact
from joinwatch.model.sources import Role, Source
from joinwatch.model.text import printable
from joinwatch.model.value import Value

MAX_NAMES = 200
_MAX_COMMAND = 2000

# As in the chart's Prometheus rules: these keep a node out, or without its certificate.
_KEEPS_OUT = {
    Cause.CLIENT_CERT_MISSING,
    Cause.SERVING_CERT_MISSING,
    Cause.CLIENT_CERT_EXPIRED,
    Cause.NODE_NAME_MISMATCH,
    Cause.MACHINE_WITHOUT_NODE,
    Cause("machine-launch-failed"),
    Cause.SIGNER_NOT_ISSUING,
    Cause.SIGNER_REFUSED,
    Cause.BOOTSTRAP_TOKEN_INVALID,
    Cause.BOOTSTRAP_RBAC_MISSING,
    Cause.CREDENTIALS_REJECTED,
}
# A root is sent in place of its symptoms, so it is as severe as they are. The two exceptions are
# requests that we hold back on purpose.
_CRITICAL = {
    Cause.UNSAFE_APPROVAL,
    *_KEEPS_OUT,
    *(root for cause in _KEEPS_OUT for root in ROOTS.get(cause, ())),
} - {Cause("unsafe-request"), Cause("quarantined-node-active")}


class Picture(Value, frozen=True):
    """The alerts of one moment, and how far the absence of one can be trusted."""

    alerts: dict[str, Alert]
    # Nodes and requests are current.
    live: bool = True
    # The rules that lack a source.
    blind_rules: frozenset[str] = frozenset()

    def shows_gone(self, alert: Alert) -> bool:
        seen = self.live and self.blind_rules.isdisjoint(alert.rules)
        return seen and alert.key not in self.alerts


def picture_of(groups: Sequence[ProblemGroup], sources: Collection[Source], live: bool) -> Picture:
    alerts = {str(group.cause): _of_problems(group.problems, group.symptoms) for group in groups}
    # An alert that was sent before its root was found is not resolved by becoming a symptom.
    folded: defaultdict[str, list[Problem]] = defaultdict(list)
    for symptom in (each for group in groups for each in group.symptoms):
        if symptom.cause not in alerts:
            folded[str(symptom.cause)].append(symptom)
    alerts |= {key: _of_problems(found, (), folded=True) for key, found in folded.items()}
    if lost := [source for source in sources if source.blind and source.role is Role.CORE]:
        alerts[BLIND] = _of_blindness(lost)
    unknown = {need for s in sources if not s.known for need in (s.name, s.role)}
    blind_rules = frozenset(rule.name for rule in RULES if not unknown.isdisjoint(rule.needs))
    return Picture(alerts, live, blind_rules)


def _of_problems(
    problems: Sequence[Problem], symptoms: Sequence[Problem], folded: bool = False
) -> Alert:
    lead = next((problem for problem in problems if not problem.stale), problems[0])
    everything = (*problems, *symptoms)
    nodes = {each.node for each in everything if each.node}
    return Alert(
        key=str(lead.cause),
        title=lead.title,
        severity=Severity.CRITICAL if lead.cause in _CRITICAL else Severity.WARNING,
        since=min(each.since for each in problems),
        summary=_text(lead.summary),
        next_step=_text(lead.next_step),
        command=_command(lead.command),
        nodes=tuple(printable(name, 253) for name in heapq.nsmallest(MAX_NAMES, nodes)),
        node_count=len(nodes),
        claimed=any(each.claimed for each in everything),
        problem_count=len(problems),
        newest=max(each.since for each in problems),
        rules=tuple(sorted({each.rule for each in problems})),
        stale=lead.stale,
        folded=folded,
    )


def _of_blindness(lost: list[Source]) -> Alert:
    titles = " and ".join(source.title for source in lost)
    why = (lost[0].error or "no answer").rstrip(".")
    rule = next((source.missing_rule for source in lost if source.missing_rule), None)
    mend = (
        f"Add this rule to joinwatch's role: {' '.join(rule.split())}"
        if rule
        else "Check the API server, and joinwatch's route and credentials to it."
    )
    return Alert(
        key=BLIND,
        title="joinwatch cannot see the cluster",
        severity=Severity.CRITICAL,
        since=min(source.since for source in lost),
        summary=_text(
            f"joinwatch cannot read {titles}: {why}. New problems go unseen, and the open ones "
            "stay open until it can check them."
        ),
        next_step=_text(mend),
    )


def _text(text: str) -> str:
    return printable(redact(text), 1000)


def _command(command: str) -> str:
    """Whole or not at all: a command that is cut short may do something else."""
    fit = len(command) <= _MAX_COMMAND and command.replace("\n", "").isprintable()
    return command if fit else ""
