"""A bulk decision that runs in the background, and what has come of it."""

from datetime import datetime
from enum import StrEnum

from joinwatch.model.decisions import Answer
from joinwatch.model.ledger import Action, Outcome
from joinwatch.model.value import Value


class JobState(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"
    # joinwatch was shut down or lost while the job ran.
    CUT_OFF = "cut-off"


class Standing(StrEnum):
    """Where one request stands after someone asked for a decision."""

    DONE = "done"
    IN_DOUBT = "in-doubt"
    # It was sent, and nobody will ever be able to tell.
    UNKNOWN = "unknown"
    AWAITING_SECOND = "awaiting-second"
    REFUSED = "refused"
    NOT_TRIED = "not-tried"
    TO_DO = "to-do"


class Job(Value, frozen=True):
    id: str
    action: Action
    by: str
    # The signed-in account that started it. None if everybody holds the same token.
    account: str | None
    reason: str | None
    total: int
    started_at: datetime
    # When its replica last reported. Once the job is over, that is its end.
    reported_at: datetime
    # Its ledger entries all come after this one.
    after_seq: int
    state: JobState = JobState.RUNNING
    # Set as soon as a stop is asked for, while decisions may still be under way.
    stopped_by: str | None = None


class JobItem(Value, frozen=True, array_like=True):
    """Both names are None for a request that joinwatch has no record of."""

    uid: str
    name: str | None
    node: str | None


class JobRow(Value, frozen=True):
    item: JobItem
    # None while the job has not finished with this request.
    answer: Answer | None

    @property
    def standing(self) -> Standing:
        return standing_of(self.answer) if self.answer else Standing.TO_DO


class JobReport(Value, frozen=True):
    job: Job
    rows: list[JobRow]


def standing_of(answer: Answer) -> Standing:
    if answer.done:
        return Standing.DONE
    if answer.in_doubt:
        return Standing.IN_DOUBT
    if not answer.tried:
        return Standing.NOT_TRIED
    apart = {Outcome.UNKNOWN: Standing.UNKNOWN, Outcome.AWAITING_SECOND: Standing.AWAITING_SECOND}
    return apart.get(answer.outcome, Standing.REFUSED)
