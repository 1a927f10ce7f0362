"""The client commands against a real server and cluster."""

import asyncio
import json

import pytest
import typer
from aiohttp import web

from joinwatch.cli.client import commands
from joinwatch.cli.client.cluster import RemoteCluster
from joinwatch.cli.client.server import Server
from joinwatch.model.errors import InDoubtError, InvalidInputError, UnavailableError
from joinwatch.model.settings import AuthMode
from joinwatch.sandbox.access import Identity
from joinwatch.sandbox.processes import free_port
from joinwatch.sandbox.resources import CSRS
from tests.cli.stored import run
from tests.fixtures.service import TOKEN, uid_of
from tests.fixtures.waiting import eventually
from tests.web.test_metrics import two_contexts


@pytest.fixture(autouse=True)
def _token(monkeypatch):
    monkeypatch.setenv("JOINWATCH_TOKEN", TOKEN)


@pytest.fixture
def cli(joinwatch):
    return lambda *arguments: run(*arguments, "--server", joinwatch.url)


def outcomes(result):
    return [item["outcome"] for item in json.loads(result.stdout)["items"]]


async def test_from_the_backlog_to_a_certificate(admin, joinwatch, cli):
    csr = await admin.file_client("worker-1", name="csr-one")
    audit = await joinwatch.verdict(csr, "consistent")

    row = (await cli("backlog")).stdout.splitlines()[1].split()
    assert (row[:2], row[4:7]) == (["worker-1", "client"], ["1", "consistent", "csr-one"])
    assert audit.digest in (await cli("show", uid_of(csr))).stdout
    assert (await cli("approve", "csr-one", "mistyped")).returncode == 2
    stale = await cli("approve", "csr-one", "--digest", "0" * 16, "--json")
    assert (stale.returncode, outcomes(stale)) == (1, ["evidence-changed"])
    approved = await cli("approve", "csr-one", uid_of(csr))

    assert approved.returncode == 0
    assert audit.digest in approved.stdout
    assert await admin.wait_for_certificate(csr)
    assert await joinwatch.outcomes(csr) == ["evidence-changed", "intent", "approved"]
    assert (await cli("backlog")).stdout == "No request is waiting.\n"


async def test_refusals_do_not_stop_the_rest_and_cluster_text_is_inert(admin, joinwatch, cli):
    await admin.create_node("worker-1")
    blocked = await admin.file_serving("worker-1", ["kubernetes.default"], name="blocked")
    odd = await admin.file_client("worker-2", name="odd\x1b[2J", by=Identity("[red]eve"))
    await joinwatch.verdict(blocked, "blocked")
    await joinwatch.verdict(odd, "review")

    for shown in (await cli("backlog"), await cli("show", "odd\x1b[2J")):
        assert "odd\\x1b[2J" in shown.stdout
        assert "\x1b" not in shown.stdout
    assert "[red]eve" in shown.stdout
    assert outcomes(await cli("approve", uid_of(odd), "--json")) == ["reason-needed"]
    both = await cli("approve", "blocked", uid_of(odd), "--reason", "known host", "--json")
    assert (both.returncode, outcomes(both)) == (1, ["blocked", "approved"])
    assert outcomes(await cli("deny", "blocked", "--json")) == ["denied"]


@pytest.mark.parametrize(
    ("verb", "verdict", "flags", "says"),
    [
        ("approve", "review", (), True),
        ("approve", "review", ("--json",), True),
        ("approve", "review", ("--reason", "left\x1bover"), False),
        ("approve", "consistent", (), False),
        ("deny", "review", (), False),
    ],
)
async def test_it_says_when_an_override_took_its_reason_from_the_environment(
    admin, joinwatch, cli, monkeypatch, verb, verdict, flags, says
):
    monkeypatch.setenv("JOINWATCH_REASON", "left\x1bover")
    by = {"by": Identity("eve")} if verdict == "review" else {}
    csr = await admin.file_client("worker-1", name="one", **by)
    await joinwatch.verdict(csr, verdict)
    result = await cli(verb, "one", *flags)
    note = "joinwatch: the override of one took its reason from JOINWATCH_REASON: left\\x1bover\n"
    assert (result.returncode, result.stderr) == (0, note if says else "")
    assert (await joinwatch.ledger(csr))[-1].reason == "left\\x1bover"


async def test_a_reused_name_means_the_waiting_request_or_none(admin, joinwatch, monkeypatch):
    monkeypatch.setattr("joinwatch.cli.client.server.PAGE_SIZE", 1)
    await joinwatch.seen(await admin.file_client("worker-1", name="reused"))
    await admin.delete(CSRS, "reused")
    new = await admin.file_client("worker-2", name="reused")
    await joinwatch.seen(await admin.file_client("worker-3", name=uid_of(new)))
    remote = await asyncio.to_thread(RemoteCluster, Server(joinwatch.url, TOKEN, None), None)

    assert len(await asyncio.to_thread(remote.backlog)) == 2
    for wanted in ("reused", uid_of(new)):
        assert (await asyncio.to_thread(remote.find, wanted))["uid"] == uid_of(new)
    await joinwatch.decide(new)
    with pytest.raises(InvalidInputError, match="2 requests were named"):
        await asyncio.to_thread(remote.find, "reused")


async def test_the_digest_that_was_printed_is_the_one_sent(admin, joinwatch, monkeypatch, capsys):
    csr = await admin.file_client("worker-1", name="csr-one")
    await joinwatch.verdict(csr, "consistent")
    loop, decide = asyncio.get_running_loop(), RemoteCluster.decide

    def after_a_change(*arguments):
        asyncio.run_coroutine_threadsafe(admin.create_node("worker-1"), loop).result()
        return decide(*arguments)

    monkeypatch.setattr(RemoteCluster, "decide", after_a_change)
    with pytest.raises(typer.Exit):
        await asyncio.to_thread(commands.approve, ["csr-one"], "a reason", server=joinwatch.url)
    assert "csr-one: evidence-changed" in capsys.readouterr().out


async def test_a_stale_backlog_is_no_all_clear(control_plane, start_joinwatch):
    kubeconfig = control_plane.write_kubeconfig(token=control_plane.service_account_token("none"))
    blind = await start_joinwatch(kubeconfig=kubeconfig, live=False)
    await eventually(lambda: blind.view.state == "stale")
    result = await run("backlog", "--server", blind.url)
    assert (result.returncode, result.stdout) == (1, "")
    assert "sandbox is stale" in result.stderr


async def test_tls_and_wrong_settings(admin, control_plane, start_joinwatch, monkeypatch):
    certificate, key = control_plane.serving_files()
    url = (await start_joinwatch(web={"tls_cert": certificate, "tls_key": key})).url
    trusted = ("--server", url, "--ca-cert", control_plane.workspace.folder / "ca.crt")
    assert (await run("backlog", *trusted)).returncode == 0
    for token, arguments, words in [
        (TOKEN, ("--server", url), "give its CA with --ca-cert"),
        (TOKEN, (*trusted, "--cluster=other"), "No cluster has this name"),
        (TOKEN, ("--server", f"http://127.0.0.1:{free_port()}"), "no answer from"),
        (TOKEN, ("--server", url.removeprefix("https://")), "--server must look like"),
        ("wrong-token", trusted, "JOINWATCH_TOKEN holds the token"),
        ("", trusted, "set JOINWATCH_TOKEN"),
    ]:
        monkeypatch.setenv("JOINWATCH_TOKEN", token)
        result = await run("backlog", *arguments)
        assert (result.returncode, result.stderr.count("\n")) == (2, 1)
        assert words in result.stderr


async def test_with_several_clusters_one_must_be_named(
    admin, control_plane, start_joinwatch, tmp_path, monkeypatch
):
    contexts = two_contexts(control_plane, tmp_path)
    url = (await start_joinwatch(web={"auth": AuthMode.KUBERNETES}, **contexts)).url
    monkeypatch.setenv("JOINWATCH_TOKEN", control_plane.admin_token)
    assert "give --cluster" in (await run("backlog", "--server", url)).stderr
    named = await run("backlog", "--server", url, "--cluster=other", "--json")
    assert json.loads(named.stdout)["cluster"] == "other"


async def test_a_redirect_is_not_followed(aiohttp_server):
    asked = []

    async def redirect(request):
        asked.append(request.path)
        raise web.HTTPTemporaryRedirect("/elsewhere")

    app = web.Application()
    app.router.add_get("/{any:.*}", redirect)
    result = await run("backlog", "--server", (await aiohttp_server(app)).make_url("/prefix/"))
    assert result.returncode == 2
    assert "redirect" in result.stderr
    assert asked == ["/prefix/api/v1/clusters"]


async def test_a_lost_answer_is_not_called_a_failure(admin, proxy, start_joinwatch, aiohttp_server):
    joinwatch = await start_joinwatch(kubeconfig=proxy.write_kubeconfig())
    await joinwatch.seen(await admin.file_client("worker-1", name="csr-one"))
    proxy.answer(504, "upstream request timeout", method="PUT")
    result = await run("approve", "csr-one", "--server", joinwatch.url)
    assert result.returncode == 1
    assert "csr-one: not known yet." in result.stdout

    async def gateway(request):
        if request.path.endswith("/cut"):
            request.transport.abort()
        return web.Response(status=504)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", gateway)
    server = Server(str((await aiohttp_server(app)).make_url("/")), TOKEN, None)
    for path in ("/cut", "/late"):
        with pytest.raises(InDoubtError, match="not known yet"):
            await asyncio.to_thread(server.post, path, {})
        with pytest.raises(UnavailableError) as reading:
            await asyncio.to_thread(server.get, path)
        assert not isinstance(reading.value, InDoubtError)
