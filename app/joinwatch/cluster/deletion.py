"""Deleting one request, and asking who may."""

from urllib.parse import quote

from joinwatch.cluster.client import CALL_SECONDS, Client, ClusterError
from joinwatch.cluster.decode.depth import decode_any
from joinwatch.cluster.operations import Fetched
from joinwatch.cluster.resources import REQUESTS
from joinwatch.cluster.reviews import is_allowed, we_may
from joinwatch.model.actors import Actor
from joinwatch.model.loose import Loose
from joinwatch.model.resources import rbac_rule

DELETE_RULE = rbac_rule(REQUESTS.group, REQUESTS.plural, "delete")
_DELETING = {"verb": "delete", "group": REQUESTS.group, "resource": REQUESTS.plural}


async def we_may_delete(client: Client) -> bool:
    return await we_may(client, **_DELETING)


async def may_delete(client: Client, actor: Actor, request_name: str = "") -> bool:
    return await is_allowed(client, actor, **_DELETING, name=request_name)


def has_finalizers(fetched: Fetched) -> bool:
    """The API server accepts the deletion of such a request, and keeps the request."""
    return bool(list(Loose(decode_any(fetched.raw))["metadata"]["finalizers"]))


async def delete_request(client: Client, fetched: Fetched) -> None:
    """Fails with 409 if the request has changed since it was read, or a new one has its name."""
    version = Loose(decode_any(fetched.raw))["metadata"]["resourceVersion"].text
    if not version:
        raise ClusterError("the request has no resourceVersion to hold the deletion to", 422)
    body = {"preconditions": {"uid": fetched.request.uid, "resourceVersion": version}}
    path = f"{REQUESTS.path}/{quote(fetched.request.name, safe='')}"
    try:
        await client.call("DELETE", path, {"timeout": f"{CALL_SECONDS - 5:.0f}s"}, body)
    except ClusterError as error:
        if error.status != 403:
            raise
        raise ClusterError(f"{error}. joinwatch needs the RBAC rule {DELETE_RULE}", 403) from None
