import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from joinwatch.model.errors import InvalidInputError
from joinwatch.web.auth.multipart import MAX_PART_HEADERS, MAX_PARTS, parse_multipart
from tests.fixtures.service import TOKEN

KIND = "multipart/form-data; boundary=b"
END = b"--b--\r\n"
EXPLAIN = "/clusters/sandbox/explain"


def part(name, value, more=""):
    head = f'--b\r\nContent-Disposition: form-data; name="{name}"{more}\r\n\r\n'
    return head.encode() + value + b"\r\n"


@settings(derandomize=True)
@given(st.text("é\r\n-a"), st.binary().filter(lambda data: b"--b" not in data))
def test_values_come_back_whatever_charset_is_named(text, data):
    body = part("log", text.encode(), "\r\nContent-Type: text/plain; charset=punycode")
    body += part("file", data, '; filename="a; name=b"') + END
    assert parse_multipart(KIND, body) == {"log": text, "file": data}


def test_a_form_at_the_limits_is_read():
    parts = (part(f"a{n}", b"", f"\r\nA: {'a' * 1900}") for n in range(MAX_PARTS))
    assert len(parse_multipart(KIND, b"".join(parts) + END)) == MAX_PARTS


def test_bytes_that_are_not_utf8_are_no_error():
    upload = part("file", b"\xff", '; filename="?"').replace(b"?", b"\xe9")
    body = part("log", b"\xff") + upload + END
    assert parse_multipart(KIND, body) == {"log": "\ufffd", "file": b"\xff"}


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        pytest.param("multipart/form-data", part("a", b"") + END, id="no boundary"),
        pytest.param(KIND, b"no parts", id="no parts"),
        pytest.param(KIND, b"--b\r\n\r\nno name\r\n" + END, id="no name"),
        pytest.param(KIND, part("a", b"") + part("b", b"cut"), id="cut short"),
        pytest.param(KIND, part("a", b"") * (MAX_PARTS + 1) + END, id="too many parts"),
        pytest.param(KIND, part("a", b"", ";" * MAX_PART_HEADERS) + END, id="long headers"),
        pytest.param(KIND, part("a", b"", f"\r\nA: {'a' * 800}" * 3) + END, id="long together"),
        pytest.param(KIND, part("", b"") + END, id="an empty name"),
        pytest.param(KIND, b"preamble\r\n" + part("a", b"") + END, id="a preamble"),
        pytest.param(KIND, END, id="no fields"),
    ],
)
def test_a_malformed_form_is_refused(kind, body):
    with pytest.raises(InvalidInputError):
        parse_multipart(kind, body)


async def test_only_the_explain_page_takes_multipart_and_it_needs_the_csrf_token(
    joinwatch, visitor
):
    client = visitor(joinwatch)

    async def post(path, *parts):
        body = b"".join(parts) + END
        return (await client.post(path, data=body, headers={"Content-Type": KIND})).status

    assert await post("/login", part("token", TOKEN.encode())) == 400
    await client.sign_in(TOKEN)
    csrf = part("csrf", (await client.csrf()).encode())
    log, no_file = part("log", b"hello"), part("file", b"", '; filename=""')
    assert await post("/logout", csrf) == 400
    assert await post(EXPLAIN, log) == await post(EXPLAIN, part("csrf", b"wrong"), log) == 403
    assert await post(EXPLAIN, csrf, log, no_file) == 303
