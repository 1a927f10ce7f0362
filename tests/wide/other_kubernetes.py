"""A pytest plugin: with `-p tests.wide.other_kubernetes --kubernetes=X`, the sandbox is version X."""

import pytest

from joinwatch.sandbox import binaries


def pytest_addoption(parser):
    parser.addoption("--kubernetes", required=True, help="A version that conda-forge has.")


def packages(version):
    return tuple(each.replace(binaries.KUBERNETES_VERSION, version) for each in _USUAL)


_USUAL = binaries.CONTROL_PLANE


def pytest_configure(config):
    binaries.CONTROL_PLANE = packages(config.getoption("--kubernetes"))


@pytest.fixture(scope="session", autouse=True)
def is_that_version(request, shared_plane):
    wanted = request.config.getoption("--kubernetes")
    # conda-forge's builds do not all carry a version string, so ask for what the package installed.
    assert shared_plane.call("GET", "/version")["gitVersion"].startswith(f"v{wanted}")
