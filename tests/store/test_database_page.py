"""Runs the commands of docs/guides/database.md as they are written."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.stored import append

PAGE = (Path(__file__).parents[2] / "docs/guides/database.md").read_text()


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="the sqlite3 command is missing")
async def test_copy_backup_and_restore(sqlite_url, postgres, postgres_url, tmp_path):
    await append(sqlite_url, "lab", 5)
    restored = postgres.create_database()
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{postgres.programs}:{os.environ['PATH']}",
        "FILE": sqlite_url.removeprefix("sqlite:///"),
        "URL": postgres_url,
        "NEW_URL": restored,
    }
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
    done = await asyncio.to_thread(
        subprocess.run,
        ["sh", "-ec", script],
        env=environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Intact: entries 1 to 5 of cluster lab.") == 3
    assert (await append(restored, "another", 1))[0].seq == 1
