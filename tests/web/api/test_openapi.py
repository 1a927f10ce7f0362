import asyncio
import json
import os
import sys
from pathlib import Path

import schemathesis

from joinwatch.web.api.routing import CLUSTER
from tests.fixtures.service import TOKEN
from tests.fixtures.waiting import eventually
from tests.web.api.calls import get

INGEST_TOKEN = "ingest-token-0123456789abcdef"
MALFORMED = (
    Path(__file__).parents[2] / "samples/requests/client-two-common-names.csr"
).read_bytes()
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)


async def test_the_document_is_valid_and_has_every_api_route(joinwatch):
    document = await get(joinwatch, "/api/v1/openapi.json")

    schemathesis.openapi.from_dict(document).validate()
    served = {
        (route.resource.canonical, route.method.lower())
        for route in joinwatch.service.app.router.routes()
        if route.resource.canonical.startswith("/api/")
    }
    assert served == {(path, m) for path, methods in document["paths"].items() for m in methods}
    approving = document["paths"][CLUSTER + "/csrs/{uid}/approve"]["post"]["responses"]
    assert approving["202"]["content"] == approving["200"]["content"]
    csr = document["components"]["schemas"]["Csr"]
    assert csr["required"] == list(csr["properties"])


async def test_errors_have_one_type_and_the_tokens_cluster_can_be_named(joinwatch):
    document = await get(joinwatch, "/api/v1/openapi.json")

    for path, methods in document["paths"].items():
        for operation in methods.values():
            assert list(operation["responses"]["400"]["content"]) == ["application/problem+json"]
            places = [p["in"] for p in operation["parameters"] if p["name"] == "cluster"]
            assert places == ["path" if "{cluster}" in path else "query"]
    assert (await get(joinwatch, "/api/v1/clusters", cluster="sandbox", limit=1))["items"]


async def test_what_is_neither_json_nor_text_is_described_as_a_file(joinwatch):
    """A generated client refuses to read any other answer."""
    document = await (await joinwatch.http.get("/api/v1/openapi.json")).json()
    others = [
        content["schema"]
        for methods in document["paths"].values()
        for operation in methods.values()
        for media, content in operation["responses"]["200"].get("content", {}).items()
        if media != "application/json" and not media.startswith("text/")
    ]
    assert others
    assert all(schema == {"type": "string", "format": "binary"} for schema in others)


async def test_the_reference_page_shows_every_route_and_type(joinwatch):
    document = await get(joinwatch, "/api/v1/openapi.json")

    async with joinwatch.http.get("/api/v1/docs") as response:
        page = await response.text()

    assert [path for path in document["paths"] if f" {path}</code>" not in page] == []
    assert [n for n in document["components"]["schemas"] if f'id="schema-{n}"' not in page] == []


async def test_generated_calls_get_no_5xx_and_no_mismatch(admin, start_joinwatch, tmp_path):
    joinwatch = await start_joinwatch(web={"ingest_token": INGEST_TOKEN}, grace_seconds=0)
    await admin.create_node("worker-1", ["192.0.2.1"])
    await joinwatch.decide(await admin.file_serving("worker-1", ["192.0.2.1"]))
    await eventually(lambda: joinwatch.view.certificates)
    await admin.file_pem(MALFORMED)
    for _ in range(2):
        await admin.file_serving("worker-2", ["192.0.2.2"])
    waiting = await joinwatch.seen(await admin.file_client("worker-3"))
    document = await get(joinwatch, "/api/v1/openapi.json")
    # Values that exist, so that some calls get past the 404.
    examples = {"uid": waiting.uid, "name": "worker-1", "seq": 1}
    for methods in document["paths"].values():
        for parameter in (p for operation in methods.values() for p in operation["parameters"]):
            if parameter["in"] == "path" and parameter["name"] in examples:
                parameter["example"] = examples[parameter["name"]]
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    (tmp_path / "schemathesis.toml").write_text(f"""
        headers = {{ Authorization = "Bearer {TOKEN}" }}
        parameters = {{ cluster = "{joinwatch.cluster.name}" }}
        [[operations]]
        include-path = "{CLUSTER}/apiserver-audit"
        headers = {{ Authorization = "Bearer {INGEST_TOKEN}" }}
        [phases.coverage]
        unexpected-methods = []
    """)

    run = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", "--url", joinwatch.url),
        *("--seed=1", "--max-examples=5", "--phases=examples,coverage,fuzzing", "--no-color"),
        f"--checks={','.join(CHECKS)}",
        "--suppress-health-check=all",
        # It never ends; test_events.py covers it.
        f"--exclude-path={CLUSTER}/events",
        cwd=tmp_path,
        env=os.environ | {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("short_urls.py"))},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output = (await run.communicate())[0].decode()

    assert run.returncode == 0, output
    assert "approved" in await joinwatch.outcomes(waiting.uid)
