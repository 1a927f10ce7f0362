"""The latest ledger entries of one request."""

from collections.abc import Sequence

from joinwatch.model.errors import UnavailableError
from joinwatch.model.ledger import EntryFilter, Outcome
from joinwatch.web.presenters.entries import Told, tell
from joinwatch.web.presenters.refusal_counts import with_refusal_counts
from joinwatch.workflows.protocols import ClusterReader

_ENTRIES_SHOWN = 10


async def entries_of_request(cluster: ClusterReader, uid: str) -> list[Told] | None:
    """None while the database is down: a waiting request can be shown without it."""
    try:
        page = await cluster.audit_history.entries(
            EntryFilter(csr_uid=uid), _ENTRIES_SHOWN, newest_first=True
        )
        await cluster.audit_history.recheck(page.items)
        return await with_refusal_counts(cluster, [tell(entry) for entry in page.items])
    except UnavailableError:
        return None


def has_open_intent(latest: Sequence[Told]) -> bool:
    entries = [told.entry for told in latest]
    concluded = {entry.intent_id for entry in entries if entry.outcome != Outcome.INTENT}
    return any(e.outcome == Outcome.INTENT and e.intent_id not in concluded for e in entries)
