"""The single calls that joinwatch makes: fresh reads, and its few writes."""

from collections.abc import Collection
from functools import partial
from typing import Any
from urllib.parse import quote

import msgspec

from joinwatch.cluster.client import CALL_SECONDS, Client, ClusterError
from joinwatch.cluster.decode.common import name_of
from joinwatch.cluster.decode.depth import decode_any
from joinwatch.cluster.decode.nodes import decode_node
from joinwatch.cluster.decode.requests import decode_request
from joinwatch.cluster.resources import NODES, REQUESTS
from joinwatch.cluster.watch_wire import pages
from joinwatch.model.actors import OURSELVES
from joinwatch.model.decisions import OUR_REASONS
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Request
from joinwatch.model.resources import rbac_rule
from joinwatch.model.value import Value, now, rfc3339

_PAGE_SIZE = 500


class Fetched(Value, frozen=True):
    """A request and the bytes that it was read from, so that we send exactly what we audited."""

    request: Request
    request_pem: str
    raw: bytes


async def read_request(client: Client, name: str) -> Fetched | None:
    raw = await _read(client, f"{REQUESTS.path}/{quote(name, safe='')}", REQUESTS.rule)
    return None if raw is None else fetched_from(raw)


def fetched_from(raw: bytes, held: Request | None = None) -> Fetched:
    """A request's PEM cannot change, so it is not parsed again if `held` has the same UID."""
    try:
        request, documents = decode_request(
            raw, lambda uid: held if held and held.uid == uid else None
        )
    except msgspec.DecodeError as error:
        raise ClusterError(f"the API server sent a request that cannot be read: {error}") from None
    return Fetched(request, documents.request_pem, raw)


async def read_node(client: Client, name: str) -> Node | None:
    raw = await _read(client, f"{NODES.path}/{quote(name, safe='')}", NODES.rule)
    return None if raw is None else node_from(raw)


def node_from(raw: bytes) -> Node:
    try:
        return decode_node(raw)
    except msgspec.DecodeError as error:
        raise ClusterError(f"the API server sent a Node that cannot be read: {error}") from None


async def read_requests(client: Client, names: Collection[str]) -> dict[str, bytes]:
    return await _list(client, REQUESTS.path, names)


async def read_nodes(client: Client, names: Collection[str]) -> dict[str, bytes]:
    return await _list(client, NODES.path, names)


async def _list(client: Client, path: str, names: Collection[str]) -> dict[str, bytes]:
    """Those that exist now, by name."""
    found: dict[str, bytes] = {}
    async for page in pages(partial(client.call, "GET", path), _PAGE_SIZE):
        try:
            found |= {
                name: bytes(raw) for raw in page.items or () if (name := name_of(raw)) in names
            }
        except msgspec.DecodeError as error:
            raise ClusterError(f"the API server sent a list that cannot be read: {error}") from None
    return found


async def _read(client: Client, path: str, rule: str) -> bytes | None:
    try:
        return await client.call("GET", path)
    except ClusterError as error:
        if error.status == 404:
            return None
        raise _naming_rule(error, rule) from None


async def put_decision(
    client: Client, fetched: Fetched, approve: bool, message: str, dry_run: bool = False
) -> None:
    """The body carries the uid and resourceVersion that were audited; any change gives 409."""
    body = decode_any(fetched.raw)
    # The items of a list do not say what they are.
    body |= {"apiVersion": f"{REQUESTS.group}/v1", "kind": "CertificateSigningRequest"}
    body["metadata"].pop("managedFields", None)
    if not body["metadata"].get("resourceVersion"):
        raise ClusterError("the request has no resourceVersion to hold the decision to", 422)
    status = body.setdefault("status", {})
    condition = {
        "type": "Approved" if approve else "Denied",
        "status": "True",
        "reason": OUR_REASONS[approve],
        "message": message,
    }
    status["conditions"] = [*(status.get("conditions") or ()), condition]
    path = f"{REQUESTS.path}/{quote(fetched.request.name, safe='')}/approval"
    # The server's timeout is shorter than ours, so that a write cannot take effect long after we
    # stop waiting.
    params = {"fieldManager": OURSELVES, "timeout": f"{CALL_SECONDS - 5:.0f}s"}
    if dry_run:
        params["dryRun"] = "All"
    try:
        await client.call("PUT", path, params, body)
    except ClusterError as error:
        # A webhook, such as another installation's gate, also refuses with 403.
        if "admission webhook" in str(error):
            raise
        if "signerName" in str(error):
            rule = rbac_rule(REQUESTS.group, "signers", "approve", fetched.request.signer)
        else:
            rule = rbac_rule(REQUESTS.group, f"{REQUESTS.plural}/approval", "update")
        raise _naming_rule(error, rule) from None


async def label_node(client: Client, node: Node, labels: dict[str, str]) -> None:
    """The patch includes the UID, so it fails if a new Node has taken the name."""
    body = {"metadata": {"uid": node.uid, "labels": labels}}
    try:
        await client.call("PATCH", f"{NODES.path}/{node.name}", {"fieldManager": OURSELVES}, body)
    except ClusterError as error:
        raise _naming_rule(error, rbac_rule("", "nodes", "patch")) from None


async def post_event(client: Client, request: Request, reason: str, message: str) -> None:
    at = rfc3339(now())
    body: dict[str, Any] = {
        "metadata": {"generateName": "joinwatch-"},
        "involvedObject": {
            "apiVersion": "certificates.k8s.io/v1",
            "kind": "CertificateSigningRequest",
            "name": request.name,
            "uid": request.uid,
        },
        "type": "Normal",
        "reason": reason,
        "message": message[:1000],
        "source": {"component": OURSELVES},
        "firstTimestamp": at,
        "lastTimestamp": at,
        "count": 1,
    }
    try:
        await client.call("POST", "/api/v1/namespaces/default/events", body=body)
    except ClusterError as error:
        raise _naming_rule(error, rbac_rule("", "events", "create")) from None


def _naming_rule(error: ClusterError, rule: str) -> ClusterError:
    if error.status != 403:
        return error
    return ClusterError(f"{error}. joinwatch needs the RBAC rule {rule}", 403)
