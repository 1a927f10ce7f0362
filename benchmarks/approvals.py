"""Bulk approval, and approval by a rule."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from functools import partial
from statistics import median

import aiohttp

from benchmarks.load import bare_client, bare_watch, each, name_of
from benchmarks.report import Figure, ratio
from benchmarks.server import API, serving
from joinwatch.sandbox import objects
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.client import poll
from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.pki import request_pem
from joinwatch.sandbox.resources import CSRS, Object

_ROUNDS = 5
_APPROVED = {"conditions": [{"type": "Approved", "status": "True", "reason": "Bare"}]}
_DEFAULT_LIMITS = ("--kube-api-qps=20", "--kube-api-burst=30")
_RULE = "rules: [{name: workers, nodes: worker-*, networks: 10.0.0.0/8, auto: client}]"


async def bulk(plane: ControlPlane) -> AsyncIterator[Figure]:
    async with Admin(plane) as admin:
        for size, limit in ((280, 4), (1000, 2.5)):
            bare, runs = [], []
            for _ in range(_ROUNDS):
                bare.append(await _bare_puts(plane, await _stage(admin, size)))
                runs.append(await _through_joinwatch(plane, await _stage(admin, size)))
            ours, with_history = zip(*runs, strict=True)
            work = f"Bulk approval of {size:,}"
            yield ratio(work, median(ours), median(bare), "bare PUTs, 16 at a time", limit)
            then = f"{work}, and then a read of the history"
            yield ratio(then, median(with_history), median(bare), "bare PUTs alone")
            if size == 280:
                kubectl = await _kubectl_loop(plane, await _stage(admin, size))
                yield ratio(work, median(ours), kubectl, "kubectl, one at a time")
                built_in = await _built_in_approver(plane, admin, size)
                yield ratio(work, median(ours), built_in, "the controller manager's defaults")


async def _stage(admin: Admin, size: int) -> list[Object]:
    await admin.clear()
    filed = await each(admin.file_client, map(name_of, range(size)))
    await asyncio.sleep(1)
    return filed


async def bare_approval(http: aiohttp.ClientSession, csr: Object) -> None:
    path = CSRS.path(csr["metadata"]["name"]) + "/approval"
    await (await http.put(path, json=csr | {"status": _APPROVED})).read()


async def _bare_puts(plane: ControlPlane, filed: list[Object]) -> float:
    async with bare_client(plane) as http:
        started = time.perf_counter()
        await each(partial(bare_approval, http), filed)
        return time.perf_counter() - started


async def _through_joinwatch(plane: ControlPlane, filed: list[Object]) -> tuple[float, float]:
    """The seconds until the answer, and until what waited for the bulk decision is written."""
    async with serving(plane.kubeconfig) as server:
        await server.idle()
        body = {"uids": [csr["metadata"]["uid"] for csr in filed]}
        started = time.perf_counter()
        answer = await (await server.http.post(f"{API}/approvals", json=body)).json()
        seconds = time.perf_counter() - started
        waiting = await server.json(f"{API}/csrs?state=pending")
        with_history = time.perf_counter() - started
    if waiting["items"]:
        raise RuntimeError(f"the history is behind: {waiting}")
    if [item["outcome"] for item in answer["items"]] != ["approved"] * len(filed):
        raise RuntimeError(f"not all were approved: {answer}")
    return seconds, with_history


async def _kubectl_loop(plane: ControlPlane, filed: list[Object]) -> float:
    started = time.perf_counter()
    for csr in filed:
        await asyncio.to_thread(plane.kubectl, "certificate", "approve", csr["metadata"]["name"])
    return time.perf_counter() - started


async def _built_in_approver(plane: ControlPlane, admin: Admin, size: int) -> float:
    await asyncio.to_thread(plane.stop_controller_manager)
    await _stage(admin, size)
    await asyncio.to_thread(plane.set_auto_approval, True)
    plane.controller_manager_flags = _DEFAULT_LIMITS
    approved_at: dict[str, float] = {}

    def note(csr: Object) -> None:
        if csr["status"].get("conditions"):
            approved_at.setdefault(csr["metadata"]["uid"], time.perf_counter())

    async def all_approved() -> bool:
        return len(approved_at) == size

    async with bare_watch(plane, CSRS, note):
        await asyncio.to_thread(plane.start_controller_manager)
        await poll("the built-in approver", all_approved, 300)
    plane.controller_manager_flags = ()
    await asyncio.to_thread(plane.set_auto_approval, False)
    await asyncio.to_thread(plane.stop_controller_manager)
    await asyncio.to_thread(plane.start_controller_manager)
    return max(approved_at.values()) - min(approved_at.values())


async def by_rule(plane: ControlPlane) -> AsyncIterator[Figure]:
    async with Admin(plane) as admin:
        await asyncio.to_thread(plane.set_auto_approval, True)
        built_in = await _median_wait(plane, admin)
        await asyncio.to_thread(plane.set_auto_approval, False)
        await admin.clear()
        async with serving(plane.kubeconfig, policy=_RULE) as server:
            await server.idle()
            ours = await _median_wait(plane, admin)
    yield ratio(
        "Request created to approved by a rule", ours, built_in, "the controller manager", 4
    )


async def _median_wait(plane: ControlPlane, admin: Admin) -> float:
    """From sending a request until a watch shows it approved, one at a time."""
    approved: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def note(csr: Object) -> None:
        if csr["status"].get("conditions"):
            approved[csr["metadata"]["name"]].set()

    waits = []
    async with bare_watch(plane, CSRS, note):
        for name in map(name_of, range(100)):
            pem = request_pem(name)
            started = time.perf_counter()
            await admin.file_pem(pem, signer=objects.CLIENT_SIGNER, name=name)
            await asyncio.wait_for(approved[name].wait(), 30)
            waits.append(time.perf_counter() - started)
            await asyncio.sleep(0.2)
    return median(waits)
