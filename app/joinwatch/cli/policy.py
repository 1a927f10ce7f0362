"""`joinwatch policy`"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from joinwatch.cli import options
from joinwatch.cli.options import flag
from joinwatch.formats.files import reading
from joinwatch.formats.host_lists.choices import Choices, Columns, Format
from joinwatch.model.errors import InvalidInputError
from joinwatch.model.settings import Settings
from joinwatch.model.text import printable

if TYPE_CHECKING:
    from joinwatch.formats.policy.draft import Draft

app = typer.Typer(help="Work with a policy file.", no_args_is_help=True)

_File = Annotated[Path, typer.Argument(help="The policy, as YAML or JSON.")]
_Context = Annotated[str | None, flag("context", "The cluster. Default: the current context.")]
_LEFT_OUT_SHOWN = 10


@app.command()
def check(file: _File) -> None:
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


@app.command()
def init(
    from_path: Annotated[
        Path | None, flag("from", "An Ansible inventory, a hosts file or a CSV. Needs no cluster.")
    ] = None,
    kind: Annotated[Format | None, flag("format", "The file's kind. Default: detected.")] = None,
    group: Annotated[
        list[str] | None, flag("group", "Only this Ansible group; repeatable.")
    ] = None,
    name_column: Annotated[str | None, flag("name-column", "The CSV column of node names.")] = None,
    address_column: Annotated[
        list[str] | None, flag("address-column", "A CSV column of addresses; repeatable.")
    ] = None,
    short_names: Annotated[
        bool, flag("short-names", "Nodes are called by the first label of the file's names.")
    ] = False,
    kubeconfig: options.Kubeconfig = None,
    context: _Context = None,
    cluster_api: options.ClusterApi = None,
) -> None:
    """Print a first policy, in dry run, from the cluster's Nodes or from an inventory file."""
    from joinwatch.formats.policy import parse_policy
    from joinwatch.formats.policy.draft import render

    columns = Columns(name_column, tuple(address_column or ()))
    choices = Choices(kind, tuple(group or ()), columns, short_names)
    if from_path:
        draft = _draft_from_file(from_path, choices)
    elif choices != Choices():
        raise InvalidInputError("the flags that say how to read a file need --from FILE")
    else:
        draft = _draft_from_cluster(_settings(kubeconfig, context, cluster_api))
    text = render(draft)
    # Never print what `serve` would refuse, such as a policy over the size limit.
    parse_policy(text.encode(), "the new policy")
    print(text, end="")
    for line in draft.left_out[:_LEFT_OUT_SHOWN]:
        print(printable(f"Left out, {line}"), file=sys.stderr)
    if (more := len(draft.left_out) - _LEFT_OUT_SHOWN) > 0:
        print(f"And {more:,} more, which the policy's comments list.", file=sys.stderr)


@app.command()
def plan(
    file: _File,
    policy: Annotated[
        list[str] | None,
        flag("policy", "The policy in force, to compare with: FILE or CLUSTER=FILE."),
    ] = None,
    kubeconfig: options.Kubeconfig = None,
    context: _Context = None,
    cluster_api: options.ClusterApi = None,
    as_json: options.AsJson = False,
    probe_kubelets: options.ProbeKubelets = False,
    kubelet_ca: options.KubeletCas = None,
) -> None:
    """Show what each Node's next renewal and each waiting request would get under a policy.

    Exits 1 if any would be review or blocked, and 2 if it cannot see the cluster.
    """
    import asyncio

    import msgspec

    from joinwatch.cli.logs import configure_logs
    from joinwatch.cli.policy_plan import plan_lines
    from joinwatch.workflows.ingest.policy_file import load_policy
    from joinwatch.workflows.policy import plan as planning
    from joinwatch.workflows.policy.look import look

    proposed = load_policy(file)
    configure_logs(as_json=False, level="error")
    settings = msgspec.structs.replace(
        _settings(kubeconfig, context, cluster_api, policy),
        probe_kubelets=probe_kubelets,
        kubelet_cas=tuple(kubelet_ca or ()),
    )
    view = asyncio.run(look(settings))
    found = asyncio.run(planning.plan(view, proposed))
    if as_json:
        print(json.dumps(msgspec.to_builtins(found), indent=2))
    else:
        text = "\n".join(plan_lines(found))
        typer.echo(text.encode(sys.stdout.encoding or "utf-8", "backslashreplace"))
    raise typer.Exit(0 if found.passes else 1)


def _settings(
    kubeconfig: Path | None,
    context: str | None,
    cluster_api: list[str] | None,
    policies: list[str] | None = None,
) -> Settings:
    return Settings(
        database="",
        kubeconfig=kubeconfig,
        contexts=(context,) if context else (),
        policies=tuple(policies or ()),
        cluster_api=tuple(cluster_api or ()),
    )


def _draft_from_file(path: Path, choices: Choices) -> "Draft":
    from joinwatch.formats.host_lists.reading import read_host_list
    from joinwatch.formats.policy import MAX_POLICY_BYTES

    with reading(path) as stream:
        draft = read_host_list(stream.read(MAX_POLICY_BYTES + 1), str(path), choices)
    if any((path.parent / folder).is_dir() for folder in ("host_vars", "group_vars")):
        print(
            "Note: host_vars and group_vars are not read. If they set addresses, "
            "give the output of `ansible-inventory --list`.",
            file=sys.stderr,
        )
    return draft


def _draft_from_cluster(settings: Settings) -> "Draft":
    import asyncio

    from joinwatch.cli.logs import configure_logs
    from joinwatch.workflows.policy.init import draft_from_nodes
    from joinwatch.workflows.policy.look import look

    configure_logs(as_json=False, level="error")
    return draft_from_nodes(asyncio.run(look(settings)))
