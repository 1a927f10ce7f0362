import io
from datetime import timedelta

import aiohttp
import pytest
from msgspec.structs import replace

from joinwatch.model.matching import search_key
from joinwatch.model.requests import Kind
from joinwatch.model.value import now
from joinwatch.sandbox.resources import CSRS
from joinwatch.workflows.diagnosis.explain import MAX_LOG_BYTES
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
from tests.web.pages.reading import get, nodes_in_rows, post, words
from tests.web.pages.scene import ANONYMOUS_LINE, file_consistent


@pytest.mark.parametrize(
    ("typed", "key"),
    [
        pytest.param("2001:DB8:0:0::1", "2001:db8::1", id="an IPv6 address in any spelling"),
        pytest.param("[2001:db8::1]:10250", "2001:db8::1", id="in brackets with a port"),
        pytest.param("192.0.2.1:10250", "192.0.2.1", id="an IPv4 address with a port"),
        pytest.param("::ffff:192.0.2.1", "192.0.2.1", id="an IPv4 address mapped into IPv6"),
        pytest.param("system:node:CP-1.example.com.", "cp-1.example.com", id="a node's user name"),
    ],
)
def test_search_takes_names_as_logs_print_them(typed, key):
    assert search_key(typed) == key


async def test_search_finds_an_address_and_a_request_that_was_deleted(admin, joinwatch):
    csr = await file_consistent(admin, joinwatch, "cp-1", "2001:db8::1")
    name = csr["metadata"]["name"]
    assert nodes_in_rows(await get(joinwatch, "/search?q=2001:DB8:0::1")) == ["cp-1", name]
    await admin.delete(CSRS, name)
    await eventually(lambda: not joinwatch.view.requests.get(uid_of(csr)))
    assert nodes_in_rows(await get(joinwatch, f"/search?q={name}")) == [name]
    assert "Deleted before anyone decided" in await get(joinwatch, f"/requests/{uid_of(csr)}")


async def test_certificates_are_soonest_first_and_unseen_ones_say_so(admin, joinwatch):
    await admin.create_node("a-unseen")
    for number, name in enumerate(("b-fresh", "c-late")):
        await joinwatch.decide(await file_consistent(admin, joinwatch, name, f"192.0.2.{number}"))
        held = await eventually(joinwatch.view.certificates.get, (name, Kind.SERVING))
    life = {"not_before": now() - timedelta(days=360), "not_after": now() + timedelta(days=5)}
    aged = replace(held, certificate=replace(held.certificate, **life))
    joinwatch.view.certificates["c-late", Kind.SERVING] = aged

    page = await get(joinwatch, "/certificates")
    assert nodes_in_rows(page) == ["c-late", "b-fresh", "a-unseen"]
    assert "a-unseen Not seen Not seen" in words(page)
    assert nodes_in_rows(await get(joinwatch, "/certificates?show=late")) == ["c-late"]
    assert "c-late Serving certificate expires in 4 days" in words(await get(joinwatch))


def upload(content):
    form = aiohttp.FormData()
    form.add_field("file", io.BytesIO(content), filename="kubelet.log")
    return form


async def test_a_log_may_be_a_large_file_and_its_tokens_are_not_echoed(joinwatch):
    secret = "0123456789abcdef"
    log = "nothing of note\n" * 50_000 + f"{ANONYMOUS_LINE} token=abcdef.{secret}\n"
    for data in (upload(log.encode("utf-16")), {"log": log[-2000:]}):
        page = await post(joinwatch, "/explain", data)
        assert "The node has no client certificate" in page
        assert secret not in page
    assert "There was no log" in await post(joinwatch, "/explain", {"log": " "}, 400)
    assert "No known cause" in await post(joinwatch, "/explain", {"log": "hello"})
    assert "over 16 MB" in await post(joinwatch, "/explain", upload(bytes(MAX_LOG_BYTES + 1)), 413)
