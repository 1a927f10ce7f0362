"""The schema. Columns are for lookups; `body` holds the whole value as JSON."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

from joinwatch.store.compression import CompressedText


class Moment(TypeDecorator[datetime]):
    """A time with a zone. SQLite drops the zone, so only UTC is written."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value if value is None or value.tzinfo else value.replace(tzinfo=UTC)


metadata = MetaData()


def _cluster() -> Column[int]:
    return Column("cluster_id", Integer, ForeignKey("clusters.id"), primary_key=True)


def _required(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


clusters = Table(
    "clusters",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _required("first_seen_at", Moment),
    # Everything seen before this moment, while the cluster was live, is in the store.
    Column("recorded_until", Moment),
    Column("paused_by", Text),
)

requests = Table(
    "requests",
    metadata,
    _cluster(),
    Column("uid", Text, primary_key=True),
    _required("name"),
    Column("node", Text),
    _required("kind"),
    _required("state"),
    _required("created_at", Moment),
    # When it was deleted, or dropped from memory to make room.
    Column("gone_at", Moment),
    _required("body", CompressedText),
    Index("requests_by_time", "cluster_id", "created_at", "uid"),
    Index("requests_by_name", "cluster_id", "name", "created_at", "uid"),
    Index("requests_by_node", "cluster_id", "node", "created_at", "uid"),
    Index("requests_by_state", "cluster_id", "state", "created_at", "uid"),
    Index("requests_by_gone", "cluster_id", "gone_at"),
)

request_documents = Table(
    "request_documents",
    metadata,
    _cluster(),
    Column("uid", Text, primary_key=True),
    _required("request_pem", CompressedText),
    _required("certificate_pem", CompressedText),
)

request_audits = Table(
    "request_audits",
    metadata,
    _cluster(),
    Column("uid", Text, primary_key=True),
    _required("body", CompressedText),
)

nodes = Table(
    "nodes",
    metadata,
    _cluster(),
    Column("uid", Text, primary_key=True),
    _required("name"),
    _required("created_at", Moment),
    Column("gone_at", Moment),
    _required("body"),
    Index("nodes_by_name", "cluster_id", "name", "created_at"),
    Index("nodes_by_gone", "cluster_id", "gone_at"),
)

inventory = Table(
    "inventory",
    metadata,
    _cluster(),
    Column("uid", Text, primary_key=True),
    Column("gone_at", Moment),
    _required("body"),
    Index("inventory_by_gone", "cluster_id", "gone_at"),
)

observations = Table(
    "observations",
    metadata,
    _cluster(),
    Column("key", Text, primary_key=True),
    _required("node"),
    _required("at", Moment),
    _required("type"),
    _required("message"),
    Index("observations_by_node", "cluster_id", "node", "at"),
    Index("observations_by_time", "cluster_id", "at"),
)

blind_spells = Table(
    "blind_spells",
    metadata,
    _cluster(),
    Column("started_at", Moment, primary_key=True),
    Column("ended_at", Moment),
    _required("reason"),
)

facts = Table(
    "facts",
    metadata,
    _cluster(),
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("node", Text),
    _required("at", Moment),
    _required("lasting", Boolean),
    _required("body"),
    Index("facts_by_time", "cluster_id", "kind", "at", "key"),
    Index("facts_by_node", "cluster_id", "kind", "node", "at", "key"),
    Index("facts_by_age", "cluster_id", "lasting", "at"),
)

ledger = Table(
    "ledger",
    metadata,
    _cluster(),
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    _required("at", Moment),
    _required("actor"),
    _required("action"),
    _required("outcome"),
    Column("csr_uid", Text),
    Column("csr_name", Text),
    Column("node", Text),
    Column("reason", Text),
    Column("intent_id", Text),
    _required("evidence", CompressedText),
    _required("previous"),
    _required("hash"),
    Column("once", Text),
    Index("ledger_once", "cluster_id", "once", unique=True, **_where("once IS NOT NULL")),
    Index("ledger_by_time", "cluster_id", "at", "seq"),
    Index("ledger_by_request", "cluster_id", "csr_uid", "seq"),
    Index("ledger_by_node", "cluster_id", "node", "seq"),
    Index("ledger_by_actor", "cluster_id", "actor", "seq"),
    Index("ledger_by_outcome", "cluster_id", "outcome", "seq"),
)

# Lets a date filter find an entry by the other times in its evidence. Nothing is shown from here.
ledger_times = Table(
    "ledger_times",
    metadata,
    _cluster(),
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("kind", Text, primary_key=True),
    _required("at", Moment),
    Index("ledger_times_by_time", "cluster_id", "kind", "at", "seq"),
)

# Intents that have no outcome yet, so that settling them needs no scan of the ledger.
open_intents = Table(
    "open_intents",
    metadata,
    _cluster(),
    Column("intent_id", Text, primary_key=True),
    _required("seq", BigInteger),
)

sessions = Table(
    "sessions",
    metadata,
    _cluster(),
    # Only a hash is stored, because the cookie itself is a credential.
    Column("id_hash", Text, primary_key=True),
    _required("expires_at", Moment),
    _required("body"),
)
