"""Who joinwatch itself is to a cluster. With local sign-in, that is who decides."""

from joinwatch.cluster.client import Client
from joinwatch.cluster.reviews import own_identity
from joinwatch.model.actors import Actor


async def own_actor(client: Client) -> Actor:
    """Asked each time, since a kubeconfig's user can change. Raises if the cluster is down."""
    name = await own_identity(client)
    return Actor(name) if name else kubeconfig_actor(client)


def kubeconfig_actor(client: Client) -> Actor:
    context = client.credentials.context
    acting = f" as {context.user['as']}" if "as" in context.user else ""
    return Actor(f"kubeconfig:{context.user_name}{acting}")
