"""The soak's command-line flags."""

import pytest


def pytest_addoption(parser):
    group = parser.getgroup("joinwatch")
    group.addoption("--soak-seconds", type=float, default=20, help="How long the soak runs.")
    group.addoption("--soak-seed", type=int, default=1, help="Picks the soak's faults and work.")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.name == "test_soak.py":
            limit = float(config.getini("timeout")) + config.getoption("--soak-seconds")
            item.add_marker(pytest.mark.timeout(limit))
