"""How nodes join: where each stands, its attempts, and how long their steps took."""

from datetime import datetime
from enum import StrEnum

from joinwatch.model.history import BlindSpell
from joinwatch.model.requests import State
from joinwatch.model.value import Value


class Stage(StrEnum):
    """Where a node stands now."""

    EXPECTED = "expected"
    AWAITING_APPROVAL = "awaiting-approval"
    SIGNING = "signing"
    REGISTERING = "registering"
    STARTING = "starting"
    AWAITING_SERVING = "awaiting-serving"
    READY = "ready"
    NOT_READY = "not-ready"
    REFUSED = "refused"
    ABANDONED = "abandoned"
    DELETED = "deleted"

    @property
    def label(self) -> str:
        return _STAGE_LABELS[self]


_STAGE_LABELS = {
    Stage.EXPECTED: "Expected",
    Stage.AWAITING_APPROVAL: "Awaiting client approval",
    Stage.SIGNING: "Awaiting signing",
    Stage.REGISTERING: "Not yet registered",
    Stage.STARTING: "Not yet Ready",
    Stage.AWAITING_SERVING: "Awaiting serving approval",
    Stage.READY: "Ready",
    Stage.NOT_READY: "Not Ready",
    Stage.REFUSED: "Refused",
    Stage.ABANDONED: "Stopped asking",
    Stage.DELETED: "Deleted",
}


class Step(StrEnum):
    """The time between two milestones of a join."""

    HOST = "host"
    MACHINE = "machine"
    CLIENT_APPROVAL = "client-approval"
    CLIENT_SIGNING = "client-signing"
    REGISTRATION = "registration"
    READY = "ready"
    SERVING_REQUEST = "serving-request"
    SERVING_APPROVAL = "serving-approval"
    SERVING_SIGNING = "serving-signing"

    @property
    def label(self) -> str:
        return _STEP_LABELS[self]

    @property
    def serving(self) -> bool:
        return self.startswith("serving")


_STEP_LABELS = {
    Step.HOST: "Host provisioning",
    Step.MACHINE: "Machine boot",
    Step.CLIENT_APPROVAL: "Client approval",
    Step.CLIENT_SIGNING: "Client signing",
    Step.REGISTRATION: "Registration",
    Step.READY: "Turning Ready",
    Step.SERVING_REQUEST: "Serving request",
    Step.SERVING_APPROVAL: "Serving approval",
    Step.SERVING_SIGNING: "Serving signing",
}


class Purpose(StrEnum):
    JOIN = "join"
    REJOIN = "rejoin"
    # A kubelet asks for a first certificate while its Node still exists.
    REBOOTSTRAP = "re-bootstrap"


class Exchange(Value, frozen=True):
    """The requests that a kubelet filed to get one certificate, and what came of the newest."""

    first_at: datetime
    last_at: datetime
    last_position: int
    tries: int
    request_uid: str
    state: State
    decided_at: datetime | None = None
    issued_at: datetime | None = None
    # When the request was deleted without having been issued.
    dropped_at: datetime | None = None
    # We did not see it end, so it may have got further than `state` says.
    end_unknown: bool = False
    # Who filed it, for a first request. It tells a rival's from a retry.
    requestor: str = ""


class Join(Value, frozen=True):
    """The milestones of one attempt to join. It is stored, because its objects get deleted."""

    node: str
    # The Node's UID once there is one, and the first request's until then.
    key: str
    purpose: Purpose = Purpose.JOIN
    host_at: datetime | None = None
    machine_at: datetime | None = None
    client: Exchange | None = None
    registered_at: datetime | None = None
    serving: Exchange | None = None
    ready_at: datetime | None = None
    # The Node may have been Ready before `ready_at`, while we were not watching.
    ready_inferred: bool = False
    # We first saw the Node soon after it registered.
    watched: bool = False
    ended_at: datetime | None = None
    # The pool of its Machine.
    pool: str = ""

    @property
    def appeared_at(self) -> datetime | None:
        """The kubelet's first sign of life."""
        return self.client.first_at if self.client else self.registered_at

    @property
    def started_at(self) -> datetime:
        return min(at for at in (self.host_at, self.machine_at, self.appeared_at) if at)


class Span(Value, frozen=True, omit_defaults=False):
    step: Step
    start: datetime
    # None while the step is still in progress.
    end: datetime | None
    # The end is only an upper bound.
    inferred: bool = False
    # It ended without reaching its milestone.
    failed: bool = False

    def seconds(self, at: datetime) -> float:
        return max(0.0, ((self.end or at) - self.start).total_seconds())


class NodeSummary(Value, frozen=True):
    name: str
    stage: Stage
    # When it reached this stage. None for a host that only the policy file names.
    since: datetime | None
    node_uid: str | None = None
    # The latest attempt.
    join: Join | None = None
    spans: tuple[Span, ...] = ()
    expected_by: str | None = None


class StepStatistics(Value, frozen=True):
    step: Step
    joins: int
    median_seconds: float
    p95_seconds: float


class TimelineItem(Value, frozen=True, omit_defaults=False):
    at: datetime
    type: str
    message: str
    inferred: bool = False
    request_uid: str | None = None


class Attempt(Value, frozen=True):
    number: int
    join: Join
    spans: tuple[Span, ...]
    longest: Span | None
    # When each request after the first was filed; a sample, if there were very many.
    client_retries: tuple[datetime, ...] = ()
    serving_retries: tuple[datetime, ...] = ()
    client_decided_by: str | None = None
    serving_decided_by: str | None = None


class Period(Value, frozen=True):
    start: datetime
    end: datetime | None
    note: str = ""


class Timeline(Value, frozen=True):
    summary: NodeSummary
    # Both oldest first.
    attempts: tuple[Attempt, ...]
    items: tuple[TimelineItem, ...]
    not_ready: tuple[Period, ...]
    blind_spells: tuple[BlindSpell, ...]
    # How many stored requests have no item, as there were too many.
    requests_left_out: int = 0


class BacklogSample(Value, frozen=True, omit_defaults=False):
    """How many nodes wait for each kind of certificate, from this moment to the next sample."""

    at: datetime
    client: int
    serving: int


class BacklogHistory(Value, frozen=True):
    since: datetime
    until: datetime
    # Oldest first. Nothing is known of the time before the first.
    samples: tuple[BacklogSample, ...]
    blind_spells: tuple[BlindSpell, ...]
