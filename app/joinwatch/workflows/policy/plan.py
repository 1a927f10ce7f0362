"""What each Node's next renewal and each waiting request would get under a policy."""

import asyncio
from collections.abc import Iterator

from joinwatch.checks.audit import audit
from joinwatch.formats.policy.changes import changes
from joinwatch.formats.policy.summary import warnings
from joinwatch.model.audit import NameFinding, Verdict
from joinwatch.model.policy import Policy
from joinwatch.model.requests import Kind, Request
from joinwatch.model.served import Reach
from joinwatch.model.text import counted
from joinwatch.model.value import Value
from joinwatch.view.cluster import ClusterView
from joinwatch.view.evidence import gather
from joinwatch.workflows.ingest.dns import Resolver
from joinwatch.workflows.policy.look import next_renewal


class Outcome(Value, frozen=True, omit_defaults=False):
    verdict: Verdict
    headline: str
    # The rule that would approve it, or in dry run would show that it could.
    rule: str | None
    dry_run: bool


class Item(Value, frozen=True, omit_defaults=False):
    node: str | None
    kind: Kind
    # The waiting request's name. None for a next renewal.
    request: str | None
    planned: Outcome
    in_force: Outcome
    # Whether the verdict or what automation does with it differs.
    changed: bool
    names: tuple[NameFinding, ...]

    @property
    def fails(self) -> bool:
        return self.planned.verdict in (Verdict.REVIEW, Verdict.BLOCKED)


class PolicyPlan(Value, frozen=True, omit_defaults=False):
    cluster: str
    digest: str
    # None if no policy in force was given.
    digest_in_force: str | None
    passes: bool
    items: list[Item]
    changes: list[str]
    warnings: list[str]


async def plan(view: ClusterView, policy: Policy) -> PolicyPlan:
    """`view` comes with the policy in force, and is left with `policy`."""
    in_force = view.policy
    requests = [
        next_renewal(node, kind)
        for node in view.nodes
        for kind in (Kind.SERVING, Kind.CLIENT)
        if node.addresses or kind is Kind.CLIENT
    ]
    requests += (request for request in view.requests.current() if request.kind is not Kind.OTHER)
    requests.sort(key=lambda request: (request.node or "", request.name))
    before = await _outcomes(view, requests)
    view.put_policy(policy)
    after = await _outcomes(view, requests)
    items = [
        Item(
            request.node,
            request.kind,
            request.name or None,
            new,
            old,
            (old.verdict, old.rule, old.dry_run) != (new.verdict, new.rule, new.dry_run),
            names,
        )
        for request, (old, _), (new, names) in zip(requests, before, after, strict=True)
    ]
    return PolicyPlan(
        view.name,
        policy.digest,
        in_force.digest or None,
        not any(item.fails for item in items),
        items,
        list(changes(in_force, policy)),
        [*warnings(policy), *_mismatches(view), *_unseen_kubelets(view)],
    )


async def _outcomes(
    view: ClusterView, requests: list[Request]
) -> list[tuple[Outcome, tuple[NameFinding, ...]]]:
    resolver = Resolver(view)
    try:
        asking = {name: each for each in requests if (name := resolver.name_for(each))}
        unanswered = (each for name, each in asking.items() if name not in view.dns)
        await asyncio.gather(*map(resolver.refresh_for, unanswered))
    finally:
        resolver.close()
    outcomes = []
    for request in requests:
        found = audit(request, gather(view, request))
        rules = view.policy.rules_for(request.node or "")
        approving = (rule.name for rule in rules if request.kind in rule.auto)
        rule = next(approving, None) if found.verdict is Verdict.VERIFIED else None
        dry_run = rule is not None and view.policy.dry_run
        outcomes.append((Outcome(found.verdict, found.headline, rule, dry_run), found.names))
    return outcomes


def _unseen_kubelets(view: ClusterView) -> Iterator[str]:
    if unseen := sum(probe.reach is not Reach.ANSWERED for probe in view.probes):
        yield f"{counted(unseen, 'kubelet')} showed no certificate to a probe from here"


def _mismatches(view: ClusterView) -> Iterator[str]:
    """Likely typos that change no verdict, because another witness backs the right value."""
    for host in view.policy.hosts.values():
        node = view.nodes.get(host.name)
        if node is None and not host.spare:
            yield f"host {host.name} has no Node; correct its name, or mark it as spare"
        elif node and (extra := set(host.addresses) - {node.name, *node.addresses}):
            listed = ", ".join(sorted(extra))
            yield f"host {host.name} lists {listed}, which its Node does not report"
    for rule in view.policy.rules:
        if not any(rule.covers(node.name) for node in view.nodes):
            yield f"rule {rule.name} covers no Node"
    for node in view.nodes:
        if not node.addresses:
            yield f"Node {node.name} reports no address, so it has no serving renewal to try"
