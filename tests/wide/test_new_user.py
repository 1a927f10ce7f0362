"""A new user installs the last commit, and follows the README and the walk-through word for word.

Each way of installing gets a new home folder outside the checkout, and needs PyPI. A wheel and a
git URL come without constraints.txt, so they also try the newest version of each dependency.
"""

import ast
import asyncio
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest

from tests.fixtures.waiting import eventually
from tests.walkthrough import story
from tests.walkthrough.reader import Reader, blocks_of

ROOT = Path(__file__).parents[2]
FROM_THE_CLONE = "-c constraints.txt ."


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip_settings():
    """The developer's index, proxy and cache, which a new home folder would lose."""
    pip = (sys.executable, "-m", "pip")
    listed = re.findall(r"^[\w:]+\.([\w-]+)=(.*)", run(*pip, "config", "list"), re.MULTILINE)
    settings = {f"PIP_{key.upper().replace('-', '_')}": ast.literal_eval(v) for key, v in listed}
    network = {k: v for k, v in os.environ.items() if re.search("(?i)_proxy$|^SSL_CERT_", k)}
    return settings | network


def what_to_install(way, clone):
    if way == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", clone.parent, clone)
        (wheel,) = clone.parent.glob("*.whl")
        return str(wheel)
    return f"git+{clone.as_uri()}" if way == "git-url" else FROM_THE_CLONE


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("way", ["clone", "wheel", "git-url"])
async def test_a_new_user(way, admin, control_plane, tmp_path):
    clone, home = tmp_path / "joinwatch", tmp_path / "home"
    home.mkdir()
    await asyncio.to_thread(run, "git", "clone", ROOT, clone)
    source = await asyncio.to_thread(what_to_install, way, clone)
    shell = story.administrators_shell(control_plane) | await asyncio.to_thread(pip_settings)
    shell["PATH"] = f"{sys.base_prefix}/bin:{shell['PATH']}"

    async with Reader(clone / story.PAGE, home, clone if way == "clone" else home, shell) as reader:
        install = reader.take("sh", FROM_THE_CLONE)
        await reader.run(install.replace(FROM_THE_CLONE, source))
        await follow_the_readme(reader, clone / "README.md", install)
        await story.follow(reader, control_plane)


async def follow_the_readme(reader, readme, installed):
    (block,) = (each.text for each in blocks_of(readme) if FROM_THE_CLONE in each.text)
    assert block.startswith(installed)
    status, serve = block.removeprefix(installed).splitlines()
    await reader.run(status)
    assert "no problems" in reader.first.output

    await reader.first.start(serve)
    printed = await eventually(
        lambda: re.search(r"Sign in: (\S+)\n", reader.first.output), timeout=120
    )
    assert printed[1].startswith(reader.url)
    # As in a browser, keep the cookie of an IP address.
    cookies = aiohttp.CookieJar(unsafe=True)
    async with (
        aiohttp.ClientSession(reader.url, cookie_jar=cookies) as http,
        http.get(printed[1].removeprefix(reader.url)) as answer,
    ):
        assert answer.status == 200
        files = re.findall(r'(?:href|src)="(/static/[^"]+)"', await answer.text())
        assert files
        for file in files:
            async with http.get(file) as served:
                assert served.status == 200, file
    assert await reader.first.stop(signal.SIGINT) == 0
