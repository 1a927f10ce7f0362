from itertools import permutations

import pytest
from msgspec.structs import replace

from joinwatch.model.requests import Kind
from joinwatch.model.sources import ClusterIdentity
from joinwatch.sandbox.access import BOOTSTRAPPER, Identity
from tests.checks.scenes import HOUR, NOW, bootstrap, issued, node, scene, serving

IP = "192.0.2.1"


def current(view):
    return {request.uid for request in view.requests.current()}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_newest_is_current_in_whatever_order_they_are_listed(order):
    filed = [serving(IP, created_at=NOW - HOUR), serving(IP), serving(IP)]
    view = scene(*(filed[index] for index in order))
    group = view.requests.backlog["w1", Kind.SERVING]
    assert (len(group), group.since, group.newest.uid) == (3, NOW - HOUR, filed[2].uid)
    assert current(view) == {filed[2].uid}


def test_a_request_stays_superseded_when_the_newer_one_is_deleted():
    old, new = serving(IP), serving(IP)
    view = scene(old, new, replace(new, deleted_at=NOW), old)
    assert view.requests.get(old.uid).superseded


@pytest.mark.parametrize(
    "make", [lambda: serving(IP, by=BOOTSTRAPPER), lambda: serving("*.example.com")]
)
def test_a_strangers_or_malformed_request_does_not_push_an_honest_one_aside(make):
    honest = serving(IP)
    assert honest.uid in current(scene(honest, make()))


BLOCKED = {
    "the API server's name": lambda: serving(IP, "kubernetes.default"),
    "a weak key": lambda: serving(IP, key="rsa1024"),
    "wrong usages": lambda: serving(IP, usages=("server auth",)),
    "too long a life": lambda: serving(IP, expiration_seconds=10**8),
    "no node group": lambda: serving(IP, by=Identity("system:node:w1")),
}


@pytest.mark.parametrize("make", BLOCKED.values(), ids=BLOCKED)
def test_a_blocked_request_supersedes_only_other_blocked_ones(make):
    filed = [make(), serving(IP), make(), make()]
    for listed in permutations(filed):
        view = scene(*listed)
        assert current(view) == {filed[1].uid, filed[3].uid}
        assert view.requests.backlog["w1", Kind.SERVING].newest.uid == filed[1].uid


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_an_honest_request_supersedes_an_older_blocked_one(order):
    filed = [serving(IP, "kubernetes.default"), serving(IP)]
    assert current(scene(*(filed[index] for index in order))) == {filed[1].uid}


def test_a_new_bootstrap_token_continues_a_join_that_was_given_up():
    old = bootstrap(created_at=NOW - HOUR)
    new = bootstrap(by=Identity("system:bootstrap:other1", BOOTSTRAPPER.groups))
    assert current(scene(old, new)) == {new.uid}


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_flood_is_bounded_and_each_nodes_newest_stays(newest_first):
    view = scene()
    view.requests.limit = 20
    quiet = serving(IP, name="quiet", created_at=NOW - HOUR)
    flood = [serving(IP, name=f"n{number % 5}") for number in range(200)]
    for request in [quiet, *(flood[::-1] if newest_first else flood)]:
        view.put_request(request)
    assert (len(view.requests), view.requests.left_out) == (20, 181)
    assert current(view) == {request.uid for request in [quiet, *flood[-5:]]}


def test_a_rebuilt_cluster_inherits_no_certificate():
    view = scene(node(IP), issued(serving(IP)))
    view.put_identity(ClusterIdentity("first"))
    view.put_identity(ClusterIdentity("first"))
    assert view.certificates
    view.put_identity(ClusterIdentity("second"))
    assert not view.certificates


def test_a_flood_of_new_names_pushes_out_its_own_requests():
    honest = serving(IP)
    view = scene(honest)
    view.requests.limit = 5
    for number in range(20):
        view.put_request(bootstrap(f"made-up-{number}"))
    assert honest.uid in current(view)
