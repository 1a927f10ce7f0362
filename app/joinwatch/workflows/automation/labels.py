"""Sets a rule's labels on a Node, once, when it registers."""

from collections.abc import Callable
from datetime import datetime, timedelta

import structlog

from joinwatch.aio import QUIET_SECONDS, Wakeup
from joinwatch.cluster import operations
from joinwatch.cluster.client import CALL_SECONDS, Client, ClusterError
from joinwatch.model.actors import RULE_PREFIX
from joinwatch.model.errors import UnavailableError
from joinwatch.model.nodes import Node
from joinwatch.model.value import now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.database import STATEMENT_SECONDS
from joinwatch.store.ledger import Ledger
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import (
    NodeChanged,
)
from joinwatch.workflows.ledger import entries

log = structlog.get_logger()

# Nodes this young are looked at again after a restart, in case we stopped before labelling them.
_RECENT = timedelta(hours=1)
_RETRY_SECONDS = 5.0


class Labeller:
    def __init__(
        self,
        view: ClusterView,
        client: Client,
        ledger: Ledger,
        why_idle: Callable[[], str | None],
        first_seen_at: datetime,
    ) -> None:
        self._view = view
        self._client = client
        self._ledger = ledger
        self._why_idle = why_idle
        # Nodes that registered before joinwatch ever ran are not ours to change.
        self._since = first_seen_at.replace(microsecond=0)
        self._due: dict[str, Node] = {}
        self._wakeup = Wakeup()
        self.error: str | None = None
        for node in view.nodes:
            if now() - node.created_at < _RECENT:
                self._note_registered(node)

    def on_node(self, change: NodeChanged) -> None:
        if change.new.deleted_at is not None:
            self._due.pop(change.new.uid, None)
        elif change.old is None:
            self._note_registered(change.new)

    def _note_registered(self, node: Node) -> None:
        if node.created_at >= self._since and self._labels(node)[1]:
            self._due[node.uid] = node
            self._wakeup.set()

    def _labels(self, node: Node) -> tuple[str, dict[str, str]]:
        rules = [rule for rule in self._view.policy.rules_for(node.name) if rule.labels]
        labels = {key: value for rule in reversed(rules) for key, value in rule.labels}
        return RULE_PREFIX + ",".join(rule.name for rule in rules), labels

    async def run(self, watchdog: Watchdog) -> None:
        while True:
            usual = 1 if self._due else QUIET_SECONDS
            await self._wakeup.wait(watchdog, _RETRY_SECONDS if self.error else usual)
            failure = None
            for node in list(self._due.values()):
                if self._why_idle():
                    break
                watchdog.back_within(CALL_SECONDS + 2 * STATEMENT_SECONDS)
                try:
                    await self._label(node)
                    self._due.pop(node.uid, None)
                except UnavailableError as error:
                    failure = f"Node {node.name} cannot be labelled: {error}"
                    break
            if failure and failure != self.error:
                log.warning("cannot label a Node", reason=failure)
            self.error = failure

    async def _label(self, node: Node) -> None:
        actor, labels = self._labels(node)
        if not labels or await self._ledger.taken([entries.labelled_key(node)]):
            return
        try:
            await operations.label_node(self._client, node, labels)
        except ClusterError as error:
            if error.status not in (404, 409, 422):
                raise
            log.warning("gave up labelling a Node", node=node.name, reason=str(error))
            return
        await self._ledger.append([entries.labelled(actor, node, labels)])
