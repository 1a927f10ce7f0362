"""Reads the policy file, follows its changes, and puts each change in the ledger."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import structlog

from joinwatch.aio import QUIET_SECONDS, Wakeup
from joinwatch.formats.policy import MAX_POLICY_BYTES, parse_policy
from joinwatch.model.actors import OURSELVES
from joinwatch.model.errors import InvalidInputError
from joinwatch.model.ledger import Action, evidence_as
from joinwatch.model.policy import Policy
from joinwatch.model.value import Value
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.database import STATEMENT_SECONDS, StoreError
from joinwatch.store.ledger import Ledger
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.history.recorder import Recorder
from joinwatch.workflows.ledger import entries

log = structlog.get_logger()

_POLL_SECONDS = 0.5
_STEP_SECONDS = 60.0


def load_policy(path: Path | None) -> Policy:
    return Policy() if path is None else parse_policy(_read(path), str(path))


def _read(path: Path) -> bytes:
    # By path every time, which also follows a ConfigMap's symlink swap.
    try:
        with path.open("rb") as file:
            return file.read(MAX_POLICY_BYTES + 1)
    except OSError as error:
        raise InvalidInputError(f"cannot read the policy {path}: {error.strerror}") from None


def _read_all(paths: Iterable[Path]) -> list[bytes | InvalidInputError]:
    found: list[bytes | InvalidInputError] = []
    for path in paths:
        try:
            found.append(_read(path))
        except InvalidInputError as error:
            found.append(error)
    return found


class PolicyFile:
    """One cluster's part: the policy in force, and its record in the ledger."""

    def __init__(
        self, path: Path | None, view: ClusterView, recorder: Recorder, ledger: Ledger
    ) -> None:
        self.path = path
        self._view = view
        self._recorder = recorder
        self._ledger = ledger
        self._unrecorded = False
        self._wakeup = Wakeup()
        # Why the file on disk is not the policy in force.
        self.error: str | None = None

    def take(self, parsed: Policy | InvalidInputError) -> None:
        with structlog.contextvars.bound_contextvars(cluster=self._view.name):
            if isinstance(parsed, InvalidInputError):
                if str(parsed) != self.error:
                    log.error("keeping the last good policy", reason=str(parsed))
                self.error = str(parsed)
                return
            self.error = None
            if parsed.digest != self._view.policy.digest:
                log.info("loaded a new policy", digest=parsed.digest)
                self._view.put_policy(parsed)

    def wake(self, _: Value) -> None:
        """The policy or the leader has changed."""
        self._unrecorded = True
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        while True:
            await self._wakeup.wait(watchdog, _POLL_SECONDS if self._unrecorded else QUIET_SECONDS)
            watchdog.back_within(3 * STATEMENT_SECONDS)
            # A follower is woken again when it begins to lead.
            if self._unrecorded and (self._recorder.leading or self._recorder.follows):
                self._unrecorded = False
                try:
                    await self._record()
                except StoreError:
                    self._unrecorded = True

    async def _record(self) -> None:
        if self._recorder.leading:
            policy = self._view.policy
            last = await self._ledger.last_of(OURSELVES, Action.POLICY_CHANGE)
            recorded = evidence_as(dict[str, Any], last.evidence) if last else None
            if (recorded or {}).get("digest", "") != policy.digest:
                await self._ledger.append([entries.policy_change(policy, last.seq if last else 0)])


class PolicyFiles:
    """Reads and parses each file once, however many clusters it is for."""

    def __init__(self, users: Iterable[PolicyFile]) -> None:
        self._users: dict[Path, list[PolicyFile]] = {}
        for user in users:
            if user.path is not None:
                self._users.setdefault(user.path, []).append(user)
        self._last_read: dict[Path, bytes] = {}
        self._last_parsed: dict[Path, bytes] = {}

    async def run(self, watchdog: Watchdog) -> None:
        while True:
            watchdog.back_within(_STEP_SECONDS)
            contents = await asyncio.to_thread(_read_all, self._users) if self._users else []
            for (path, users), content in zip(self._users.items(), contents, strict=True):
                watchdog.back_within(_STEP_SECONDS)
                if (parsed := await self._news(path, content)) is not None:
                    for user in users:
                        watchdog.back_within(_STEP_SECONDS)
                        user.take(parsed)
                        await asyncio.sleep(0)
            await Wakeup().wait(watchdog, _POLL_SECONDS if self._users else QUIET_SECONDS)

    async def _news(
        self, path: Path, content: bytes | InvalidInputError
    ) -> Policy | InvalidInputError | None:
        if isinstance(content, InvalidInputError):
            self._last_read.pop(path, None)
            self._last_parsed.pop(path, None)
            return content
        # Twice the same, because a file caught half written can be a valid, laxer policy.
        settled, self._last_read[path] = content == self._last_read.get(path), content
        if not settled or content == self._last_parsed.get(path):
            return None
        self._last_parsed[path] = content
        try:
            return await asyncio.to_thread(parse_policy, content, str(path))
        except InvalidInputError as error:
            return error
