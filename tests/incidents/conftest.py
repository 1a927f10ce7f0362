"""The demo's own wiring, on a new control plane for each test, with nothing staged."""

import socket

import aiohttp
import pytest

from joinwatch.cli.demo.sandbox import CLUSTER, DemoPlane, export_line, watching
from joinwatch.model.settings import WebSettings
from joinwatch.model.sources import ClusterState
from tests.fixtures.service import TOKEN
from tests.fixtures.waiting import eventually
from tests.incidents.oncall import OnCall


@pytest.fixture
def plane():
    with socket.create_server(("127.0.0.1", 0)) as webhook, DemoPlane(webhook) as started:
        yield started


@pytest.fixture
async def watched(plane):
    async with watching(plane, WebSettings(port=0, token=TOKEN)) as (service, stage):
        await eventually(lambda: service.fleet.clusters[CLUSTER].view.state is ClusterState.LIVE)
        yield service, stage


@pytest.fixture
def stage(watched):
    return watched[1]


@pytest.fixture
async def oncall(plane, watched):
    url = watched[0].url
    async with aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {TOKEN}"}) as http:
        yield OnCall(http, export_line(plane, url, TOKEN))
