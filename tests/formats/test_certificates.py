import base64
from collections import OrderedDict
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import AttributeOID, NameOID
from hypothesis import given
from hypothesis import strategies as st

from joinwatch.formats import certificates
from joinwatch.formats.certificates import parse_certificate, parse_request
from joinwatch.sandbox.pki import Authority, new_key, request_pem
from tests.formats import der

SAMPLES = sorted((Path(__file__).parents[1] / "samples" / "requests").iterdir())
HONEST = request_pem("w1", ["W1.example.com", "192.0.2.1", "2001:DB8:0::1"])
ORG = x509.NameAttribute(NameOID.ORGANIZATION_NAME, "system:nodes")
NAME = x509.NameAttribute(NameOID.COMMON_NAME, "system:node:w1")


def crafted(subject=(ORG, NAME), extension=None, attribute=None):
    builder = x509.CertificateSigningRequestBuilder().subject_name(x509.Name(subject))
    if extension:
        builder = builder.add_extension(extension, critical=False)
    if attribute:
        builder = builder.add_attribute(*attribute)
    return builder.sign(new_key(), hashes.SHA256()).public_bytes(Encoding.PEM)


def with_name(name):
    return crafted(extension=x509.SubjectAlternativeName([name]))


def with_byte_flipped(pem, position, mask=1):
    der = bytearray(base64.b64decode(b"".join(pem.splitlines()[1:-1])))
    der[position % len(der)] ^= mask
    lines = pem.splitlines(keepends=True)
    return lines[0] + base64.encodebytes(der) + lines[-1]


@pytest.mark.parametrize("pem", [HONEST, HONEST.replace(b"\n", b"\r\n"), HONEST.rstrip()])
def test_an_honest_request_is_read_in_canonical_form(pem):
    content = parse_request(pem)
    assert content.defect is None
    assert content.common_name == "system:node:w1"
    assert content.names == ("w1.example.com", "192.0.2.1", "2001:db8::1")
    assert (content.key_type, content.key_bits) == ("ECDSA", 256)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_requests_that_python_and_the_signer_read_differently_are_refused(sample):
    assert parse_request(sample.read_bytes()).defect


UNIVERSAL = der.field(der.COMMON_NAME, "UniversalString", "system:node:w1")
DEFECTS = {
    "nothing": (b"", "exactly one"),
    "two blocks": (HONEST + HONEST, "exactly one"),
    "text before the block": (b"hello\n" + HONEST, "exactly one"),
    "another label": (HONEST.replace(b" CERT", b" NEW CERT"), "exactly one"),
    "a huge input": (HONEST * 1000, "larger than"),
    "a bad signature": (with_byte_flipped(HONEST, -1), "signature"),
    "no common name": (crafted([ORG]), "0 common names"),
    "two organisations": (request_pem("w1", organizations=["system:nodes", "x"]), "organisation"),
    "the masters' group": (request_pem("w1", organizations=["system:masters"]), "organisation"),
    "another subject field": (
        crafted([ORG, NAME, x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, "x")]),
        "just one",
    ),
    "both fields in one RDN": (crafted([x509.RelativeDistinguishedName([ORG, NAME])]), "just one"),
    "a string type that Go skips": (der.request([der.NODES], [UNIVERSAL]), "encoding"),
    "a user's name": (request_pem("", common_name="admin"), "lacks the prefix"),
    "an empty node name": (request_pem(""), "no Node can"),
    "a NUL in the common name": (request_pem("w1\0x"), "no Node can"),
    "a newline after the name": (request_pem("w1\n"), "no Node can"),
    "a NUL in a DNS name": (with_name(x509.DNSName("w1\0.x")), "plain host name"),
    "an empty DNS name": (with_name(x509.DNSName("")), "plain host name"),
    "a URI": (with_name(x509.UniformResourceIdentifier("spiffe://x")), "name of type"),
    "an email address": (with_name(x509.RFC822Name("a@example.com")), "name of type"),
    "too many names": (request_pem("w1", [f"n{i}" for i in range(257)]), "more than 256"),
    "a CA": (crafted(extension=x509.BasicConstraints(True, None)), "extension"),
    "another attribute": (crafted(attribute=(AttributeOID.CHALLENGE_PASSWORD, b"x")), "attributes"),
}


@pytest.mark.parametrize(("pem", "words"), DEFECTS.values(), ids=DEFECTS)
def test_defects(pem, words):
    content = parse_request(pem)
    assert words in content.defect
    assert "".join((content.defect, content.common_name, *content.names)).isprintable()


PLAIN = ("UTF8String", "PrintableString", "IA5String")


@pytest.mark.parametrize("name", ["w1", "w" * 250], ids=["short", "with a two-byte length"])
@pytest.mark.parametrize("name_type", der.STRING_TYPES)
def test_a_subject_passes_only_in_the_string_types_that_go_reads_alike(name_type, name):
    common_name = der.field(der.COMMON_NAME, name_type, f"system:node:{name}")
    for group_type in der.STRING_TYPES:
        group = der.field(der.ORGANISATION, group_type, "system:nodes")
        for pem in (der.request([group], [common_name]), der.request([common_name], [group])):
            content = parse_request(pem)
            plain = name_type in PLAIN and group_type in PLAIN
            assert (content.defect is None, content.unreadable) == (plain, not plain), group_type


def test_a_value_cannot_pose_as_its_own_string_type():
    posing = der.field(der.COMMON_NAME, "T61String", "\x06\x03\x55\x04\x03\x0c\x01a")
    assert "encoding" in parse_request(der.request([der.NODES], [posing])).defect


ATTESTATION = b"-----BEGIN VM IDENTITY-----\nAAAA\n-----END VM IDENTITY-----\n"
UNREADABLE = {
    *("nothing", "two blocks", "text before the block", "another label", "a huge input"),
    *("another subject field", "both fields in one RDN", "a string type that Go skips"),
    *("too many names", "another attribute"),
}


def test_a_shape_that_we_cannot_read_is_told_from_one_that_is_wrong():
    assert {
        name for name, (pem, _) in DEFECTS.items() if parse_request(pem).unreadable
    } == UNREADABLE


@pytest.mark.parametrize("organizations", [["system:nodes"], ["system:nodes", "gke:instance:a"]])
def test_a_gke_request_is_unreadable_and_still_names_its_node(organizations):
    content = parse_request(request_pem("w1", organizations=organizations) + ATTESTATION)
    assert (content.unreadable, content.common_name) == (True, "system:node:w1")


def test_an_appended_block_does_not_excuse_a_wrong_request():
    content = parse_request(request_pem("w1", ["*.example.com"]) + ATTESTATION)
    assert ("wildcard" in content.defect, content.unreadable) == (True, False)


@given(st.integers(0, 10_000), st.integers(1, 255))
def test_no_damaged_byte_passes_as_other_names(position, mask):
    content = parse_request(with_byte_flipped(HONEST, position, mask))
    assert content.defect or content == parse_request(HONEST)


@given(st.binary(min_size=1).filter(bytes.strip), st.booleans())
def test_nothing_may_stand_beside_the_block(junk, before):
    assert parse_request(junk + HONEST if before else HONEST + junk).defect


def test_a_certificate_is_read_and_junk_is_not():
    pem, _ = Authority().issue_serving(["Host.example.com", "2001:db8:0::1"])
    assert parse_certificate(pem).names == ("host.example.com", "2001:db8::1")
    assert parse_certificate(pem[:200]) is None


def test_a_remembered_parse_is_only_for_the_very_same_text(monkeypatch):
    monkeypatch.setattr(certificates, "_recent", OrderedDict())
    monkeypatch.setattr(certificates, "_RECENT", 2)
    pem = request_pem("w1")
    first = parse_request(pem)
    assert first.defect is None
    assert parse_request(pem) is first
    assert parse_request(pem + pem).defect
    assert parse_request(request_pem("w2")).common_name == "system:node:w2"
    assert first not in certificates._recent.values()
    assert parse_request(pem) == first
