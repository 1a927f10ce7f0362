"""A TLS handshake with a kubelet, and nothing more: no credential, no request and no proxy."""

import asyncio
import errno
import os
import socket
import ssl
from contextlib import suppress

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from msgspec.structs import replace

from joinwatch.cluster.kubelet_address import refusal
from joinwatch.formats.certificates import parse_certificate
from joinwatch.model.names import NODES_GROUP, canonical
from joinwatch.model.nodes import Node
from joinwatch.model.served import Probe, Reach, Served
from joinwatch.model.text import printable
from joinwatch.model.value import now

PROBE_SECONDS = 3.0
_MAX_BYTES = 64 * 1024
# Anybody can make an untrusted certificate, of any size.
_UNTRUSTED_NAMES_KEPT = 8
_SERIAL_DIGITS = 64


class _NoHandshakeError(Exception):
    """The connection was made, and what came over it was no complete handshake."""


def client_context(ca_pem: str | None) -> ssl.SSLContext:
    """It trusts that CA alone, and never the system's. Without one it verifies nothing."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # We compare the names ourselves, to say what is wrong with them.
    context.check_hostname = False
    if ca_pem is None:
        context.verify_mode = ssl.CERT_NONE
    else:
        # As in Go, an intermediate in the bundle needs no root.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.load_verify_locations(cadata=ca_pem)
    return context


_UNVERIFIED = client_context(None)


async def probe_kubelet(node: Node, ca: ssl.SSLContext | None) -> Probe:
    """Never fails, and takes at most PROBE_SECONDS."""
    address, port = node.kubelet_address, node.kubelet_port

    def result(reach: Reach, detail: str = "", served: Served | None = None) -> Probe:
        return Probe(node.name, node.uid, address, port, now(), reach, detail, served)

    if why := refusal(address, port):
        return result(Reach.NOT_DIALLED, why)
    trusted, distrust = True if ca else None, ""
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            try:
                der = await _handshake(address, port, ca or _UNVERIFIED)
            except ssl.SSLCertVerificationError as error:
                # Python does not give us a certificate that it has refused.
                trusted, distrust = False, error.verify_message
                der = await _handshake(address, port, _UNVERIFIED)
    except _NoHandshakeError as error:
        return result(Reach.NO_HANDSHAKE, str(error))
    except ssl.SSLError as error:
        reason = (error.reason or "TLS error").lower().replace("_", " ")
        return result(Reach.NO_HANDSHAKE, printable(reason, 100))
    except OSError as error:
        return result(Reach.UNREACHABLE, os.strerror(error.errno or errno.ETIMEDOUT).lower())
    if served := _read(der, canonical(address), trusted, distrust):
        return result(Reach.ANSWERED, served=served)
    return result(Reach.NO_HANDSHAKE, "its certificate cannot be read")


async def _connect(address: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    return await asyncio.open_connection(address, port, flags=socket.AI_NUMERICHOST)


async def _handshake(address: str, port: int, context: ssl.SSLContext) -> bytes:
    """The peer's certificate. We drive TLS ourselves to limit how much the peer may send."""
    reader, writer = await _connect(address, port)
    try:
        incoming, outgoing, received = ssl.MemoryBIO(), ssl.MemoryBIO(), 0
        tls = context.wrap_bio(incoming, outgoing)
        while not _is_done(tls):
            writer.write(outgoing.read())
            chunk = await reader.read(16 * 1024)
            received += len(chunk)
            if not chunk:
                # Proxies and firewalls do this too.
                raise ConnectionResetError(errno.ECONNRESET, "closed")
            if received > _MAX_BYTES:
                raise _NoHandshakeError(f"it sent over {_MAX_BYTES // 1024} KiB")
            incoming.write(chunk)
        der = tls.getpeercert(binary_form=True)
        # End properly, or the kubelet logs an error.
        with suppress(ssl.SSLError):
            tls.unwrap()
        writer.write(outgoing.read())
        return der or b""
    finally:
        writer.transport.abort()


def _is_done(tls: ssl.SSLObject) -> bool:
    try:
        tls.do_handshake()
    except ssl.SSLWantReadError:
        return False
    return True


def _read(der: bytes, address: str, trusted: bool | None, distrust: str) -> Served | None:
    certificate = parse_certificate(ssl.DER_cert_to_PEM_cert(der).encode())
    if certificate is None:
        return None
    has_address, at = address in certificate.ips, now()
    if not trusted:
        certificate = replace(
            certificate,
            serial=certificate.serial[:_SERIAL_DIGITS],
            dns_names=certificate.dns_names[:_UNTRUSTED_NAMES_KEPT],
            ips=certificate.ips[:_UNTRUSTED_NAMES_KEPT],
        )
    of_a_kubelet = bool(trusted) and _is_a_kubelets(x509.load_der_x509_certificate(der))
    return Served(certificate, at, at, trusted, distrust, has_address, of_a_kubelet)


def _is_a_kubelets(leaf: x509.Certificate) -> bool:
    """The CA may sign other things too, such as client certificates and webhooks' certificates."""
    subject, extensions = leaf.subject, [extension.value for extension in leaf.extensions]
    groups = [each.value for each in subject.get_attributes_for_oid(NameOID.ORGANIZATION_NAME)]
    usages = [use for each in extensions if isinstance(each, x509.ExtendedKeyUsage) for use in each]
    return (
        groups == [NODES_GROUP]
        and len(subject.get_attributes_for_oid(NameOID.COMMON_NAME)) == 1
        and usages == [ExtendedKeyUsageOID.SERVER_AUTH]
        and not any(isinstance(each, x509.BasicConstraints) and each.ca for each in extensions)
    )
