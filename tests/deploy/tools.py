"""helm and docker-compose from conda-forge, and Debian's promtool."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from joinwatch.sandbox import binaries

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy" / "helm" / "joinwatch"
ALERTS = CHART / "files" / "alerts.yaml"
NAMESPACE = "watching"

needs_promtool = pytest.mark.skipif(
    not shutil.which("promtool"), reason="promtool is missing; Debian's prometheus package has it"
)


def tool(name, *arguments, stdin="", cwd=None):
    programs = binaries.install("kubernetes-helm=4.2.0", "docker-compose=5.5.1")
    # None of the developer's own settings or secrets.
    environment = {"PATH": f"{programs}:{os.environ['PATH']}", "HOME": str(cwd or "/nonexistent")}
    command = [name, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, cwd=cwd, env=environment, capture_output=True, text=True
    )


def helm_template(values, release="joinwatch", flags=()):
    text = json.dumps({"image": {"repository": "example.com/joinwatch"}} | values)
    return tool(
        "helm", "template", release, CHART, "-n", NAMESPACE, "--values=-", *flags, stdin=text
    )


def rendered(values, release="joinwatch", flags=()):
    done = helm_template(values, release, flags)
    assert done.returncode == 0, done.stderr
    return [obj for obj in yaml.safe_load_all(done.stdout) if obj]


def only(objects, kind):
    (found,) = (obj for obj in objects if obj["kind"] == kind)
    return found


def promtool(*arguments, stdin=""):
    done = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
