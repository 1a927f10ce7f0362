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
    """Follows the redirect. If that leads to a job, it waits until the job is over."""
    async with joinwatch.http.post(home(joinwatch) + path, data=data) as response:
        text = await response.text()
    assert response.status == status, words(text)
    if response.url.parent.name != "jobs":
        return text
    await joinwatch.cluster.jobs.wait(response.url.name, 60)
    return await get(joinwatch, f"/jobs/{response.url.name}")


async def _text(call, status):
    async with call as response:
        text = await response.text()
    assert response.status == status, words(text)
    return text
