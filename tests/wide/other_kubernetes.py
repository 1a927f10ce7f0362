"""A pytest plugin. `-p tests.wide.other_kubernetes --kubernetes=X` gives the sandbox version X."""

import pytest

from joinwatch.sandbox import binaries, objects


def pytest_addoption(parser):
    parser.addoption("--kubernetes", required=True, help="A version that conda-forge has.")


def pytest_configure(config):
    usual, wanted = binaries.KUBERNETES_VERSION, config.getoption("--kubernetes")
    binaries.CONTROL_PLANE = tuple(each.replace(usual, wanted) for each in binaries.CONTROL_PLANE)
    # Staged Nodes that are newer than the API server would rightly open a problem.
    objects.KUBERNETES_VERSION = wanted


@pytest.fixture(scope="session", autouse=True)
def is_that_version(request, shared_plane):
    wanted = request.config.getoption("--kubernetes")
    assert shared_plane.call("GET", "/version")["gitVersion"] == f"v{wanted}"
