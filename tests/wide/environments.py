"""Python environments beside the project's own, kept in the cache."""

import hashlib
import subprocess
import sys

from joinwatch.sandbox.binaries import cache_folder
from tests.deploy.tools import ROOT


def run(*command, **options):
    """Its output, or a failure that shows it."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-3000:]}"
    return done.stdout.strip()


def environment(*requirements, python=sys.executable):
    """The folder with the programs of an environment in which pip has installed these."""
    digest = hashlib.sha256(repr((python, requirements)).encode()).hexdigest()[:12]
    programs = cache_folder() / "environments" / digest / "bin"
    if not (programs / "pip").exists():
        run(python, "-m", "venv", programs.parent)
    run(programs / "pip", "install", "--quiet", "--no-compile", *requirements, cwd=ROOT)
    return programs
