"""The witnesses to a node's names and addresses that the node itself cannot write."""

from joinwatch.checks.machine_link import Link
from joinwatch.checks.reserved_names import reserved_as
from joinwatch.model.evidence import Evidence
from joinwatch.model.requests import NodeCertificate, Request


def own_certificate(evidence: Evidence) -> NodeCertificate | None:
    """The last certificate, if it was issued to this very Node and not to a namesake."""
    last, node = evidence.last_certificate, evidence.node
    return last if last and node and last.node_uid == node.uid else None


def on_record(name: str, node: str, found: Link, evidence: Evidence) -> list[str]:
    """Records that give this name or address to this one node."""
    sources = [item.label for item in found.trusted if name in item.addresses]
    sources += [egress.label for egress in evidence.egress if (node, name) in egress.assigned]
    host = evidence.policy.hosts.get(node)
    if host and name in (host.name, *host.addresses):
        sources.append(f"policy host {node}")
    return sources


def backing(request: Request, node: str, found: Link, evidence: Evidence) -> dict[str, list[str]]:
    """For each requested name and address, what backs it."""
    content = request.content
    sources = {name: on_record(name, node, found, evidence) for name in content.names}
    for rule in evidence.policy.rules_for(node):
        backed = [ip for ip in content.ips if rule.backs_ip(ip)]
        backed += [name for name in content.dns_names if rule.backs_dns_name(node, name)]
        for name in backed:
            sources[name].append(f"policy rule {rule.name}")
    # Only the node's own name: one that it merely asks for may lie in a zone that it controls.
    if evidence.policy.forward_dns and evidence.dns and evidence.dns.ips:
        resolved = set(evidence.dns.ips).intersection(content.ips)
        for name in resolved | {node}.intersection(content.dns_names):
            sources[name].append(f"DNS for {node}")
    last = own_certificate(evidence)
    # A certificate with the API server's name in it was approved blind, and proves nothing.
    if last and not any(reserved_as(name, request, evidence) for name in last.certificate.names):
        held = set(last.certificate.dns_names).intersection(content.dns_names)
        for name in held | set(last.certificate.ips).intersection(content.ips):
            sources[name].append(f"this Node's last certificate ({last.request_name})")
    return sources
