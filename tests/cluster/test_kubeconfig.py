"""What a kubeconfig means. tests/wide/test_kubectl.py holds these rules against kubectl."""

import base64
import json
import sys

import pytest
import yaml

from joinwatch.cluster.credentials import Credentials
from joinwatch.cluster.exec_plugin import run_plugin
from joinwatch.cluster.kubeconfig import load_context
from joinwatch.cluster.proxies import proxy_from_environment
from joinwatch.model.errors import InvalidInputError

SERVER = "https://api.example:6443"
CERTIFICATE = {"client-certificate-data": "Yw==", "client-key-data": "aw=="}
PLUGIN = {"exec": {"command": "plugin"}}


def config(cluster=(), user=()):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": SERVER, **dict(cluster)}}],
        "users": [{"name": "u", "user": dict(user)}],
    }


SPELLINGS = {
    "JSON with tabs": lambda c: json.dumps(c, indent="\t").encode(),
    "JSON with a byte order mark": lambda c: json.dumps(c, indent="\t").encode("utf-8-sig"),
    "JSON with tabs and a comment": lambda c: ("# mine\n" + json.dumps(c, indent="\t")).encode(),
    "a closing ---": lambda c: (yaml.dump(c) + "---\n").encode(),
    "a second document": lambda c: f"---\n{yaml.dump(c)}---\ncurrent-context: other\n".encode(),
    "text after ---": lambda c: (yaml.dump(c) + "---\n: [ what\n").encode(),
    "tabs after colons": lambda c: yaml.dump(c).replace(": ", ":\t").encode(),
    "tabs at line ends": lambda c: yaml.dump(c).replace("\n", "\t\n").encode(),
    "PowerShell's UTF-16": lambda c: yaml.dump(c).replace("\n", "\r\n").encode("utf-16"),
}


@pytest.fixture
def write(tmp_path):
    def written(content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (tmp_path / "config").write_bytes(data)
        return tmp_path / "config"

    return written


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_means_the_same(write, spelling):
    context = load_context(write(SPELLINGS[spelling](config(user={"token": "t"}))), None)
    assert (context.cluster, context.user) == ({"server": SERVER}, {"token": "t"})


@pytest.mark.parametrize("name", ["0123", "1.10", "2026-01-01", "1:30", "=", "7"])
def test_a_name_that_looks_like_a_number_keeps_its_spelling(write, name):
    text = yaml.dump(config(user={"as": "NAME"})).replace("NAME", name)
    assert load_context(write(text.encode()), None).user == {"as": name}


@pytest.mark.parametrize(
    ("cluster", "server"),
    [
        ({"server": "api:8001"}, "http://api:8001"),
        ({"server": "api:6443", "certificate-authority": "ca"}, "https://api:6443"),
        ({"server": "HTTPS://[::1]:6443/"}, "https://[::1]:6443"),
        ({"server": "https://rancher/k8s/clusters/c-1/?a#b"}, "https://rancher/k8s/clusters/c-1"),
    ],
)
def test_the_server(write, cluster, server):
    assert load_context(write(config(cluster)), None).cluster["server"] == server


@pytest.mark.parametrize(
    ("cluster", "user", "words"),
    [
        ({"server": "ftp://api"}, {}, '"server" must be'),
        ({"server": "https://api:port"}, {}, '"server" must be'),
        ({"server": "https://me:hunter2@api"}, {}, 'password in "server"'),
        ({"proxy-url": "socks4://me:hunter2@proxy"}, {}, '"proxy-url" must be'),
        ({"insecure-skip-tls-verify": "false"}, {}, '"insecure-skip-tls-verify" must be true or'),
        ({"insecure-skip-tls-verify": True, "certificate-authority": "ca"}, {}, "cannot go tog"),
        ({"certificate-authority": "ca", "certificate-authority-data": "YQ=="}, {}, "cannot go"),
        ({}, {"token": "hunter2", "username": "me"}, '"token" and "username" cannot'),
        ({}, {"client-certificate": "c"}, 'needs "client-key"'),
        ({}, {"as-uid": "1"}, '"as-uid" needs "as"'),
        ({}, {"as": " "}, '"as" must hold text'),
        ({}, {"as": False}, '"as" must be text'),
        ({}, {"as": "a", "as-groups": "g"}, '"as-groups" must be a list'),
        ({}, {"as": "a", "as-groups": ["g\nh"]}, '"as-groups" must hold text'),
        ({}, {"as": "a", "as-user-extra": {"k": "v"}}, '"as-user-extra" must be a list'),
        ({}, {"auth-provider": {"name": "azure"}}, '"auth-provider" azure is not supported'),
        ({}, {"exec": {"args": ["a"]}}, '"exec" needs a "command"'),
        ({}, {"exec": {"command": "c", "args": "a b"}}, '"args" must be a list'),
    ],
)
def test_a_refusal_names_the_option(write, cluster, user, words):
    with pytest.raises(InvalidInputError, match=words) as refusal:
        load_context(write(config(cluster, user)), None)
    assert "hunter2" not in str(refusal.value)


def test_two_users_of_one_name_are_refused_only_if_the_name_is_used(write):
    twice = config()
    twice["users"] += [{"name": "x", "user": {"token": token}} for token in "ab"]
    assert load_context(write(twice), None).user == {}
    twice["contexts"][0]["context"]["user"] = "x"
    with pytest.raises(InvalidInputError, match='two users called "x"'):
        load_context(write(twice), None)


@pytest.mark.parametrize("text", [b"[" * 100_000, b"- " * 100_000], ids=["JSON", "YAML"])
def test_deep_nesting_is_refused(write, text):
    with pytest.raises(InvalidInputError, match="nested too deeply"):
        load_context(write(text), None)


@pytest.mark.parametrize(
    ("cluster", "user", "unused"),
    [
        ({}, PLUGIN | {"token": "t"}, "exec"),
        ({}, PLUGIN | CERTIFICATE, "exec"),
        ({}, {"token": "t", "auth-provider": {"name": "azure"}}, "auth-provider"),
        ({}, {"client-key": "k"}, "client-key"),
        ({}, {"act-as": "someone"}, "act-as"),
        ({"server": "http://api:8001"}, {"token": "t"}, "token"),
    ],
)
def test_what_kubectl_passes_over_is_named(write, cluster, user, unused):
    context = load_context(write(config(cluster, user)), None)
    assert context.user.keys() == user.keys() - {unused}
    assert [note.split('"')[1] for note in context.notes] == [unused]


ID_TOKEN = "h." + base64.urlsafe_b64encode(b'{"a":"???>>>","exp":4e9}').decode().strip("=") + ".s"


@pytest.mark.parametrize(
    ("user", "headers"),
    [
        ({"token": "old", "tokenFile": "token"}, [("Authorization", "Bearer new")]),
        ({"token": "old", "tokenFile": "absent"}, [("Authorization", "Bearer old")]),
        ({"username": "me"}, [("Authorization", "Basic bWU6")]),
        (
            {"auth-provider": {"name": "oidc", "config": {"id-token": ID_TOKEN}}},
            [("Authorization", f"Bearer {ID_TOKEN}")],
        ),
        (
            {"as": "a", "as-uid": "1", "as-groups": ["g", "h"], "as-user-extra": {"x/%": ["v"]}},
            [
                ("Impersonate-User", "a"),
                ("Impersonate-Uid", "1"),
                ("Impersonate-Group", "g"),
                ("Impersonate-Group", "h"),
                ("Impersonate-Extra-x%2F%25", "v"),
            ],
        ),
    ],
)
async def test_the_headers_of_every_call(write, tmp_path, monkeypatch, user, headers):
    monkeypatch.setenv("SSL_CERT_FILE", "absent")  # The system's roots are slow to load.
    (tmp_path / "token").write_text("new\r\n")
    credentials = Credentials(write(config(user=user)), None)
    assert list((await credentials.session()).headers) == headers
    await credentials.close()


@pytest.mark.parametrize(
    ("server", "proxied"),
    [
        ("https://10.96.0.1:443", False),
        ("https://10.200.0.1:443", True),
        ("https://api.inside:6443", False),
        ("https://api.example:6443", False),
        ("https://api.example:443", True),
        ("https://127.0.0.2:6443", False),
        ("https://127.example:6443", True),
    ],
)
def test_the_proxy_from_the_environment(monkeypatch, server, proxied):
    monkeypatch.setenv("https_proxy", "proxy:3128")
    monkeypatch.setenv("no_proxy", ".inside, 10.96.0.0/12,api.example:6443")
    assert proxy_from_environment(server) == ("http://proxy:3128" if proxied else None)


async def test_a_plugin_gets_its_cluster_and_none_of_our_secrets(write, tmp_path, monkeypatch):
    for name in ("JOINWATCH_TOKEN", "PGPASSWORD", "AWS_PROFILE"):
        monkeypatch.setenv(name, "set")
    (tmp_path / "ca").write_text("a")
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}
    script = (
        "import json, os, sys; print('Warning: old', file=sys.stderr);"
        "print(json.dumps({'status': {'token': json.dumps(dict(os.environ))}}))"
    )
    plugin = {"command": sys.executable, "args": ["-Sc", script], "provideClusterInfo": True}
    cluster = {"certificate-authority": "ca", "extensions": [extension]}
    user, _ = await run_plugin(load_context(write(config(cluster, {"exec": plugin})), None))
    seen = json.loads(user["token"])
    assert seen.keys() & {"JOINWATCH_TOKEN", "PGPASSWORD", "AWS_PROFILE"} == {"AWS_PROFILE"}
    assert json.loads(seen["KUBERNETES_EXEC_INFO"])["spec"]["cluster"] == {
        "server": SERVER,
        "certificate-authority-data": "YQ==",
        "config": {"audience": "x"},
    }


@pytest.mark.parametrize("data", ["!!!", "日本", "bm8gUEVN"])
async def test_a_damaged_ca_never_falls_back_to_the_systems(write, data):
    with pytest.raises(InvalidInputError, match="cannot use the credentials"):
        await Credentials(write(config({"certificate-authority-data": data})), None).check()
