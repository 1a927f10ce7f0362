"""One watched cluster: builds its parts and lists their loops. It has no rules of its own."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Self

from joinwatch.aio import Loop, RightOfWay
from joinwatch.cluster.client import Client
from joinwatch.cluster.watch import Timing
from joinwatch.model.policy import Policy
from joinwatch.model.settings import AuthMode, Settings
from joinwatch.model.value import Value
from joinwatch.model.watchdog import Watchdog
from joinwatch.moved import Renamed
from joinwatch.store.cluster import ClusterRow, ClusterStore
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.apiserver_audit.receiver import AuditReceiver
from joinwatch.workflows.approvers.acknowledgements import Acknowledgements
from joinwatch.workflows.approvers.queries import ApproverQueries
from joinwatch.workflows.automation.expectations import Expectations
from joinwatch.workflows.automation.labels import Labeller
from joinwatch.workflows.automation.pause import Pause
from joinwatch.workflows.automation.rules import Automation
from joinwatch.workflows.decisions.decide import Decider
from joinwatch.workflows.decisions.declarations import Declarations
from joinwatch.workflows.decisions.deletion import Deleter
from joinwatch.workflows.decisions.doubts import Doubts
from joinwatch.workflows.decisions.jobs import Jobs
from joinwatch.workflows.decisions.kubernetes_events import EventPoster
from joinwatch.workflows.decisions.quarantine import Quarantines
from joinwatch.workflows.decisions.rights import Rights
from joinwatch.workflows.decisions.settle import Settler
from joinwatch.workflows.decisions.two_people import TwoPeople
from joinwatch.workflows.diagnosis.problems import Problems
from joinwatch.workflows.feed import Feed
from joinwatch.workflows.finder import Finder
from joinwatch.workflows.gate.gate import Gate
from joinwatch.workflows.gate.passes import Passes
from joinwatch.workflows.history import snapshot
from joinwatch.workflows.history.blind_spells import BlindSpells
from joinwatch.workflows.history.maintenance import Maintenance
from joinwatch.workflows.history.recorder import Recorder
from joinwatch.workflows.ingest.dns import Resolver
from joinwatch.workflows.ingest.dump import Dump
from joinwatch.workflows.ingest.lookups import Lookups
from joinwatch.workflows.ingest.policy_file import PolicyFile
from joinwatch.workflows.ingest.watches import Ingest, Management
from joinwatch.workflows.kept_results import KeptResults
from joinwatch.workflows.ledger.audit_history import AuditHistory
from joinwatch.workflows.ledger.writer import LedgerWriter
from joinwatch.workflows.notifications.notifier import NOBODY, Audience, Notifier
from joinwatch.workflows.probing.prober import Prober
from joinwatch.workflows.requests.auditor import Auditor
from joinwatch.workflows.requests.credentials import CredentialRegister
from joinwatch.workflows.requests.final_audits import FinalAudits
from joinwatch.workflows.requests.queries import RequestQueries
from joinwatch.workflows.subscriptions import subscribe
from joinwatch.workflows.timelines.queries import Timelines

_LAST_WORDS_SECONDS = 3.0


class Target(Value, frozen=True):
    """A cluster as the settings describe it, checked and not yet contacted."""

    name: str
    client: Client
    policy: Policy
    policy_path: Path | None
    management: Management | None
    dump: Dump | None = None
    probe_kubelets: bool = False
    kubelet_ca: Path | None = None

    def new_view(self) -> ClusterView:
        view = ClusterView(self.name, self.policy, self.dump.info if self.dump else None)
        view.probes.enabled = self.probe_kubelets
        return view


class Cluster:
    browser = Renamed("requests")
    sightings = Renamed("apiserver_audit")
    upkeep = Renamed("maintenance")

    def __init__(
        self,
        target: Target,
        view: ClusterView,
        store: ClusterStore,
        row: ClusterRow,
        settings: Settings,
        timing: Timing,
        audience: Audience = NOBODY,
    ) -> None:
        self.name = target.name
        self.view = view
        self.store = store
        self.dump_logs = target.dump.logs if target.dump else ()
        self.client = client = target.client
        passes = Passes(store)
        bulk = RightOfWay()
        self.recorder = recorder = Recorder(store, view, passes.complete, bulk)
        self.snapshot = snapshot.Snapshot(recorder)
        self.blind_spells = BlindSpells(view, recorder)
        self.final_audits = final_audits = FinalAudits(view, recorder)
        self.auditor = Auditor(view)
        self.feed = Feed(view)
        self.requests = RequestQueries(view, self.auditor, store.history, recorder)
        self.finder = Finder(view, store.history, recorder)
        self.audit_history = AuditHistory(store.ledger, len(settings.contexts) or 1)
        self.resolver = Resolver(view)
        self.lookups = Lookups(view, client, timing)
        self.prober = None
        if target.probe_kubelets:
            self.prober = Prober(view, client, target.kubelet_ca, store.history)
        self.event_poster = EventPoster(client)
        self._ledger_writer = LedgerWriter(store.ledger)
        self.decisions = self._ledger_writer.outcomes
        self.declarations = declarations = Declarations(view, store.declarations)
        rights = Rights(client, settings.read_only)
        self.quarantines = Quarantines(view, declarations, store.history, rights)
        self.expectations = Expectations(view, declarations, rights)
        self.two_people = TwoPeople(view, declarations, settings.web.auth is AuthMode.LOCAL)
        self.pause = Pause(store, client, row.paused_by, settings.read_only)
        self.decider = Decider(
            view,
            client,
            self.requests.find,
            self._ledger_writer,
            self.resolver,
            settings.read_only,
            declarations,
            self.two_people,
            self.pause,
            gate_is_on=settings.gate is not None,
            bulk=bulk,
        )
        self.deleter = Deleter(
            view, client, self._ledger_writer, self.decider.intents_under_way, settings.read_only
        )
        self.gate = Gate(
            view, client, store, recorder, self.resolver, declarations, passes, settings.gate
        )
        self.automation = Automation(view, self.decider, recorder, store.ledger, self.pause)
        self.labeller = Labeller(
            view, client, store.ledger, self.automation.why_idle, row.first_seen_at
        )
        self.policy_file = PolicyFile(target.policy_path, view, recorder, store.ledger)
        self.settler = settler = Settler(
            store,
            client,
            recorder,
            self._ledger_writer,
            self.decider.intents_under_way,
            final_audits,
        )
        self.doubts = Doubts(view, store.ledger, lambda: settler.unsettled)
        self.jobs = Jobs(view, store, self.decider, self.deleter, self.doubts, self.requests.find)
        self.results = KeptResults(store)
        retention = timedelta(days=settings.retention_days)
        self.credentials = CredentialRegister(view, store, recorder, retention)
        self.maintenance = Maintenance(view, store, recorder, retention, settler.confirm)
        self.apiserver_audit = AuditReceiver(view, store, enabled=bool(settings.web.ingest_token))
        self.approvers = ApproverQueries(view, client, store, recorder)
        self.acknowledgements = Acknowledgements(
            view, client, store, recorder, self.requests.find, settings.read_only
        )
        grace = timedelta(seconds=settings.grace_seconds)
        self.problems = Problems(
            view,
            self.auditor,
            self.apiserver_audit,
            recorder,
            store.history,
            grace,
            self.acknowledgements,
            bulk,
        )
        # A test message changes nothing in the cluster, so --read-only allows it.
        testers = Rights(client, read_only=False)
        self.notifier = Notifier(audience, view, store, recorder, self.problems, testers)
        self.timelines = Timelines(view, store, recorder, self.apiserver_audit.decided_by)
        self.ingest = ingest = Ingest(
            view, client, recorder, settler.confirm, target.management, timing, final_audits
        )
        self.loops: dict[str, Loop] = {
            "recorder": recorder.run,
            "auditor": self.auditor.run,
            "resolver": self.resolver.run,
            "lookups": self.lookups.run,
            "Kubernetes Events": self.event_poster.run,
            "settler": settler.run,
            "declarations": declarations.run,
            "expected joins": self.expectations.run,
            "first approvals": self.two_people.run,
            "pause": self.pause.run,
            "automation": self.automation.run,
            "labeller": self.labeller.run,
            "policy": self.policy_file.run,
            "maintenance": self.maintenance.run,
            "API server audit": self.apiserver_audit.run,
            "webhook": self.apiserver_audit.webhook.run,
            "problems": self.problems.run,
            "acknowledgements": self.acknowledgements.run,
            "chain": self.audit_history.run,
            **({"kubelet probe": self.prober.run} if self.prober else {}),
            **self.gate.loops,
            **self.notifier.loops,
            **self.timelines.loops,
            **ingest.loops(),
        }

    @classmethod
    async def open(
        cls,
        target: Target,
        store: ClusterStore,
        settings: Settings,
        timing: Timing,
        audience: Audience = NOBODY,
    ) -> Self:
        view = target.new_view()
        await snapshot.restore(view, store.history)
        row = await store.row()
        cluster = cls(target, view, store, row, settings, timing, audience)
        await cluster.declarations.reload()
        subscribe(cluster)
        cluster.blind_spells.restore(await store.history.blind_spells(), row.blind_from)
        await cluster.final_audits.restore(store.history)
        await cluster.apiserver_audit.restore()
        await cluster.apiserver_audit.webhook.turn()
        await cluster.gate.restore()
        await cluster.acknowledgements.restore()
        await cluster.problems.restore()
        await cluster.timelines.restore()
        return cluster

    async def finish_decisions(self, seconds: float) -> None:
        """Take no more, and let those under way finish."""
        parts = self.jobs, self.decider, self.deleter, self.results
        await asyncio.gather(*(part.close(seconds) for part in parts))

    async def close(self) -> None:
        """After the loops have stopped: write what is still held, then let go."""
        self.resolver.close()
        self.timelines.catch_up()
        await self._ledger_writer.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.gate.close(), _LAST_WORDS_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.apiserver_audit.webhook.turn(), _LAST_WORDS_SECONDS / 3)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.recorder.turn(Watchdog()), _LAST_WORDS_SECONDS * 3)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.notifier.close(), _LAST_WORDS_SECONDS / 3)
        await self.store.leadership.release()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.event_poster.post_all(Watchdog()), _LAST_WORDS_SECONDS)
