"""Checked with `docker-compose config`, which needs no engine. No image is built."""

import json
import shutil

import pytest

from tests.deploy.tools import ROOT, tool


@pytest.fixture
def compose(tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    return lambda *flags: tool("docker-compose", *flags, "config", "--format=json", cwd=tmp_path)


def services_of(done):
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        if build := service.get("build"):
            assert f" AS {build['target']}\n" in (ROOT / "Dockerfile").read_text()
    return services


def test_the_demo_runs_alone_and_needs_no_secret(compose):
    (demo,) = services_of(compose("--profile=demo")).values()
    assert demo["build"]["target"] == "demo"
    assert [volume["type"] for volume in demo["volumes"]] == ["volume"]


def test_production_is_refused_without_its_settings(compose):
    done = compose()
    assert done.returncode != 0
    assert ".env not found" in done.stderr


@pytest.mark.parametrize("flags", [(), ("--profile=production",)])
def test_production_takes_its_secrets_from_the_file(compose, tmp_path, flags):
    (tmp_path / ".env").write_text("POSTGRES_PASSWORD=p@ss/word\nJOINWATCH_TOKEN=chosen\n")
    services = services_of(compose(*flags))
    assert set(services) == {"joinwatch", "postgres"}
    ours, theirs = services["joinwatch"]["environment"], services["postgres"]["environment"]
    assert ours["PGPASSWORD"] == theirs["POSTGRES_PASSWORD"] == "p@ss/word"
    assert ours["JOINWATCH_TOKEN"] == "chosen"
    assert "JOINWATCH_TOKEN" not in theirs
    assert "ports" not in services["postgres"]
    mounts = {volume["target"]: volume for volume in services["joinwatch"]["volumes"]}
    assert mounts["/etc/joinwatch"]["read_only"]
    assert mounts["/keys"]["type"] == "volume"


def test_no_secret_has_a_default(compose, tmp_path):
    (tmp_path / ".env").touch()
    services = services_of(compose())
    assert services["postgres"]["environment"]["POSTGRES_PASSWORD"] == ""
    assert "JOINWATCH_TOKEN" not in services["joinwatch"]["environment"]
