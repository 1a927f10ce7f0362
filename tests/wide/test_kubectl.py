"""One kubeconfig, given to kubectl and to us. The real API server says who each of us is."""

import asyncio
import base64
import json
import ssl
import subprocess
import sys
from contextlib import AsyncExitStack
from types import SimpleNamespace

import aiohttp
import pytest
import uvloop
from aiohttp import web
from cryptography.hazmat.primitives import serialization

from joinwatch.cluster.client import Client
from joinwatch.cluster.credentials import Credentials
from joinwatch.model.errors import JoinwatchError
from joinwatch.sandbox.pki import Authority
from tests.cluster.test_kubeconfig import SPELLINGS, config
from tests.wide import proxies

PATH = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
VERSION = "client.authentication.k8s.io/v1"
ROBOT = "system:serviceaccount:default:robot"
NODE = "system:node:w1"
NO_CA = {"certificate-authority-data": None}
INSECURE = "insecure-skip-tls-verify"


def encoded(data):
    return base64.b64encode(data).decode()


def plugin(status, before="", after="", **options):
    answer = json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": status})
    script = f"import sys\n{before}\nprint({answer!r})\n{after}"
    entry = {"apiVersion": VERSION, "interactiveMode": "Never", "command": sys.executable}
    return {"exec": entry | {"args": ["-Sc", script]} | options}


def cases(w):
    """Options of the cluster, the user, and who we then are, or words of our refusal."""
    admin, robot, port = {"token": w.admin}, {"token": w.robot}, w.port
    pair = {"clientCertificateData": w.cert.decode(), "clientKeyData": w.key.decode()}
    node = {"client-certificate-data": encoded(w.cert), "client-key-data": encoded(w.key)}
    extra = {"example.com/a b%": ["x", "ü"], "Scopes": ["all"]}
    whole = {"as": "jö", "as-uid": "7", "as-groups": ["a", "b, c"], "as-user-extra": extra}
    named = {"server": f"https://api.invalid:{port}", "tls-server-name": "localhost"}
    wrong_ca = {"certificate-authority-data": encoded(Authority().pem)}
    oidc = {"idp-issuer-url": "https://idp.invalid", "client-id": "c", "id-token": w.robot}
    found = {
        "as": ({}, admin | {"as": "jo"}, "jo"),
        "all of as": ({}, admin | whole, "jö"),
        "as, by a plugin": ({}, plugin(admin) | whole, "jö"),
        "as, not allowed": ({}, robot | {"as": "jo"}, '!"as" is not allowed'),
        "as, blank": ({}, robot | {"as": " "}, "!no blank name"),
        "as-groups alone": ({}, admin | {"as-groups": ["a"]}, '!needs "as"'),
        "as-groups as text": ({}, admin | {"as": "jo", "as-groups": "a"}, "!must be a list"),
        "an unknown option": ({}, admin | {"act-as": "jo", "As": "jo"}, "admin"),
        "token and its file": ({}, admin | {"tokenFile": "token"}, ROBOT),
        "token and a lost file": ({}, admin | {"tokenFile": "absent"}, "admin"),
        "token and certificate": ({}, admin | node, NODE),
        "token and password": ({}, admin | {"username": "a", "password": "b"}, "!cannot go"),
        "a key alone": ({}, admin | {"client-key": "absent"}, "admin"),
        "a certificate alone": ({}, admin | {"client-certificate": "cert"}, "!client-key"),
        "certificate files": ({}, {"client-certificate": "cert", "client-key": "key"}, NODE),
        "a passphrase": ({}, {"client-certificate": "cert", "client-key": "locked"}, "!passphrase"),
        "oidc": ({}, {"auth-provider": {"name": "oidc", "config": oidc}}, ROBOT),
        "azure": ({}, {"auth-provider": {"name": "azure"}}, "!azure is not supported"),
        "plugin and token": ({}, plugin(robot) | admin, "admin"),
        "plugin and certificate": ({}, plugin(robot) | node, NODE),
        "plugin gives both": ({}, plugin(robot | pair), NODE),
        "plugin warns": ({}, plugin(robot, "print('Warning: old', file=sys.stderr)"), ROBOT),
        "plugin warns first": ({}, plugin(robot, "print('Warning: old')"), "!standard error"),
        "plugin comments": ({}, plugin(robot, "print('# old')"), ROBOT),
        "plugin is missing": ({}, plugin({}, command="absent-x", installHint="Get it"), "!Get it"),
        "a CA file": (NO_CA | {"certificate-authority": "ca"}, admin, "admin"),
        "both CAs": ({"certificate-authority": "ca"}, admin, "!cannot go together"),
        "another CA": (wrong_ca, admin, "!not trusted"),
        "no CA": (NO_CA, admin, "!not trusted"),
        "the server's own certificate": ({"certificate-authority-data": w.leaf}, admin, "admin"),
        "insecure": (NO_CA | {INSECURE: True}, admin, "admin"),
        "insecure, with a CA": ({INSECURE: True}, admin, "!cannot go together"),
        "insecure, in quotes": (NO_CA | {INSECURE: "false"}, admin, "!true or false"),
        "tls-server-name": ({"tls-server-name": "localhost"}, admin, "admin"),
        "a wrong tls-server-name": ({"tls-server-name": "other"}, admin, "!not trusted"),
        "a path": ({"server": f"https://127.0.0.1:{w.front_tls}/k8s/c-1/"}, robot, ROBOT),
        "no scheme": (NO_CA | {"server": f"127.0.0.1:{w.front}"}, {"as": "jo"}, "jo"),
        "capitals": ({"server": f"HTTPS://127.0.0.1:{port}"}, admin, "admin"),
        "socks4": ({"proxy-url": "socks4://127.0.0.1:1"}, admin, '!"proxy-url" must be'),
    }
    for scheme, at in w.proxies.items():
        proxy = {"proxy-url": f"{scheme}://me:p%40ss@127.0.0.1:{at}"}
        refused = {"proxy-url": f"{scheme}://me:wrong@127.0.0.1:{at}"}
        found |= {
            f"proxy {scheme}": (proxy, node, NODE),
            f"proxy {scheme}, a name": (proxy | named, admin | whole, "jö"),
            f"proxy {scheme}, a wrong name": (proxy | {"tls-server-name": "x"}, admin, "!trusted"),
            f"proxy {scheme}, another CA": (proxy | wrong_ca, admin, "!not trusted"),
            f"proxy {scheme}, a wrong password": (refused, admin, "!proxy answered"),
        }
    return found


def kubectl_says(plane, file):
    done = subprocess.run(
        ["kubectl", "--kubeconfig", file, "auth", "whoami", "-o", "json"],
        env=plane.kubectl_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )
    return done.stderr if done.returncode else json.loads(done.stdout)["status"]["userInfo"]


async def we_say(file):
    try:
        async with AsyncExitStack() as stack:
            credentials = Credentials(file, None)
            stack.push_async_callback(credentials.close)
            await credentials.check()
            answer = await Client(credentials).call("POST", PATH, body=REVIEW)
            return json.loads(answer)["status"]["userInfo"]
    except JoinwatchError as error:
        return str(error)


async def start_front(plane, tls, stack):
    """As Rancher does, under a path; and as `kubectl proxy` does, with its own token."""
    connector = aiohttp.TCPConnector(ssl=plane.ssl_context())
    http = await stack.enter_async_context(aiohttp.ClientSession(connector=connector))

    async def forward(request):
        if request.path != ("/k8s/c-1" if request.secure else "") + PATH:
            raise web.HTTPNotFound
        headers = request.headers.copy()
        headers.setdefault("Authorization", f"Bearer {plane.admin_token}")
        async with http.post(plane.url + PATH, headers=headers, data=await request.read()) as got:
            kind = got.content_type
            return web.Response(body=await got.read(), status=got.status, content_type=kind)

    runner = web.ServerRunner(web.Server(forward))
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    for context in (None, tls):
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
    return [address[1] for address in runner.addresses]


@pytest.fixture
async def world(control_plane, tmp_path):
    plane, asked = control_plane, []
    cert, key = plane.authority.issue_node_client("w1")
    robot = await asyncio.to_thread(plane.service_account_token, "robot")
    locked = serialization.load_pem_private_key(key, None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"words"),
    )
    files = {"cert": cert, "key": key, "locked": locked, "ca": plane.authority.pem}
    for name, content in (files | {"token": f"{robot}\n".encode()}).items():
        (tmp_path / name).write_bytes(content)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(*plane.serving_files())

    async def both(cluster, user, spell=SPELLINGS["JSON with tabs"]):
        base = {"server": plane.url, "certificate-authority-data": encoded(plane.authority.pem)}
        file = tmp_path / "config"
        file.write_bytes(spell(config(base | cluster, user)))
        asked.clear()
        theirs = await asyncio.to_thread(kubectl_says, plane, file)
        their_tunnels = bool(asked)
        answers = []
        # The commands run on both event loops.
        for run in (asyncio.run, uvloop.run):
            asked.clear()
            answers.append(await asyncio.to_thread(run, we_say(file)))
            assert bool(asked) == their_tunnels
        assert answers[0] == answers[1]
        return theirs, answers[0]

    async with AsyncExitStack() as stack:
        ports = {}
        for scheme, handshake, context in (
            ("http", proxies.connect, None),
            ("https", proxies.connect, tls),
            ("socks5", proxies.socks5, None),
        ):
            server = await proxies.start(handshake, plane.port, asked, context)
            stack.callback(server.close)
            ports[scheme] = server.sockets[0].getsockname()[1]
        front, front_tls = await start_front(plane, tls, stack)
        yield SimpleNamespace(
            both=both,
            admin=plane.admin_token,
            robot=robot,
            cert=cert,
            key=key,
            leaf=encoded(plane.serving_files()[0].read_bytes()),
            port=plane.port,
            proxies=ports,
            front=front,
            front_tls=front_tls,
        )


async def test_each_option_makes_us_who_it_makes_kubectl(world):
    wrong = {}
    for name, (cluster, user, expected) in cases(world).items():
        theirs, ours = await world.both(cluster, user)
        if expected.startswith("!"):
            right = isinstance(theirs, str) and isinstance(ours, str) and expected[1:] in ours
        else:
            right = theirs == ours and ours["username"] == expected
        if not right:
            wrong[name] = f"kubectl: {theirs}; joinwatch: {ours}"
    assert not wrong, "\n".join(f"{name}: {what}" for name, what in wrong.items())


async def test_each_spelling_is_read_by_both(world):
    for name, spell in SPELLINGS.items():
        theirs, ours = await world.both({}, {"token": world.robot}, spell)
        assert theirs == ours, name
        assert ours["username"] == ROBOT


async def test_where_we_differ_on_purpose(world):
    robot = {"token": world.robot}
    # kubectl passes over the CA, and speaks plain HTTP to the TLS port.
    theirs, ours = await world.both({"server": f"127.0.0.1:{world.port}"}, robot)
    assert isinstance(theirs, str)
    assert ours["username"] == ROBOT
    # kubectl passes over the token, and so is whoever the local proxy is.
    theirs, ours = await world.both({"server": f"http://127.0.0.1:{world.front}"}, robot)
    assert (theirs["username"], ours["username"]) == ("admin", ROBOT)
    # kubectl refuses any text after a plugin's answer.
    theirs, ours = await world.both({}, plugin(robot, after="print('Warning: old')"))
    assert "decoding stdout" in theirs
    assert ours["username"] == ROBOT
