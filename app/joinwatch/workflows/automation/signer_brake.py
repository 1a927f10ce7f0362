"""Keeps rules from repeating, for every request, an approval that the cluster will not take.

Each approval that is sent and fails costs two ledger entries. So approvals go one at a time until
one has worked. After a failure we ask the cluster, in ways that write nothing, if it still lasts.
"""

import time

import structlog

from joinwatch.cluster.client import Client, ClusterError
from joinwatch.cluster.reviews import own_missing_rules
from joinwatch.workflows.decisions.trial import Trial

log = structlog.get_logger()

# For this long, an approval that worked lets others run side by side.
_TRUST_SECONDS = 5.0
_ASK_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 60.0


class SignerBrake:
    """One for each signer, because the right to approve is given for each."""

    def __init__(self, signer: str, client: Client) -> None:
        self._signer = signer
        self._client = client
        self.under_way = 0
        # From a failed approval until one works.
        self.failing = False
        # The RBAC rules that the cluster says we lack. While there are any, nothing is tried.
        self.missing_rules: tuple[str, ...] = ()
        self._worked_at = float("-inf")
        self._ask_at: float | None = None
        self._asking = False
        self._probe_at: float | None = None
        self._pause = 0.0
        self._paused_until = 0.0

    @property
    def has_room(self) -> bool:
        at = time.monotonic()
        if self._asking or self._ask_at is not None or at < self._paused_until:
            return False
        return not self.under_way or (not self.failing and at - self._worked_at < _TRUST_SECONDS)

    @property
    def probe_due(self) -> bool:
        """Whether a request should have a dry run now, however long its own pause is."""
        return self._probe_at is not None and time.monotonic() >= self._probe_at

    @property
    def has_question(self) -> bool:
        return self._ask_at is not None

    def worked(self) -> None:
        if self.failing:
            log.info("rules can approve again", signer=self._signer)
        self.failing, self._probe_at, self._pause = False, None, 0.0
        self._worked_at = time.monotonic()

    def started(self) -> None:
        self.under_way += 1
        if self._probe_at is not None:
            self._probe_at = time.monotonic() + _ASK_SECONDS

    def failed(self, trial: Trial, *, despite_dry_run: bool) -> None:
        at = time.monotonic()
        self.failing = True
        if trial.forbidden and not self._asking and self._ask_at is None:
            self._ask_at = at
        self._probe_at = at + _ASK_SECONDS
        if despite_dry_run:
            # Such as a full etcd. Only a real write can tell when that is over.
            self._pause = min(2 * self._pause or _ASK_SECONDS, _LONGEST_PAUSE_SECONDS)
            self._paused_until, self._probe_at = at + self._pause, None

    def claim_question(self) -> bool:
        """Whether it is time for `ask`. If so, the caller must run it."""
        if self._ask_at is None or time.monotonic() < self._ask_at:
            return False
        self._ask_at, self._asking = None, True
        return True

    async def ask(self) -> None:
        try:
            self.missing_rules = await own_missing_rules(self._client, self._signer)
        except ClusterError as error:
            # Dry runs find out instead.
            log.debug("cannot ask for our own rights", reason=str(error))
            self.missing_rules = ()
        finally:
            self._asking = False
        if self.missing_rules:
            self._ask_at = time.monotonic() + _ASK_SECONDS
