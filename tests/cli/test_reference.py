from pathlib import Path

import typer

from joinwatch.cli.main import app

PAGE = (Path(__file__).parents[2] / "docs/reference/cli.md").read_text()
COMMANDS = typer.main.get_command(app).commands


def test_the_page_names_every_command():
    assert [name for name in COMMANDS if f"`{name}" not in PAGE] == []


def test_the_page_names_every_flag_of_serve_and_approve_and_each_has_its_variable():
    for option in (*COMMANDS["serve"].params, *COMMANDS["approve"].params[1:]):
        (flag,) = option.opts
        assert f"`{flag}`" in PAGE
        assert option.envvar == "JOINWATCH_" + flag[2:].upper().replace("-", "_")
