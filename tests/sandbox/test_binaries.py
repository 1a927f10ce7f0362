import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from joinwatch.sandbox import binaries
from joinwatch.sandbox.errors import SandboxError


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JOINWATCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_another_system_is_told_what_to_do_instead(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    with pytest.raises(SandboxError, match=r"needs Linux, and this is Darwin.*--profile demo"):
        binaries.install("etcd")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(SandboxError, match=r"joinwatch\[demo\]"):
        binaries.install("etcd")


def test_an_unusable_cache_is_named(cache):
    cache.write_text("a file")
    with pytest.raises(SandboxError, match="Set JOINWATCH_CACHE"):
        binaries.install("etcd")


def test_a_failed_install_is_redone_once_by_callers_that_race(monkeypatch):
    statuses = [1, 0]

    def fetch(command, **_):
        prefix = command[3]
        prefix.mkdir()  # Fails if the first attempt's remains are still there.
        return subprocess.CompletedProcess(command, statuses.pop(0), stdout="dns\nerror\n")

    monkeypatch.setattr(subprocess, "run", fetch)
    with pytest.raises(SandboxError, match=r"Cannot fetch etcd .*\(dns error\).*joinwatch serve"):
        binaries.install("etcd")
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(binaries.install, ["etcd"] * 4))) == 1
    assert statuses == []
