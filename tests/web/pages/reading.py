"""Reading a page as a browser without JavaScript would."""

import html
import re

from tests.web.pages.scene import home


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def hidden_fields(markup):
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', markup))


def nodes_in_rows(markup):
    return re.findall(r'<th scope="row">\s*<a class="name"[^>]*>([^<]*)', markup)


async def get(joinwatch, path="", status=200, **options):
    return await _text(joinwatch.http.get(home(joinwatch) + path, **options), status)


async def post(joinwatch, path, data, status=200):
    return await _text(joinwatch.http.post(home(joinwatch) + path, data=data), status)


async def _text(call, status):
    async with call as response:
        text = await response.text()
    assert response.status == status, words(text)
    return text
