"""The real oauth2-proxy in front, with the flags that the manual gives, in Chromium."""

import asyncio
import re
import secrets
import shlex
import socket
import time
from contextlib import closing

import pytest
from playwright.async_api import expect

from joinwatch.model.settings import AuthMode
from joinwatch.sandbox import access, binaries
from joinwatch.sandbox.processes import Workspace, free_port
from tests.browser.steps import look_again
from tests.browser.test_deciding import button
from tests.deploy.tools import ROOT
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
from tests.web.auth.people import APPROVER
from tests.web.pages.scene import file_consistent, file_for_review
from tests.wide.issuer import CLIENT_ID, CLIENT_SECRET, Issuer

ALICE = "alice@example.com"
REASON = "Reinstalled today."
# Seconds. Longer than the manual's --cookie-refresh, as the manual asks.
TOKEN_LIFE = 90


def flags_of_the_manual():
    manual = (ROOT / "docs/guides/sign-in.md").read_text()
    return shlex.split(re.search(r"^oauth2-proxy (--.*)$", manual, re.MULTILINE)[1])


@pytest.fixture
async def issuer(tmp_path):
    async with Issuer(tmp_path, TOKEN_LIFE) as started:
        yield started


@pytest.fixture
async def control_plane(issuer, start_control_plane):
    plane = await start_control_plane(
        api_server_flags=[
            f"--oidc-issuer-url={issuer.url}",
            f"--oidc-client-id={CLIENT_ID}",
            f"--oidc-ca-file={issuer.ca}",
            "--oidc-username-claim=email",
        ]
    )
    plane.apply(access.role("approver", APPROVER))
    plane.apply(access.binding("alice", "approver", "User", ALICE))
    return plane


@pytest.fixture
async def proxied(issuer, admin, start_joinwatch):
    """A joinwatch, and the address of its cluster's pages at the proxy."""
    programs, port = await asyncio.to_thread(binaries.install, "oauth2-proxy=7.15.1"), free_port()
    url = f"https://127.0.0.1:{port}"
    joinwatch = await start_joinwatch(web={"auth": AuthMode.KUBERNETES, "external_url": url})
    of_this_site = [
        f"--oidc-issuer-url={issuer.url}",
        f"--provider-ca-file={issuer.ca}",
        f"--client-id={CLIENT_ID}",
        f"--client-secret={CLIENT_SECRET}",
        f"--cookie-secret={secrets.token_hex(16)}",
        "--email-domain=example.com",
        f"--upstream={joinwatch.url}",
        "--http-address=",
        f"--https-address=127.0.0.1:{port}",
        f"--tls-cert-file={issuer.cert}",
        f"--tls-key-file={issuer.key}",
    ]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with closing(Workspace("proxy")) as workspace:
        workspace.start("proxy", [programs / "oauth2-proxy", *flags_of_the_manual(), *of_this_site])
        await asyncio.to_thread(workspace.wait_until, "proxy", listens)
        yield joinwatch, url


async def sign_in(page, email):
    await button(page, "Sign in with").click()
    await page.get_by_label("Email").fill(email)
    await button(page, "Continue").click()


@pytest.mark.timeout(1200)
async def test_sign_in_approve_expire_and_sign_out(admin, issuer, proxied, browser):
    browser.tolerate("401", "403", "net::ERR_")
    joinwatch, url = proxied
    home = f"{url}/clusters/sandbox"
    first, second, _ = [
        await file_consistent(admin, joinwatch, f"cp-{n}", f"192.0.2.{n}") for n in (1, 2, 3)
    ]
    override = await file_for_review(admin, joinwatch)

    async def approver_of(csr):
        await admin.wait_for_certificate(csr)
        [entry] = await eventually(lambda: joinwatch.ledger(csr, outcome="approved"))
        return entry.actor

    # The certificate of the proxy and the provider is the test's own.
    backlog = await browser.new_page(ignore_https_errors=True)
    backlog.context.set_default_timeout(90_000)
    await backlog.goto(f"{home}/backlog")
    await sign_in(backlog, ALICE)
    await expect(backlog.locator("summary [data-actor]")).to_have_text(ALICE)
    await button(backlog, "Approve the serving request of cp-1").click()
    assert await approver_of(first) == ALICE

    # The first token expires, and the open page goes on with a renewed one.
    await asyncio.sleep(issuer.expiries[0] + 15 - time.time())
    assert len(issuer.expiries) > 1
    await expect(backlog.locator("#disconnected")).to_be_hidden()
    await button(backlog, "Approve the serving request of cp-2").click()
    assert await approver_of(second) == ALICE

    # The provider renews no more, so the last token expires for good.
    request, place = await backlog.context.new_page(), f"{home}/requests/{uid_of(override)}"
    await request.goto(place)
    await request.get_by_label("Reason").fill(REASON)
    issuer.end_sessions()
    await asyncio.sleep(issuer.expiries[-1] + 1 - time.time())
    for page in (backlog, request):
        await look_again(page)
        await expect(page.locator("#disconnected")).to_have_text("Signed out")
    await button(backlog, "Approve the serving request of cp-3").click()
    await expect(backlog.locator("#refused")).to_contain_text("nothing was decided")
    await button(request, "Approve with this reason").click()
    await sign_in(request, ALICE)
    await expect(request).to_have_url(place)
    await expect(request.get_by_label("Reason")).to_have_value(REASON)
    assert len(await joinwatch.ledger(outcome="approved")) == 2
    await button(request, "Approve with this reason").click()
    assert await approver_of(override) == ALICE
    await look_again(backlog)
    await expect(backlog.locator("#disconnected")).to_be_hidden()

    await request.goto(f"{url}/oauth2/sign_out")
    await look_again(backlog)
    await expect(backlog.locator("#disconnected")).to_have_text("Signed out")
    await request.goto(home)
    await sign_in(request, "bob@example.com")
    await expect(request.locator("main")).to_contain_text("bob@example.com lacks the right")
    await look_again(backlog)
    await expect(backlog.locator("#disconnected")).to_have_text(re.compile("No access|Other user"))
