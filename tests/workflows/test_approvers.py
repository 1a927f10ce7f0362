"""Who can approve, and acknowledging their approvals, on a real control plane."""

import asyncio
import secrets
from itertools import product

import msgspec
import pytest

from joinwatch.cluster.client import ClusterError
from joinwatch.model.errors import ForbiddenError
from joinwatch.model.requests import KIND_OF_SIGNER
from joinwatch.model.settings import AuthMode
from joinwatch.model.value import now, rfc3339
from joinwatch.sandbox import access
from joinwatch.sandbox.access import KUBEADM_GROUP, rule
from joinwatch.sandbox.resources import CLUSTER_ROLES, Resource
from joinwatch.workflows.approvers import rights
from tests.diagnosis.rbac_cases import BOTH, CASES, GROUP, SIGN, WRITE
from tests.fixtures.service import OPERATOR, uid_of
from tests.fixtures.waiting import eventually
from tests.web.api.calls import get, post
from tests.web.auth.people import APPROVER, VIEWER, Account, approver
from tests.web.pages import reading

RBAC = "rbac.authorization.k8s.io"
INGEST = "ingest-token-0123456789abcdef"
POLICY = "hosts: [{name: w1, addresses: [192.0.2.1]}]"


@pytest.fixture
def default_database(sqlite_url):
    """The test of replicas uses PostgreSQL."""
    return sqlite_url


@pytest.fixture
async def create(admin):
    """Makes RBAC objects, and takes them off the shared control plane again."""
    made = []

    async def create(*objects):
        made.extend(await asyncio.gather(*map(admin.create, objects)))

    yield create
    await asyncio.gather(*(admin.delete(Resource.of(o), o["metadata"]["name"]) for o in made))


def bound(name, rules, subject):
    return [access.role(name, rules), access.binding(name, name, "", "") | {"subjects": [subject]}]


def account(namespace):
    return {"kind": "ServiceAccount", "namespace": namespace, "name": "job"}


async def real_answer(admin, namespace, request_name):
    """What the API server's own authorizer lets the ServiceAccount `job` approve."""
    groups = [f"system:serviceaccounts:{namespace}", "system:serviceaccounts"]
    who = {
        "user": f"system:serviceaccount:{namespace}:job",
        "groups": [*groups, "system:authenticated"],
    }

    async def may(**attributes):
        body = {"spec": {**who, "resourceAttributes": {"group": GROUP, **attributes}}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return (await admin.call("POST", path, body))["status"]["allowed"]

    write = {"resource": "certificatesigningrequests", "subresource": "approval"}
    if not any([await may(verb=verb, name=request_name, **write) for verb in ("update", "patch")]):
        return ""
    sign = {"verb": "approve", "resource": "signers"}
    domain = await may(name="kubernetes.io/*", **sign)
    kinds = KIND_OF_SIGNER.items()
    return " ".join([kind for name, kind in kinds if domain or await may(name=name, **sign)])


@pytest.mark.one_database
async def test_the_list_agrees_with_the_real_authorizer(admin, joinwatch, create):
    objects, expected = [], {}
    for number, case in enumerate(CASES.values()):
        namespace = f"case-{number}"
        everyone = {"kind": "Group", "name": f"system:serviceaccounts:{namespace}"}
        pairs = [(r, account(namespace)) for r in case.roles]
        for n, (rules, subject) in enumerate(pairs + [(r, everyone) for r in case.group_roles]):
            objects += bound(f"{namespace}-{n}", rules, subject)
        expected[namespace] = case.kinds
    as_user = {"kind": "User", "name": "system:serviceaccount:two-ways:job"}
    objects += bound("as-user", [WRITE], as_user) + bound("as-sa", [SIGN], account("two-ways"))
    # No controller aggregates here, so one role has its rules copied in and the other has not.
    gathers = {"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"part": "of"}}]}}
    for name, rules in (("gathered", [WRITE, SIGN]), ("ungathered", [])):
        role, binding = bound(name, rules, account(name))
        objects += [role | gathers, binding]
    part = CLUSTER_ROLES.new("part", rules=[WRITE, SIGN])
    part["metadata"]["labels"] = {"part": "of"}
    local = Resource(f"{RBAC}/v1", "RoleBinding", namespace="default").new(
        "local",
        roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        subjects=[account("default")],
    )
    expected |= {"two-ways": BOTH, "gathered": BOTH, "ungathered": "", "default": ""}
    await create(*objects, part, local)

    answer = await get(joinwatch, "/approvers", limit=1000)

    listed = {item["subject"]["name"]: item for item in answer["items"]}

    async def agrees(namespace, request_name):
        item = listed.get(f"system:serviceaccount:{namespace}:job")
        kinds = " ".join(item["kinds"] if item else ())
        assert kinds == expected[namespace], namespace
        named = item and request_name in (item["request_names"] or [request_name])
        assert await real_answer(admin, namespace, request_name) == (kinds if named else "")
        return True

    await asyncio.gather(*(eventually(agrees, *pair) for pair in product(expected, "az")))
    assert listed["system:serviceaccount:gathered:job"]["grants"][0]["aggregated"]
    assert listed["system:masters"]["needs_no_binding"]
    built_in = listed["system:serviceaccount:kube-system:certificate-controller"]
    assert built_in["kinds"] == ["client"]
    assert not answer["bootstrap_tokens_auto_approved"]


async def test_each_subject_has_its_last_approval(control_plane, admin, start_joinwatch, create):
    joinwatch = await start_joinwatch(web={"ingest_token": INGEST})
    for kind, name in (("User", "admin"), ("User", "<b>ann"), ("Group", "ops"), ("User", "bob")):
        await create(*bound(f"may-{secrets.token_hex(4)}", APPROVER, {"kind": kind, "name": name}))
    await admin.create_node("w1", ["192.0.2.1"])
    ours, anns, bobs = [await admin.file_serving("w1", ["192.0.2.1"]) for _ in range(3)]
    await joinwatch.decide(ours, reason="Superseded, and wanted.")
    await admin.approve(anns)
    await admin.deny(bobs)
    await asyncio.to_thread(control_plane.set_auto_approval, True)
    automatic = await admin.file_client("w2")
    events = [
        {
            "auditID": user,
            "stage": "ResponseComplete",
            "verb": "update",
            "user": {"username": user, "groups": ["ops"]},
            "objectRef": {"resource": "certificatesigningrequests", "subresource": "approval"},
            "responseStatus": {"code": 200},
            "responseObject": {"metadata": csr["metadata"]},
            "requestReceivedTimestamp": rfc3339(now()),
            "stageTimestamp": rfc3339(now()),
        }
        for user, csr in (("<b>ann", anns), ("bob", bobs))
    ]
    await eventually(joinwatch.outcomes, bobs)
    await joinwatch.cluster.apiserver_audit.take(
        msgspec.json.encode({"kind": "EventList", "items": events})
    )
    await admin.wait_for_certificate(automatic)
    await eventually(lambda: joinwatch.cluster.apiserver_audit.decided_by(uid_of(bobs)))

    answer = await get(joinwatch, "/approvers")

    last = {
        item["subject"]["name"]: item["last_approval"] and item["last_approval"]["csr_uid"]
        for item in (*answer["items"], *answer["auto_approved"])
    }
    assert [last[name] for name in ("admin", "<b>ann", "ops", KUBEADM_GROUP)] == [
        uid_of(each) for each in (ours, anns, anns, automatic)
    ]
    assert (last["bob"], last["system:nodes"]) == (None, None)
    assert answer["bootstrap_tokens_auto_approved"]
    page = await reading.get(joinwatch, "/approvers")
    assert "Bootstrap tokens are approved automatically" in page
    assert "kubeadm:node-autoapprove-bootstrap" in page
    assert "&lt;b&gt;ann" in page
    assert "<b>ann" not in page
    # kubeadm's own approver, with no policy.
    assert joinwatch.cluster.problems.open("w2") == []


async def test_rights_decide_who_sees_bindings_and_who_acknowledges(
    control_plane, admin, start_joinwatch
):
    joinwatch = await start_joinwatch(policy=POLICY, web={"auth": AuthMode.KUBERNETES, "token": ""})
    reads_rbac = rule(RBAC, "clusterroles clusterrolebindings", "list")
    person = await Account(control_plane, f"p-{secrets.token_hex(4)}").create([*VIEWER, reads_rbac])
    joinwatch.http.headers.update(person.headers)
    stray = await admin.file_client("stray")
    await joinwatch.seen(stray)
    await admin.approve(stray)
    path = f"/csrs/{uid_of(stray)}/acknowledge"

    assert (await eventually(get, joinwatch, "/approvers"))["items"]
    # The reading is cached by now, and that must not show it to anyone else.
    await person.set_rules(
        [*approver("kubernetes.io/kubelet-serving"), rule(RBAC, "clusterroles", "list")]
    )
    refusal = await eventually(get, joinwatch, "/approvers", 403)
    assert "lacks the right to list clusterrolebindings" in refusal["detail"]
    page = await reading.get(joinwatch, "/approvers")
    assert "lacks the right" in page
    assert "certificate-controller" not in page

    await eventually(joinwatch.cluster.problems.open, "stray")
    await post(joinwatch, path, 403, note="Mine.")
    await person.set_rules(APPROVER)
    await eventually(lambda: post(joinwatch, path, note="Mine."))
    assert (await joinwatch.ledger(stray))[-1].actor == person.user


async def test_without_the_right_the_rule_is_named_and_a_reading_is_cached(monkeypatch):
    class Client:
        calls, status = 0, 403

        async def call(self, *_, **__):
            self.calls += 1
            if self.status:
                raise ClusterError("no", self.status)
            return b'{"metadata": {"resourceVersion": "1"}, "status": {}}'

    client = Client()
    reader = rights.RightsReader(client)
    with pytest.raises(ForbiddenError, match=r"clusterrolebindings.*listApprovers"):
        await reader.read(OPERATOR)
    monkeypatch.setattr(rights, "_RETRY_SECONDS", 0)
    client.calls = client.status = 0
    first, second = await asyncio.gather(reader.read(OPERATOR), reader.read(OPERATOR))
    assert (first is second, client.calls) == (True, 3)
    monkeypatch.setattr(rights, "FRESH_SECONDS", 0)
    assert await reader.read(OPERATOR) is not first


def open_approvals(joinwatch):
    return {p.approval_uid: p.cause for p in joinwatch.cluster.problems.open() if p.approval_uid}


async def test_an_acknowledgement_holds_on_every_replica_and_after_a_restart(
    admin, start_joinwatch, postgres_url
):
    one, other = [await start_joinwatch(policy=POLICY, database=postgres_url) for _ in range(2)]
    await admin.create_node("w1", ["192.0.2.1"])
    stray, overridden, imitated = [await admin.file_client(name) for name in ("s1", "s2", "s3")]
    unsafe = await admin.file_serving("w1", ["kubernetes.default"])
    for replica in (one, other):
        await replica.verdict(imitated, "review")
        await replica.verdict(unsafe, "blocked")
    await post(one, f"/csrs/{uid_of(stray)}/acknowledge", 409, note="It still waits.")
    await one.decide(overridden, reason="Checked.")
    await admin.approve(stray)
    await admin.approve(unsafe)
    await admin.approve(imitated, message=f"joinwatch intent {'0' * 32}: Approved by ann.")
    left = {uid_of(imitated): "unreviewed-approval"}
    everything = left | {uid_of(stray): "unreviewed-approval", uid_of(unsafe): "unsafe-approval"}
    await eventually(lambda: open_approvals(one) == open_approvals(other) == everything)

    await post(other, f"/csrs/{uid_of(overridden)}/acknowledge", 409, note="Not outside.")
    await post(one, f"/csrs/{uid_of(stray)}/acknowledge", 422, note=" ")
    await post(one, "/csrs/no-such-uid/acknowledge", 404, note="Mine.")
    await post(one, f"/csrs/{uid_of(stray)}/acknowledge", note="Mine.")
    await post(other, f"/csrs/{uid_of(stray)}/acknowledge", 409, note="Mine too.")
    page = f"/requests/{uid_of(unsafe)}"
    assert f"{page}#acknowledge" in await reading.get(other, "/problems")
    assert 'name="note"' in await reading.get(other, page)
    too_long = await reading.post(other, f"{page}/acknowledge", {"note": "x" * 1001}, 422)
    assert "x" * 1001 in too_long
    after = await reading.post(other, f"{page}/acknowledge", {"note": "CA <i>replaced."})
    assert "acknowledged the outside approval of a serving certificate" in reading.words(after)
    assert "CA &lt;i&gt;replaced." in after
    assert 'name="note"' not in after

    await eventually(lambda: open_approvals(one) == open_approvals(other) == left)
    entries = [(each.action, each.reason) for each in await one.ledger(stray)]
    assert entries[1:] == [("acknowledge", "Mine.")]
    await other.stop()
    await one.stop()
    again = await start_joinwatch(policy=POLICY, database=postgres_url, read_only=True)
    await eventually(lambda: not any(each.stale for each in again.cluster.problems.open()))
    assert open_approvals(again) == left
    await post(again, f"/csrs/{uid_of(imitated)}/acknowledge", 403, note="Mine.")
