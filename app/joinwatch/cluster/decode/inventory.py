"""Machines, BareMetalHosts and egress addresses."""

from collections.abc import Callable
from functools import partial
from ipaddress import ip_network
from typing import Any

from msgspec import Raw

from joinwatch.cluster import resources
from joinwatch.cluster.decode.common import moment, split_addresses
from joinwatch.cluster.decode.depth import decode_any
from joinwatch.cluster.decode.loose import Loose
from joinwatch.model.inventory import Egress, HardwareData, Host, InventoryItem, Machine, Provider
from joinwatch.model.names import canonical_ip

_HOST_PROVIDER_ID = "baremetalhost:///"

Identity = dict[str, Any]


def _machine(provider: Provider, wire: Loose, identity: Identity) -> Machine:
    meta, spec, status = wire["metadata"], wire["spec"], wire["status"]
    entries = [(entry["type"].text, entry["address"].text) for entry in status["addresses"]]
    dns_names, ips = split_addresses(address for _, address in entries)
    # An ExternalDNS name may be a load balancer's. Older Kubermatic releases set no type.
    own_names = [address for kind, address in entries if kind in ("Hostname", "InternalDNS", "")]
    if provider is Provider.KUBERMATIC:
        own_names.append(spec["metadata"]["name"].text or identity["name"])
    provider_id = spec["providerID"].text
    host_key = meta["annotations"]["metal3.io/BareMetalHost"].text
    if not host_key and provider_id.startswith(_HOST_PROVIDER_ID):
        host_key = "/".join(provider_id.removeprefix(_HOST_PROVIDER_ID).split("/")[:2])
    errors = ("errorMessage", "failureMessage", "errorReason", "failureReason")
    return Machine(
        **identity,
        provider=provider,
        hostnames=split_addresses(own_names)[0],
        dns_names=dns_names,
        ips=ips,
        phase=status["phase"].text,
        phase_since=moment(status["lastUpdated"].text),
        provider_id=provider_id,
        cluster_name=spec["clusterName"].text,
        node_name=status["nodeRef"]["name"].text,
        node_uid=status["nodeRef"]["uid"].text,
        host_key=host_key,
        error=next((status[field].text for field in errors if status[field].text), ""),
        deleting=bool(meta["deletionTimestamp"].text),
    )


def _inspection(hardware: Loose) -> Identity:
    hostnames = split_addresses([hardware["hostname"].text])[0]
    ips = split_addresses(nic["ip"].text for nic in hardware["nics"])[1]
    return {"hostnames": hostnames, "dns_names": hostnames, "ips": ips}


def _host(wire: Loose, identity: Identity) -> Host:
    status, consumer = wire["status"], wire["spec"]["consumerRef"]
    namespace = consumer["namespace"].text or identity["namespace"]
    return Host(
        **identity,
        **_inspection(status["hardware"]),
        state=status["provisioning"]["state"].text,
        consumer_key=f"{namespace}/{consumer['name'].text}" if consumer["name"].text else "",
        consumer_kind=consumer["kind"].text,
        error=status["errorMessage"].text or status["errorType"].text,
        provisioned_at=moment(status["operationHistory"]["provision"]["end"].text),
    )


def _hardware_data(wire: Loose, identity: Identity) -> HardwareData:
    return HardwareData(**identity, **_inspection(wire["spec"]["hardware"]))


def _egress(
    kind: str, identity: Identity, pairs: list[tuple[str, str]], networks: tuple[str, ...] = ()
) -> Egress:
    assigned = tuple((node, ip) for node, text in pairs if node and (ip := canonical_ip(text)))
    ips = tuple(ip for _, ip in assigned)
    return Egress(**identity, kind=kind, assigned=assigned, ips=ips, networks=networks)


def _host_subnet(wire: Loose, identity: Identity) -> Egress:
    pairs = [(identity["name"], ip.text) for ip in wire["egressIPs"]]
    networks = tuple(filter(None, (_network(cidr.text) for cidr in wire["egressCIDRs"])))
    return _egress("HostSubnet", identity, pairs, networks)


def _network(text: str) -> str | None:
    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        return None


def _egress_ip(wire: Loose, identity: Identity) -> Egress:
    pairs = [(item["node"].text, item["egressIP"].text) for item in wire["status"]["items"]]
    return _egress("EgressIP", identity, pairs)


def _cloud_private_ip(wire: Loose, identity: Identity) -> Egress:
    # The name is the address; IPv6 is written out in full, with dots for colons.
    name = identity["name"]
    ip = name.replace(".", ":") if name.count(".") == 7 else name
    return _egress("CloudPrivateIPConfig", identity, [(wire["status"]["node"].text, ip)])


_DECODERS: dict[str, Callable[[Loose, Identity], InventoryItem]] = {
    resources.OPENSHIFT_MACHINES.name: partial(_machine, Provider.OPENSHIFT),
    resources.CLUSTER_API_MACHINES.name: partial(_machine, Provider.CLUSTER_API),
    resources.KUBERMATIC_MACHINES.name: partial(_machine, Provider.KUBERMATIC),
    resources.HOSTS.name: _host,
    resources.HARDWARE_DATA.name: _hardware_data,
    resources.HOST_SUBNETS.name: _host_subnet,
    resources.EGRESS_IPS.name: _egress_ip,
    resources.CLOUD_PRIVATE_IPS.name: _cloud_private_ip,
}


def decode_item(source: str, raw: Raw | bytes) -> InventoryItem:
    wire = Loose(decode_any(raw))
    meta = wire["metadata"]
    identity = {
        "uid": meta["uid"].text,
        "source": source,
        "namespace": meta["namespace"].text,
        "name": meta["name"].text,
        "created_at": moment(meta["creationTimestamp"].text),
    }
    return _DECODERS[source](wire, identity)
