"""Keys, the sandbox's certificate authority, and certificate requests as kubelets write them."""

import warnings
from collections.abc import Iterable, Sequence
from datetime import timedelta
from ipaddress import ip_address
from typing import Literal

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from joinwatch.model.names import NODE_USER_PREFIX, NODES_GROUP, is_ip
from joinwatch.model.value import now

Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey
KeyType = Literal["p256", "p384", "rsa1024", "rsa2048", "ed25519"]


def new_key(key_type: KeyType = "p256") -> Key:
    if key_type == "ed25519":
        return ed25519.Ed25519PrivateKey.generate()
    if key_type.startswith("rsa"):
        return rsa.generate_private_key(65537, int(key_type.removeprefix("rsa")))
    return ec.generate_private_key(ec.SECP384R1() if key_type == "p384" else ec.SECP256R1())


def key_pem(key: Key) -> bytes:
    # Kubernetes reads an EC service-account key as a public key only in the traditional format.
    traditional = not isinstance(key, ed25519.Ed25519PrivateKey)
    layout = PrivateFormat.TraditionalOpenSSL if traditional else PrivateFormat.PKCS8
    return key.private_bytes(Encoding.PEM, layout, NoEncryption())


def request_pem(
    node: str,
    sans: Sequence[str] = (),
    *,
    key: Key | KeyType = "p256",
    common_name: str | None = None,
    organizations: Sequence[str] = (NODES_GROUP,),
) -> bytes:
    """A client request, or with `sans` (DNS names and IP addresses) a serving request."""
    signer = new_key(key) if isinstance(key, str) else key
    subject = _subject(common_name or NODE_USER_PREFIX + node, organizations)
    builder = x509.CertificateSigningRequestBuilder().subject_name(subject)
    if sans:
        builder = builder.add_extension(_alternative_names(sans), critical=False)
    digest = None if isinstance(signer, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    return builder.sign(signer, digest).public_bytes(Encoding.PEM)


class Authority:
    """Its certificates have the key identifiers and usages that Python 3.13 insists on."""

    def __init__(self) -> None:
        self.key = new_key()
        self._name = _subject("joinwatch-sandbox-ca")
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=True,
            crl_sign=True,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        self.pem = self._sign(
            self._template(self._name, self.key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(usage, critical=True)
        )

    def issue_serving(
        self, sans: Sequence[str] = ("127.0.0.1", "localhost")
    ) -> tuple[bytes, bytes]:
        """A certificate and its key, as PEM."""
        key = new_key()
        certificate = self._sign(
            self._template(_subject("joinwatch-sandbox"), key)
            .add_extension(_alternative_names(sans), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        )
        return certificate, key_pem(key)

    def issue_node_client(self, node: str) -> tuple[bytes, bytes]:
        """A kubelet's client certificate and its key, made directly and not through a request."""
        key = new_key()
        template = self._template(_subject(NODE_USER_PREFIX + node, [NODES_GROUP]), key)
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
        return self._sign(template.add_extension(usage, critical=False)), key_pem(key)

    def issue_node_serving(self, node: str, sans: Sequence[str]) -> tuple[bytes, bytes]:
        """A kubelet's serving certificate and its key, made directly and not through a request."""
        key = new_key()
        certificate = self._sign(
            self._template(_subject(NODE_USER_PREFIX + node, [NODES_GROUP]), key)
            .add_extension(_alternative_names(sans), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        )
        return certificate, key_pem(key)

    def _template(self, subject: x509.Name, key: Key) -> x509.CertificateBuilder:
        issuer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key())
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now() - timedelta(days=1))
            .not_valid_after(now() + timedelta(days=3650))
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(issuer_id, critical=False)
        )

    def _sign(self, builder: x509.CertificateBuilder) -> bytes:
        return builder.sign(self.key, hashes.SHA256()).public_bytes(Encoding.PEM)


def _subject(common_name: str, organizations: Iterable[str] = ()) -> x509.Name:
    # Go writes common names over X.509's 64 characters, and long node names need them.
    with warnings.catch_warnings(action="ignore"):
        name = x509.NameAttribute(NameOID.COMMON_NAME, common_name, _validate=False)
    groups = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in organizations]
    return x509.Name([*groups, name])


def _alternative_names(sans: Iterable[str]) -> x509.SubjectAlternativeName:
    return x509.SubjectAlternativeName(
        x509.IPAddress(ip_address(san)) if is_ip(san) else x509.DNSName(san) for san in sans
    )
