"""Turns the settings into clusters to watch, refusing whatever is wrong before anything starts."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import cache
from pathlib import Path

from joinwatch.cluster.client import Client
from joinwatch.cluster.credentials import Credentials
from joinwatch.cluster.kubelet_ca import ca_from_file
from joinwatch.model.errors import InvalidInputError
from joinwatch.model.names import cluster_name
from joinwatch.model.settings import Settings
from joinwatch.model.value import clock_stopped_at
from joinwatch.workflows.cluster import Target
from joinwatch.workflows.ingest.dump import Dump
from joinwatch.workflows.ingest.policy_file import load_policy
from joinwatch.workflows.ingest.watches import Management


async def open_targets(
    settings: Settings, stack: AsyncExitStack, dump: Dump | None = None
) -> list[Target]:
    """With a dump, the clock stands at its time until `stack` is closed."""
    if settings.kubelet_cas and not settings.probe_kubelets:
        raise InvalidInputError("--kubelet-ca needs --probe-kubelets")
    if dump:
        stack.enter_context(clock_stopped_at(dump.info.taken_at))
        return [_of_dump(dump, settings)]

    async def connect(context: str | None) -> Client:
        credentials = Credentials(settings.kubeconfig, context)
        stack.push_async_callback(credentials.close)
        await credentials.check()
        return Client(credentials)

    clients: dict[str, Client] = {}
    for context in dict.fromkeys(settings.contexts) or [None]:
        client = await connect(context)
        name = cluster_name(client.credentials.context.name)
        if other := clients.get(name):
            raise InvalidInputError(
                f'the contexts "{other.credentials.context.name}" and "{context}" '
                f'would both be called "{name}"; rename one'
            )
        clients[name] = client
    policies = _for_each_cluster("--policy", settings.policies, list(clients))
    machines = _for_each_cluster("--cluster-api", settings.cluster_api, list(clients))
    if len(clients) > 1 and None in machines:
        raise InvalidInputError("--cluster-api: with several clusters, start it with CLUSTER=")
    kubelet_cas = _for_each_cluster("--kubelet-ca", settings.kubelet_cas, list(clients))
    for ca_file in kubelet_cas.values():
        ca_from_file(Path(ca_file))
    targets = []
    load_once = cache(load_policy)
    for name, client in clients.items():
        file = policies.get(name) or policies.get(None)
        path = Path(file) if file else None
        management = None
        if where := machines.get(name) or machines.get(None):
            owner, namespace, known_as = _split_management(where)
            management = Management(await connect(owner) if owner else client, known_as, namespace)
        ca = kubelet_cas.get(name) or kubelet_cas.get(None)
        targets.append(
            Target(
                name,
                client,
                load_once(path),
                path,
                management,
                probe_kubelets=settings.probe_kubelets,
                kubelet_ca=Path(ca) if ca else None,
            )
        )
    return targets


def _of_dump(dump: Dump, settings: Settings) -> Target:
    name = dump.cluster_name
    policies = _for_each_cluster("--policy", settings.policies, [name])
    file = policies.get(name) or policies.get(None)
    path = Path(file) if file else None
    return Target(name, dump.client, load_policy(path), path, None, dump)


def _for_each_cluster(flag: str, values: Sequence[str], names: list[str]) -> dict[str | None, str]:
    """Values are VALUE, for every cluster, or CLUSTER=VALUE."""
    chosen: dict[str | None, str] = {}
    for text in values:
        prefix, equals, value = text.partition("=")
        name = cluster_name(prefix) if equals and not Path(text).exists() else None
        if name is not None and name not in names:
            raise InvalidInputError(
                f'{flag}: no cluster is called "{prefix}" (have: {", ".join(names)})'
            )
        if name in chosen:
            raise InvalidInputError(f"{flag} is given twice for {name or 'all clusters'}")
        chosen[name] = text if name is None else value
    return chosen


def _split_management(text: str) -> tuple[str, str, str]:
    context, colon, place = text.rpartition(":")
    namespace, _, name = place.rpartition("/")
    if not colon or not name or "/" in namespace:
        raise InvalidInputError(f'--cluster-api: "{text}" is not CONTEXT:[NAMESPACE/]NAME')
    return context, namespace, name
