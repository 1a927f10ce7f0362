"""Bulk jobs, as facts. What grows with a job is kept apart, so that a list of jobs is light."""

from collections.abc import Mapping, Sequence

from joinwatch.model.decisions import Answer
from joinwatch.model.history import Fact, Page
from joinwatch.model.jobs import Job, JobItem
from joinwatch.model.ledger import Outcome
from joinwatch.model.value import Value
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.keyed_facts import KeyedFacts

_JOB, _ITEMS, _ANSWERS, _STOP = "job", "job-items", "job-answers", "job-stop"


class _Items(Value, frozen=True):
    items: Sequence[JobItem]


class _Answers(Value, frozen=True):
    # A success is kept as its outcome alone, because this fact is written every second.
    done: dict[str, Outcome]
    others: list[Answer]


class _Stop(Value, frozen=True):
    by: str


class JobStore:
    def __init__(self, store: ClusterStore) -> None:
        self._history = store.history
        self._facts = KeyedFacts(store)

    async def create(
        self, job: Job, items: Sequence[JobItem], answers: Mapping[str, Answer]
    ) -> bool:
        """False if a job has this id already."""
        parts = [_fact(_ITEMS, job, _Items(items)), _answers(job, answers)]
        return await self._facts.put_if_new(_fact(_JOB, job, job), parts)

    async def update(self, job: Job, answers: Mapping[str, Answer]) -> None:
        await self._facts.put([_fact(_JOB, job, job), _answers(job, answers)])

    async def job(self, job_id: str) -> Job | None:
        return await self._facts.get(_JOB, job_id, Job)

    async def jobs(self, limit: int, cursor: str | None) -> Page[Job]:
        return await self._history.facts(_JOB, Job, limit, cursor)

    async def items(self, job_id: str) -> Sequence[JobItem]:
        found = await self._facts.get(_ITEMS, job_id, _Items)
        return found.items if found else ()

    async def answers(self, job_id: str) -> dict[str, Answer]:
        found = await self._facts.get(_ANSWERS, job_id, _Answers) or _Answers({}, [])
        done = {uid: Answer(uid, outcome, "") for uid, outcome in found.done.items()}
        return done | {answer.uid: answer for answer in found.others}

    async def ask_to_stop(self, job: Job, by: str) -> None:
        await self._facts.put_if_new(_fact(_STOP, job, _Stop(by)))

    async def stopped_by(self, job_id: str) -> str | None:
        found = await self._facts.get(_STOP, job_id, _Stop)
        return found.by if found else None


def _fact(kind: str, job: Job, body: Value) -> Fact:
    """All of a job's facts have one time, so retention removes them together."""
    return Fact(kind, job.id, job.started_at, body)


def _answers(job: Job, answers: Mapping[str, Answer]) -> Fact:
    done = {uid: answer.outcome for uid, answer in answers.items() if answer.done}
    return _fact(_ANSWERS, job, _Answers(done, [a for a in answers.values() if not a.done]))
