"""Our way of connecting uses TLS exactly when asyncpg's own would."""

import socket

import asyncpg
import pytest

from joinwatch.sandbox.pki import Authority
from joinwatch.sandbox.postgres import Postgres
from joinwatch.store import postgres_connection
from joinwatch.store.database import StoreError
from joinwatch.store.schema import open_database

MODES = ("disable", "allow", "prefer", "require", "verify-full")


async def uses_tls(connect, url):
    try:
        connection = await connect(url)
    except (OSError, asyncpg.PostgresError):
        return "refused"
    try:
        return await connection.fetchval("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
    finally:
        await connection.close()


async def by_mode(server, trusted):
    root = server.workspace.write("root.crt", trusted.pem)
    urls = [f"{server.url()}?sslmode={mode}&sslrootcert={root}" for mode in MODES]
    ours = [await uses_tls(postgres_connection.connect, url) for url in urls]
    assert ours == [await uses_tls(asyncpg.connect, url) for url in urls]
    return ours


@pytest.mark.slow
async def test_each_sslmode_on_a_server_with_and_without_tls():
    authority = Authority()
    with Postgres() as server:
        assert await by_mode(server, authority) == [False, False, False, "refused", "refused"]

        for name, pem in zip(("crt", "key"), authority.issue_serving(), strict=True):
            server.workspace.write(f"data/server.{name}", pem)
        server.sql("ALTER SYSTEM SET ssl = on")
        server.restart()
        assert await by_mode(server, authority) == [False, False, True, True, True]
        assert await by_mode(server, Authority()) == [False, False, True, "refused", "refused"]

        server.workspace.write("data/pg_hba.conf", "hostnossl all all 127.0.0.1/32 scram-sha-256")
        server.restart()
        assert await by_mode(server, authority) == [False, False, False, "refused", "refused"]


async def test_the_password_file_is_read(postgres, tmp_path):
    (file := tmp_path / "pgpass").write_text(f"*:*:*:*:{postgres.password}\n")
    file.chmod(0o600)
    url = postgres.url().replace(f":{postgres.password}", "")
    assert await uses_tls(postgres_connection.connect, f"{url}?passfile={tmp_path}/no") == "refused"
    assert await uses_tls(postgres_connection.connect, f"{url}?passfile={file}") is False


async def test_it_connects_also_if_asyncpg_drops_its_private_function(postgres, monkeypatch):
    def gone(_):
        raise ImportError("no such name")

    monkeypatch.setattr(postgres_connection, "_read_settings", gone)
    assert await uses_tls(postgres_connection.connect, postgres.url()) is False


async def test_a_silent_host_is_passed_over_and_each_refusal_is_named(postgres, postgres_url):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = postgres_url.replace("@", f"@127.0.0.1:{silent.getsockname()[1]},")
        async with open_database(f"{hosts}?connect_timeout=2&channel_binding=prefer") as database:
            assert database.is_postgres
    for query, named in (
        ("pgbouncer=true", 'unrecognized configuration parameter "pgbouncer"'),
        ("sslmode=no-verify", "sslmode"),
        ("sslrootcert=/no/ca.crt&sslmode=verify-full", "sslrootcert: there is no file /no/ca.crt"),
        ("target_session_attrs=standby", "does not match target_session_attrs=standby"),
    ):
        with pytest.raises(StoreError, match=named) as refusal:
            async with open_database(f"{postgres_url}?{query}"):
                pass
        assert postgres.password not in str(refusal.value)
