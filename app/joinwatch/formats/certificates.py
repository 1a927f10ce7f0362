"""The strict parse of a request's PEM, and the reading of an issued certificate.

Python and the signer's Go read some crafted requests differently: a second PEM block, a second
common name, a second extension attribute. Only the one shape that both read alike passes.
"""

import base64
import hashlib
import re
import warnings
from collections import OrderedDict
from ipaddress import IPv4Address, IPv6Address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import NameOID
from msgspec.structs import replace

from joinwatch.model.names import NODE_USER_PREFIX, NODES_GROUP, canonical, canonical_dns
from joinwatch.model.requests import Certificate, Content
from joinwatch.model.text import printable

MAX_PEM_BYTES = 64 * 1024
MAX_NAMES = 256

_FIRST_BLOCK = re.compile(
    rb"-----BEGIN CERTIFICATE REQUEST-----\r?\n"
    rb"((?:[A-Za-z0-9+/=]++\r?\n)++)"
    rb"-----END CERTIFICATE REQUEST-----(?:\r?\n)*+"
)
_NOT_ONE_BLOCK = (
    "it is not exactly one plain CERTIFICATE REQUEST block, "
    "so the signer might sign something other than what we read"
)
_NODE_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_NODE_NAME = re.compile(rf"{_NODE_LABEL}(?:\.{_NODE_LABEL})*")
_HOSTNAME = re.compile(r"[A-Za-z0-9_-]++(?:\.[A-Za-z0-9_-]++)*+\.?")
_EXTENSION_REQUEST = x509.ObjectIdentifier("1.2.840.113549.1.9.14")
# The DER tags of UTF8String, PrintableString and IA5String. Go skips a subject field of any other
# string type, or reads it differently.
_PLAIN_STRING_TAGS = (0x0C, 0x13, 0x16)
_OID_AS_DER = {
    NameOID.COMMON_NAME: bytes.fromhex("06 03 55 04 03"),
    NameOID.ORGANIZATION_NAME: bytes.fromhex("06 03 55 04 0a"),
}

# The watch, a decision and the gate each read the same request within moments, and checking its
# signature is slow. The key is the text's SHA-256.
_RECENT = 1000
_recent: OrderedDict[bytes, Content] = OrderedDict()

# Honest node names run past the 64 characters that X.509 allows a common name.
warnings.filterwarnings("ignore", message="Attribute's length must be")


class _DefectError(Exception):
    """No kubelet would send this."""


class _UnreadableError(_DefectError):
    """This may be honest, but we cannot be sure to read it as the signer does."""


def parse_request(pem: bytes) -> Content:
    """Never raises. A request that cannot be trusted is returned with a `defect`."""
    digest = hashlib.sha256(pem).digest()
    content = _recent.pop(digest, None) or _parse_request(pem)
    _recent[digest] = content
    if len(_recent) > _RECENT:
        _recent.popitem(last=False)
    return content


def _parse_request(pem: bytes) -> Content:
    content = Content()
    try:
        request, rest = _load(pem)
        subject = request.subject
        content = Content(common_name=_common_name(subject))
        content = replace(content, **_key(request))
        if not request.is_signature_valid:
            if isinstance(request.signature_hash_algorithm, hashes.SHA1):
                raise _UnreadableError("its signature uses SHA-1, which we cannot check")
            raise _DefectError("its signature is not valid")
        dns_names, ips = _alternative_names(request)
        content = replace(content, dns_names=_unique(dns_names), ips=_unique(ips))
        _require_plain(dns_names)
        _require_node_subject(subject, content.common_name)
        if rest:
            # GKE's kubelets append attestation blocks, for example.
            raise _UnreadableError(_NOT_ONE_BLOCK)
    except _DefectError as defect:
        unreadable = isinstance(defect, _UnreadableError)
        return replace(content, defect=printable(str(defect), 400), unreadable=unreadable)
    except Exception as error:  # Parsing is lazy, and its errors share no base class.
        reason = printable(f"it cannot be read ({error})", 400)
        return replace(content, defect=reason, unreadable=True)
    return content


def _load(pem: bytes) -> tuple[x509.CertificateSigningRequest, bytes]:
    """The request that the text starts with, and whatever follows it."""
    if len(pem) > MAX_PEM_BYTES:
        raise _UnreadableError(f"it is larger than {MAX_PEM_BYTES // 1024} KiB")
    block = _FIRST_BLOCK.match(pem)
    rest = pem[block.end() :] if block else b""
    # Go skips a block whose last line has more on it, and would sign the next one.
    if block is None or (rest and not block[0].endswith(b"\n")):
        raise _UnreadableError(_NOT_ONE_BLOCK)
    der = base64.b64decode(b"".join(block[1].split()), validate=True)
    return x509.load_der_x509_csr(der), rest


def _common_name(subject: x509.Name) -> str:
    names = subject.get_attributes_for_oid(NameOID.COMMON_NAME)
    if len(names) != 1:
        listed = ", ".join(str(name.value) for name in names) or "none"
        raise _DefectError(f"its subject has {len(names)} common names ({listed}), not one")
    return printable(str(names[0].value), 400)


def _key(request: x509.CertificateSigningRequest) -> dict[str, str | int]:
    key = request.public_key()
    if isinstance(key, rsa.RSAPublicKey):
        return {"key_type": "RSA", "key_bits": key.key_size}
    if isinstance(key, ec.EllipticCurvePublicKey):
        return {"key_type": "ECDSA", "key_bits": key.key_size}
    if isinstance(key, ed25519.Ed25519PublicKey):
        return {"key_type": "Ed25519", "key_bits": 256}
    raise _UnreadableError("its key is not RSA, ECDSA or Ed25519")


def _alternative_names(request: x509.CertificateSigningRequest) -> tuple[list[str], list[str]]:
    if [attribute.oid for attribute in request.attributes] not in ([], [_EXTENSION_REQUEST]):
        raise _UnreadableError(
            "it has attributes besides one extension request, which can hide names"
        )
    dns_names: list[str] = []
    ips: list[str] = []
    for extension in request.extensions:
        if not isinstance(extension.value, x509.SubjectAlternativeName):
            asks_for_ca = isinstance(extension.value, x509.BasicConstraints) and extension.value.ca
            error = _DefectError if asks_for_ca else _UnreadableError
            raise error(f"it asks for the extension {extension.oid.dotted_string}")
        if len(extension.value) > MAX_NAMES:
            raise _UnreadableError(f"it asks for more than {MAX_NAMES} names")
        for name in extension.value:
            if isinstance(name, x509.DNSName):
                dns_names.append(name.value)
            elif isinstance(name.value, IPv6Address) and name.value.ipv4_mapped:
                raise _DefectError(f"it spells {name.value.ipv4_mapped} as an IPv6 address")
            elif isinstance(name.value, IPv4Address | IPv6Address):
                ips.append(str(name.value))
            else:
                raise _DefectError(f"it asks for a name of type {type(name).__name__}")
    return dns_names, ips


def name_defect(dns_names: tuple[str, ...], ips: tuple[str, ...]) -> str | None:
    """The defect that a request for these names would have."""
    if len(dns_names) + len(ips) > MAX_NAMES:
        return f"it asks for more than {MAX_NAMES} names"
    try:
        _require_plain(list(dns_names))
    except _DefectError as defect:
        return printable(str(defect), 400)
    return None


def _require_plain(dns_names: list[str]) -> None:
    for name in dns_names:
        if "*" in name:
            raise _DefectError(f"it asks for the wildcard {name}")
        if len(name) > 254 or not _HOSTNAME.fullmatch(name):
            raise _DefectError(f'the DNS name "{name}" is not a plain host name')


def _require_node_subject(subject: x509.Name, common_name: str) -> None:
    organisations = [
        str(o.value) for o in subject.get_attributes_for_oid(NameOID.ORGANIZATION_NAME)
    ]
    if organisations != [NODES_GROUP]:
        listed = ", ".join(organisations) or "none"
        # GKE's own signer is said to take organisations that describe the instance.
        of_gke = [name for name in organisations if not name.startswith("gke:")] == [NODES_GROUP]
        error = _UnreadableError if of_gke else _DefectError
        raise error(f"its organisation must be {NODES_GROUP} alone, and is {listed}")
    if [len(rdn) for rdn in subject.rdns] != [1, 1]:
        raise _UnreadableError("its subject is not just one organisation and one common name")
    if any(_string_tag(attribute) not in _PLAIN_STRING_TAGS for attribute in subject):
        raise _UnreadableError("its subject is in an unusual string encoding")
    name = common_name.removeprefix(NODE_USER_PREFIX)
    if name == common_name:
        raise _DefectError(f'its common name "{common_name}" lacks the prefix {NODE_USER_PREFIX}')
    if len(name) > 253 or not _NODE_NAME.fullmatch(name):
        raise _DefectError(f'no Node can have the name "{name}"')


def _string_tag(attribute: x509.NameAttribute[str | bytes]) -> int:
    """The ASN.1 type of a common name or an organisation.

    cryptography has no public field for the type, but keeps it when it encodes the name again.
    The encoding is three headers, the OID, and then the value, which starts with its tag.
    """
    _, _, value = x509.Name([attribute]).public_bytes().partition(_OID_AS_DER[attribute.oid])
    return value[0]


def _unique(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(printable(canonical_dns(name), 300) for name in names))


def parse_certificate(pem: bytes) -> Certificate | None:
    """The first certificate that the signer wrote, or None if it cannot be read."""
    try:
        leaf = x509.load_pem_x509_certificate(pem)
        names = leaf.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
        dns_names: list[str] = []
        ips: list[str] = []
        for extension in leaf.extensions:
            if isinstance(extension.value, x509.SubjectAlternativeName):
                dns_names = extension.value.get_values_for_type(x509.DNSName)
                found = extension.value.get_values_for_type(x509.IPAddress)
                ips = [canonical(str(ip)) for ip in found]
        return Certificate(
            not_before=leaf.not_valid_before_utc,
            not_after=leaf.not_valid_after_utc,
            serial=f"{leaf.serial_number:x}",
            common_name=printable(str(names[-1].value), 400) if names else "",
            dns_names=_unique(dns_names[:MAX_NAMES]),
            ips=_unique(ips[:MAX_NAMES]),
        )
    except Exception:  # cryptography's parsing errors share no base class.
        return None
