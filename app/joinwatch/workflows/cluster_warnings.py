"""Everything that makes the picture of a cluster less than whole, in plain sentences."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from enum import StrEnum

from joinwatch.model.disk import DiskStatus
from joinwatch.model.sources import ClusterState, Role, Source, SourceState
from joinwatch.model.text import counted, duration, printable
from joinwatch.model.value import Value, now, rfc3339
from joinwatch.workflows.cluster import Cluster
from joinwatch.workflows.health import Health

_NAMED = 3
_MISS_IS_NEWS = timedelta(hours=1)


class Concern(StrEnum):
    BROKEN_CHAIN = "broken-chain"
    UNCHECKED_CHAIN = "unchecked-chain"
    CLOCK = "clock"
    SIGNING_KEY = "signing-key"
    STUCK_LOOP = "stuck-loop"
    STORE = "store"
    DISK = "disk"
    BLIND = "blind"
    FORBIDDEN = "forbidden"
    DUMP_LACKS = "dump-lacks"
    DUMP_SKIPPED = "dump-skipped"
    POLICY = "policy"
    LEFT_OUT = "left-out"
    AUTOMATION_HELD = "automation-held"
    AUTOMATION_FAILING = "automation-failing"
    LABELS = "labels"
    GATE = "gate"
    GATE_MISSED = "gate-missed"
    WEBHOOK_SILENT = "webhook-silent"
    NOTIFICATIONS = "notifications"
    KUBELET_CA = "kubelet-ca"


class ClusterWarning(Value, frozen=True, omit_defaults=False):
    concern: Concern
    message: str
    # True when what is shown or recorded cannot be relied on.
    serious: bool = False
    since: datetime | None = None
    # The RBAC rule to add, as YAML.
    missing_rule: str | None = None


def warnings_for(
    cluster: Cluster, health: Health, disk: DiskStatus | None = None
) -> list[ClusterWarning]:
    """The serious ones first."""
    view = cluster.view
    found = [
        *_of_ledger(cluster),
        *_of_ourselves(cluster, health),
        *of_sources(list(view.sources.values()), view.sources.keys() - view.once_known),
        *_of_dump(cluster),
        *_of_policy(cluster),
        *_of_webhook(cluster),
        *_of_gate(cluster),
        *_of_notifications(cluster),
        *_of_probe(cluster),
    ]
    # A dump's database is temporary.
    if disk and disk.filling and not cluster.view.dump:
        found.append(ClusterWarning(Concern.DISK, disk.message))
    return sorted(found, key=lambda warning: not warning.serious)


def _of_ledger(cluster: Cluster) -> Iterator[ClusterWarning]:
    chain = cluster.audit_history.chain
    if why := chain.error:
        message = f"The audit history does not verify: {_sentence(why)}"
        yield ClusterWarning(Concern.BROKEN_CHAIN, message, serious=True)
    # A database that is down has a warning of its own.
    if (why := chain.check_error) and not cluster.recorder.error:
        message = f"The audit history cannot be verified now: {_sentence(why)}"
        yield ClusterWarning(Concern.UNCHECKED_CHAIN, message)
    if warning := cluster.audit_history.keys.status.warning:
        yield ClusterWarning(Concern.SIGNING_KEY, printable(warning))
    if chain.ahead_seconds:
        yield ClusterWarning(
            Concern.CLOCK,
            f"The audit history's time is {duration(chain.ahead_seconds)} ahead of this server's "
            "clock: a clock ran ahead earlier, or this one is behind. New entries keep their "
            "order, and also record the clock's own reading.",
        )


def _of_ourselves(cluster: Cluster, health: Health) -> Iterator[ClusterWarning]:
    # A loop's name is "cluster: part", or only the part if all clusters share it.
    names = (name.rpartition(": ") for name in health.failing() if not health.stopping)
    if stuck := [part for owner, _, part in names if owner in ("", cluster.name)]:
        message = f"Part of joinwatch is stuck ({_listed(stuck)}), so this may be out of date."
        yield ClusterWarning(Concern.STUCK_LOOP, message, serious=True)
    if why := cluster.recorder.error:
        message = f"History is not being recorded, and nothing can be decided: {_sentence(why)}"
        yield ClusterWarning(Concern.STORE, message, serious=True)
    if since := cluster.recorder.overflowed_at:
        message = "Some changes are missing from the history: too many waited for the database."
        yield ClusterWarning(Concern.STORE, message, since=since)
    requests = cluster.view.requests
    if requests.left_out:
        yield ClusterWarning(
            Concern.LEFT_OUT,
            f"The counts leave out {counted(requests.left_out, 'request')}: joinwatch holds at "
            f"most {requests.limit:,}, and drops decided and superseded ones first.",
        )


def of_sources(sources: list[Source], never_read: Collection[str] = ()) -> Iterator[ClusterWarning]:
    """Nobody knows when the trouble began for a source that was not read since the start."""
    stale = [source for source in sources if source.state is SourceState.STALE]
    outages: dict[str | None, list[Source]] = defaultdict(list)
    # When Nodes or requests cannot be read, the rest fail for the same cause in other words.
    core_error = next((source.error for source in stale if source.role is Role.CORE), None)
    for source in sorted(stale, key=lambda source: source.role is not Role.CORE):
        outages[core_error or source.error].append(source)
    for error, group in outages.items():
        titles = _listed([source.title for source in group])
        serious = group[0].role is Role.CORE
        # Another source may have been failing for longer, for a cause of its own.
        dating = [source for source in group if source.role is Role.CORE or not serious]
        since = min((each.since for each in dating if each.name not in never_read), default=None)
        yield ClusterWarning(
            Concern.BLIND,
            f"joinwatch cannot read {titles}: {_sentence(error or 'no answer')} {_effect(group)}"
            + ("" if since else " It has been so since joinwatch started, and may be older."),
            serious,
            since,
        )
    for source in sources:
        if source.state is SourceState.FORBIDDEN:
            yield ClusterWarning(
                Concern.FORBIDDEN,
                f"joinwatch is not allowed to read {source.title}. {_effect([source])}",
                source.role is Role.CORE,
                None if source.name in never_read else source.since,
                source.missing_rule,
            )


def _effect(sources: list[Source]) -> str:
    roles = {source.role for source in sources}
    if Role.CORE in roles:
        return "What is shown may be out of date."
    if roles == {Role.EXTRA}:
        return "Some checks and diagnoses cannot be made."
    return "Checks that need this evidence are unknown, so those requests need review."


def _of_dump(cluster: Cluster) -> Iterator[ClusterWarning]:
    dump, sources = cluster.view.dump, cluster.view.sources.values()
    lacking = [s for s in sources if s.state is SourceState.MISSING and s.role is not Role.EXTRA]
    if lacking:
        yield ClusterWarning(
            Concern.DUMP_LACKS,
            f"The dump lacks {_listed([source.title for source in lacking])}. They are unknown, "
            "so the checks and diagnoses that need them cannot be made.",
            serious=any(source.role is Role.CORE for source in lacking),
        )
    if dump and dump.skipped:
        more = f" Skipped {dump.skipped_count - 1:,} more." if dump.skipped_count > 1 else ""
        yield ClusterWarning(Concern.DUMP_SKIPPED, f"Skipped {dump.skipped[0].sentence}{more}")


def _of_policy(cluster: Cluster) -> Iterator[ClusterWarning]:
    if why := cluster.two_people.why_impossible:
        yield ClusterWarning(Concern.POLICY, why)
    if why := cluster.policy_file.error:
        message = f"The policy file cannot be used, so the last good one stays: {_sentence(why)}"
        yield ClusterWarning(Concern.POLICY, message)
    status = cluster.automation.status()
    if status.held_by_limit:
        yield ClusterWarning(
            Concern.AUTOMATION_HELD,
            f"Automation is holding back {counted(status.held_by_limit, 'verified request')}: it "
            f"reached its limit of {counted(status.first_joins_per_hour, 'first join')} an hour.",
        )
    for rule in status.missing_rules:
        message = "Automation cannot approve: joinwatch lacks a right. It goes on once it has it."
        yield ClusterWarning(Concern.AUTOMATION_FAILING, message, missing_rule=rule)
    if status.error and not status.missing_rules:
        message = f"Automation cannot approve. {_sentence(status.error)}"
        yield ClusterWarning(Concern.AUTOMATION_FAILING, message)
    if why := cluster.labeller.error:
        yield ClusterWarning(Concern.LABELS, _sentence(why))


def _of_webhook(cluster: Cluster) -> Iterator[ClusterWarning]:
    status = cluster.apiserver_audit.webhook.status
    if status.silent and status.last_heard_at:
        yield ClusterWarning(
            Concern.WEBHOOK_SILENT,
            "The API server's audit webhook seems to have stopped: it did not report "
            f"{status.missed_change}, and was last heard at {rfc3339(status.last_heard_at)}. "
            "Refused calls go unseen. Look for the cause in the API server's log.",
            since=status.missed_at,
        )


def _of_gate(cluster: Cluster) -> Iterator[ClusterWarning]:
    status = cluster.gate.status
    if status.trouble and cluster.view.state is not ClusterState.SYNCING:
        message = f"The gate is not working fully: {_sentence(status.trouble)}"
        yield ClusterWarning(Concern.GATE, message, since=status.trouble_since)
    if status.missed and now() - (latest := status.missed[0]).noticed_at < _MISS_IS_NEWS:
        yield ClusterWarning(
            Concern.GATE_MISSED,
            f"The approval of {printable(latest.csr_name, 253)} went past the gate, which has no "
            "record of it. If joinwatch was running then, look for the cause in the API server's "
            "log.",
        )


def _of_probe(cluster: Cluster) -> Iterator[ClusterWarning]:
    if cluster.prober and (why := cluster.prober.trust.error):
        yield ClusterWarning(
            Concern.KUBELET_CA,
            f"The probe has no kubelet CA: {_sentence(why)} Until it has one, what kubelets serve "
            "is not verified and backs no renewal. --kubelet-ca gives it one.",
            missing_rule=cluster.prober.trust.missing_rule,
        )


def _of_notifications(cluster: Cluster) -> Iterator[ClusterWarning]:
    for status in cluster.notifier.status():
        if status.error:
            yield ClusterWarning(
                Concern.NOTIFICATIONS,
                f'Notifications do not reach the target "{status.target}": '
                f"{_sentence(status.error)} joinwatch keeps trying.",
                since=status.failing_since,
            )
        elif status.behind_since:
            yield ClusterWarning(
                Concern.NOTIFICATIONS,
                f'The target "{status.target}" has not caught up with the audit history: '
                f"{counted(status.waiting, 'message')} to go.",
                since=status.behind_since,
            )


def _sentence(text: str) -> str:
    return printable(text, 600).rstrip(".") + "."


def _listed(names: list[str]) -> str:
    if len(names) > _NAMED:
        names = [*names[: _NAMED - 1], f"{len(names) - _NAMED + 1} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
