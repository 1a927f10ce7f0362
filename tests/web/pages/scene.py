"""A cluster with something on every page."""

from types import SimpleNamespace

import yaml

from joinwatch.sandbox.access import BOOTSTRAPPER, Identity
from tests.fixtures.waiting import eventually

LONG_NAME = "ip-10-128-204-117.eu-central-1.compute.internal.payments-production.example.com"
LONG_ADDRESS = "2001:db8:85a3:8d3:1319:8a2e:370:7348"
STRANGER = Identity("ci-runner", BOOTSTRAPPER.groups)
ANONYMOUS_LINE = (
    'E0102 05:00:01.100000 812 kubelet_node_status.go:92] "Unable to register node with API server"'
    ' err="nodes is forbidden: User \\"system:anonymous\\" cannot create resource \\"nodes\\"'
    ' in API group \\"\\" at the cluster scope" node="worker-1"'
)
POLICY = """
hosts:
  - {name: worker-1, addresses: [192.0.2.21]}
  - {name: worker-2, addresses: [192.0.2.22]}
"""


def home(joinwatch):
    return f"/clusters/{joinwatch.cluster.name}"


def two_contexts(control_plane, folder):
    """Settings that watch one control plane as "sandbox" and as "second"."""
    config = yaml.safe_load(control_plane.kubeconfig.read_text())
    config["contexts"].append(config["contexts"][0] | {"name": "second"})
    (folder / "two").write_text(yaml.safe_dump(config))
    return {"kubeconfig": folder / "two", "contexts": ("sandbox", "second")}


async def file_consistent(admin, joinwatch, name, address):
    await admin.create_node(name, [address])
    csr = await admin.file_serving(name, [address])
    await joinwatch.verdict(csr, "consistent")
    return csr


async def file_for_review(admin, joinwatch, name="db-1"):
    """A first request for a Node that exists."""
    await admin.create_node(name, ["192.0.2.40"])
    csr = await admin.file_client(name)
    await joinwatch.verdict(csr, "review")
    return csr


async def file_blocked(admin, joinwatch, name="edge-7"):
    await admin.create_node(name, ["192.0.2.77"])
    csr = await admin.file_serving(name, ["192.0.2.77", "kubernetes.default.svc"])
    await joinwatch.verdict(csr, "blocked")
    return csr


async def stage_everything(admin, start_joinwatch):
    joinwatch = await start_joinwatch(policy=POLICY, grace_seconds=0)
    contested = await admin.file_client("worker-1")
    await admin.file_client("worker-1", by=STRANGER)
    await admin.create_node("cp-1", ["cp-1", "192.0.2.11"])
    for _ in range(7):
        consistent = await admin.file_serving("cp-1", ["cp-1", "192.0.2.11"])
    await file_consistent(admin, joinwatch, LONG_NAME, LONG_ADDRESS)
    review = await file_for_review(admin, joinwatch)
    blocked = await file_blocked(admin, joinwatch)
    issued = await file_consistent(admin, joinwatch, "cp-2", "192.0.2.12")
    await eventually(joinwatch.cluster.problems.open, "cp-2")
    await joinwatch.decide(issued, reason="Checked on the console of rack 4.")
    await joinwatch.decide(blocked)
    await admin.wait_for_certificate(issued)
    await eventually(lambda: not joinwatch.cluster.problems.open("cp-2"))
    await eventually(lambda: joinwatch.cluster.audit_history.chain.verified_through)
    requests = (contested, consistent, review, blocked, issued)
    [approval] = await joinwatch.ledger(outcome="approved")
    paths = [
        *("", "/backlog", "/backlog/approve", "/backlog/clear", "/certificates", "/explain"),
        *("/approvers", "/problems", "/problems?show=closed", "/audit", f"/audit/{approval.seq}"),
        *("/search?q=1", "/search?q=nothing", "/nodes", "/nodes/cp-1", f"/nodes/{LONG_NAME}"),
        *("/jobs", "/join-times", "/expected", "/quarantine", "/quarantine?node=cp-1"),
        *(f"/requests/{csr['metadata']['uid']}" for csr in requests),
    ]
    return SimpleNamespace(joinwatch=joinwatch, paths=paths)
