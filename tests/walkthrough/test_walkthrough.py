"""Runs the commands of docs/walkthrough.md as they are written.

It uses this environment's joinwatch. tests/wide/test_new_user.py also runs the installation.
"""

import sys
from pathlib import Path

import pytest

from tests.walkthrough import story
from tests.walkthrough.reader import Reader

ROOT = Path(__file__).parents[2]


@pytest.mark.timeout(300)
async def test_from_a_first_look_to_a_strict_gate(admin, control_plane, tmp_path):
    programs = tmp_path / ".venvs/joinwatch/bin"
    programs.mkdir(parents=True)
    (programs / "joinwatch").symlink_to(Path(sys.executable).with_name("joinwatch"))
    (programs / "activate").write_text(f'PATH="{programs}:$PATH"')
    shell = story.administrators_shell(control_plane)
    async with Reader(ROOT / story.PAGE, tmp_path, tmp_path, shell) as reader:
        reader.take("sh", "pip install")
        await reader.run(". ~/.venvs/joinwatch/bin/activate")
        await story.follow(reader, control_plane)
