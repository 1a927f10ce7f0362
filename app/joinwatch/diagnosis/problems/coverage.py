"""Which causes cannot be detected now, and which source is missing for each."""

from collections.abc import Collection, Iterator, Sequence

from joinwatch.diagnosis.catalogue import CAUSES
from joinwatch.diagnosis.problems.rule import Rule
from joinwatch.model.causes import Cause, CauseSource
from joinwatch.model.dumps import DumpInfo
from joinwatch.model.problems import UnconnectedSource
from joinwatch.model.sources import Role, SourceState
from joinwatch.model.text import counted
from joinwatch.view.cluster import ClusterView


def unconnected(
    view: ClusterView, rules: Sequence[Rule], crashed: Collection[str], no_webhook: str | None
) -> list[UnconnectedSource]:
    """`no_webhook` is the reason why no audit events arrive, or None if they do."""
    found = []
    for source in view.sources.values():
        causes = [r.cause for r in rules if source.name in r.needs or source.role in r.needs]
        if not source.known:
            message = f"{source.title}: {source.error or 'still loading'}."
            if source.missing_rule:
                message += f" Add this rule to joinwatch's role: {source.missing_rule}"
            # Hardly any dump has every extra, so the lack of one is no fault.
            broken = source.state is not SourceState.MISSING or source.role is not Role.EXTRA
            found.append(UnconnectedSource(source.name, message, _unique(causes), broken))
    if view.dump:
        found += _of_dump(view.dump)
        no_webhook = "The API server's audit events are not read from a dump."
    for rule in rules:
        if rule.name in crashed:
            message = f"The rule {rule.name} crashed, which is a bug in joinwatch. See its log."
            found.append(UnconnectedSource(f"rule:{rule.name}", message, (rule.cause,), True))
    if view.requests.left_out:
        message = f"{view.requests.left_out:,} requests do not fit in memory and are not judged."
        found.append(UnconnectedSource("requests-left-out", message, (), broken=True))
    if gap := next((each.gap for each in view.pods.values() if each.gap), None):
        # Not `broken`: the right is optional, and a stuck node has a problem without it too.
        found.append(UnconnectedSource("pods", gap, (), broken=False))
    if not view.probes.enabled and not view.dump:
        message = "What kubelets serve is not looked at. joinwatch serve --probe-kubelets does."
        untrusted = (Cause("serving-cert-untrusted"),)
        found.append(UnconnectedSource("kubelet-probe", message, untrusted, broken=False))
    if no_webhook:
        only = _unique(
            [
                cause
                for cause, info in CAUSES.items()
                if CauseSource.AUDIT in info.sources and CauseSource.WATCH not in info.sources
            ]
        )
        found.append(UnconnectedSource("audit-webhook", no_webhook, only, broken=False))
    in_logs = [cause for cause, info in CAUSES.items() if info.sources == {CauseSource.LOG}]
    message = "Some causes show only in a node's own log. Give one to joinwatch explain."
    return [*found, UnconnectedSource("log", message, _unique(in_logs), broken=False)]


def _of_dump(dump: DumpInfo) -> Iterator[UnconnectedSource]:
    if dump.skipped_count:
        message = (
            f"{counted(dump.skipped_count, 'part')} of the dump had to be skipped. A problem "
            "may be missed or misjudged for that."
        )
        yield UnconnectedSource("dump-skipped", message, (), broken=True)
    if dump.presumed_unused:
        message = (
            "Not in the dump, and taken as unused because it shows no sign of them: "
            f"{', '.join(dump.presumed_unused)}."
        )
        yield UnconnectedSource("dump-presumed-unused", message, (), broken=False)
    unknown = "certificate" if dump.server_version else "certificate and version"
    message = f"The dump does not show the API server's {unknown}, and DNS is not asked."
    yield UnconnectedSource("dump-api-server", message, (), broken=False)


def _unique(causes: list[Cause]) -> tuple[Cause, ...]:
    return tuple(sorted(set(causes), key=lambda cause: CAUSES[cause].rank))
