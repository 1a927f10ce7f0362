"""Bulk decisions as jobs. They outlive their page, and any replica can show them."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress

import structlog
from msgspec.structs import replace

from joinwatch.aio import Tasks
from joinwatch.model.actors import Actor
from joinwatch.model.decisions import MAX_BULK, Answer, Order, untried, written_reason
from joinwatch.model.errors import InvalidInputError, NotFoundError, UnavailableError
from joinwatch.model.history import Page
from joinwatch.model.jobs import Job, JobItem, JobReport, JobRow, JobState
from joinwatch.model.ledger import Action
from joinwatch.model.requests import Request
from joinwatch.model.text import printable
from joinwatch.model.value import Value, now
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.jobs import JobStore
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.decisions import bulk
from joinwatch.workflows.decisions.deletion import Deleter
from joinwatch.workflows.decisions.doubts import Doubts
from joinwatch.workflows.decisions.job_run import CUT_OFF, SILENT_SECONDS, JobRun

log = structlog.get_logger()

MAX_RUNNING = 8
_LEFT_ALONE = "It was left alone: since the preview, it was decided, deleted or needed again."


class JobForm(Value, frozen=True):
    """What a person asked for. Sending one `id` again starts nothing new."""

    id: str
    action: Action
    uids: Sequence[str]
    account: str | None = None
    reason: str | None = None
    digests: Mapping[str, str] | None = None


class Jobs:
    def __init__(
        self,
        view: ClusterView,
        store: ClusterStore,
        decider: bulk.OrderTaker,
        deleter: Deleter,
        doubts: Doubts,
        find: Callable[[str], Awaitable[Request | None]],
    ) -> None:
        self._view = view
        self._store = JobStore(store)
        self._ledger = store.ledger
        self._replicated = store.database.is_postgres
        self._decider = decider
        self._deleter = deleter
        self._doubts = doubts
        self._find = find
        self._tasks = Tasks("bulk job")
        self._runs: dict[str, JobRun] = {}

    async def start(self, form: JobForm, review: bulk.Review) -> None:
        """Returns once the job is stored. If this raises, nothing has been decided."""
        if form.id in self._runs or await self._store.job(form.id):
            return
        uids = list(dict.fromkeys(form.uids))
        if len(uids) > MAX_BULK:
            raise InvalidInputError(f"uids: at most {MAX_BULK} at once, not {len(uids)}")
        actor = await review()
        taker, orders = await self._orders(form, actor)
        items = [_item(uid, await self._find(uid)) for uid in uids]
        by, reason, at = printable(actor.name, 300), written_reason(form.reason), now()
        seq = await self._ledger.last_seq()
        job = Job(form.id, form.action, by, form.account, reason, len(items), at, at, seq)
        run = JobRun(job, items, self._store, self._tasks, self._replicated)
        for uid in set(uids).difference(order.uid for order in orders):
            run.answers[uid] = untried(uid, None, _LEFT_ALONE)
        orders = [replace(order, job_id=job.id) for order in orders]
        if await self._register(run):
            self._tasks.start(self._run(run, taker, orders, review))

    async def wait(self, job_id: str, seconds: float) -> None:
        """Until the job is over, if it runs here."""
        if run := self._runs.get(job_id):
            with suppress(TimeoutError):
                await asyncio.wait_for(run.over.wait(), seconds)

    async def stop(self, job_id: str, by: str) -> None:
        """Decisions that have been sent still finish."""
        if run := self._runs.get(job_id):
            run.stop(by)
        elif (job := await self.job(job_id)).state is JobState.RUNNING:
            await self._store.ask_to_stop(job, by)

    async def job(self, job_id: str) -> Job:
        if run := self._runs.get(job_id):
            return run.job
        if (stored := await self._store.job(job_id)) is None:
            raise NotFoundError(
                "No bulk decision has this address. After the retention period, only the audit "
                "history has its decisions."
            )
        job = self._judged(stored)
        if job.state is JobState.RUNNING and job.stopped_by is None:
            return replace(job, stopped_by=await self._store.stopped_by(job_id))
        return job

    async def recent(self, limit: int, cursor: str | None = None) -> Page[Job]:
        runs = dict(self._runs)
        page = await self._store.jobs(limit, cursor)
        runs |= self._runs
        jobs = [runs[job.id].job if job.id in runs else self._judged(job) for job in page.items]
        return Page(jobs, page.next)

    async def report(self, job_id: str) -> JobReport:
        if run := self._runs.get(job_id):
            job, items, answers = run.job, run.items, dict(run.answers)
        else:
            job = await self.job(job_id)
            items, answers = await self._store.items(job_id), await self._store.answers(job_id)
        if job.state is JobState.CUT_OFF:
            # Its last report is older than its last decisions. The ledger has every one.
            missing = [item.uid for item in items if item.uid not in answers]
            answers |= {uid: untried(uid, None, CUT_OFF) for uid in missing}
            answers |= _by_uid(await self._doubts.recovered(job_id, missing, job.after_seq))
        answers |= _by_uid(await self._doubts.settled([a for a in answers.values() if a.in_doubt]))
        return JobReport(job, [JobRow(item, answers.get(item.uid)) for item in items])

    async def close(self, seconds: float) -> None:
        await self._tasks.close(seconds)

    async def _orders(self, form: JobForm, actor: Actor) -> tuple[bulk.OrderTaker, list[Order]]:
        if form.action is Action.DELETE:
            return self._deleter, await self._deleter.orders(actor, form.uids)
        if form.action is Action.DENY:
            return self._decider, bulk.denials(self._view, actor, form.uids)
        return self._decider, bulk.approvals(actor, form.uids, form.reason, form.digests)

    async def _register(self, run: JobRun) -> bool:
        """False if another copy of the form came first, here or on another replica."""
        if run.job.id in self._runs:
            return False
        if self._tasks.closing:
            raise UnavailableError("joinwatch is shutting down.")
        if len(self._runs) >= MAX_RUNNING:
            raise UnavailableError(f"{MAX_RUNNING} bulk decisions are running already.")
        # Before it is stored, or a reader could find it stored and take it for cut off.
        self._runs[run.job.id], created = run, False
        try:
            created = await self._store.create(run.job, run.items, run.answers)
        finally:
            if not created:
                del self._runs[run.job.id]
        return created

    async def _run(
        self, run: JobRun, taker: bulk.OrderTaker, orders: list[Order], review: bulk.Review
    ) -> None:
        try:
            await run.run(taker, orders, review)
        except Exception:
            log.exception("a bulk job failed", job=run.job.id)
        finally:
            del self._runs[run.job.id]

    def _judged(self, stored: Job) -> Job:
        """Of a job that does not run here. With SQLite, it can run nowhere else."""
        heard = (now() - stored.reported_at).total_seconds() < SILENT_SECONDS
        if stored.state is JobState.RUNNING and not (self._replicated and heard):
            return replace(stored, state=JobState.CUT_OFF)
        return stored


def _item(uid: str, request: Request | None) -> JobItem:
    if request is None:
        return JobItem(uid, None, None)
    return JobItem(uid, printable(request.name, 253), request.node)


def _by_uid(answers: list[Answer]) -> dict[str, Answer]:
    return {answer.uid: answer for answer in answers}
