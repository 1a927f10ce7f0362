"""Kubeconfigs and credentials, proven by who the real API server says we are."""

import asyncio
import json
import sys
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
import yaml

from joinwatch.cluster import credentials as credentials_module
from joinwatch.cluster import exec_plugin, kubeconfig
from joinwatch.cluster.client import Client, ClusterError
from joinwatch.cluster.credentials import Credentials
from joinwatch.cluster.kubeconfig import load_context
from joinwatch.cluster.reviews import own_identity
from joinwatch.model.errors import InvalidInputError
from joinwatch.sandbox.pki import key_pem, new_key
from tests.fixtures.waiting import eventually

ROBOT = "system:serviceaccount:default:robot"


@pytest.fixture
async def connect(control_plane, tmp_path):
    opened = []

    async def connected(user):
        config = yaml.safe_load(control_plane.kubeconfig.read_text())
        config["users"][0]["user"] = user
        (tmp_path / "config").write_text(yaml.safe_dump(config))
        opened.append(Credentials(tmp_path / "config" if user else None, None))
        await opened[-1].check()
        return Client(opened[-1])

    yield connected
    for credentials in opened:
        await credentials.close()


@pytest.fixture
async def robot_token(control_plane):
    return await asyncio.to_thread(control_plane.service_account_token, "robot")


async def becomes(client, name):
    async def check():
        try:
            return await own_identity(client) == name
        except ClusterError:
            return False

    await eventually(check)


def plugin(script):
    version = "client.authentication.k8s.io/v1"
    return {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", script]}}


async def test_a_rejected_token_file_is_read_again(connect, robot_token, tmp_path):
    (tmp_path / "token").write_text("expired\n")
    client = await connect({"tokenFile": "token"})
    with pytest.raises(ClusterError, match="401"):
        await own_identity(client)
    (tmp_path / "token").write_text(robot_token + "\n")
    await becomes(client, ROBOT)


async def test_in_cluster_follows_its_rotating_token(
    connect, control_plane, robot_token, tmp_path, monkeypatch
):
    (tmp_path / "ca.crt").write_bytes(control_plane.authority.pem)
    (tmp_path / "token").write_text(control_plane.admin_token)
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setattr(credentials_module, "_REREAD", timedelta(0))
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(urlsplit(control_plane.url).port))
    client = await connect(None)
    assert await own_identity(client) == "admin"
    (tmp_path / "token").write_text(robot_token)
    await becomes(client, ROBOT)


async def test_a_plugin_is_run_again_when_its_credential_expires(
    connect, control_plane, robot_token, tmp_path
):
    def offer(**status):
        expired = {"expirationTimestamp": "2020-01-01T00:00:00Z"}
        (tmp_path / "answer").write_text(json.dumps({"status": status | expired}))

    client = await connect(plugin(f"print(open({str(tmp_path / 'answer')!r}).read())"))
    offer(token=robot_token)
    await becomes(client, ROBOT)
    certificate, key = control_plane.authority.issue_node_client("w1")
    offer(clientCertificateData=certificate.decode(), clientKeyData=key.decode())
    await becomes(client, "system:node:w1")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("import time; time.sleep(60)", "gave no answer"),
        ("raise SystemExit('expired, token=hunter2')", "exited with 1: expired"),
        ("print('hunter2')", "did not print an ExecCredential"),
    ],
)
async def test_a_failing_plugin_is_named(connect, monkeypatch, script, words):
    if "sleep" in script:
        monkeypatch.setattr(exec_plugin, "TIMEOUT_SECONDS", 0.2)
    with pytest.raises(ClusterError, match=words) as failure:
        await own_identity(await connect(plugin(script)))
    assert "hunter2" not in str(failure.value)


async def test_broken_credentials_are_refused_at_start(connect, control_plane, tmp_path):
    (tmp_path / "cert").write_bytes(control_plane.authority.issue_node_client("w1")[0])
    (tmp_path / "key").write_bytes(key_pem(new_key()))
    for user, words in [
        ({"tokenFile": "absent"}, "absent: No such file"),
        ({"client-certificate": "cert", "client-key": "key"}, "do not match"),
        ({"token": "t", "as-groups": ["some"]}, 'needs "as"'),
    ]:
        with pytest.raises(InvalidInputError, match=words):
            await connect(user)


def test_the_first_file_to_set_a_thing_wins(control_plane, monkeypatch):
    files = [control_plane.write_kubeconfig(context=name) for name in ("one", "two")]
    monkeypatch.setenv("KUBECONFIG", ":".join(["/absent", *map(str, files)]))
    assert load_context(None, None).name == "one"
    assert load_context(None, "two").name == "two"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no current-context"),
        ("users:\n- token: hunter2: x\n", "not valid YAML at line 2"),
        ("- a list", "not a kubeconfig"),
        ("clusters: [hunter2]", "must be a list of named entries"),
        ("current-context: gone", 'no context "gone"'),
        ("current-context: a\ncontexts: [{name: a, context: {cluster: b}}]", "has no cluster"),
    ],
)
def test_a_broken_kubeconfig_is_named_and_not_quoted(tmp_path, text, words):
    (tmp_path / "config").write_text(text)
    with pytest.raises(InvalidInputError, match=words) as refusal:
        load_context(tmp_path / "config", None)
    assert "hunter2" not in str(refusal.value)
