"""Lists ClusterRoles and ClusterRoleBindings, once for each call."""

from functools import partial
from typing import TypeVar

import msgspec

from joinwatch.cluster.client import Client, ClusterError
from joinwatch.cluster.watch_wire import pages
from joinwatch.model.rbac import (
    ClusterRole,
    ClusterRoleBinding,
    PolicyRule,
    Subject,
    SubjectKind,
    user_subject,
)
from joinwatch.model.resources import rbac_rule

GROUP = "rbac.authorization.k8s.io"
BINDINGS, ROLES = "clusterrolebindings", "clusterroles"
RULE = f"{rbac_rule(GROUP, BINDINGS, 'list')} and {rbac_rule(GROUP, ROLES, 'list')}"
MAX_OBJECTS = 50_000
_PAGE_SIZE = 250

T = TypeVar("T")


class _Metadata(msgspec.Struct):
    name: str = ""


class _Reference(msgspec.Struct):
    kind: str = ""
    name: str = ""
    namespace: str = ""


class _Role(msgspec.Struct, rename="camel"):
    metadata: _Metadata
    rules: tuple[PolicyRule, ...] | None = None
    aggregation_rule: dict[str, object] | None = None


class _Binding(msgspec.Struct, rename="camel"):
    metadata: _Metadata
    role_ref: _Reference
    subjects: tuple[_Reference, ...] | None = None


async def list_roles(client: Client) -> list[ClusterRole]:
    return [
        ClusterRole(role.metadata.name, role.rules or (), role.aggregation_rule is not None)
        for role in await _list(client, ROLES, _Role)
    ]


async def list_bindings(client: Client) -> list[ClusterRoleBinding]:
    return [
        ClusterRoleBinding(
            binding.metadata.name,
            binding.role_ref.name,
            tuple(filter(None, map(_subject, binding.subjects or ()))),
        )
        for binding in await _list(client, BINDINGS, _Binding)
        if binding.role_ref.kind == "ClusterRole"
    ]


def _subject(named: _Reference) -> Subject | None:
    if named.kind == SubjectKind.SERVICE_ACCOUNT and named.namespace:
        return user_subject(f"system:serviceaccount:{named.namespace}:{named.name}")
    if named.kind == SubjectKind.USER:
        return user_subject(named.name)
    return Subject(SubjectKind.GROUP, named.name) if named.kind == SubjectKind.GROUP else None


async def _list(client: Client, plural: str, shape: type[T]) -> list[T]:
    """All or nothing: a list that left somebody out would mislead."""
    items: list[T] = []
    async for page in pages(partial(client.call, "GET", f"/apis/{GROUP}/v1/{plural}"), _PAGE_SIZE):
        try:
            items += [msgspec.json.decode(raw, type=shape) for raw in page.items or ()]
        except msgspec.DecodeError as error:
            raise ClusterError(f"the list of {plural} cannot be read: {error}") from None
        if len(items) > MAX_OBJECTS:
            raise ClusterError(f"the cluster has over {MAX_OBJECTS:,} {plural}")
    return items
