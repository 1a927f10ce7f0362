import csv
import io
from pathlib import Path

import pytest

from joinwatch.store.schema import open_database
from tests.cli.stored import alter, append, run


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name):
    return Path(name).read_text()


def write(name, text):
    Path(name).write_text(text)


async def test_an_export_beside_a_server_verifies_with_the_printed_key(database_url, monkeypatch):
    await append(database_url, "lab", 1001)
    monkeypatch.setenv("JOINWATCH_DATABASE", database_url)
    async with open_database(database_url):
        assert (await run("export", "--output", "audit.jsonl")).returncode == 0
    write("public.pem", (await run("public-key")).stdout)
    await alter(database_url, "DELETE FROM ledger WHERE seq = 1001")

    file = await run("verify", "audit.jsonl", "--public-key", "public.pem")
    assert (file.returncode, file.stdout[:25]) == (0, "Intact: entries 1 to 1001")
    store = await run("verify", "--earlier", "audit.jsonl")
    assert store.returncode == 1
    assert "shortened" in store.stdout


async def test_csv_follows_the_filters(sqlite_url):
    await append(sqlite_url, "lab", 4)
    filters = ("--node=worker-1", "--actor=alice", "--outcome=approved", "--since=2020-01-01")
    result = await run("export", "--database", sqlite_url, "--format=csv", *filters)
    rows = csv.DictReader(io.StringIO(result.stdout.lstrip("\ufeff")))
    assert [row["seq"] for row in rows] == ["2", "4"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--cluster=other", "it has: lab"),
        ("--node=worker-1", "CSV takes every filter"),
        ("--since=yesterday", "--since must look like"),
        ("--signing-key=mistyped.pem", "no signing key"),
        ("--output=joinwatch.db", "would replace a database"),
        ("--output=absent/audit.jsonl", "cannot write"),
    ],
)
async def test_a_refusal_is_one_line_and_keeps_the_old_file(sqlite_url, tmp_path, arguments, words):
    await append(sqlite_url, "lab", 1)
    write("old", "kept")
    result = await run("export", "--database", sqlite_url, "--output=old", arguments)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert words in result.stderr
    assert read("old") == "kept"
    assert not list(tmp_path.glob(".joinwatch*"))


async def test_verifying_the_store_covers_every_cluster_and_names_the_edit(sqlite_url):
    await append(sqlite_url, "edge", 2)
    await append(sqlite_url, "lab", 3)
    await alter(sqlite_url, "UPDATE ledger SET actor = 'bob' WHERE seq = 3")
    result = await run("verify", "--database", sqlite_url)
    assert result.returncode == 1
    assert "Intact: entries 1 to 2 of cluster edge" in result.stdout
    assert "cluster lab: entry 3 was edited" in result.stdout
    assert (await run("verify", "--database", sqlite_url, "--cluster=edge")).returncode == 0
