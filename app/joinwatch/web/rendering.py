"""Templates into responses, with the links and the frame that every page needs."""

import asyncio
from collections.abc import Mapping
from datetime import datetime
from urllib.parse import quote, urlencode

from aiohttp import web
from jinja2 import DictLoader, Environment, StrictUndefined, meta

from joinwatch import __version__
from joinwatch.assets import TEMPLATES
from joinwatch.model.decisions import MAX_REASON
from joinwatch.model.dumps import DumpInfo
from joinwatch.model.text import counted, duration, printable
from joinwatch.model.value import Value, now, rfc3339
from joinwatch.web.auth.caller import Caller
from joinwatch.web.context import caller_of, fleet_of, url_for, visible_clusters
from joinwatch.web.form_result import RESULT
from joinwatch.web.pages import static
from joinwatch.web.presenters import words
from joinwatch.web.presenters.freshness import Freshness, freshness_of
from joinwatch.workflows.protocols import ClusterReader

# Read at start, so that no handler waits for the disk.
_SOURCES = {
    path.relative_to(TEMPLATES).as_posix(): path.read_text(encoding="utf-8")
    for path in TEMPLATES.rglob("*.html")
}
_environment = Environment(
    loader=DictLoader(_SOURCES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals.update(look=words.look, MAX_REASON=MAX_REASON, VERSION=__version__)
_environment.filters.update(
    actor=words.actor,
    age=words.age,
    counted=counted,
    duration=duration,
    number="{:,}".format,
    printable=printable,
    readable_times=words.readable_times,
    relative=words.relative,
    rfc3339=rfc3339,
    utc=words.utc,
)


class Frame(Value, frozen=True):
    """What surrounds a page. It holds only what the caller may view."""

    caller: Caller
    csrf: str
    at: datetime
    freshness_by_cluster: dict[str, Freshness]
    cluster: ClusterReader | None
    backlog_rows: int
    several_clusters: bool
    # False for the answer to a POST, which has no address of its own.
    reloadable: bool

    @property
    def freshness(self) -> Freshness | None:
        return self.freshness_by_cluster[self.cluster.name] if self.cluster else None

    @property
    def current(self) -> bool:
        """False when an empty list of problems must not be read as good news."""
        return self.freshness is not None and self.freshness.current

    @property
    def dump(self) -> DumpInfo | None:
        return self.cluster.view.dump if self.cluster else None


class Links:
    """Each takes query parameters as keywords, and leaves out those that are None or empty."""

    def __init__(self, request: web.Request) -> None:
        self._request = request

    def url(self, path: str, /, **query: object) -> str:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return url_for(self._request, path) + (f"?{urlencode(given)}" if given else "")

    def here(self, /, **changes: object) -> str:
        query = {**self._request.query, "result": None, **changes}
        return self.url(self._request.rel_url.raw_path, **query)

    def cluster_url(self, path: str = "", /, **query: object) -> str:
        return self.url(f"/clusters/{_segment(self._request.match_info['cluster'])}{path}", **query)

    def api_url(self, path: str, /, **query: object) -> str:
        cluster = _segment(self._request.match_info["cluster"])
        return self.url(f"/api/v1/clusters/{cluster}{path}", **query)

    def node_url(self, name: str) -> str:
        return self.cluster_url(f"/nodes/{_segment(name)}")

    def request_url(self, uid: str) -> str:
        return self.cluster_url(f"/requests/{_segment(uid)}")

    def static(self, name: str) -> str:
        return self.url(f"/static/{name}", v=static.version())


def compile_first_pages() -> None:
    """Otherwise the first visitor, who may come in an incident, holds up the watches meanwhile."""
    names = ["overview.html", "backlog.html"]
    for name in names:
        _environment.get_template(name)
        used = meta.find_referenced_templates(_environment.parse(_SOURCES[name]))
        names += {each for each in used if each and each not in names}


def render(
    request: web.Request, template: str, context: Mapping[str, object], status: int = 200
) -> web.Response:
    """Templates also get `frame`, `query`, and the methods of `Links` by their names."""
    page = _environment.get_template(template).render({**_shared(request), **context})
    return _response(page, status)


async def render_long(
    request: web.Request, template: str, context: Mapping[str, object], status: int = 200
) -> web.Response:
    """For thousands of rows, which would hold up the event loop. Pass only frozen values."""
    draw = _environment.get_template(template).render
    return _response(await asyncio.to_thread(draw, {**_shared(request), **context}), status)


def _response(page: str, status: int) -> web.Response:
    return web.Response(
        body=page.encode(errors="replace"),
        status=status,
        content_type="text/html",
        charset="utf-8",
        headers={"Cache-Control": "no-store"},
    )


def _shared(request: web.Request) -> dict[str, object]:
    links = Links(request)
    names = ("url", "here", "cluster_url", "api_url", "node_url", "request_url", "static")
    return {
        "frame": _frame(request),
        "query": request.query,
        "result": request.get(RESULT),
        **{name: getattr(links, name) for name in names},
    }


def _frame(request: web.Request) -> Frame:
    fleet, caller, clusters = fleet_of(request), caller_of(request), visible_clusters(request)
    cluster = next((c for c in clusters if c.name == request.match_info.get("cluster")), None)
    return Frame(
        caller=caller,
        csrf=caller.csrf_token,
        at=now(),
        freshness_by_cluster={each.name: freshness_of(each, fleet) for each in clusters},
        cluster=cluster,
        backlog_rows=cluster.view.requests.awaited_rows() if cluster else 0,
        several_clusters=len(fleet.clusters) > 1,
        reloadable=request.method == "GET",
    )


def _segment(text: str) -> str:
    return quote(text, safe="", errors="replace")
