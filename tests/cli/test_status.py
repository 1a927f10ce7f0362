import asyncio
import json

from joinwatch.sandbox.access import rule
from joinwatch.sandbox.processes import free_port
from joinwatch.sandbox.resources import CSRS, EVENTS
from tests.formats.command import joinwatch

READ = "get list watch"


async def status(kubeconfig, *flags):
    return await asyncio.to_thread(joinwatch, "status", "--kubeconfig", kubeconfig, *flags)


async def test_a_short_wait_is_backlog_and_no_problem(admin, control_plane):
    await admin.file_client("w1", name="csr-w1")
    done = await status(control_plane.kubeconfig)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("sandbox: no problems, 1 pending request.")
    assert "consistent  csr-w1" in done.stdout


async def test_problems_exit_1_and_nothing_is_written(admin, control_plane, tmp_path):
    request = await admin.file_client("w1", name="csr-w1")
    policy = tmp_path / "policy.yaml"
    policy.write_text("rules: [{name: r, nodes: [w1], networks: [192.0.2.0/24], auto: [client]}]")
    flags = "--grace", "0", "--policy", policy
    text = await status(control_plane.kubeconfig, *flags)
    assert text.returncode == 1
    assert "joinwatch approve csr-w1 --cluster sandbox" in text.stdout
    done = await status(control_plane.kubeconfig, *flags, "--json")
    [cluster] = json.loads(done.stdout)["items"]
    assert done.returncode == 1
    assert [row["newest"]["verdict"] for row in cluster["backlog"]] == ["verified"]
    assert [(p["cause"], p["node"]) for p in cluster["problems"]] == [("client-cert-missing", "w1")]
    assert await admin.get(CSRS, "csr-w1") == request
    assert "joinwatch" not in str(await admin.items(EVENTS))
    assert not (tmp_path / "data").exists()


async def test_a_forbidden_source_is_no_all_clear(admin, control_plane):
    rules = [rule("", "nodes", READ), rule("certificates.k8s.io", CSRS.plural, READ)]
    token = control_plane.service_account_token("status", rules)
    done = await status(control_plane.write_kubeconfig(token=token))
    assert done.returncode == 2
    assert "INCOMPLETE" in done.stdout
    assert 'resources: ["leases"]' in done.stdout


async def test_a_cluster_out_of_reach_is_one_line(control_plane):
    done = await status(control_plane.write_kubeconfig(server=f"https://127.0.0.1:{free_port()}"))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("joinwatch: cannot see sandbox.")
    assert done.stderr.count("\n") == 1
