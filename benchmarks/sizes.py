"""Rows and bytes of each table with its indexes, as the database itself counts them."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from joinwatch.sandbox.postgres import Postgres
from joinwatch.store.tables import metadata


class Size(NamedTuple):
    rows: int
    bytes: int


def sqlite_sizes(file: Path) -> dict[str, Size]:
    """Whole pages that are in use. Free pages belong to no table."""
    query = "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY 1"
    with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as connection:
        used = dict(connection.execute(query).fetchall())
        return {
            name: Size(connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0], used[name])
            for name in metadata.tables
        }


def postgres_sizes(postgres: Postgres, url: str) -> dict[str, Size]:
    query = " UNION ALL ".join(
        f"SELECT '{name}', count(*), pg_total_relation_size('{name}') FROM {name}"
        for name in metadata.tables
    )
    rows = (line.split("|") for line in postgres.sql(query, url).splitlines())
    return {name: Size(int(count), int(size)) for name, count, size in rows}
