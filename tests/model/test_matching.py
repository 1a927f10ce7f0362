import random

import pytest

from joinwatch.model.matching import actor_matcher, name_matcher
from joinwatch.web.presenters.search import key_meant

PASTED = [
    "{}",
    "  {} ",
    '"{}"',
    "'{}',",
    "`{}`",
    "\u201c{}\u201d.",
    "node/{}",
    "nodes/{}",
    "Node {}",
    "machine.machine.openshift.io/{}",
    "openshift-machine-api/{}",
    "certificatesigningrequest.certificates.k8s.io/{}",
    "system:node:{}",
    'node="{}"',
    'node "{}":',
    'User \\"system:node:{}\\"',
    "{}:10250",
    "{}.",
    "https://{}:10250/containerLogs/default/web/app",
    '"https://api.example.com:6443/api/v1/nodes/{}?timeout=10s":',
    "https://api.example.com/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{}",
    "http://127.0.0.1:8080/clusters/prod/nodes/{}/markdown",
    "={}",
]


@pytest.mark.parametrize("form", PASTED)
def test_a_pasted_name_finds_that_name_and_no_stranger(form):
    for name in ("worker-1", "ip-198-51-100-7.ec2.internal", "192.0.2.21"):
        wanted = name_matcher(form.format(name.upper()))
        assert wanted.matches(name)
        assert not wanted.matches("worker-2", "node-7", "api.example.com", "192.0.2.3", "192", None)


@pytest.mark.parametrize(
    ("typed", "text", "found"),
    [
        ("ORKER", "worker-1", True),
        ("worker-1", "Worker-10", True),
        ("=worker-1", "worker-10", False),
        ("ip-7.ec2.internal", "ip-7", True),
        ("ip-7.ec2.internal", "ip-70", False),
        ("ip-7.ec2.internal", "ip-7.other.example", False),
        ("2001:DB8:0:0::1", "2001:db8::1", True),
        ("https://[2001:db8:0::1]:10250/", "2001:db8::1", True),
        ("::ffff:192.0.2.1", "192.0.2.1", True),
        ("example.com/a", "example.com/a", True),
        ("example.com/a", "banana", False),
        ("", None, True),
        *((only, "worker-1", False) for only in ('""', "node/", "system:node:", "=", ".", "%")),
    ],
)
def test_names(typed, text, found):
    assert name_matcher(typed).matches(text) is found


@pytest.mark.parametrize(
    ("typed", "actor", "found"),
    [
        ("kubectl", "program:kubectl", True),
        ("The program kubectl", "program:kubectl", True),
        ("program kubectl", "kubectl", False),
        ("rule:Workers", "rule:workers", True),
        ("The rule workers", "rule:workers", True),
        ("The expected join by alice", "expectation:alice", True),
        ('"Alice"', "oidc:alice@example.com", True),
        ("o'brien", "O'Brien", True),
        ("oidc:1234", "oidc:99", False),
        ("https://sso.example.com#alice", "https://sso.example.com#bob", False),
        ("alice.smith", "alice", False),
        ("=admin", "kube:admin", False),
    ],
)
def test_actors(typed, actor, found):
    assert actor_matcher(typed).matches(actor) is found


def test_any_text_finds_itself_in_any_case_and_none_finds_everything():
    chance = random.Random(5)
    pieces = [*"aZ1.:/[]%\"' \\é#?@", "node", "system:node:", "https://", "%00", "::", "the rule "]
    for _ in range(2000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 7)))
        for wanted in (name_matcher(text), actor_matcher(text)) if text.strip() else ():
            assert wanted.matches(text), text
            assert wanted.matches(f"x{text.swapcase()}x"), text
            assert not wanted.matches("q"), text
            assert all(key and key.isprintable() for key in (*wanted.parts, *wanted.names)), text


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("Pool", "pool"), ("ZONE", "k8s.io/zone"), ("k8s", "k8s"), ("Former", "Former")],
)
def test_a_label_key_is_completed_only_if_one_matches(typed, meant):
    assert key_meant(typed, ["pool", "k8s.io/zone", "k8s.io/nodepool"]) == meant
