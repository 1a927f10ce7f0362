"""How notifications are going, and the test message."""

from aiohttp import web

from joinwatch.model.notifications import TargetStatus, TrialDelivery
from joinwatch.web.api.routing import CLUSTER, Routes, Schema
from joinwatch.web.context import actor_of, cluster_of

routes = Routes("Notifications")


class Notifications(Schema, frozen=True):
    targets: list[TargetStatus]
    # Where the links in messages lead. Null if messages have none.
    dashboard: str | None


class TrialDeliveries(Schema, frozen=True):
    targets: list[TrialDelivery]
    dashboard: str | None


@routes.get(CLUSTER + "/notifications")
async def get_notifications(request: web.Request) -> Notifications:
    """Say which targets are set, and whether they take what is sent."""
    notifier = cluster_of(request).notifier
    return Notifications(notifier.status(), notifier.dashboard)


@routes.post(CLUSTER + "/notifications/test")
async def send_test_message(request: web.Request) -> TrialDeliveries:
    """Send a test message to every target, once, and say what became of each.

    It needs the right to approve for either kubelet signer.
    """
    cluster = cluster_of(request)
    results = await cluster.notifier.send_test(await actor_of(request, cluster))
    return TrialDeliveries(results, cluster.notifier.dashboard)
