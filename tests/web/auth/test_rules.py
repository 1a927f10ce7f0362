from urllib.parse import urljoin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from joinwatch.model.errors import InvalidInputError
from joinwatch.model.settings import WebSettings
from joinwatch.web.auth.form_page import own_path
from joinwatch.web.auth.site import Site
from joinwatch.web.auth.throttle import (
    BURST,
    MAX_ADDRESSES,
    SECONDS_PER_FAILURE,
    Throttle,
    TooManyFailuresError,
)
from joinwatch.workflows.sign_in.refusals import ENTRIES_AN_HOUR, ForbiddenAttempts

SITE = Site(
    WebSettings(host="box", external_url="https://Ops.example/jw", allowed_hosts=("Svc.local:80",))
)


@pytest.mark.parametrize(
    "host",
    ["localhost:8080", "192.0.2.1", "[2001:db8::1]:80", "box", "OPS.example.", "svc.local:8080"],
)
def test_known_hosts(host):
    assert SITE.knows_host(host)


@pytest.mark.parametrize(
    "host",
    ["", "other.example", "localhost.example", "127.0.0.1.example", "a@localhost", "localhost:x"],
)
def test_unknown_hosts(host):
    assert not SITE.knows_host(host)


@pytest.mark.parametrize(
    "url",
    [
        "ops.example",
        "ftp://a",
        "https://",
        "https://u:p@a",
        "https://a/?q=1",
        "https://a//b",
        "https://a/b;c",
        "https://a:x",
    ],
)
def test_a_wrong_external_url_is_refused(url):
    with pytest.raises(InvalidInputError, match="--external-url"):
        Site(WebSettings(external_url=url))


@pytest.mark.parametrize("host", ["*", "https://a.example", "a b"])
def test_a_wrong_allowed_host_is_refused(host):
    with pytest.raises(InvalidInputError, match="--allowed-host"):
        Site(WebSettings(allowed_hosts=(host,)))


@pytest.mark.parametrize(
    "wanted",
    [
        "",
        "//a.example",
        "/\\a.example",
        "/\t/a.example",
        "https://a.example",
        "/a\r\nb",
        "/../b",
        "/%2E%2e/b",
        "/login?token=a",
    ],
)
def test_sign_in_leads_nowhere_else(wanted):
    assert own_path(wanted) == "/"


@given(st.text("/\\.%2e:a?#@\t"))
def test_sign_in_stays_under_the_prefix(wanted):
    path = own_path("/" + wanted)
    assert urljoin("https://ops.example/", "/jw" + path).startswith("https://ops.example/jw/")
    assert urljoin("https://ops.example/", path).startswith("https://ops.example/")


def exhaust(throttle, address):
    for _ in range(BURST):
        throttle.check(address)
        throttle.failed(address)


def test_failures_are_forgiven_with_time():
    clock = [100.0]
    throttle = Throttle(lambda: clock[0])
    exhaust(throttle, "192.0.2.1")
    with pytest.raises(TooManyFailuresError) as refusal:
        throttle.check("192.0.2.1")
    assert refusal.value.seconds == SECONDS_PER_FAILURE
    throttle.check("192.0.2.2")
    clock[0] += refusal.value.seconds
    throttle.check("192.0.2.1")


def test_the_debt_has_a_cap():
    throttle = Throttle(lambda: 100.0)
    for _ in range(10 * BURST):
        throttle.failed("192.0.2.1")
    with pytest.raises(TooManyFailuresError) as refusal:
        throttle.check("192.0.2.1")
    assert refusal.value.seconds == SECONDS_PER_FAILURE


def test_the_allowance_of_forbidden_attempts_returns_after_an_hour():
    clock = [100.0]
    attempts = ForbiddenAttempts(lambda: clock[0])
    assert all(attempts.detail("ada", "csr", "No.") for _ in range(ENTRIES_AN_HOUR))
    clock[0] += 3599
    assert attempts.detail("ada", "csr", "No.") is None
    clock[0] += 1
    assert attempts.detail("ada", "csr", "No.") == "No."


def test_an_ipv6_network_counts_as_one_and_the_oldest_source_is_forgotten():
    throttle = Throttle(lambda: 100.0)
    exhaust(throttle, "2001:db8::1")
    with pytest.raises(TooManyFailuresError):
        throttle.check("2001:db8::2")
    for number in range(MAX_ADDRESSES):
        throttle.failed(f"10.0.{number // 256}.{number % 256}")
    throttle.check("2001:db8::2")
