"""The witnesses to a node's names and addresses that the node itself cannot write."""

from collections.abc import Iterator
from datetime import timedelta
from ipaddress import ip_address

from joinwatch.checks.machine_link import Link, gives_its_name
from joinwatch.checks.reserved_names import reserved_as
from joinwatch.model.evidence import Evidence
from joinwatch.model.inventory import Machine
from joinwatch.model.names import NODE_USER_PREFIX, first_label, is_ip
from joinwatch.model.policy import matches
from joinwatch.model.requests import Certificate, NodeCertificate, Request

# The controller manager dates a certificate this long before it signs it.
_BACKDATED = timedelta(minutes=5)


def own_certificate(evidence: Evidence) -> NodeCertificate | None:
    """The last certificate, if it was issued to this very Node and not to a namesake."""
    last, node = evidence.last_certificate, evidence.node
    return last if last and node and last.node_uid == node.uid else None


def on_record(name: str, node: str, found: Link, evidence: Evidence) -> list[str]:
    """Records that give this name or address to this one node."""
    sources = [
        item.label
        for item in found.trusted
        if not is_local(name)
        and (
            name in item.addresses
            or (name == node and isinstance(item, Machine) and gives_its_name(item, node))
        )
    ]
    sources += [egress.label for egress in evidence.egress if (node, name) in egress.assigned]
    host = evidence.policy.hosts.get(node)
    if host and name in (host.name, *host.addresses):
        sources.append(f"policy host {node}")
    return sources


def backing(request: Request, node: str, found: Link, evidence: Evidence) -> dict[str, list[str]]:
    """For each requested name and address, the records, rules and DNS answers that back it."""
    sources = {name: on_record(name, node, found, evidence) for name in request.content.names}
    # Networks and DNS are loose. They do not reach to what a record of another name holds, which a
    # node could otherwise win by getting that Machine linked to itself.
    machines = [machine for machine in evidence.machines if not machine.retired]
    hosts = [host for host in evidence.hosts if host.in_service]
    taken = {
        name
        for item in (*machines, *hosts)
        if item.hostnames and node not in item.hostnames and item not in found.trusted
        for name in item.addresses
    }
    for source, backed in _loose_backing(request, node, found, evidence):
        for name in backed - taken:
            if not is_local(name):
                sources[name].append(source)
    return sources


def earlier_certificate(request: Request, evidence: Evidence) -> NodeCertificate | None:
    """The Node's last certificate, if it can still be a witness."""
    last = own_certificate(evidence)
    if last is None or last.against_audit:
        return None
    return last if _can_witness(last.certificate, request, evidence) else None


def served_certificate(request: Request, evidence: Evidence) -> Certificate | None:
    """What the kubelet was seen to serve, if it can be a witness."""
    served, node = evidence.served, evidence.node
    if served is None or node is None:
        return None
    if not (served.trusted and served.of_a_kubelet and served.clean_history):
        return None
    # The node chooses where we connect, and can pass our connection on to anybody.
    certificate = served.certificate
    if certificate.common_name != NODE_USER_PREFIX + node.name or not served.has_dialled_address:
        return None
    # One that is older than the Node was issued to an earlier Node of that name.
    if certificate.not_before < node.created_at - _BACKDATED:
        return None
    return certificate if _can_witness(certificate, request, evidence) else None


def _can_witness(certificate: Certificate, request: Request, evidence: Evidence) -> bool:
    if certificate.not_after <= (evidence.at or request.created_at):
        return False
    # A certificate with the API server's name in it was approved blind, and proves nothing.
    return not any(reserved_as(name, request, evidence) for name in certificate.names)


def dns_counts(node: str, found: Link, evidence: Evidence) -> bool:
    """Only for a name that somebody expects: a token's holder can join as any name in DNS."""
    policy = evidence.policy
    patterns = (pattern for rule in policy.rules_for(node) for pattern in rule.nodes)
    return policy.forward_dns and bool(
        found.trusted or node in policy.hosts or any(_pins(each, node) for each in patterns)
    )


def _pins(pattern: str, node: str) -> bool:
    """Whether the pattern covers the node and does not leave the end of its name open."""
    if "." in node:
        return matches(pattern, node) and "*" not in pattern.rpartition(".")[2]
    return matches(pattern, node) and bool(pattern.strip("*"))


def is_local(name: str) -> bool:
    """Every machine goes by these. Inspection and a guest's agent can put them on a record."""
    if is_ip(name):
        return ip_address(name).is_loopback or ip_address(name).is_unspecified
    return first_label(name) == "localhost"


def is_one_machines(ip: str) -> bool:
    address = ip_address(ip)
    return not (
        address.is_loopback
        or address.is_unspecified
        or address.is_multicast
        or address.is_link_local
    )


def _loose_backing(
    request: Request, node: str, found: Link, evidence: Evidence
) -> Iterator[tuple[str, set[str]]]:
    content = request.content
    ips = [ip for ip in content.ips if is_one_machines(ip)]
    reported = evidence.node.ips if evidence.node else ()
    # Some clients accept an IP address that is written as a DNS name, so no pattern backs one.
    dns_names = [name for name in content.dns_names if not is_ip(name)]
    for rule in evidence.policy.rules_for(node):
        backed = {ip for ip in ips if ip in reported and rule.backs_ip(ip)}
        backed |= {name for name in dns_names if rule.backs_dns_name(node, name)}
        yield f"policy rule {rule.name}", backed
    # Only the node's own name: one that it merely asks for may lie in a zone that it controls.
    if evidence.dns and evidence.dns.ips and dns_counts(node, found, evidence):
        resolved = set(evidence.dns.ips).intersection(ips)
        yield f"DNS for {node}", resolved | {node}.intersection(dns_names)
