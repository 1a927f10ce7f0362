"""docs/reference/api.md, held to the running service."""

import asyncio
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from joinwatch.web.api.routing import CLUSTER, operations_of
from tests.fixtures.service import TOKEN
from tests.web.api.test_explain import LOG

PAGE = (Path(__file__).parents[3] / "docs/reference/api.md").read_text()


@pytest.mark.skipif(not all(map(shutil.which, ("curl", "jq"))), reason="needs curl and jq")
async def test_the_examples_run(admin, start_joinwatch, tmp_path):
    joinwatch = await start_joinwatch(policy="hosts: [{name: cp-1, addresses: [192.0.2.1]}]")
    await admin.create_node("cp-1", ["192.0.2.1"])
    by_hand = await admin.file_client("worker-1")
    in_bulk = await admin.file_serving("cp-1", ["192.0.2.1"])
    await joinwatch.verdict(in_bulk, "verified")
    (tmp_path / "kubelet.log").write_bytes(LOG)
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "JOINWATCH_URL": joinwatch.url,
        "JOINWATCH_TOKEN": TOKEN,
    }

    shell = await asyncio.create_subprocess_exec(
        *("bash", "-euo", "pipefail", "-c", "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.S))),
        cwd=tmp_path,
        env=environment,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output = (await shell.communicate())[0].decode()

    assert shell.returncode == 0, output
    for csr in (by_hand, in_bulk):
        assert await joinwatch.outcomes(csr) == ["intent", "approved"]
    assert len((tmp_path / "approvals.csv").read_text().splitlines()) == 3
    assert '"node": "worker-1"' in output


async def test_the_table_lists_exactly_the_routes_that_exist(joinwatch):
    served = operations_of(joinwatch.service.app)

    listed = set(re.findall(r"`((?:GET|POST|DELETE) \S+)`", PAGE))

    assert listed == {f"{each.method} {each.path.replace(CLUSTER, 'C')}" for each in served}
