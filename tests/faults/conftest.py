import asyncio
from contextlib import asynccontextmanager

import pytest

from joinwatch.cluster.watch import Timing
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.control_plane import ControlPlane

# Short watches, so that a fault on the next connection strikes within a second.
HURRIED = Timing(watch_seconds=1, discovery_seconds=0.5)


@pytest.fixture
def start(admin, start_joinwatch, proxy):
    """Like `start_joinwatch`, behind the proxy and with short watches."""

    async def start(**settings):
        usual = {"kubeconfig": proxy.write_kubeconfig(), "timing": HURRIED}
        joinwatch = await start_joinwatch(**usual | settings)
        joinwatch.database = joinwatch.fleet.settings.database
        return joinwatch

    return start


@pytest.fixture(scope="module")
def other_plane():
    """A second control plane, which a test may stop."""
    with ControlPlane() as plane:
        yield plane


@pytest.fixture
async def other_admin(other_plane):
    async with Admin(other_plane) as client:
        await client.clear()
        yield client


@pytest.fixture
def postgres_down(postgres):
    @asynccontextmanager
    async def down():
        await asyncio.to_thread(postgres.stop)
        try:
            yield
        finally:
            await asyncio.to_thread(postgres.start)

    return down
