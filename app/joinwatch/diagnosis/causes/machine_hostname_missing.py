"""A Machine or BareMetalHost lacks the hostname that a request is matched on."""

from collections.abc import Iterable

from joinwatch.diagnosis.common import NO_CERTIFICATE
from joinwatch.diagnosis.definition import CauseDefinition, Folding
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.context import Context, Wait
from joinwatch.diagnosis.problems.machines import (
    address_advice,
    describe_command,
    describe_links,
    lacks_hostname,
    likely_machine,
    linked_machine,
    repair_or_approve,
)
from joinwatch.diagnosis.problems.rule import WITH_MACHINES
from joinwatch.diagnosis.problems.wording import about_wait, listed, problem
from joinwatch.inventory.kinds.bare_metal_hosts import host_advice
from joinwatch.model.audit import Verdict
from joinwatch.model.causes import Cause
from joinwatch.model.inventory import Host, Machine, Provider
from joinwatch.model.problems import Problem

CAUSE = CauseDefinition(
    Cause("machine-hostname-missing"),
    title="The Machine has no hostname",
    rank=1800,
    folding=Folding(symptoms=NO_CERTIFICATE),
    after=(Cause.MACHINE_LINK_MISSING,),
)


@CAUSE.rule(subjects.waits, WITH_MACHINES)
def waiting_on_a_hostname(context: Context, wait: Wait) -> Problem | None:
    if not context.machines or wait.audit.verdict is Verdict.BLOCKED:
        return None
    node = context.view.nodes.get(wait.node)
    machine, why = None, "it points at the Node"
    if wait.request.is_bootstrap and node is None:
        address = context.filed_from(wait.request.uid)
        likely = likely_machine(context, wait.node, [address] if address else [])
        machine, why = likely or (None, why)
    elif node and wait.request.content.dns_names:
        linked = linked_machine(context, wait.node)
        machine = linked if linked and linked.ips and lacks_hostname(linked) else None
    if machine is None or machine.hostnames:
        return None
    if machine.provider is not Provider.OPENSHIFT and wait.audit.verdict is Verdict.VERIFIED:
        return None
    host = context.view.inventory.host_of(machine)
    origin = f", as inspection of {host.label} found none" if host and not host.hostnames else ""
    return about_wait(
        CAUSE.id,
        wait,
        f"{machine.label} has no hostname{origin}, so {wait.node}'s request cannot be matched.",
        repair_or_approve(context, wait, address_advice(context, machine, [wait.node])),
        f"{machine.label} seems to be the node's, because {why}.",
        *describe_links(context, machine),
        subject=machine.label,
    )


def _nameless(context: Context) -> Iterable[Machine | Host]:
    for machine in context.machines:
        if machine.phase == "Provisioned" and lacks_hostname(machine) and not machine.node_name:
            yield machine
    for host in context.view.inventory.hosts():
        # A host that has a Machine is reported through that Machine.
        nameless = host.state == "provisioned" and not host.hostnames
        if nameless and not host.consumer_key and not context.view.inventory.machines_on(host):
            yield host


@CAUSE.rule(_nameless, WITH_MACHINES)
def nameless_machine(context: Context, item: Machine | Host) -> Problem | None:
    if context.is_blamed(item.label) or (isinstance(item, Machine) and item.deleting):
        return None
    host = context.view.inventory.host_of(item) if isinstance(item, Machine) else None
    # A machine that has joined files no first request.
    if any(map(context.view.nodes.holding, [*item.ips, *(host.ips if host else ())])):
        return None
    since = (
        item.phase_since if isinstance(item, Machine) else item.provisioned_at
    ) or item.created_at
    if not context.overdue(since):
        return None
    if isinstance(item, Host):
        repair = host_advice(item)
    else:
        repair = address_advice(context, item, host.hostnames if host else ())
    return problem(
        CAUSE.id,
        None,
        since,
        f"{item.label} has no hostname, so no first request can be matched to it.",
        describe_links(context, item)
        if isinstance(item, Machine)
        else [f"It has {listed(item.ips)}."],
        (repair, describe_command(context, item)),
        subject=item.label,
    )
