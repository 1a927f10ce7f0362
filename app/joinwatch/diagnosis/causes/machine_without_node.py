"""A Machine, BareMetalHost or policy host should have asked to join by now."""

from collections.abc import Iterator
from datetime import datetime

from joinwatch.diagnosis.definition import Advice, CauseDefinition, Folding
from joinwatch.diagnosis.log_rule import (
    Precedence,
    Weight,
)
from joinwatch.diagnosis.output import Finding, MachineState, Output
from joinwatch.diagnosis.platforms import Platform
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.absence import (
    asks_again,
    former_node,
    has_shown_up,
    replaced_for_lateness,
    unregistered,
    was_ours,
)
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.machines import BOOT_GRACES, describe_command, is_elsewhere
from joinwatch.diagnosis.problems.pools import (
    FailingPool,
    claims_command,
    pools_failing_at,
)
from joinwatch.diagnosis.problems.rule import CORE, WITH_MACHINES
from joinwatch.diagnosis.problems.wording import command, kubectl, listed, problem
from joinwatch.inventory.kinds.node_claims import NODE_CLAIMS
from joinwatch.model.causes import Cause
from joinwatch.model.declarations import Expectation
from joinwatch.model.inventory import Host, Machine
from joinwatch.model.policy import PolicyHost
from joinwatch.model.problems import Problem
from joinwatch.model.value import rfc3339

CAUSE = CauseDefinition(
    Cause("machine-without-node"),
    title="A machine has not asked to join",
    rank=2700,
    folding=Folding(
        roots=(Cause.CREDENTIALS_REJECTED, Cause.CLIENT_CERT_MISSING, Cause.NODE_DELETED_BY_CLOUD)
    ),
    after=(
        Cause.NODE_NAME_MISMATCH,
        Cause.MACHINE_LINK_MISSING,
        Cause.MACHINE_HOSTNAME_MISSING,
        Cause("machine-launch-failed"),
    ),
    advice=Advice(
        "This says only that no Node came. The reason is on the machine: read its console, its"
        " first-boot log and its kubelet's log, and give them to `joinwatch explain`. This"
        " prints the kubelet's log:",
        ("{kubelet_log}",),
    ),
    ends_on_join=True,
)

# Writing an image to a bare-metal host can take much longer than booting it.
_PROVISIONING_GRACES = 3 * BOOT_GRACES
_LOOK = "Check that the machine booted, then give its kubelet's log to joinwatch explain."


def _absent(
    context: Context,
    item: Machine | Host,
    names: list[str],
    ips: list[str],
    since: datetime,
    error: str,
) -> Problem | None:
    if context.is_blamed(item.label) or has_shown_up(context, [*names, item.name], ips):
        return None
    gone = (context.view.nodes.departed.get(name) for name in names)
    since = max([since, *(node.deleted_at for node in gone if node and node.deleted_at)])
    if not context.passed(since + context.grace * (1 if error else BOOT_GRACES)):
        return None
    state = item.phase if isinstance(item, Machine) else item.state
    said = f' It reports: "{error}"' if error else ""
    return problem(
        CAUSE.id,
        names[0] if names else None,
        since,
        f"{item.label} has neither a request nor a Node.{said}",
        (
            f"State: {state or 'none'}. Names: {listed(names)}. Addresses: {listed(ips)}.",
            *(each.quoted for each in (item.conditions if isinstance(item, Machine) else ())),
        ),
        ("Mend the error that it reports." if error else _LOOK, describe_command(context, item)),
        subject=item.label,
    )


def _unique(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


@CAUSE.rule(lambda context: context.machines, WITH_MACHINES)
def machine_lost_its_node(context: Context, machine: Machine) -> Problem | None:
    gone = former_node(context, machine)
    name = gone.name if gone else machine.node_name
    if not name or context.view.nodes.get(name) or machine.provider_id in context.provider_ids:
        return None
    if machine.deleting or machine.phase == "Deleting" or (gone and context.removals.covers(gone)):
        return None
    if not was_ours(context, machine, gone) or asks_again(context, name, gone):
        return None
    since = gone.deleted_at if gone else context.lasting((CAUSE.id, name, machine.label))
    if since is None or (gone and not context.overdue(since)):
        return None
    fate = "was deleted" if gone else "does not exist"
    state = (
        f'reports: "{machine.error}"' if machine.error else f"is {machine.phase or 'still there'}."
    )
    return problem(
        CAUSE.id,
        name,
        since,
        f"Node {name} {fate}, and its {machine.label} {state}",
        ("No kubelet has asked to join in that name.", *(c.quoted for c in machine.conditions)),
        (
            "A kubelet registers only when it starts. To get the node back, restart its kubelet. "
            "To remove the machine too, delete the Machine.",
            describe_command(context, machine),
        ),
        subject=machine.label,
    )


@CAUSE.rule(lambda context: (each for each in context.machines if each.conditions), WITH_MACHINES)
def machine_is_held_up(context: Context, machine: Machine) -> Problem | None:
    if machine.phase not in ("Pending", "Provisioning") or machine.deleting or machine.error:
        return None
    if context.is_blamed(machine.label) or is_elsewhere(context, machine):
        return None
    since = machine.phase_since or machine.created_at
    if has_shown_up(context, [*machine.hostnames, machine.name], machine.ips):
        return None
    if not context.passed(since + context.grace * _PROVISIONING_GRACES):
        return None
    return problem(
        CAUSE.id,
        next(iter(machine.hostnames), None),
        since,
        f"{machine.label} is still {machine.phase}. {machine.conditions[0].quoted}",
        (each.quoted for each in machine.conditions),
        ("Find out what that condition waits for.", describe_command(context, machine)),
        subject=machine.label,
    )


@CAUSE.rule(lambda context: context.machines, WITH_MACHINES)
def machine_never_asked(context: Context, machine: Machine) -> Problem | None:
    view = context.view
    had_a_node = machine.node_name or former_node(context, machine)
    if machine.deleting or had_a_node or is_elsewhere(context, machine):
        return None
    host = view.inventory.host_of(machine)
    error = machine.error or (host.error if host else "")
    if machine.phase not in ("Provisioned", "Running", "Failed", "") and not error:
        return None
    if machine.provider_id in context.provider_ids:
        return None
    names = [*machine.hostnames, *(host.hostnames if host else ())]
    ips = [*machine.ips, *(host.ips if host else ())]
    times = (machine.created_at, machine.phase_since, host and host.provisioned_at)
    since = max(moment for moment in times if isinstance(moment, datetime))
    return _absent(context, machine, _unique(names), _unique(ips), since, error)


@CAUSE.rule(lambda context: context.view.inventory.hosts(), WITH_MACHINES)
def host_never_asked(context: Context, host: Host) -> Problem | None:
    # A spare host is idle on purpose, and one under Cluster API may serve any cluster.
    if host.state != "provisioned" and not (host.error and host.state == "provisioning"):
        return None
    if host.consumer_kind == "Metal3Machine" or context.view.inventory.machines_on(host):
        return None
    since = host.provisioned_at or host.created_at
    return _absent(context, host, list(host.hostnames), list(host.ips), since, host.error)


@CAUSE.rule(subjects.policy_hosts)
def policy_host_never_asked(context: Context, host: PolicyHost) -> Problem | None:
    if host.spare or has_shown_up(context, [host.name], host.addresses):
        return None
    since = context.lasting((CAUSE.id, host.name, ""), BOOT_GRACES)
    if since is None:
        return None
    return problem(
        CAUSE.id,
        host.name,
        since,
        f"The policy lists the host {host.name}, which has neither a request nor a Node.",
        (f"Its addresses: {listed(host.addresses)}.",),
        (
            f"{_LOOK} If it may be absent, mark it `spare` or take it out of the policy.",
            f"{command(['ssh'], host.name)} sudo journalctl -u kubelet | joinwatch explain -",
        ),
    )


@CAUSE.rule(lambda c: pools_failing_at(c, "Registered", unregistered), (*CORE, NODE_CLAIMS.name))
def pool_never_registers(context: Context, pool: FailingPool) -> Problem:
    waiting = sorted(wait.node for wait in subjects.first_waits(context))
    doubt = (
        "A NodeClaim has no host name, so joinwatch cannot tell whether a waiting client request "
        f"is one of these machines'. Waiting: {listed(waiting)}."
    )
    ids = [each.item.provider_id for each in reversed(pool.failures)]
    return problem(
        CAUSE.id,
        None,
        pool.since,
        f"No Node has registered for {pool.culprits}, though Karpenter launched "
        f"{'its machine' if len(ids) == 1 else 'their machines'}.",
        (*pool.evidence(), pool.said, f"Provider ids: {listed(ids)}.", doubt * bool(waiting)),
        (
            "Read a machine's console or first-boot log, and give it to joinwatch explain. Be "
            "quick: Karpenter deletes the machine after 15 minutes. Check the NodeClass's image, "
            "user data, role, subnets and security groups.",
            claims_command(context, pool),
        ),
        subject=pool.label,
    )


@CAUSE.rule(replaced_for_lateness, WITH_MACHINES)
def pool_keeps_timing_out(context: Context, pool: FailingPool) -> Problem:
    namespace = f"--namespace={pool.failures[0].item.namespace}"
    return problem(
        CAUSE.id,
        None,
        pool.since,
        f"A MachineHealthCheck deleted {pool.culprits}, because no Node came in time.",
        (*pool.evidence(), f"The last one reported: {pool.said}"),
        (
            "Read the first-boot log of the pool's newest machine before it is replaced too, and "
            "give it to joinwatch explain. In the management cluster, this shows its conditions:",
            kubectl(context, "describe machines.cluster.x-k8s.io", None, namespace),
        ),
        subject=pool.label,
    )


@CAUSE.rule(lambda context: context.view.declared.expectations.values())
def expected_join_ran_out(context: Context, held: Expectation) -> Problem | None:
    view = context.view
    if held.client or held.came(view.nodes.get(held.node)) or not context.passed(held.expires_at):
        return None
    asked = view.requests.latest_bootstraps(held.node)[:3]
    token = f"the bootstrap token {held.token_id}" if held.token_id else "any bootstrap token"
    first = "Read the audit of each request for the name." if asked else _LOOK
    return problem(
        CAUSE.id,
        held.node,
        held.expires_at,
        f"The expected join of {held.node} ran out unused at {rfc3339(held.expires_at)}.",
        (
            f"{held.by.name} expected it at {rfc3339(held.made_at)}, from {token}.",
            *(f"{each.requestor} filed {each.name}, which is {each.state}." for each in asked),
        ),
        (
            f"{first} Then expect it again, or if it will not come, dismiss this:",
            command(["joinwatch", "expect"], held.node, ["--cancel", "--cluster", view.name]),
        ),
        subject="expected join",
    )


CAUSE.advise(
    Platform.EKS,
    next_step="This says only that no Node came. Check that the node's role has an access"
    " entry, and that its subnet reaches the cluster's endpoint and AWS's APIs. Then"
    " give the instance's console output and this log to `joinwatch explain`:",
    command="sudo journalctl -b --no-pager",
)

CAUSE.log_phrases(
    "A machine was started, and no Node came: {reason}.",
    {
        "nodecreationfailure": r"NodeCreationFailure(?!.{0,40}Unhealthy)",
        "join": r"Instances failed to join the kubernetes cluster"
        r"|timed out .{0,60}waiting for at least \d{1,5} nodes to join",
        "registered": r"only \d{1,5} nodes out of \d{1,5} have registered"
        r"|Node not registered with cluster",
        "joined": r"machine \S{1,253} has not yet joined cluster",
        "ttl": r"terminating (?:\w{1,12} )?due to registration ttl",
        "terminating": r"terminating due to timeout.{0,900}registration",
        "registrationfailed": r"RegistrationFailed",
        "nodestartuptimeout": r'NodeStartupTimeout(?!"?:)',
        "startup": r"Node failed to (?:report startup|start) (?:in|within)",
        "unregistered": r"Removing unregistered node",
        "machinewithnonode": r"MachineWithNoNode",
        "corresponding": r"does not have a corresponding Node yet",
        "matching": r"Waiting for a (?:Kubernetes )?node with matching ProviderID|Cannot (?:assign"
        r"|reconcile Machine's) Node(?:Ref to Machine)?[:,] no matching Node",
        "providerid": r"Waiting for a Node with spec\.providerID",
    },
    about_host=False,
    precedence=Precedence.WRAPPER,
    weight=Weight.WEAK,
)


@CAUSE.output_rule
def machine_shown_without_node(output: Output) -> Iterator[Finding]:
    summary = "A machine was launched, and has no Node. It belongs to {name}."
    young = {row.name for row in output.machines if not row.older_than(300)}
    shown = [
        row
        for row in output.machines
        if row.state is MachineState.LAUNCHED and row.name not in young
    ]
    yield from (Finding(row, None, summary) for row in shown)
    passed_over = young | {row.name for row in shown}
    passed_over |= {each.name for each in output.failing("Launched", "InfrastructureReady")}
    for each in output.failing("Registered", "NodeHealthy", "NodeReady"):
        waits = each.reason in ("NodeNotFound", "NodeProvisioning") or "a Node with" in each.message
        if waits and each.name not in passed_over:
            passed_over.add(each.name)
            yield Finding(each, None, summary)
