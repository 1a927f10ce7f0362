"""A node's life on the sandbox, as the steps that a rule of joinwatch has to approve."""

from benchmarks.load import addresses_of, name_of
from joinwatch.sandbox.access import node_identity
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.resources import CSRS, NODES, Object

POLICY = """
rules:
  - name: workers
    nodes: worker-*
    networks: 10.0.0.0/8
    dns_names: "{node}"
    auto: [client, serving]
automation: {first_joins_per_hour: 100000}
"""


async def join(admin: Admin, number: int, lifetime: int | None = None) -> list[Object]:
    """Client request, Node, serving request, Ready. Returns the two requests and the Node."""
    name, addresses = name_of(number), addresses_of(number)
    client = await _issued(admin, await admin.file_client(name, expiration_seconds=lifetime))
    await admin.create_node(name, addresses, ready=False)
    serving = await admin.file_serving(name, addresses, expiration_seconds=lifetime)
    return [client, await _issued(admin, serving), await admin.set_ready(name, True)]


async def renew(admin: Admin, number: int, lifetime: int | None = None) -> list[Object]:
    name = name_of(number)
    client = await admin.file_client(name, by=node_identity(name), expiration_seconds=lifetime)
    serving = await admin.file_serving(name, addresses_of(number), expiration_seconds=lifetime)
    return [await _issued(admin, client), await _issued(admin, serving)]


async def remove(admin: Admin, objects: list[Object]) -> None:
    """As an autoscaler removes a Node, and as Kubernetes removes a request after an hour."""
    for each in objects:
        await admin.delete(NODES if each["kind"] == "Node" else CSRS, each["metadata"]["name"])


async def _issued(admin: Admin, request: Object) -> Object:
    await admin.wait_for_certificate(request)
    return await admin.get(CSRS, request["metadata"]["name"])
