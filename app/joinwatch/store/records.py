"""Writes values to their tables. Writing a value twice has the same effect as writing it once."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any

import msgspec
from sqlalchemy import Insert, Table, bindparam, delete
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

from joinwatch.model.history import BlindSpell, Fact, FinalAudit, Observation
from joinwatch.model.inventory import Item
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Documents, Request
from joinwatch.model.text import printable
from joinwatch.model.value import Value, now
from joinwatch.store import tables
from joinwatch.store.database import Database
from joinwatch.store.prepared import PreparedInsert
from joinwatch.view.events import LeftOut

Record = Request | LeftOut | Documents | FinalAudit | Node | Item | Observation | BlindSpell | Fact
Row = dict[str, Any]

_KEYS_A_STATEMENT = 500
_REMOVE = delete(tables.facts).where(
    tables.facts.c.cluster_id == bindparam("cluster"),
    tables.facts.c.kind == bindparam("kind"),
    tables.facts.c["key"].in_(bindparam("keys", expanding=True)),
)


def stored_name(name: str) -> str:
    """Shortens a request's name, which can be any text, to fit an index."""
    return printable(name, 253)


def record_key(record: Record) -> tuple[object, ...]:
    """Of two records with one key, only the later needs writing."""
    match record:
        case Request(uid=uid) | LeftOut(request=Request(uid=uid)):
            return Request, uid
        case Observation():
            return Observation, record.key
        case BlindSpell():
            return BlindSpell, record.started_at
        case Fact():
            return Fact, record.kind, record.key
        case _:
            return type(record), record.uid


async def write_records(
    database: Database, connection: AsyncConnection, cluster_id: int, records: Iterable[Record]
) -> None:
    rows: defaultdict[Table, list[Row]] = defaultdict(list)
    removed: defaultdict[str, list[str]] = defaultdict(list)
    for record in records:
        if isinstance(record, Fact) and record.body is None:
            removed[record.kind].append(record.key)
        else:
            table, row = _row(record)
            rows[table].append({"cluster_id": cluster_id, **row})
    for table, batch in rows.items():
        await connection.execute(_upsert(table, database.is_postgres), batch)
    for kind, keys in removed.items():
        for start in range(0, len(keys), _KEYS_A_STATEMENT):
            chosen = keys[start : start + _KEYS_A_STATEMENT]
            await connection.execute(_REMOVE, {"cluster": cluster_id, "kind": kind, "keys": chosen})


async def put_facts_alone(database: Database, cluster_id: int, facts: Iterable[Fact]) -> None:
    """On SQLite, the same as `write_records` in a transaction of its own, in half the time."""
    rows = ({"cluster_id": cluster_id, **_row(fact)[1]} for fact in facts)
    await database.insert_alone(_facts_upsert(), rows)


@cache
def _facts_upsert() -> PreparedInsert:
    return PreparedInsert(_upsert(tables.facts, False))


@cache
def _upsert(table: Table, is_postgres: bool) -> Insert:
    """Built once, because building it takes longer than writing a few rows."""
    insert = postgresql.insert(table) if is_postgres else sqlite.insert(table)
    keys = list(table.primary_key)
    if table is tables.observations:
        return insert.on_conflict_do_nothing(index_elements=keys)
    changes = {c.name: insert.excluded[c.name] for c in table.c if not c.primary_key}
    return insert.on_conflict_do_update(index_elements=keys, set_=changes)


def _json(value: Value | None) -> str:
    return msgspec.json.encode(value).decode()


def _row(record: Record) -> tuple[Table, Row]:
    match record:
        case Request():
            return tables.requests, _request_row(record, record.deleted_at)
        case LeftOut():
            return tables.requests, _request_row(record.request, now())
        case Documents():
            return tables.request_documents, msgspec.structs.asdict(record)
        case FinalAudit():
            return tables.request_audits, {"uid": record.uid, "body": _json(record.audit)}
        case Node():
            return tables.nodes, {
                "uid": record.uid,
                "name": record.name,
                "created_at": record.created_at,
                "gone_at": record.deleted_at,
                "body": _json(record),
            }
        case Item():
            row = {"uid": record.uid, "gone_at": record.deleted_at, "body": _json(record)}
            return tables.inventory, row
        case Observation():
            return tables.observations, msgspec.structs.asdict(record)
        case BlindSpell():
            return tables.blind_spells, msgspec.structs.asdict(record)
        case Fact():
            return tables.facts, {**msgspec.structs.asdict(record), "body": _json(record.body)}


def _request_row(request: Request, gone_at: datetime | None) -> Row:
    return {
        "uid": request.uid,
        "name": stored_name(request.name),
        "node": request.node,
        "kind": request.kind.value,
        "state": request.state.value,
        "created_at": request.created_at,
        "gone_at": gone_at,
        "body": _json(request),
    }
