"""Parts of the main suite, run again on other versions of Kubernetes and Python."""

import os
import sys

import pytest

from joinwatch.sandbox import binaries
from tests.deploy.tools import ROOT
from tests.wide.environments import environment, run

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

KUBERNETES = os.environ.get("JOINWATCH_TEST_KUBERNETES", f"1.29.4 {binaries.KUBERNETES_VERSION}")
MAIN_FLOW_AND_GATE = (
    "tests/deploy/test_chart_installed.py",
    "tests/gate/test_on_the_sandbox.py",
    "tests/incidents/test_anonymous_worker.py::test_anonymous_errors_are_tied_to_the_waiting_request",
    "tests/incidents/test_no_machines.py",
)


def run_pytest(python, *arguments):
    ours = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    output = run(python, "-m", "pytest", "-q", *arguments, cwd=ROOT, env=ours)
    print(output.splitlines()[-1])


@pytest.mark.parametrize("version", KUBERNETES.split())
def test_the_main_flow_and_the_gate_on_kubernetes(version):
    plugin = "-p", "tests.wide.other_kubernetes", f"--kubernetes={version}"
    run_pytest(sys.executable, *plugin, *MAIN_FLOW_AND_GATE)


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_the_quick_tier_on_python(version):
    python = sys.executable
    if version != "{}.{}".format(*sys.version_info):
        other = binaries.install(f"python={version}") / "python"
        project = "--constraint=constraints.txt", f"--editable={ROOT}[dev]"
        python = environment(*project, python=other) / "python"
    print(run(python, "--version"))
    run_pytest(python, "--quick")
