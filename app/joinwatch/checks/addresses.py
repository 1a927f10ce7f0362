"""Is each name and address in a serving request this node's to have?"""

from ipaddress import ip_address, ip_network

from joinwatch.checks.backing import (
    backing,
    dns_counts,
    earlier_certificate,
    is_local,
    is_one_machines,
    on_record,
    served_certificate,
)
from joinwatch.checks.expected_join import expectation_for, may_overrule
from joinwatch.checks.finding import (
    Finding,
    listed,
    missing_from_dump,
    not_applicable,
    unknown_without,
)
from joinwatch.checks.machine_link import Link, link
from joinwatch.checks.reserved_names import reserved_as
from joinwatch.model.audit import NameFinding, Result
from joinwatch.model.evidence import Evidence
from joinwatch.model.inventory import Host, Machine, Provider
from joinwatch.model.names import canonical, first_label, is_ip
from joinwatch.model.requests import Certificate, Kind, Request
from joinwatch.model.sources import NODES, Role

# Except on OpenShift, NodeRestriction keeps a kubelet from giving itself these labels.
_CONTROL_PLANE_ROLES = frozenset({"control-plane", "master", "controlplane"})
_CONTROL_PLANE_LABELS = frozenset(f"node-role.kubernetes.io/{r}" for r in _CONTROL_PLANE_ROLES)


def addresses(request: Request, evidence: Evidence) -> Finding:
    node, wanted = request.node, request.content.names
    if request.kind is not Kind.SERVING or node is None or not wanted:
        return not_applicable("it asks for no serving address")
    found = link(node, evidence)
    sources = backing(request, node, found, evidence)
    names = tuple(_judge(name, sources[name], request, found, evidence) for name in wanted)
    if served := served_certificate(request, evidence):
        source = f"the certificate that its kubelet was seen to serve (serial {served.serial})"
        names = tuple(_lifted(name, served, source, request, evidence) for name in names)
    elif last := earlier_certificate(request, evidence):
        source = f"this Node's last certificate ({last.request_name})"
        names = tuple(_lifted(name, last.certificate, source, request, evidence) for name in names)
    names = tuple(_held_to_its_role(name, node, found, evidence) for name in names)
    worst = max((name.result for name in names), key=lambda result: result.severity)
    witnesses = listed(source for name in names for source in name.sources)
    if worst is Result.PASS:
        message = f"Every name and address is backed by {witnesses}."
    elif worst is Result.UNPROVEN:
        unproven = listed(name.name for name in names if name.result is worst)
        message = f"Only the node itself vouches for {unproven}."
    else:
        message = " ".join(name.message for name in names if name.result is worst)
    if worst.severity < Result.UNKNOWN.severity and (
        unknown := unknown_without(evidence, NODES, Role.MACHINES, Role.EGRESS)
    ):
        worst, message = unknown.result, unknown.message
    return Finding(
        worst,
        message,
        saw=listed(wanted),
        expected="names and addresses that something other than the node backs",
        source="the Node's own report" if witnesses == "none" else witnesses,
        names=names,
    )


def machine(request: Request, evidence: Evidence) -> Finding:
    if request.kind is not Kind.SERVING or request.node is None:
        return not_applicable("it asks for no serving address")
    if unknown := unknown_without(evidence, Role.MACHINES):
        return unknown
    found = link(request.node, evidence)
    if found.conflicts:
        result, message = Result.REVIEW, f"{'; '.join(found.conflicts)}."
    elif found.trusted:
        result, message = Result.PASS, f"The node is {listed(i.label for i in found.trusted)}."
    elif found.doubtful:
        candidate, why = found.doubtful[0]
        result, message = Result.PASS, f"{candidate.label} {why}, so it is not taken as proof."
    else:
        result, message = Result.PASS, "The node has no Machine, and does not need one."
    saw = listed(item.label for item in (*evidence.machines, *evidence.hosts))
    return Finding(result, message, saw, "at most one Machine, with this name", "the inventory")


def _judge(
    name: str, sources: list[str], request: Request, found: Link, evidence: Evidence
) -> NameFinding:
    node = request.node or ""
    if use := reserved_as(name, request, evidence):
        return NameFinding(name, Result.BLOCKED, f"{name} is {use}.")
    holders = [
        holder
        for holder in evidence.holders
        if holder.name == name and (found.machine or not holder.may_be_own)
    ]
    recorded = on_record(name, node, found, evidence)
    if recorded:
        # Inventories keep old addresses. Against the node's own record, only a Node counts.
        holders = [holder for holder in holders if holder.is_node]
    if holders:
        message = f"{name} is held by {listed(sorted(holder.label for holder in holders))}."
        return NameFinding(name, Result.REVIEW, message, tuple(sources))
    if shared := _shared_use(name, recorded, node, evidence):
        return NameFinding(name, Result.REVIEW, f"{name} {shared}.")
    if sources:
        return NameFinding(name, Result.PASS, f"Backed by {listed(sources)}.", tuple(sources))
    held = expectation_for(request, evidence)
    expected = None
    if held and name in (node, *held.addresses) and not is_local(name):
        expected = NameFinding(name, Result.PASS, f"Backed by {held.label}.", (held.label,))
        if may_overrule(held, evidence):
            return expected
    if name in request.content.ips:
        objection = _against_ip(name, node, found, evidence)
        if held and not (objection or expected) and any(map(is_ip, held.addresses)):
            objection = f"is not among the addresses of {held.label}"
    else:
        objection = _against_dns_name(name, node)
    # What a dump lacks might have answered the objection.
    needed = NODES if name in request.content.ips else Role.MACHINES
    if objection and (lacking := missing_from_dump(evidence, needed)):
        return NameFinding(name, Result.UNKNOWN, f"Cannot tell for {name}: {lacking}.")
    if objection:
        return NameFinding(name, Result.REVIEW, f"{name} {objection}.")
    if dns_counts(node, found, evidence) and (trouble := _dns_trouble(node, evidence)):
        return NameFinding(name, Result.UNKNOWN, f"Cannot tell for {name}: {trouble}.")
    reported = evidence.node is not None and name in evidence.node.addresses
    message = "Only the Node reports it." if reported else "It only resembles the node's name."
    return expected or NameFinding(name, Result.UNPROVEN, message)


def _lifted(
    finding: NameFinding, earlier: Certificate, source: str, request: Request, evidence: Evidence
) -> NameFinding:
    """An earlier certificate proves only what nothing else speaks against."""
    name, node = finding.name, request.node or ""
    as_ip = name in request.content.ips
    if finding.result is not Result.UNPROVEN or name not in (
        earlier.ips if as_ip else earlier.dns_names
    ):
        return finding
    if not as_ip and name != node and _policy_lists_dns_names(node, evidence):
        return finding
    return NameFinding(name, Result.PASS, f"Backed by {source}.", (source,))


def _held_to_its_role(
    finding: NameFinding, node: str, found: Link, evidence: Evidence
) -> NameFinding:
    """A role label that the node could get for itself does not win it the API server's names."""
    name = finding.name
    if finding.result is not Result.PASS or canonical(name) not in evidence.api_server_names:
        return finding
    if _on_its_own_record(on_record(name, node, found, evidence), evidence):
        return finding
    if doubt := _doubt_of_role(node, evidence):
        return NameFinding(name, Result.UNPROVEN, f"It belongs to the API server, and {doubt}.")
    return finding


def _doubt_of_role(node: str, evidence: Evidence) -> str | None:
    if evidence.kubelets_set_roles:
        return "on OpenShift a kubelet sets its own role label"
    for rule in evidence.policy.rules_for(node):
        if node not in rule.nodes and not _CONTROL_PLANE_LABELS.isdisjoint(dict(rule.labels)):
            return f"policy rule {rule.name} gives the role label to any name that fits"
    return None


def _on_its_own_record(recorded: list[str], evidence: Evidence) -> bool:
    return bool(set(recorded) - {egress.label for egress in evidence.egress})


def _policy_lists_dns_names(node: str, evidence: Evidence) -> bool:
    host = evidence.policy.hosts.get(node)
    if host and not all(map(is_ip, host.addresses)):
        return True
    return any(rule.dns_names for rule in evidence.policy.rules_for(node))


def _shared_use(name: str, recorded: list[str], node: str, evidence: Evidence) -> str | None:
    """Why a name is not for just any node. Only the node's own record can answer this."""
    if _on_its_own_record(recorded, evidence):
        return None
    spelt = canonical(name)
    roles = evidence.node.roles if evidence.node else ()
    if spelt in evidence.api_server_names and _CONTROL_PLANE_ROLES.isdisjoint(roles):
        return f"belongs to the API server, and {node} has no control-plane role"
    if not recorded and is_ip(spelt) and evidence.policy.reserves(spelt):
        return "is reserved by the policy"
    return None


def _against_ip(ip: str, node: str, found: Link, evidence: Evidence) -> str | None:
    address = ip_address(ip)
    if evidence.node is None or ip not in evidence.node.ips:
        return "is not an address that the Node reports"
    if not is_one_machines(ip):
        return "cannot be one machine's address"
    if any(address in ip_network(net) for egress in evidence.egress for net in egress.networks):
        return None
    # A record with no address yet is late, and does not disagree.
    for item in (*found.trusted, *(candidate for candidate, _ in found.doubtful)):
        if item.ips and ip not in item.ips and not _may_be_secondary(ip, item):
            return f"is not on {item.label}, which has {listed(item.ips)}"
    host = evidence.policy.hosts.get(node)
    if host and any(map(is_ip, host.addresses)):
        return f"is not among the addresses of policy host {node}"
    rules = [rule for rule in evidence.policy.rules_for(node) if rule.networks]
    if rules and not any(rule.backs_ip(ip) for rule in rules):
        return f"is outside the networks of policy rule {listed(rule.name for rule in rules)}"
    return None


def _may_be_secondary(ip: str, item: Machine | Host) -> bool:
    """Cluster API on AWS lists only primary addresses, while the Node reports all of them."""
    return (
        isinstance(item, Machine)
        and item.provider is Provider.CLUSTER_API
        and item.provider_id.startswith("aws://")
        and not ip_address(ip).is_global
    )


def _against_dns_name(name: str, node: str) -> str | None:
    if is_local(name):
        return "cannot be one machine's name"
    if name == node or (first_label(name) == first_label(node) and not is_ip(name)):
        return None
    return f"is not a name of {node}, and nothing backs it"


def _dns_trouble(node: str, evidence: Evidence) -> str | None:
    if evidence.dns is None:
        return f"{node} has not been looked up in DNS yet"
    error = evidence.dns.error
    return f"the DNS lookup of {node} failed ({error})" if error else None
