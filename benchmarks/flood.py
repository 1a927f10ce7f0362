"""Memory with 520,858 requests, the most that a public report has shown.

Filing so many would take the sandbox a quarter of an hour, so a stand-in serves the lists.
"""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator
from datetime import timedelta
from pathlib import Path

from aiohttp import web

from benchmarks.load import addresses_of, name_of
from benchmarks.report import Figure, memory, span
from benchmarks.server import API, megabytes, serving
from joinwatch.model.value import now, rfc3339
from joinwatch.sandbox import objects
from joinwatch.sandbox.access import kubeconfig_text
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.pki import request_pem
from joinwatch.sandbox.processes import free_port
from joinwatch.sandbox.resources import CSRS, Object

_REQUESTS = 520_858
_NODES = 500
# Coprime with the count, so that requests are listed out of the order in which they were filed.
_STRIDE = 200_003


class _Lists:
    def __init__(self) -> None:
        self._started = now() - timedelta(days=1)
        self._specs = []
        for number in range(_NODES):
            pem = request_pem(name_of(number), addresses_of(number))
            filed_by = {"username": f"system:node:{name_of(number)}", "groups": ["system:nodes"]}
            self._specs.append(objects.csr(pem, objects.SERVING_SIGNER)["spec"] | filed_by)

    def _request(self, place: int) -> Object:
        number = place * _STRIDE % _REQUESTS
        metadata = {
            "uid": f"{number:036}",
            "name": f"csr-{number}",
            "resourceVersion": str(number + 1),
            "creationTimestamp": rfc3339(self._started + timedelta(seconds=number / 10)),
        }
        return {"metadata": metadata, "spec": self._specs[number % _NODES]}

    async def answer(self, request: web.Request) -> web.StreamResponse:
        if "watch" in request.query:
            response = web.StreamResponse()
            await response.prepare(request)
            await asyncio.sleep(int(request.query["timeoutSeconds"]))
            return response
        total = _REQUESTS if request.path == CSRS.path() else 0
        start = int(request.query.get("continue", 0))
        end = min(total, start + int(request.query.get("limit", 0)))
        metadata = {"resourceVersion": "1", "continue": str(end) if end < total else ""}
        items = [self._request(place) for place in range(start, end)]
        return web.Response(text=json.dumps({"metadata": metadata, "items": items}))


async def flood(_: ControlPlane) -> AsyncIterator[Figure]:
    app = web.Application()
    app.router.add_get("/{path:.*}", _Lists().answer)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    port = free_port()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    with tempfile.TemporaryDirectory() as folder:
        kubeconfig = Path(folder, "kubeconfig")
        text = kubeconfig_text(f"http://127.0.0.1:{port}", b"", "none", "sandbox")
        await asyncio.to_thread(kubeconfig.write_text, text)
        try:
            async with serving(kubeconfig) as server:
                rows = (await server.json(f"{API}/backlog?limit=1000"))["items"]
                newest = {f"csr-{number}" for number in range(_REQUESTS - _NODES, _REQUESTS)}
                kept = len(newest & {row["newest"]["name"] for row in rows})
                yield Figure("Launch to live, 520,858 requests", span(server.seconds_to_live))
                yield Figure("Nodes whose newest is held", str(kept), target="500", met=kept == 500)
                yield memory("Peak memory with them", megabytes(server.pid))
        finally:
            await runner.cleanup()
