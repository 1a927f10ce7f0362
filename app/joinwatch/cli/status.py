"""`joinwatch status`."""

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from joinwatch.cli import dump as dumps
from joinwatch.cli import options
from joinwatch.cli.client.text import backlog_lines
from joinwatch.model.problems import ProblemGroup
from joinwatch.model.requests import Request
from joinwatch.model.settings import Settings
from joinwatch.model.sources import REQUESTS, ClusterState
from joinwatch.model.text import counted, duration, printable
from joinwatch.model.value import clock_stopped_at, now, rfc3339

if TYPE_CHECKING:
    from joinwatch.workflows.status import Status

_SHOWN = 5


def status(
    kubeconfig: options.Kubeconfig = None,
    context: options.Contexts = None,
    policy: options.Policies = None,
    cluster_api: options.ClusterApi = None,
    grace: options.Grace = 120,
    as_json: options.AsJson = False,
    from_path: dumps.From = None,
    taken_at: dumps.TakenAt = None,
    database: Annotated[
        str | None, options.flag("database", "Also say when this database's disk will be full.")
    ] = None,
) -> None:
    """Print the backlog and the problems once, straight from the cluster or from a dump.

    Exits 1 if there are problems, and 2 if it could not see enough to say that there are none.
    """
    import asyncio

    import msgspec

    from joinwatch.cli.logs import configure_logs
    from joinwatch.workflows.status import take_status

    settings = Settings(
        database="",
        kubeconfig=kubeconfig,
        contexts=tuple(context or ()),
        policies=tuple(policy or ()),
        cluster_api=tuple(cluster_api or ()),
        grace_seconds=grace,
    )
    configure_logs(as_json=False, level="error")
    dump = dumps.load(from_path, taken_at)
    clusters = asyncio.run(take_status(settings, dump))
    disk = None
    if database and not dump:
        from joinwatch.workflows.history.disk_watch import look_once

        disk = asyncio.run(look_once(database))
    if as_json:
        more = {"database": msgspec.to_builtins(disk)} if disk else {}
        items = [_document(each) for each in clusters]
        print(json.dumps({"items": items, "next": None, **more}, indent=2))
    else:
        parts = [_text(each) for each in clusters if _seen(each)]
        if disk:
            parts.append(f"{'Warning' if disk.filling else 'Note'}: {disk.message}")
        if text := "\n\n".join(parts):
            typer.echo(text.encode(sys.stdout.encoding or "utf-8", "backslashreplace"))
    for each in clusters:
        if not _seen(each):
            broken = [source.message for source in each.unconnected if source.broken]
            why = next((text for text in broken if "still loading" not in text), broken[0])
            print(printable(f"joinwatch: cannot see {each.name}. {why}"), file=sys.stderr)
    raise typer.Exit(max(map(_exit_code, clusters)))


def _seen(cluster: "Status") -> bool:
    return cluster.state in (ClusterState.LIVE, ClusterState.DUMP)


def _exit_code(cluster: "Status") -> int:
    if _seen(cluster) and (cluster.problems or cluster.log_findings):
        return 1
    return 0 if _seen(cluster) and cluster.complete else 2


def _backlog(cluster: "Status") -> list[dict[str, Any]]:
    def brief(request: Request) -> dict[str, Any]:
        audit = cluster.audits[request.uid]
        return {
            "uid": request.uid,
            "name": request.name,
            "requestor": request.requestor,
            "superseded": request.superseded,
            "contested": audit.contested,
            "verdict": audit.verdict,
            "headline": audit.headline,
        }

    return [
        {
            "node": row.node,
            "kind": row.kind,
            "pending": row.pending,
            "since": rfc3339(row.since),
            "newest": brief(row.newest),
            "rivals": [brief(rival) for rival in row.rivals],
        }
        for row in cluster.backlog
    ]


def _document(cluster: "Status") -> dict[str, Any]:
    import msgspec

    from joinwatch.web.api.problems import problem_item

    return {
        "name": cluster.name,
        "state": cluster.state,
        "complete": cluster.complete,
        "backlog": _backlog(cluster),
        "problems": msgspec.to_builtins([problem_item(each) for each in cluster.problems]),
        "unconnected_sources": msgspec.to_builtins(cluster.unconnected),
        "dump": msgspec.to_builtins(cluster.dump.info) if cluster.dump else None,
        "logs": msgspec.to_builtins(cluster.dump.logs) if cluster.dump else [],
    }


def _text(cluster: "Status") -> str:
    with clock_stopped_at(cluster.dump.info.taken_at if cluster.dump else None):
        return "\n".join(_report(cluster))


def _report(cluster: "Status") -> Iterator[str]:
    from joinwatch.diagnosis.problems.folding import group_by_root
    from joinwatch.view.backlog import size_of

    found = group_by_root(cluster.problems)
    verdict = counted(len(found), "finding") if found else "no problems"
    if cluster.log_findings:
        verdict += f" in objects and {counted(cluster.log_findings, 'finding')} in logs"
    if not cluster.complete:
        verdict = f"INCOMPLETE; {verdict} in what could be read"
    unknown = any(source.name == REQUESTS for source in cluster.unconnected)
    pending = "pending requests unknown" if unknown else size_of(cluster.backlog)
    yield f"{cluster.name}: {verdict}, {pending}."
    if cluster.dump:
        yield dumps.heading(cluster.dump.info)
    if cluster.backlog:
        yield ""
        yield from backlog_lines(_backlog(cluster))
        if not found:
            yield "A wait counts as a problem only after --grace."
    for number, group in enumerate(found, 1):
        yield ""
        yield from _group(number, group)
    if cluster.dump:
        yield from dumps.log_lines(cluster.dump.logs)
    yield ""
    if cluster.dump:
        yield from dumps.skipped_lines(cluster.dump.info)
    for source in cluster.unconnected:
        unseen = f" Not checked: {', '.join(source.causes)}." if source.causes else ""
        yield printable(f"{'Cannot read' if source.broken else 'Note'}: {source.message}{unseen}")


def _group(number: int, group: ProblemGroup) -> Iterator[str]:
    """A problem's text needs no escaping here, because it was made printable when it was built."""
    age = duration((now() - group.since).total_seconds())
    yield f"{number}. {group.title} ({group.cause}), for {age}"
    for problem in group.problems[:_SHOWN]:
        yield f"   {problem.summary}"
        yield from (f"     - {line}" for line in problem.evidence)
        yield f"     Next: {problem.next_step}"
        yield f"       {problem.command}"
    if len(group.problems) > _SHOWN:
        yield f"   And {len(group.problems) - _SHOWN:,} more; --json lists them."
    if group.symptoms:
        causes = ", ".join(sorted({symptom.cause for symptom in group.symptoms}))
        yield f"   {counted(len(group.symptoms), 'symptom')}: {causes}"
