"""The `joinwatch` command."""

import sys
from typing import Annotated

import typer

from joinwatch import __version__
from joinwatch.cli import database, explain, export, gate, notify, policy, serve, status, verify
from joinwatch.cli.client import commands as client
from joinwatch.cli.client import quarantine
from joinwatch.cli.client.expect import expect
from joinwatch.cli.client.wait import wait
from joinwatch.cli.demo.command import demo
from joinwatch.model.errors import JoinwatchError
from joinwatch.model.text import printable

app = typer.Typer(
    help="See why a Kubernetes node is not joining, and approve its certificates after an audit.",
    no_args_is_help=True,
    add_completion=False,
    # Rich tracebacks print local variables, which can hold tokens.
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(demo)
app.command()(status.status)
app.add_typer(policy.app, name="policy")
app.add_typer(gate.app, name="gate")
app.add_typer(notify.app, name="notify")
app.command()(client.backlog)
app.command()(client.show)
app.command()(client.approve)
app.command()(client.deny)
app.command()(wait)
app.command()(expect)
app.command()(quarantine.quarantine)
app.command()(quarantine.release)
app.command()(export.export)
app.command()(verify.verify)
app.command()(export.public_key)
app.add_typer(database.app, name="database")
app.command()(explain.explain)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"joinwatch {__version__}")
        raise typer.Exit


@app.callback()
def _commands(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version and exit.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except JoinwatchError as error:
        print(f"joinwatch: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
