"""What the backlog shows beside a row: its older requests, and what has become of it."""

import heapq

from aiohttp import web

from joinwatch.model.errors import NotFoundError
from joinwatch.model.requests import Request
from joinwatch.model.value import Value
from joinwatch.web import url_state
from joinwatch.web.form_fields import uid_in
from joinwatch.web.presenters.backlog import MAX_RIVALS, Row
from joinwatch.web.presenters.progress import Progress, progress_of
from joinwatch.workflows.protocols import ClusterReader

_OLDER_SHOWN = 5


class Followed(Value, frozen=True):
    """What has become of a request that a browser has on its screen."""

    request: Request
    # Only while it waits.
    digest: str | None
    progress: Progress | None


def older_requests(cluster: ClusterReader, row: Row) -> list[Request]:
    group = cluster.view.requests.backlog.get((row.group.node, row.group.kind))
    older = [r for r in group.superseded.values() if r is not row.lead.request] if group else []
    return heapq.nlargest(_OLDER_SHOWN, older, key=lambda request: request.order)


async def followed_requests(request: web.Request, cluster: ClusterReader) -> list[Followed]:
    """The live page names its rows in a header, so that they can change where they stand."""
    uids = request.headers.get("X-Shown-Requests", "").split()
    found = []
    for uid in map(uid_in, uids[: url_state.PAGE_SIZE * (1 + MAX_RIVALS)]):
        try:
            shown = cluster.view.requests.get(uid) or (await cluster.requests.request(uid)).request
        except NotFoundError:
            continue
        digest = cluster.requests.summary(shown).digest if shown.waiting else None
        found.append(Followed(shown, digest, progress_of(cluster, shown)))
    return found
