"""One cluster's gate: takes the API server's reviews, keeps their records and knows its state."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from urllib.parse import quote

import structlog

from joinwatch.aio import Loop, Wakeup, until
from joinwatch.cluster.client import CALL_SECONDS, Client
from joinwatch.cluster.decode.admission import decode_review, unread_review
from joinwatch.cluster.gate_registration import Registered, read_registration
from joinwatch.model.gate import (
    GateMode,
    GateRefusal,
    GateStatus,
    MissedApproval,
    Registration,
    Reply,
    Review,
    Ruling,
)
from joinwatch.model.settings import GateSettings
from joinwatch.model.sources import ClusterState
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.decisions.declarations import Declarations
from joinwatch.workflows.gate.gaps import BEAT_SECONDS, Gaps, LastCall
from joinwatch.workflows.gate.judge import STEP_SECONDS, Claim, Judge, Judgement
from joinwatch.workflows.gate.passes import MISSED, Pass, Passes
from joinwatch.workflows.gate.refusals import Refusals
from joinwatch.workflows.gate.trouble import inventory_trouble, own_trouble
from joinwatch.workflows.history.recorder import Recorder
from joinwatch.workflows.ingest.dns import Resolver

log = structlog.get_logger()

_SHOWN = 5
_SHOWN_FOR = timedelta(days=7)
_REGISTRATION_SECONDS = 5.0
_STATUS_GAP_SECONDS = 0.5
_UNREGISTERED = {
    Registration.MISSING: "the gate is not registered with the API server",
    Registration.MISMATCHED: "the gate's registration does not match this joinwatch",
}


class Gate:
    def __init__(
        self,
        view: ClusterView,
        client: Client,
        store: ClusterStore,
        recorder: Recorder,
        resolver: Resolver,
        declarations: Declarations,
        passes: Passes,
        settings: GateSettings | None,
    ) -> None:
        self._view = view
        self._client = client
        self._store = store
        self._recorder = recorder
        self._settings = settings
        self._judge = Judge(
            view, client, store.ledger, resolver, declarations, lambda: recorder.status
        )
        self._passes = passes
        self._refusals = Refusals(store)
        self._gaps = Gaps(store)
        self._registered = Registered(Registration.UNKNOWN, error="it has not been read yet")
        self._latest_refusals: list[GateRefusal] = []
        self._latest_missed: list[MissedApproval] = []
        self._has_records = Wakeup()
        self._has_news = Wakeup()
        # How this replica answered.
        self.rulings: Counter[Ruling] = Counter()

    @property
    def loops(self) -> dict[str, Loop]:
        loops: dict[str, Loop] = {
            "gate records": self._write_records,
            "gate status": self._follow_status,
            "gate registration": self._follow_registration,
        }
        return loops if self._settings else {}

    @property
    def status(self) -> GateStatus:
        if self._settings is None:
            return GateStatus(mode=None)
        call, trouble = self._gaps.last_call, self._gaps.trouble
        return GateStatus(
            mode=self._settings.mode,
            registration=self._registered.state,
            registration_error=self._registered.error,
            fail_closed=self._registered.fail_closed,
            last_called_at=call.at if call else None,
            last_called_mode=call.mode if call else None,
            trouble=self._trouble(),
            trouble_since=trouble.since if trouble else None,
            refusals=tuple(self._latest_refusals),
            missed=tuple(self._latest_missed),
        )

    async def refusals_of(self, uids: Collection[str]) -> list[GateRefusal]:
        return await self._refusals.of_requests(uids)

    async def restore(self) -> None:
        if self._settings:
            await self._gaps.beat()
            self._passes.on_since = self._gaps.on_since

    async def close(self) -> None:
        """After the listener and the loops have stopped."""
        if self._settings:
            with suppress(StoreError):
                await self._flush(Watchdog())
                await self._gaps.beat()

    def read(self, body: bytes) -> Review:
        return decode_review(body)

    def read_start(self, start: bytes, why: str) -> Review | None:
        return unread_review(start, why)

    async def answer(self, review: Review, fail_closed: bool, dashboard: str) -> Reply:
        assert self._settings is not None
        self._gaps.last_call = LastCall(now(), self._settings.mode)
        reply = await self._answer(review, self._settings.mode, fail_closed, dashboard)
        if review.dry_run and reply.ruling is Ruling.REFUSE:
            reply = Reply(Ruling.WARN, f"Only a dry run passes. {reply.message}")
        self.rulings[reply.ruling] += 1
        return reply

    async def _answer(
        self, review: Review, mode: GateMode, fail_closed: bool, dashboard: str
    ) -> Reply:
        if review.defect:
            log.warning("the gate cannot read a review", reason=review.defect)
            ruling = Ruling.WARN if mode is GateMode.WARN else Ruling.REFUSE
            return Reply(ruling, f"joinwatch cannot read this request: {review.defect}.")
        if review.request is None or (claim := await self._judge.claim_of(review)) is Claim.OURS:
            return Reply(Ruling.ALLOW)
        uid = quote(review.request.uid, safe="")
        link = f"{dashboard}/clusters/{self._view.name}/requests/{uid}"
        judged = await self._judge.judge(review, claim, mode, fail_closed, link)
        if not review.dry_run:
            await self._record(review, judged)
        return judged.reply

    async def _record(self, review: Review, judged: Judgement) -> None:
        assert review.approval is not None
        self._has_records.set()
        if judged.reply.ruling is Ruling.REFUSE:
            self._refusals.add(judged.request, review.caller, judged.audit, judged.note)
            return
        uid, user = judged.request.uid, review.caller.name
        allowed = Pass(uid, review.approval, user, judged.audit, judged.note)
        self._passes.add(allowed)
        try:
            await until(
                lambda: self._passes.is_stored(allowed) or self._recorder.error,
                STEP_SECONDS,
                self._passes.flushed,
            )
        finally:
            self._passes.note_late(allowed)

    def on_change(self, _: Value | None = None) -> None:
        """A source has changed, or a replica has stored something."""
        if self._settings:
            self._note_trouble()
            self._has_news.set()

    def _trouble(self) -> str | None:
        return (
            _UNREGISTERED.get(self._registered.state)
            or own_trouble(self._view, self._recorder.status)
            or inventory_trouble(self._view)
        )

    def _note_trouble(self) -> None:
        # Loading is part of the time in which joinwatch was not running.
        if self._view.state is ClusterState.SYNCING:
            return
        old = self._gaps.trouble
        # Every replica sees a missing registration, and one entry is enough.
        shared = old is not None and old.reason in _UNREGISTERED.values()
        self._gaps.note(self._trouble(), record=self._store.leadership.held or not shared)
        if (new := self._gaps.trouble) and new != old:
            log.warning("the gate is not working fully", reason=new.reason)
        elif old and not new:
            log.info("the gate is working")

    async def _flush(self, watchdog: Watchdog) -> None:
        while self._passes.busy or self._refusals.busy:
            watchdog.back_within(9 * STATEMENT_SECONDS)
            await self._passes.flush()
            await self._refusals.flush()
            self._has_news.set()

    async def _write_records(self, watchdog: Watchdog) -> None:
        while True:
            await self._has_records.wait(watchdog, 1)
            self._note_trouble()
            try:
                await self._flush(watchdog)
            except StoreError as error:
                log.debug("the gate's records cannot be written yet", reason=str(error))

    async def _follow_status(self, watchdog: Watchdog) -> None:
        while True:
            watchdog.back_within(18 * STATEMENT_SECONDS)
            try:
                await self._gaps.beat()
                await self._passes.attribute_late()
                since = now() - _SHOWN_FOR
                self._latest_refusals = await self._refusals.latest(_SHOWN, since)
                missed = await self._store.history.facts(
                    MISSED, MissedApproval, _SHOWN, since=since
                )
                self._latest_missed = missed.items
            except StoreError as error:
                log.debug("the gate's status cannot be shared", reason=str(error))
            await Wakeup().wait(watchdog, _STATUS_GAP_SECONDS)
            await self._has_news.wait(watchdog, BEAT_SECONDS - _STATUS_GAP_SECONDS)

    async def _follow_registration(self, watchdog: Watchdog) -> None:
        assert self._settings is not None
        while True:
            watchdog.back_within(2 * CALL_SECONDS)
            token = self._settings.token
            self._registered = await read_registration(self._client, self._view.name, token)
            self._note_trouble()
            await Wakeup().wait(watchdog, _REGISTRATION_SECONDS)
