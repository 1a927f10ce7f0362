"""A release's Helm values file gives the same installation with today's chart."""

import shutil

import pytest
import yaml

from tests.deploy.tools import CHART, tool

pytestmark = pytest.mark.slow
# Labels that name the release.
VERSIONED = {"helm.sh/chart", "app.kubernetes.io/version"}


def objects(text):
    found = {(o["kind"], o["metadata"]["name"]): o for o in yaml.safe_load_all(text) if o}
    for (kind, _), obj in found.items():
        if kind == "PrometheusRule":
            # The rules come from the chart and not from values. test_offers.py holds their names.
            del obj["spec"]
    return found


def lost(old, new, path=()):
    """What `old` has and `new` lacks. Additions are allowed."""
    if isinstance(old, dict) and isinstance(new, dict):
        keys = old.keys() - VERSIONED
        return [each for key in keys for each in lost(old[key], new.get(key), (*path, key))]
    if isinstance(old, list) and isinstance(new, list):
        return [(path, item) for item in old if all(lost(item, other) for other in new)]
    return [] if old == new else [(path, old)]


@pytest.mark.parametrize("reuse_values", [False, True])
def test_the_values_file_renders_all_that_it_did(release, reuse_values, tmp_path):
    values, chart = release.folder / "values.yaml", shutil.copytree(CHART, tmp_path / "chart")
    if reuse_values:
        # `helm upgrade --reuse-values` puts the old values in place of the new chart's defaults.
        shutil.copyfile(values, chart / "values.yaml")
    done = tool("helm", "template", "joinwatch", chart, "-n", "joinwatch", "--values", values)
    assert done.returncode == 0, done.stderr
    pinned = objects((release.folder / "rendered.yaml").read_text())
    assert ("Deployment", "joinwatch") in pinned
    assert lost(pinned, objects(done.stdout)) == []


def test_a_changed_value_or_a_dropped_item_is_found():
    old = {"replicas": 2, "args": ["serve", "--read-only"]}
    new = {"replicas": 1, "args": ["serve", "--new"], "added": True}
    assert sorted(lost(old, new)) == [(("args",), "--read-only"), (("replicas",), 2)]
