"""From the bytes that a node sends to the verdict on its renewal."""

import asyncio
import json

import pytest
from msgspec.structs import replace

from joinwatch.checks.audit import audit
from joinwatch.cluster import kubelet_tls
from joinwatch.cluster.decode.nodes import decode_node
from joinwatch.cluster.kubelet_address import refusal
from joinwatch.cluster.kubelet_tls import client_context, probe_kubelet
from joinwatch.model.value import now
from joinwatch.sandbox import objects
from joinwatch.view.evidence import gather
from tests.checks.scenes import node, scene, serving
from tests.fixtures.waiting import eventually
from tests.probing.kubelets import CLIENT, DAY, IP, SERVER, Pair, authority, certify

CA = authority()
TRUST = client_context(CA.pem.decode())
W1 = node("w1", IP, kubelet_address=IP, kubelet_port=10250, created_at=now() - 5 * DAY)
REFUSED = {
    "unspecified": "0.0.0.0 0.1.2.3 ::",
    "loopback": "127.0.0.1 127.9.9.9 ::1 0:0:0:0:0:0:0:1",
    "link-local": "169.254.170.2 fe80::1 fe80::1%eth0",
    "multicast": "224.0.0.1 239.1.1.1 255.255.255.255 ff02::1",
    "metadata": "169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 "
    "FD00:EC2:0::23 fd20:ce::254 fd00:c1::a9fe:a9fe fd00:a9fe:a9fe::1 fd00:42::42",
    "inside an IPv6": "::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::ffff:192.0.2.1 ::127.0.0.1 "
    "::ffff:0:127.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001:0:1::1 "
    "2001:db8::5efe:7f00:1 2001:db8:64::169.254.169.254",
    "interface": "2001:db8::1%1",
    "reserved": "fec0::1 100::1",
    "not an IP": "localhost w1 metadata.google.internal 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 "
    "192.0.2.1/24 192.0.2.1:80 [::1] 192.0.2.1. \uff11.2.3.4",
}


@pytest.mark.parametrize("words", REFUSED)
async def test_these_are_never_dialled(network, words):
    for address in REFUSED[words].split():
        probe = await probe_kubelet(replace(W1, kubelet_address=address), TRUST)
        assert (probe.reach, words in probe.detail) == ("not-dialled", True), probe
    assert network.dialled == []


def test_a_node_needs_an_ordinary_address_and_a_port():
    for address in (IP, "10.0.0.1", "100.64.0.1", "240.0.0.1", "2001:db8::1", "fd00:10::1"):
        assert refusal(address, 10250) is None
    assert all(refusal(*pair) for pair in (("", 10250), (IP, 0), (IP, -1), (IP, 65536)))


def test_the_first_internal_address_is_taken_as_written():
    obj = objects.node("w1")
    obj["metadata"] |= {"uid": "u", "creationTimestamp": "2026-01-01T00:00:00Z"}
    listed = (("ExternalIP", IP), ("InternalIP", "::ffff:10.0.0.1"), ("InternalIP", "10.0.0.2"))
    obj["status"] = {"daemonEndpoints": {"kubeletEndpoint": {"Port": 7}}}
    for count, expected in ((3, "::ffff:10.0.0.1"), (1, IP), (0, "")):
        obj["status"]["addresses"] = [{"type": t, "address": a} for t, a in listed[:count]]
        found = decode_node(
            json.dumps({"metadata": obj["metadata"], "status": obj["status"]}).encode()
        )
        assert (found.kubelet_address, found.kubelet_port) == (expected, 7)


def through_an_intermediate():
    middle = authority(CA, "CN=middle")
    leaf = certify(middle)
    return Pair(leaf.pem + middle.pem, leaf.key)


def signed_by_a_node():
    own = certify(CA)
    leaf = certify(own, "CN=system:node:w1,O=system:nodes,OU=x")
    return Pair(leaf.pem + own.pem, leaf.key)


def with_a_good_one_behind():
    leaf = certify(None)
    return Pair(leaf.pem + certify(CA).pem, leaf.key)


# The certificate, the verdict, and words of the fault.
SERVED = {
    "its own": (lambda: certify(CA), "verified", None),
    "its own, with a chain": (through_an_intermediate, "verified", None),
    "self-signed": (lambda: certify(None), "consistent", "signed certificate"),
    "from a CA of the same name": (lambda: certify(authority()), "consistent", "not verify"),
    "signed with its own node key": (signed_by_a_node, "consistent", "not verify"),
    "with a copy of a good one behind": (with_a_good_one_behind, "consistent", "not verify"),
    "expired": (lambda: certify(CA, start=now() - 2 * DAY), "consistent", "has expired"),
    "not yet valid": (lambda: certify(CA, start=now() + DAY), "consistent", "not yet valid"),
    "another node's": (
        lambda: certify(CA, "CN=system:node:w2,O=system:nodes"),
        "consistent",
        "another node, w2",
    ),
    "for another address": (lambda: certify(CA, sans=["w1"]), "consistent", "lacks the address"),
    "a client's": (lambda: certify(CA, usages=[CLIENT]), "consistent", "purpose"),
    "for both usages": (lambda: certify(CA, usages=[SERVER, CLIENT]), "consistent", None),
    "for any usage": (lambda: certify(CA, usages=()), "consistent", None),
    "a CA's": (lambda: certify(CA, ca=True), "consistent", None),
    "a webhook's": (lambda: certify(CA, "CN=w1,O=system:nodes"), "consistent", None),
    "not in the nodes' group": (lambda: certify(CA, "CN=system:node:w1"), "consistent", None),
    "with two names": (
        lambda: certify(CA, "CN=system:node:w1,CN=system:node:w2,O=system:nodes"),
        "consistent",
        None,
    ),
}


@pytest.mark.parametrize(("make", "verdict", "fault"), SERVED.values(), ids=SERVED)
async def test_only_its_own_kubelet_certificate_backs_a_renewal(network, make, verdict, fault):
    await network.serve(make())
    probe = await probe_kubelet(W1, TRUST)
    assert probe.fault is None if fault is None else fault in probe.fault
    probe = replace(probe, served=replace(probe.served, clean_history=True))
    request = serving("w1", IP, created_at=now())
    assert audit(request, gather(scene(W1, probe), request)).verdict == verdict


async def test_it_sends_nothing_and_without_a_ca_trusts_nothing(network):
    await network.serve(certify(CA))
    probe = await probe_kubelet(W1, None)
    assert (probe.served.trusted, probe.fault) == (None, None)
    assert await eventually(lambda: network.heard) == [(b"", None)]


async def test_a_relay_shows_whose_kubelet_it_leads_to(network):
    await network.serve(certify(CA, "CN=system:node:w2,O=system:nodes"), "192.0.2.2")

    async def relay(reader, writer):
        async def copy(source, sink):
            while chunk := await source.read(4096):
                sink.write(chunk)
            sink.close()

        far_reader, far_writer = await network.connect("192.0.2.2", 10250)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    await network.listen(IP, relay)
    probe = await probe_kubelet(W1, TRUST)
    assert probe.other_node == "w2"
    assert scene(W1, probe).probes.in_use(W1, None) is None


LONG_HELLO = bytes.fromhex("16 0303 4000 02 004e00") + bytes(0x4000 - 4)


@pytest.mark.parametrize(
    ("sent", "reach", "words"),
    [
        pytest.param(None, "unreachable", "no route", id="no route"),
        pytest.param(b"", "unreachable", "timed out", id="silence"),
        pytest.param(b"SSH-2.0-secret\r\n", "no-handshake", "wrong version", id="not TLS"),
        pytest.param(
            bytes.fromhex("15 0303 0002 02 50"),
            "no-handshake",
            "internal error",
            id="no certificate",
        ),
        pytest.param(LONG_HELLO, "no-handshake", "it sent over", id="too much"),
    ],
)
async def test_no_handshake_is_no_fault(network, monkeypatch, sent, reach, words):
    monkeypatch.setattr(kubelet_tls, "_MAX_BYTES", 8192)
    if sent == b"":
        monkeypatch.setattr(kubelet_tls, "PROBE_SECONDS", 0.02)
    if sent is not None:
        await network.listen(IP, lambda _, writer: writer.write(sent))
    probe = await probe_kubelet(W1, TRUST)
    assert (probe.reach, probe.fault, probe.served) == (reach, None, None)
    assert words in probe.detail
