"""A client that OpenAPI Generator makes from our document, used as its README says. Needs Java."""

import asyncio
import json
import os
import shutil
from pathlib import Path

import pytest

from tests.fixtures.service import TOKEN, uid_of
from tests.web.pages.scene import file_for_review, stage_everything
from tests.wide.environments import environment, run

GENERATOR = "openapi-generator-cli==7.26.0"
NEEDED_BY_THE_CLIENT = ("pydantic", "python-dateutil", "typing-extensions", "urllib3")


@pytest.mark.timeout(1200)
async def test_it_reads_every_list_and_approves(admin, start_joinwatch, tmp_path):
    if not shutil.which("java"):
        pytest.fail("Install Java 11 or newer, such as Debian's default-jre-headless.")
    programs = await asyncio.to_thread(environment, GENERATOR, *NEEDED_BY_THE_CLIENT)
    joinwatch = (await stage_everything(admin, start_joinwatch)).joinwatch
    csr = await file_for_review(admin, joinwatch, "generated")
    document = await joinwatch.http.get("/api/v1/openapi.json")
    (tmp_path / "openapi.json").write_bytes(await document.read())

    # The generator validates the document first.
    options = (
        "-i",
        "openapi.json",
        "-g",
        "python",
        "-o",
        "client",
        "--package-name=joinwatch_client",
    )
    await asyncio.to_thread(
        run, programs / "openapi-generator-cli", "generate", *options, cwd=tmp_path
    )
    printed = await asyncio.to_thread(
        run,
        *(programs / "python", Path(__file__).with_name("use_generated_client.py")),
        *(joinwatch.url.rstrip("/"), uid_of(csr)),
        env=os.environ | {"PYTHONPATH": str(tmp_path / "client"), "TOKEN": TOKEN},
    )

    seen = json.loads(printed)
    print(seen)
    assert seen["refusal"] == [422, "reason-needed"]
    assert seen["outcome"] == "approved"
    assert await admin.wait_for_certificate(csr)
    [entry] = await joinwatch.ledger(csr, outcome="approved")
    assert entry.reason == "Reinstalled."
    assert seen["failed"] == {}
    assert {"list_backlog", "get_csr", "list_audit_entries", "list_problems"} <= set(seen["read"])
