"""What a kind of target has to provide."""

from abc import ABC, abstractmethod
from typing import Protocol, runtime_checkable

from joinwatch.model.ledger import Entry
from joinwatch.model.notifications import Message
from joinwatch.workflows.notifications.endpoint import Endpoint


class Target(ABC):
    """One object serves all clusters. Retries, pacing and storage are done for it."""

    # For a receiver that forgets: how often open alerts are sent again.
    repeat_seconds: float | None = None

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        # Stands for the URL in the store, logs, warnings and metrics. Never rename one.
        self.name = name
        self.endpoint = endpoint

    @abstractmethod
    async def send(self, message: Message, link: str | None) -> None:
        """One attempt. Raises DeliveryError."""


@runtime_checkable
class TakesEntries(Protocol):
    """A target with this method also gets every ledger entry."""

    async def send_entry(self, entry: Entry) -> None: ...
