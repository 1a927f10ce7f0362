"""`joinwatch policy`"""

from pathlib import Path
from typing import Annotated

import typer

from joinwatch.formats.files import reading
from joinwatch.model.text import printable

app = typer.Typer(help="Work with a policy file.", no_args_is_help=True)


@app.command()
def check(file: Annotated[Path, typer.Argument(help="The policy, as YAML or JSON.")]) -> None:
    """Say what a policy file means, or what is wrong with it. Needs no cluster."""
    from joinwatch.formats.policy import MAX_POLICY_BYTES, parse_policy
    from joinwatch.formats.policy.summary import summarize, warnings

    with reading(file) as stream:
        policy = parse_policy(stream.read(MAX_POLICY_BYTES + 1), str(file))
    print(f"The policy is valid. Digest: {policy.digest}")
    for line in summarize(policy):
        print(printable(line))
    for warning in warnings(policy):
        print(printable(f"Warning: {warning}."))
