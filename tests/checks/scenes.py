"""Small clusters to audit a request in. Requests go through the real parser."""

from datetime import UTC, datetime, timedelta
from itertools import count

from msgspec.structs import replace

from joinwatch.checks.audit import audit, screened
from joinwatch.cluster import resources
from joinwatch.cluster.watch import status_of
from joinwatch.formats.certificates import parse_request
from joinwatch.formats.policy import parse_policy
from joinwatch.inventory import kinds
from joinwatch.model.declarations import Declaration
from joinwatch.model.inventory import Egress, Host, Item, Machine, Provider
from joinwatch.model.loose import split_addresses
from joinwatch.model.nodes import Node
from joinwatch.model.requests import (
    CLIENT_SIGNER,
    SERVING_SIGNER,
    Certificate,
    Decision,
    Request,
)
from joinwatch.model.served import Probe, Reach, Served
from joinwatch.model.sources import ApiServerNames, ApiService, Distribution, DnsAnswer, SourceState
from joinwatch.sandbox.access import BOOTSTRAPPER, node_identity
from joinwatch.sandbox.pki import request_pem
from joinwatch.view.cluster import ClusterView
from joinwatch.view.evidence import gather

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)
SERVICE_IP = "10.96.0.1"
_numbers = count(1)


def _request(name, sans, signer, usage, by, key="p256", **fields):
    number = next(_numbers)
    defaults = {
        "uid": f"csr-uid-{number}",
        "name": f"csr-{number}",
        "created_at": NOW,
        "position": number,
        "signer": signer,
        "requestor": by.user,
        "groups": by.groups,
        "usages": ("digital signature", usage),
        "content": parse_request(request_pem(name, sans, key=key)),
        "node": name,
    }
    return Request(**(defaults | fields))


def bootstrap(name="w1", by=BOOTSTRAPPER, sans=(), **fields):
    return _request(name, sans, fields.pop("signer", CLIENT_SIGNER), "client auth", by, **fields)


def renewal(name="w1", **fields):
    return bootstrap(name, node_identity(name), **fields)


def serving(*sans, name="w1", by=None, **fields):
    return _request(name, sans, SERVING_SIGNER, "server auth", by or node_identity(name), **fields)


def issued(request, at=NOW - HOUR):
    content = request.content
    certificate = Certificate(
        at, at + 8760 * HOUR, "1", content.common_name, content.dns_names, content.ips
    )
    return replace(
        request, created_at=at, decision=Decision(True, at), certificate=certificate, issued=True
    )


def node(*addresses, name="w1", **fields):
    dns_names, ips = split_addresses(addresses)
    defaults = {"uid": f"node-{name}", "created_at": NOW - 24 * HOUR, "ready": "True"}
    return Node(name=name, dns_names=dns_names, ips=ips, **(defaults | fields))


def probed(*names, start=NOW - HOUR, end=NOW + 8760 * HOUR, subject="system:node:w1", **fields):
    """The kubelet of w1 serves a good certificate for these names, unless `fields` differ."""
    certificate = Certificate(start, end, "5e", subject, *split_addresses(names))
    good = {"trusted": True, "has_dialled_address": True, "of_a_kubelet": True}
    good |= {"clean_history": True, "first_seen_at": NOW, "seen_at": NOW}
    served = Served(certificate, **(good | fields))
    return Probe("w1", "node-w1", "192.0.2.1", 10250, NOW, Reach.ANSWERED, served=served)


def _item(kind, name, addresses, /, **fields):
    dns_names, ips = split_addresses(addresses)
    defaults = {"uid": f"{kind.__name__}-{name}", "source": "test", "created_at": NOW - HOUR}
    defaults |= {"namespace": "ns", "hostnames": dns_names, "dns_names": dns_names, "ips": ips}
    return kind(name=name, **(defaults | fields))


def machine(*addresses, name="m1", provider=Provider.OPENSHIFT, **fields):
    return _item(Machine, name, addresses, provider=provider, **fields)


def host(*addresses, name="h1", state="provisioned", **fields):
    return _item(Host, name, addresses, state=state, **fields)


def egress(ip=None, owner="w1", **fields):
    assigned = ((owner, ip),) if ip else ()
    return _item(Egress, owner, [ip] if ip else [], kind="HostSubnet", assigned=assigned, **fields)


def blind(resource, state=SourceState.FORBIDDEN):
    return status_of(resource, state, NOW, "no")


def scene(*things):
    """A live cluster that has seen these things, in order. A string is a policy file."""
    view = ClusterView("test")
    view.probes.enabled = True
    for resource in (*resources.BUILT_IN, *kinds.KINDS):
        view.put_source(status_of(resource, SourceState.LIVE, NOW))
    view.put_api_service(ApiService("service", (SERVICE_IP, "fd00:10:96::1")))
    for thing in things:
        put(view, thing)
    return view


def put(view, thing):
    match thing:
        case str():
            view.put_policy(parse_policy(thing.encode(), "policy"))
        case Node():
            view.put_node(thing, NOW)
        case Request():
            view.put_request(screened(thing, gather(view, thing, NOW)))
        case Item():
            view.put_item(thing)
        case ApiServerNames():
            view.put_api_server_names(thing)
        case Distribution():
            view.put_distribution(thing)
        case Probe():
            view.put_probe(thing)
        case DnsAnswer():
            view.put_dns(thing)
        case _ if isinstance(thing, Declaration):
            view.declared.put(type(thing), thing.key, thing)
        case _:
            view.put_source(thing)


def audit_in(request, *things):
    view = scene(*things, request)
    return audit(view.requests.get(request.uid), gather(view, request, NOW))


def cases(table):
    """Arguments for `parametrize` from {sentence: (request, [things], words in the headline)}."""
    return {
        "argnames": ("request_", "things", "words"),
        "argvalues": list(table.values()),
        "ids": list(table),
    }
