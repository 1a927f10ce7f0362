"""A real `joinwatch serve` process, and what the kernel says it used."""

import asyncio
import os
import secrets
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiohttp

from joinwatch.sandbox.processes import free_port

JOINWATCH = Path(sys.executable).with_name("joinwatch")
API = "/api/v1/clusters/sandbox"
PAGES = "/clusters/sandbox"


def megabytes(pid: int, field: str = "VmHWM") -> float:
    """A process's peak resident memory, or with VmRSS its present. 0 once it has exited."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


class Server:
    def __init__(
        self, pid: int, http: aiohttp.ClientSession, database: str, policy_file: Path
    ) -> None:
        self.pid = pid
        self.http = http
        self.database = database
        self.policy_file = policy_file
        self.seconds_to_live = 0.0

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    async def json(self, path: str) -> Any:
        async with self.http.get(path) as response:
            return await response.json()

    async def seconds_for(self, path: str) -> float:
        started = time.perf_counter()
        async with self.http.get(path) as response:
            await response.read()
        return time.perf_counter() - started

    async def idle(self) -> None:
        """Wait until it has worked off what it was given."""
        for _ in range(600):
            before = self.cpu_seconds()
            await asyncio.sleep(0.5)
            if self.cpu_seconds() - before < 0.05:
                return
        raise TimeoutError("joinwatch did not come to rest")

    async def is_live(self) -> bool:
        try:
            clusters = (await self.json("/api/v1/clusters"))["items"]
            return all(cluster["state"] == "live" for cluster in clusters)
        except aiohttp.ClientConnectionError:
            return False


@asynccontextmanager
async def serving(
    kubeconfig: Path,
    database: str = "",
    policy: str = "",
    contexts: Sequence[str] = (),
    more: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
) -> AsyncIterator[Server]:
    """Yields once every cluster is live. By default on a new SQLite file."""
    token, address = secrets.token_hex(16), f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as name, tempfile.NamedTemporaryFile() as log:
        folder = Path(name)
        database = database or f"sqlite:///{folder / 'history.db'}"
        (folder / "policy.yaml").write_text(policy)
        flags = [f"--kubeconfig={kubeconfig}", f"--database={database}", f"--listen={address}"]
        flags += [f"--policy={folder / 'policy.yaml'}"] if policy else []
        flags += [f"--context={context}" for context in contexts]
        started = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            JOINWATCH,
            "serve",
            *flags,
            *more,
            env={"JOINWATCH_TOKEN": token, "XDG_DATA_HOME": name, **(env or {})},
            stdout=log,
            stderr=log,
        )
        http = aiohttp.ClientSession(
            f"http://{address}", headers={"Authorization": f"Bearer {token}"}, raise_for_status=True
        )
        try:
            server = Server(process.pid, http, database, folder / "policy.yaml")
            async with asyncio.timeout(1200):
                while not await server.is_live():
                    if process.returncode is not None:
                        log.seek(0)
                        raise RuntimeError(log.read().decode())
                    await asyncio.sleep(0.05)
            server.seconds_to_live = time.perf_counter() - started
            yield server
        finally:
            await http.close()
            if process.returncode is None:
                process.terminate()
            await process.wait()
