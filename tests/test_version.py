"""One version, wherever it is shown."""

import re
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from joinwatch import __version__
from joinwatch.cli.main import app

ROOT = Path(__file__).parents[1]


def test_the_command_prints_it():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"joinwatch {__version__}\n")


def test_the_chart_and_the_image_tags_in_the_manual_follow_it():
    chart = yaml.safe_load((ROOT / "deploy/helm/joinwatch/Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == __version__
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    assert set(re.findall(r"/joinwatch:(\d+\.\d+\.\d+)", manual)) <= {__version__}


@pytest.mark.one_database
async def test_pages_and_metrics_show_it(start_joinwatch):
    joinwatch = await start_joinwatch()
    async with joinwatch.http.get("/metrics") as response:
        assert f'joinwatch_build_info{{version="{__version__}"}} 1.0' in await response.text()
    async with joinwatch.http.get("/") as response:
        assert f">joinwatch {__version__}</footer>" in await response.text()
