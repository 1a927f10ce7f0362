import json
from ipaddress import ip_network

import pytest

from joinwatch.formats.policy import describe_policy, parse_policy
from joinwatch.model.policy import Policy, PolicyHost, Rule
from joinwatch.model.requests import Kind

CLEAN = """\
hosts:
  - name: cp-1
    addresses: [192.0.2.11, cp-1.example.com]
rules:
  - name: workers
    nodes: ["worker-*"]
    networks: [192.0.2.0/24, "2001:db8::/64"]
    dns_names: ["{node}", "{node}.example.com"]
    auto: [client, serving]
    labels: {node-role.kubernetes.io/worker: ""}
max_lifetime: 90d
bootstrap: {users: [Provisioner], groups: [Metal]}
dns: {forward: true, timeout: 500ms}
automation: {dry_run: true, first_joins_per_hour: 50}
"""


def parse(data):
    return parse_policy(data.encode() if isinstance(data, str) else data, "policy.yaml")


AS_JSON = describe_policy(parse(CLEAN))


def test_every_key_fills_its_field():
    policy = parse(CLEAN)
    assert policy == Policy(
        hosts={"cp-1": PolicyHost("cp-1", ("192.0.2.11", "cp-1.example.com"))},
        rules=(
            Rule(
                name="workers",
                nodes=("worker-*",),
                networks=(ip_network("192.0.2.0/24"), ip_network("2001:db8::/64")),
                dns_names=("{node}", "{node}.example.com"),
                auto=frozenset({Kind.CLIENT, Kind.SERVING}),
                labels=(("node-role.kubernetes.io/worker", ""),),
            ),
        ),
        max_lifetime_seconds=90 * 86400,
        bootstrap_users=frozenset({"Provisioner"}),
        bootstrap_groups=frozenset({"Metal"}),
        forward_dns=True,
        dns_timeout_seconds=0.5,
        dry_run=True,
        first_joins_per_hour=50,
        digest=policy.digest,
    )


SAVED = {
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "trailing spaces and tabs": CLEAN.replace("\n", " \t\n\t\n"),
    "no-break spaces from a web page": CLEAN.replace(" ", "\xa0"),
    "document markers": f"---\n{CLEAN}---\n",
    "JSON with tabs": json.dumps(AS_JSON, indent="\t"),
    "JSON without spaces": json.dumps(AS_JSON, separators=(",", ":")),
    "JSON with escaped slashes": json.dumps(AS_JSON).replace("/", "\\/"),
    "keys in another case": CLEAN.replace("hosts", "Hosts").replace("dns_names", "DNS_NAMES"),
    "names in another case": CLEAN.replace("cp-1", "CP-1").replace("{node}", "{Node}"),
    "kinds in another case": CLEAN.replace("client", "Client"),
    "trailing dots": CLEAN.replace(".com", ".com."),
    "spaces inside quotes": CLEAN.replace('"worker-*"', '" worker-* "'),
    "a single value for a list": CLEAN.replace('["worker-*"]', "worker-*"),
    "a single host for a list": CLEAN.replace("  - name: cp-1", "    name: cp-1"),
    "a repeated value": CLEAN.replace("192.0.2.11", "192.0.2.11, 192.0.2.11"),
    "long IPv6": CLEAN.replace("2001:db8::", "2001:0DB8:0:0:0:0:0:0"),
    "a mapped network": CLEAN.replace("192.0.2.0/24", '"::ffff:192.0.2.0/120"'),
    "a netmask": CLEAN.replace("/24", "/255.255.255.0"),
    "a label without a value": CLEAN.replace('worker: ""', "worker: "),
    "yes for true": CLEAN.replace("true", "Yes"),
    "seconds for days": CLEAN.replace("90d", "7776000"),
    "a whole number with a point": CLEAN.replace(": 50}", ": 50.0}"),
    "a Go duration": CLEAN.replace("90d", "2160h0m0s"),
    "a leading zero, which is not octal": CLEAN.replace(": 50}", ": 050}"),
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_a_file_means_the_same_with(data):
    assert data != CLEAN
    assert parse(data) == parse(CLEAN)


@pytest.mark.parametrize("text", ["", "\n", "# later\n", "---\n", "{}", "hosts:\nrules: []\ndns:"])
def test_an_empty_file_is_the_default_policy(text):
    policy = parse(text)
    assert policy == Policy(digest=policy.digest)


@pytest.mark.parametrize("name", ["no", "on", "010", "1e3", "0x10", "1.10", "2026-01-01"])
def test_yaml_typing_does_not_change_a_name(name):
    policy = parse(
        f"hosts: [{{name: {name}}}]\nrules: {{name: r, nodes: a, labels: {{k: {name}}}}}"
    )
    assert list(policy.hosts) == [name]
    assert policy.rules[0].labels == (("k", name),)


def test_an_ipv6_address_of_digits_is_not_a_number_in_base_60():
    policy = parse("hosts:\n- name: a\n  addresses: 2001:0:0:0:0:0:0:1")
    assert policy.hosts["a"].addresses == ("2001::1",)


def test_labels_keep_their_case():
    policy = parse("rules: {name: r, nodes: a, labels: {Rack: A1, rack: b}}")
    assert policy.rules[0].labels == (("Rack", "A1"), ("rack", "b"))


def test_an_alias_repeats_a_list():
    policy = parse(
        "rules:\n- {name: a, nodes: a, networks: &n [10.0.0.0/8]}\n"
        "- {name: b, nodes: b, networks: *n}"
    )
    assert policy.rules[1].networks == (ip_network("10.0.0.0/8"),)


def test_the_digest_is_the_same_in_every_process_and_release():
    assert parse(CLEAN).digest == (
        "c7ebaf3f56bed5e11d0113fe8b6d949ed689b50bf88c8dfb2e1db892271edcd6"
    )


def test_the_digest_ignores_the_order_of_a_list():
    reordered = CLEAN.replace("192.0.2.11, cp-1.example.com", "cp-1.example.com, 192.0.2.11")
    assert parse(reordered).digest == parse(CLEAN).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (".11", ".12"),
        ("workers", "others"),
        ("worker-*", "worker-**"),
        ("/24", "/25"),
        ("{node}.example", "{node}.other"),
        ("client, ", ""),
        ('""', "x"),
        ("90d", "91d"),
        ("Provisioner", "provisioner"),
        ("Metal", "metal"),
        ("forward: true", "forward: false"),
        ("500ms", "501ms"),
        ("dry_run: true", "dry_run: false"),
        (": 50}", ": 51}"),
    ],
)
def test_the_digest_follows_every_setting(old, new):
    assert parse(CLEAN.replace(old, new)).digest != parse(CLEAN).digest
