"""One bulk job while this replica runs it."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from joinwatch.aio import Tasks
from joinwatch.model.decisions import Answer, Order
from joinwatch.model.jobs import Job, JobItem, JobState
from joinwatch.model.value import now
from joinwatch.store.database import StoreError
from joinwatch.store.jobs import JobStore
from joinwatch.workflows.decisions.bulk import STOPPED, OrderTaker, Review, decide_all

_REPORT_SECONDS = 1.0
# Other replicas call a job cut off when it has not reported for this long.
SILENT_SECONDS = 30.0
# A job that cannot report gives up well before that, so that they are right.
_GIVE_UP_SECONDS = SILENT_SECONDS / 2
CUT_OFF = "The job was cut off before this request."


class JobRun:
    def __init__(
        self, job: Job, items: Sequence[JobItem], store: JobStore, tasks: Tasks, replicated: bool
    ) -> None:
        self.job = job
        self.items = items
        self.answers: dict[str, Answer] = {}
        self.over = asyncio.Event()
        self._store = store
        self._tasks = tasks
        self._replicated = replicated
        self._reported = time.monotonic()
        self._gave_up = False

    def stop(self, by: str) -> None:
        if self.job.state is JobState.RUNNING and self.job.stopped_by is None:
            self.job = replace(self.job, stopped_by=by)

    async def run(self, taker: OrderTaker, orders: list[Order], review: Review) -> None:
        async with asyncio.TaskGroup() as group:
            work = group.create_task(decide_all(taker, orders, review, self._why_stop, self._note))
            while not (await asyncio.wait([work], timeout=_REPORT_SECONDS))[0]:
                await self._report()
        self.job = replace(self.job, state=self._end(work.result()), reported_at=now())
        self.over.set()
        while not await self._save():
            if self._tasks.closing:
                return
            await asyncio.sleep(_REPORT_SECONDS)

    def _note(self, answer: Answer) -> None:
        self.answers[answer.uid] = answer

    def _why_stop(self) -> str | None:
        silent = time.monotonic() - self._reported > _GIVE_UP_SECONDS
        self._gave_up |= self._tasks.closing or (self._replicated and silent)
        if self.job.stopped_by is not None:
            return STOPPED
        return CUT_OFF if self._gave_up else None

    def _end(self, answers: list[Answer]) -> JobState:
        if all(answer.tried for answer in answers):
            return JobState.FINISHED
        cut_off = self._gave_up and self.job.stopped_by is None
        return JobState.CUT_OFF if cut_off else JobState.STOPPED

    async def _report(self) -> None:
        self._why_stop()  # Notice a long silence before this report hides it.
        began = time.monotonic()
        self.job = replace(self.job, reported_at=now())
        if await self._save():
            self._reported = began
        with suppress(StoreError):
            if self._replicated and (by := await self._store.stopped_by(self.job.id)) is not None:
                self.stop(by)

    async def _save(self) -> bool:
        try:
            await self._store.update(self.job, self.answers)
        except StoreError:
            return False
        return True
