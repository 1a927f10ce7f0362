"""Listeners on loopback that stand in for kubelets, and certificates for them."""

import asyncio
import errno
import ssl
from datetime import timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

from joinwatch.model.value import now
from joinwatch.sandbox.pki import key_pem, new_key, request_pem

IP = "192.0.2.1"
SERVER, CLIENT = ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH
DAY = timedelta(days=1)


class Pair(NamedTuple):
    pem: bytes
    key: object


def certify(by, subject="CN=system:node:w1,O=system:nodes", sans=("w1", IP), **options):
    """`by` has the issuer's `pem` and `key`. With None it is self-signed."""
    key, name = new_key(), x509.Name.from_rfc4514_string(subject)
    start = options.get("start", now())
    builder = (
        x509.CertificateBuilder(subject_name=name, public_key=key.public_key())
        .issuer_name(x509.load_pem_x509_certificate(by.pem).subject if by else name)
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(options.get("end", start + DAY))
        .add_extension(x509.BasicConstraints(options.get("ca", False), None), critical=True)
    )
    for extension in x509.load_pem_x509_csr(request_pem("w1", sans)).extensions:
        builder = builder.add_extension(extension.value, critical=False)
    if usages := options.get("usages", [SERVER]):
        builder = builder.add_extension(x509.ExtendedKeyUsage(usages), critical=False)
    signed = builder.sign(by.key if by else key, hashes.SHA256())
    return Pair(signed.public_bytes(Encoding.PEM), key)


def authority(by=None, name="CN=ca"):
    return certify(by, name, (), ca=True, usages=(), start=now() - 9 * DAY, end=now() + 9 * DAY)


class Network:
    def __init__(self, folder, connect):
        self._folder, self._connect = folder, connect
        self._servers, self._writers = [], []
        self.ports = {}
        self.dialled = []
        # What each client sent after its handshake, and the certificate that it showed.
        self.heard = []

    async def connect(self, address, port):
        self.dialled.append(address)
        if address not in self.ports:
            raise OSError(errno.EHOSTUNREACH, "no listener of ours")
        return await self._connect("127.0.0.1", self.ports[address])

    async def listen(self, address, handle, tls=None):
        def accept(reader, writer):
            self._writers.append(writer)
            return handle(reader, writer)

        self._servers.append(await asyncio.start_server(accept, "127.0.0.1", 0, ssl=tls))
        self.ports[address] = self._servers[-1].sockets[0].getsockname()[1]

    async def serve(self, pair, address=IP):
        async def record(reader, writer):
            self.heard.append((await reader.read(), writer.get_extra_info("peercert")))

        await self.listen(address, record, await asyncio.to_thread(self._context, pair))

    def _context(self, pair):
        file = self._folder / "kubelet.pem"
        file.write_bytes(pair.pem + key_pem(pair.key))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(file)
        tls.verify_mode, tls.num_tickets = ssl.CERT_OPTIONAL, 0
        return tls

    def close(self):
        for writer in self._writers:
            writer.transport.abort()
        for server in self._servers:
            server.close()
