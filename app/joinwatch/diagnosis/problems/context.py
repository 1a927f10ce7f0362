"""What the rules read during one pass, and what they have found so far."""

from collections.abc import Callable, Container, Hashable, Mapping
from datetime import datetime, timedelta
from functools import cached_property
from typing import TypeVar

from joinwatch.diagnosis.platforms import Platform
from joinwatch.diagnosis.problems.spellings import Spellings
from joinwatch.model.actors import OURSELVES
from joinwatch.model.api_calls import CallSeries
from joinwatch.model.audit import AuditSummary, Verdict
from joinwatch.model.causes import Cause
from joinwatch.model.inventory import Machine, NodeClaim
from joinwatch.model.nodes import Node
from joinwatch.model.pods import NodePods
from joinwatch.model.problems import Problem, ProblemKey
from joinwatch.model.requests import KIND_OF_SIGNER, Approver, Kind, Request
from joinwatch.model.value import Value
from joinwatch.view.cluster import ClusterView
from joinwatch.view.removals import Removals

K = TypeVar("K", bound=Hashable)
_HONEST = (Verdict.VERIFIED, Verdict.CONSISTENT)


class Wait(Value, frozen=True):
    """A kubelet that waits for one kind of certificate."""

    node: str
    request: Request
    # When it first asked, counting the requests that it has since given up on.
    since: datetime
    audit: AuditSummary

    @property
    def looks_honest(self) -> bool:
        return self.audit.verdict in _HONEST


class Context:
    def __init__(
        self,
        view: ClusterView,
        at: datetime,
        grace: timedelta,
        audit: Callable[[Request], AuditSummary],
        *,
        call_series: Mapping[str, CallSeries] | None = None,
        filed_from: Callable[[str], str | None] = lambda _: None,
        attentive_since: datetime | None = None,
        regained_at: Mapping[str, datetime] | None = None,
        noticed_before: Mapping[ProblemKey, datetime] | None = None,
        acknowledged: Container[str] = (),
        imitations: Container[str] = (),
    ) -> None:
        self.view = view
        self.at = view.dump.judged_at if view.dump else at
        self.grace = grace
        self.audit = audit
        self.call_series = call_series or {}
        self.filed_from = filed_from
        # Audit events from before this may have been lost, so their absence says nothing.
        self.attentive_since = attentive_since
        # When each watch that had failed began to work again.
        self.regained_at = regained_at or {}
        # UIDs of the requests whose outside approval a person has acknowledged.
        self.acknowledged = acknowledged
        # UIDs of the requests whose approval reads like ours and, by the ledger, is not.
        self.imitations = imitations
        # None for a one-off run such as `joinwatch status`, which has no earlier pass.
        self._noticed_before = None if view.dump else noticed_before
        self.noticed: dict[ProblemKey, datetime] = {}
        self._attempts: dict[tuple[str, Kind], list[Request]] = {}
        # The waits that have outlasted the grace, and what the rules have found so far.
        self.waits: dict[tuple[str, Kind], Wait] = {}
        self.found: dict[ProblemKey, Problem] = {}
        self._blamed: set[str] = set()
        self._by_node: dict[str, list[Problem]] = {}
        self.removals = Removals(view, at)
        # The nodes whose pods the rules asked for, in that order.
        self.pods_wanted: dict[str, None] = {}
        # The next time at which a result can change without any change in the cluster.
        self.due: datetime | None = None

    @property
    def platform(self) -> Platform:
        return Platform.OPENSHIFT if self.view.is_openshift else Platform.KUBERNETES

    def passed(self, moment: datetime) -> bool:
        """Rules must read the clock only through this: it records when the next pass is due."""
        if moment > self.at and not self.view.dump and (self.due is None or moment < self.due):
            self.due = moment
        return moment <= self.at

    def overdue(self, since: datetime) -> bool:
        return self.passed(since + self.grace)

    def lasting(self, key: ProblemKey, graces: int = 1) -> datetime | None:
        """When we first saw a condition that has no timestamp. None during the grace period."""
        if self._noticed_before is None:
            return self.at
        since = self.noticed[key] = self._noticed_before.get(key, self.at)
        return since if self.passed(since + graces * self.grace) else None

    def attempts(self, node: str, kind: Kind) -> list[Request]:
        """A node's requests since the last that was issued, oldest first."""
        if (node, kind) not in self._attempts:
            own = [each for each in self.view.requests.of_node(node) if each.kind is kind]
            issued = [each.order for each in own if each.issued]
            if held := self.view.certificates.get((node, kind)):
                issued.append((held.requested_at, held.position))
            last = max(issued, default=None)
            later = [each for each in own if not each.issued and (not last or each.order >= last)]
            self._attempts[node, kind] = sorted(later, key=lambda each: each.order)
        return self._attempts[node, kind]

    @cached_property
    def unissued(self) -> list[tuple[str, Kind]]:
        """Each node and kind that has a request without a certificate."""
        pairs = {(r.node, r.signer) for r in self.view.requests if r.node and not r.issued}
        return sorted((node, KIND_OF_SIGNER[by]) for node, by in pairs if by in KIND_OF_SIGNER)

    @cached_property
    def machines(self) -> list[Machine]:
        return self.view.inventory.machines()

    @cached_property
    def unlinked(self) -> dict[str, list[Machine]]:
        """Machines with no Node, by name, by their host's name and by provider id."""
        index: dict[str, list[Machine]] = {}
        for machine in self.machines:
            if not machine.retired and not self.view.nodes.get(machine.node_name):
                host = self.view.inventory.host_of(machine)
                for key in {machine.name, machine.provider_id, host.name if host else ""} - {""}:
                    index.setdefault(key, []).append(machine)
        return index

    @cached_property
    def provider_ids(self) -> set[str]:
        return {node.provider_id for node in self.view.nodes if node.provider_id}

    @cached_property
    def claims(self) -> dict[str, NodeClaim]:
        """By provider id."""
        return {each.provider_id: each for each in self.view.inventory.claims() if each.provider_id}

    @cached_property
    def leaving(self) -> set[str]:
        """The names of the Nodes that are being removed on purpose."""
        return self.removals.under_way()

    @cached_property
    def staying(self) -> list[Node]:
        return [node for node in self.view.nodes if node.name not in self.leaving]

    @cached_property
    def readdressed(self) -> list[Node]:
        return [node for node in self.view.nodes if node.former_ips]

    def callers_at(self, address: str) -> set[str]:
        """The node names that requests and refused calls from this address have had."""
        return self._callers.get(address, set())

    @cached_property
    def _callers(self) -> dict[str, set[str]]:
        pairs = [(self.filed_from(each.uid), each.node) for each in self.view.requests]
        pairs += [(each.address, each.name) for each in self.call_series.values()]
        callers: dict[str, set[str]] = {}
        for address, name in pairs:
            if address and name:
                callers.setdefault(address, set()).add(name)
        return callers

    def pods_on(self, node: str) -> NodePods:
        """The pods as last read. Asking has them read, and a later pass gets the answer."""
        self.pods_wanted[node] = None
        return self.view.pods.get(node) or NodePods(node, gap="joinwatch has not read its pods.")

    def add(self, problem: Problem) -> None:
        """If two problems have the same key, the first one is kept."""
        if self.found.setdefault(problem.key, problem) is problem:
            self._by_node.setdefault(problem.node or "", []).append(problem)
            self._blamed.add(problem.subject)

    def found_on(self, node: str | None) -> list[Problem]:
        return self._by_node.get(node or "", [])

    def has(self, node: str | None, *causes: Cause) -> bool:
        return any(problem.cause in causes for problem in self.found_on(node))

    def is_blamed(self, subject: str) -> bool:
        """Whether a problem about this Machine or host has been found already."""
        return subject in self._blamed

    def namesakes(self, name: str) -> list[tuple[str, str]]:
        """Other spellings of a name, each with where it was seen."""
        return self._spellings.namesakes(name)

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.view)

    def approvers_of(self, wait: Wait) -> list[Approver]:
        """The programs that approved this sort of request, and joinwatch if only before it came."""
        if not self.view.approvers:
            return []
        sort = wait.request.kind, wait.request.is_bootstrap
        return [
            each
            for each in self.view.approvers.values()
            if (each.kind, each.bootstrap) == sort
            if is_automated(each.program)
            or (each.program == OURSELVES and each.decision.at < wait.since)
        ]

    def waits_by(self, classify: "Callable[[Context, Wait], K | None]") -> Mapping[K, list[Wait]]:
        """The waits in groups, in no order, without those for which `classify` gives None.

        Pass a module's function: it is remembered, and asked again only about what has changed.
        """
        groups: dict[K, list[Wait]] = {}
        for wait in self.waits.values():
            if (group := classify(self, wait)) is not None:
                groups.setdefault(group, []).append(wait)
        return groups


def is_automated(program: str) -> bool:
    return program not in (OURSELVES, "oc") and not program.startswith("kubectl")
