"""Deliveries over TLS: to a receiver that the system trusts, and to one with a private CA."""

import asyncio
import json
import os
import ssl
import sys

import pytest

from joinwatch.model.settings import NotificationSettings
from joinwatch.sandbox.pki import Authority
from joinwatch.workflows.notifications.endpoint import DeliveryError
from joinwatch.workflows.notifications.targets import configured_targets
from tests.notifications.receiver import SECRET, Receiver, message, workers

UNTRUSTED = "its certificate is expired, for another name, or from a CA not in --notify-ca"
ONE_POST = """
import asyncio, sys
from joinwatch.workflows.notifications.endpoint import Endpoint, checked_url

async def main():
    endpoint = Endpoint(checked_url(sys.argv[1], "url"))
    await endpoint.post(b"{}")
    await endpoint.close()

asyncio.run(main())
"""


@pytest.fixture
def private(tmp_path):
    """Gives a receiver with a CA of its own, and that CA's file."""

    def make(name, sans=("127.0.0.1",)):
        authority, ca, pair = Authority(), tmp_path / f"{name}-ca.pem", tmp_path / f"{name}.pem"
        ca.write_bytes(authority.pem)
        pair.write_bytes(b"".join(authority.issue_serving(sans)))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(pair)
        return Receiver(tls), ca

    return make


async def results(receiver, ca):
    """Of one message to each kind of target."""
    url, found = receiver.url, []
    for target in configured_targets(NotificationSettings((url,), url, url, SECRET, ca)):
        try:
            await target.send(message(workers(1)), None)
            found.append("delivered")
        except DeliveryError as error:
            found.append(str(error))
        await target.endpoint.close()
    return found


async def test_notify_ca_adds_to_what_the_system_trusts(private, monkeypatch):
    (ours, our_ca), (public, public_ca) = private("ours"), private("public")
    misnamed, its_ca = private("misnamed", ["other.example.com"])
    monkeypatch.setenv("SSL_CERT_FILE", str(public_ca))
    async with ours, public, misnamed:
        assert await results(ours, None) == [UNTRUSTED] * 3
        assert await results(misnamed, its_ca) == [UNTRUSTED] * 3
        assert ours.calls == misnamed.calls == []
        assert await results(ours, our_ca) == await results(public, our_ca) == ["delivered"] * 3
    assert all("worker-000" in json.dumps(body) for body in ours.bodies())


@pytest.mark.slow
async def test_a_receiver_that_the_system_trusts_needs_no_flag(private):
    """In a process of its own, because aiohttp reads the system's CAs when it is imported."""
    receiver, ca = private("public")
    async with receiver:
        sender = await asyncio.create_subprocess_exec(
            sys.executable,
            "-c",
            ONE_POST,
            receiver.url,
            env=os.environ | {"SSL_CERT_FILE": str(ca)},
        )
        assert await sender.wait() == 0
    assert receiver.bodies() == [{}]
