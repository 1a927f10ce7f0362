"""`joinwatch backlog`, `show`, `approve` and `deny`, against a running server."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from joinwatch.cli.client.text import answer_line, backlog_lines, request_lines
from joinwatch.cli.options import AsJson, ClusterName, flag, token
from joinwatch.model.audit import Verdict
from joinwatch.model.errors import InvalidInputError
from joinwatch.model.ledger import Outcome
from joinwatch.model.sources import ClusterState
from joinwatch.model.text import printable

if TYPE_CHECKING:
    from joinwatch.cli.client.cluster import RemoteCluster

DEFAULT_SERVER = "http://127.0.0.1:8080"
_OVERRIDE = (Outcome.APPROVED, Verdict.REVIEW)
# typer passes the context. A program that calls a command as a function has none.
_NO_CONTEXT = cast("typer.Context", None)

ServerUrl = Annotated[str, flag("server", "Where joinwatch runs. Its token is JOINWATCH_TOKEN.")]
CaCert = Annotated[Path | None, flag("ca-cert", "Trust this CA for the server (PEM).")]


def backlog(
    server: ServerUrl = DEFAULT_SERVER,
    cluster: ClusterName = None,
    ca_cert: CaCert = None,
    as_json: AsJson = False,
) -> None:
    """List the waiting requests of a running server. Exits 1 if its data is not live."""
    remote = connect(server, cluster, ca_cert)
    items = remote.backlog()
    live = remote.state == ClusterState.LIVE
    if as_json:
        print_json({"cluster": remote.name, "state": remote.state, "items": items, "next": None})
    elif items:
        print(*backlog_lines(items), sep="\n")
    elif live:
        print("No request is waiting.")
    if not live:
        raise typer.Exit(1)


def show(
    request: Annotated[str, typer.Argument(metavar="NAME|UID")],
    server: ServerUrl = DEFAULT_SERVER,
    cluster: ClusterName = None,
    ca_cert: CaCert = None,
    as_json: AsJson = False,
) -> None:
    """Show one request with its audit."""
    csr = connect(server, cluster, ca_cert).find(request)
    if as_json:
        print_json(csr)
    else:
        print(*request_lines(csr, passes=True), sep="\n")


def _deciding(verb: str, description: str) -> Callable[..., None]:
    def command(
        requests: Annotated[list[str], typer.Argument(metavar="NAME|UID...")],
        reason: Annotated[str | None, flag("reason", "Kept in the audit history.")] = None,
        digest: Annotated[
            str | None, flag("digest", "Only if the audit is still the one that `show` printed.")
        ] = None,
        server: ServerUrl = DEFAULT_SERVER,
        cluster: ClusterName = None,
        ca_cert: CaCert = None,
        as_json: AsJson = False,
        context: typer.Context = _NO_CONTEXT,
    ) -> None:
        if digest is not None and (len(requests) > 1 or not digest):
            raise InvalidInputError("--digest takes the digest of one request")
        remote = connect(server, cluster, ca_cert)
        # Look up every request first, so that nothing is decided if one name is mistyped.
        found = {csr["uid"]: csr for csr in map(remote.find, requests)}
        answers = []
        try:
            for csr in found.values():
                if not as_json:
                    print(*request_lines(csr, passes=False), sep="\n", flush=True)
                # An older server does not send `contested`.
                if verb == "approve" and csr.get("contested") and not digest:
                    answer = _unread(csr)
                else:
                    answer = remote.decide(csr, verb, reason, digest or csr["audit_digest"])
                answers.append(answer | {"csr": csr})
                if not as_json:
                    print(answer_line(answer), end="\n\n")
                overrode = (answer["outcome"], csr["verdict"]) == _OVERRIDE
                if overrode and _is_from_environment(context, "reason"):
                    note = f"the override of {answer['name']} took its reason from JOINWATCH_REASON"
                    print(printable(f"joinwatch: {note}: {reason}"), file=sys.stderr, flush=True)
        finally:
            if as_json:
                print_json({"items": answers, "next": None})
        if any(answer["outcome"] not in (Outcome.APPROVED, Outcome.DENIED) for answer in answers):
            raise typer.Exit(1)

    command.__name__, command.__doc__ = verb, f"{description} Exits 1 if any is refused."
    return command


approve = _deciding("approve", "Print each request's audit and approve it.")
deny = _deciding("deny", "Print each request's audit and deny it.")


def _unread(csr: dict[str, Any]) -> dict[str, Any]:
    message = (
        "Another requestor asks to join under this name too. Read both with `joinwatch show`, "
        "then approve the right one with --digest."
    )
    known = {"uid": csr["uid"], "name": csr["name"]}
    return known | {"outcome": Outcome.CONTESTED, "message": message}


def _is_from_environment(context: typer.Context | None, parameter: str) -> bool:
    source = context.get_parameter_source(parameter) if context else None
    return source is not None and source.name == "ENVIRONMENT"


def connect(server: str, cluster: str | None, ca_cert: Path | None) -> "RemoteCluster":
    from joinwatch.cli.client.cluster import RemoteCluster
    from joinwatch.cli.client.server import Server

    remote = RemoteCluster(Server(server, token(), ca_cert), cluster)
    if remote.state != ClusterState.LIVE:
        warning = f"{remote.name} is {remote.state}, so what follows may be out of date"
        if remote.state == ClusterState.DUMP:
            warning = f"{remote.name} is a dump, so what follows is as of when it was taken"
        print(f"joinwatch: {printable(warning)}", file=sys.stderr)
    return remote


def print_json(value: object) -> None:
    # Only ASCII is written, so nothing from the cluster can drive the terminal.
    print(json.dumps(value, indent=2, ensure_ascii=True))
