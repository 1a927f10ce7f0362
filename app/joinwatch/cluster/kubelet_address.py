"""Where the probe will not connect. A node writes its own address and port."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_METADATA = "a cloud's metadata address"
_EMBEDDED = "an IPv4 address inside an IPv6 one"
# The first match gives the reason.
_REFUSED = {
    "an unspecified address": ("0.0.0.0/8", "::/128"),
    "a loopback address": ("127.0.0.0/8", "::1/128"),
    _METADATA: (
        "169.254.169.254/32",
        "100.100.100.200/32",  # Alibaba
        "168.63.129.16/32",  # Azure
        "192.0.0.192/32",  # Oracle
        "fd00:ec2::/32",  # AWS
        "fd20:ce::254/128",  # Google
        "fd00:c1::a9fe:a9fe/128",  # Oracle
        "fd00:a9fe:a9fe::1/128",  # Linode
        "fd00:42::42/128",  # Scaleway
    ),
    "a link-local address": ("169.254.0.0/16", "fe80::/10"),
    "a multicast or broadcast address": ("224.0.0.0/4", "255.255.255.255/32", "ff00::/8"),
    # Compatible, mapped, translated, NAT64, Teredo and 6to4.
    _EMBEDDED: (
        "::/96",
        "::ffff:0:0/96",
        "::ffff:0:0:0/96",
        "64:ff9b::/32",
        "2001::/32",
        "2002::/16",
    ),
}
_NETWORKS = [(ip_network(each), why) for why, networks in _REFUSED.items() for each in networks]
_IPV6_UNICAST = (ip_network("2000::/3"), ip_network("fc00::/7"))
_ISATAP = (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")


def refusal(address: str, port: int) -> str | None:
    """Why this must not be dialled. Only what is strictly an IP address passes, never a name."""
    if not address:
        return "the Node reports no IP address"
    try:
        parsed = ip_address(address)
    except ValueError:
        return f"{address} is not an IP address"
    why = _listed_as(parsed)
    if why is None and isinstance(parsed, IPv6Address):
        why = _against_ipv6(parsed)
    if why:
        return f"{address} is {why}"
    return None if 0 < port < 65536 else "the Node reports no valid kubelet port"


def _listed_as(address: IPv4Address | IPv6Address) -> str | None:
    return next((why for network, why in _NETWORKS if address in network), None)


def _against_ipv6(address: IPv6Address) -> str | None:
    if address.scope_id:
        return "tied to an interface"
    # A site may run NAT64 under a prefix of its own, which we cannot know.
    ends_in_metadata = _listed_as(IPv4Address(address.packed[12:])) == _METADATA
    if ends_in_metadata or address.packed[8:12] in _ISATAP:
        return _EMBEDDED
    return None if any(address in each for each in _IPV6_UNICAST) else "a reserved address"
