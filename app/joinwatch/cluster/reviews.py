"""Asks the cluster who somebody is and what they may do.

A refusal also comes as an HTTP success.
"""

from functools import partial
from typing import Any

import msgspec

from joinwatch.cluster.client import Client, ClusterError
from joinwatch.cluster.resources import REQUESTS
from joinwatch.model.actors import Actor
from joinwatch.model.resources import rbac_rule
from joinwatch.model.text import printable

_AUTHENTICATION = "authentication.k8s.io"
_AUTHORIZATION = "authorization.k8s.io"


async def own_identity(client: Client) -> str | None:
    """None where the cluster cannot say, as before Kubernetes 1.28."""
    try:
        status = await _review(client, _AUTHENTICATION, "SelfSubjectReview", None)
    except ClusterError as error:
        if error.status in (403, 404):
            return None
        raise
    return printable(str(status.get("userInfo", {}).get("username", "")), 300) or None


async def review_token(client: Client, token: str) -> Actor | None:
    status = await _review(client, _AUTHENTICATION, "TokenReview", {"token": token})
    user = status.get("user") or {}
    if status.get("authenticated") is not True or not user.get("username"):
        return None
    return Actor(
        name=user["username"],
        uid=user.get("uid", ""),
        groups=tuple(user.get("groups") or ()),
        extra=tuple((key, tuple(values)) for key, values in (user.get("extra") or {}).items()),
        needs_review=True,
    )


async def is_allowed(client: Client, actor: Actor, **attributes: str) -> bool:
    spec = {
        "user": actor.name,
        "uid": actor.uid,
        "groups": actor.groups,
        "extra": dict(actor.extra),
        "resourceAttributes": attributes,
    }
    status = await _review(client, _AUTHORIZATION, "SubjectAccessReview", spec)
    return status.get("allowed") is True


async def we_may(client: Client, **attributes: str) -> bool:
    spec = {"resourceAttributes": attributes}
    status = await _review(client, _AUTHORIZATION, "SelfSubjectAccessReview", spec)
    return status.get("allowed") is True


async def missing_right_to_decide(
    client: Client, actor: Actor, signer: str, request_name: str = ""
) -> str | None:
    """The right that this person lacks to approve or deny, as the API server checks it, or None."""
    group = REQUESTS.group
    approval = {"resource": REQUESTS.plural, "subresource": "approval", "name": request_name}
    if not await is_allowed(client, actor, verb="update", group=group, **approval):
        return f"update on {REQUESTS.plural}/approval"
    for name in (signer, f"{signer.partition('/')[0]}/*"):
        if await is_allowed(
            client, actor, verb="approve", group=group, resource="signers", name=name
        ):
            return None
    return f"approve on the signer {signer}"


async def own_missing_rules(client: Client, signer: str) -> tuple[str, ...]:
    """The RBAC rules that joinwatch itself lacks to decide this signer's requests."""
    group = REQUESTS.group
    may = partial(we_may, client, group=group)
    missing = []
    if not await may(verb="update", resource=REQUESTS.plural, subresource="approval"):
        missing.append(rbac_rule(group, f"{REQUESTS.plural}/approval", "update"))
    for name in (signer, f"{signer.partition('/')[0]}/*"):
        if await may(verb="approve", resource="signers", name=name):
            return tuple(missing)
    return (*missing, rbac_rule(group, "signers", "approve", signer))


async def _review(client: Client, group: str, kind: str, spec: object) -> dict[str, Any]:
    plural = f"{kind.lower()}s"
    body = {"apiVersion": f"{group}/v1", "kind": kind} | ({"spec": spec} if spec else {})
    try:
        answer = await client.call("POST", f"/apis/{group}/v1/{plural}", body=body)
        return dict(msgspec.json.decode(answer)["status"])
    except (msgspec.DecodeError, KeyError, TypeError, ValueError):
        raise ClusterError(f"the API server's answer to a {kind} cannot be read") from None
    except ClusterError as error:
        if error.status != 403:
            raise
        rule = rbac_rule(group, plural, "create")
        raise ClusterError(f"joinwatch needs the RBAC rule {rule}", 403) from None
