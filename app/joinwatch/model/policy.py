"""What the operator declares about a cluster's nodes."""

import re
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network, ip_address

from joinwatch.model.requests import Kind
from joinwatch.model.value import Value


def matches(pattern: str, name: str) -> bool:
    """`*` stays inside one DNS label, `**` matches anything, and the whole name must match."""
    # Track every position in the name that the pattern so far can reach. A regular expression could
    # take exponential time.
    reached = {0}
    for part in filter(None, re.split(r"(\*\*|\*)", pattern)):
        if part == "**":
            reached = set(range(min(reached), len(name) + 1))
        elif part == "*":
            for position in range(min(reached), len(name)):
                if position in reached and name[position] != ".":
                    reached.add(position + 1)
        else:
            reached = {at + len(part) for at in reached if name.startswith(part, at)}
        if not reached:
            return False
    return len(name) in reached


class PolicyHost(Value, frozen=True):
    """A machine that no API describes. Names and addresses are in canonical form."""

    name: str
    addresses: tuple[str, ...] = ()
    # It may join, and its absence is no problem.
    spare: bool = False


class Rule(Value, frozen=True):
    name: str
    nodes: tuple[str, ...]
    networks: tuple[IPv4Network | IPv6Network, ...] = ()
    dns_names: tuple[str, ...] = ()
    auto: frozenset[Kind] = frozenset()
    labels: tuple[tuple[str, str], ...] = ()

    def covers(self, node: str) -> bool:
        return any(matches(pattern, node) for pattern in self.nodes)

    def backs_ip(self, ip: str) -> bool:
        address = ip_address(ip)
        return any(address in network for network in self.networks)

    def backs_dns_name(self, node: str, name: str) -> bool:
        return any(matches(pattern.replace("{node}", node), name) for pattern in self.dns_names)


class _RuleIndex:
    """Finds the rules that may cover a name: those with a pattern whose longest text is in it."""

    def __init__(self, rules: tuple[Rule, ...]) -> None:
        self._by_text: dict[str, set[int]] = {}
        for number, rule in enumerate(rules):
            for pattern in rule.nodes:
                self._by_text.setdefault(max(pattern.split("*"), key=len), set()).add(number)
        self._lengths = {len(text) for text in self._by_text}

    def candidates(self, name: str) -> list[int]:
        texts = {name[at : at + n] for n in self._lengths for at in range(len(name) - n + 1)}
        return sorted({number for text in texts for number in self._by_text.get(text, ())})


class Policy(Value, frozen=True, gc=True, dict=True):
    hosts: dict[str, PolicyHost] = {}  # noqa: RUF012 (msgspec copies it)
    rules: tuple[Rule, ...] = ()
    max_lifetime_seconds: int = 367 * 86400
    # Bootstrap identities beside those of kubeadm, OpenShift, Talos and Kubermatic.
    bootstrap_users: frozenset[str] = frozenset()
    bootstrap_groups: frozenset[str] = frozenset()
    forward_dns: bool = False
    dns_timeout_seconds: float = 2.0
    dry_run: bool = False
    first_joins_per_hour: int = 2000
    # A digest of the meaning and not of the bytes, so reformatting the file does not change it.
    digest: str = ""
    # Gateways, VIPs and load-balancer ranges. No rule backs these.
    reserved: tuple[IPv4Network | IPv6Network, ...] = ()
    # Users whose approval the gate allows for a request that we cannot read.
    unreadable_approvers: frozenset[str] = frozenset()
    # How many people an override needs.
    approvers: int = 1

    def reserves(self, ip: str) -> bool:
        address = ip_address(ip)
        return any(address in network for network in self.reserved)

    def rules_for(self, node: str) -> tuple[Rule, ...]:
        candidates = (self.rules[number] for number in self._rule_index.candidates(node))
        return tuple(rule for rule in candidates if rule.covers(node))

    @cached_property
    def _rule_index(self) -> _RuleIndex:
        return _RuleIndex(self.rules)

    @cached_property
    def declares_nodes(self) -> bool:
        return bool(self.hosts) or any(rule.networks for rule in self.rules)
