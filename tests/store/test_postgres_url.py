"""The URLs that operators and providers hand out. Nothing here connects."""

import random
from urllib.parse import quote

import pytest

from joinwatch.model.errors import InvalidInputError
from joinwatch.store.database import Database
from joinwatch.store.postgres_connection import _read_settings
from joinwatch.store.postgres_url import parse_postgres_url

DB = ("db", 5432)


def as_asyncpg_reads(text):
    url = parse_postgres_url(text)
    read = [_read_settings(url.dsn(host)) for host in url.hosts]
    return [addresses[0] for addresses, _ in read], read[0][1]


@pytest.fixture(autouse=True)
def no_settings_of_the_users(monkeypatch):
    for name in ("PGPORT", "PGPASSWORD", "PGSSLMODE", "PGTARGETSESSIONATTRS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PGPASSFILE", "/nonexistent")


@pytest.mark.parametrize(
    ("url", "addresses"),
    [
        ("postgres://u:p@db/jw", [DB]),
        ("postgresql+asyncpg://u:p@db:6432/jw\n", [("db", 6432)]),
        ("postgresql://u@[2001:db8::1]:5433/jw", [("2001:db8::1", 5433)]),
        ("postgresql://u@a:1,db,[::1]:3/jw", [("a", 1), DB, ("::1", 3)]),
        ("postgresql://u@/jw?host=a,::1&port=1,2", [("a", 1), ("::1", 2)]),
        ("postgresql://u@/jw?host=a,b&port=7", [("a", 7), ("b", 7)]),
        ("postgresql://u@/jw?host=a:1&host=b:2", [("a", 1), ("b", 2)]),
        ("postgresql://u@db:1/jw?port=2", [("db", 2)]),
        ("postgresql://u@%2Frun%2Fpg:5433/jw", ["/run/pg/.s.PGSQL.5433"]),
        ("postgresql:///jw?host=/run/pg&user=u", ["/run/pg/.s.PGSQL.5432"]),
        ("postgresql://u@localhost/jw?host=/cloudsql/p:r:i", ["/cloudsql/p:r:i/.s.PGSQL.5432"]),
        ("postgresql://db:5432/jw?user=u@example.com", [DB]),
    ],
)
def test_hosts(url, addresses):
    found, settings = as_asyncpg_reads(url)
    assert (found, settings.database, settings.user[0]) == (addresses, "jw", "u")


@pytest.mark.parametrize(
    ("url", "user", "password"),
    [
        ("postgres://u:p%40ss%2Fw%3Ard%25@db/jw", "u", "p@ss/w:rd%"),
        ("postgres://u:a+b/c=d?e#f@db/jw", "u", "a+b/c=d?e#f"),
        ("postgres://u:p@ss@db/jw", "u", "p@ss"),
        ("postgres://u:100%@db/jw", "u", "100%"),
        ("postgres://u%40server:p@db/jw", "u@server", "p"),
        ("postgres://u@server:p@db/jw", "u@server", "p"),
        ("postgres://u:old@db/jw?password=a+b%26", "u", "a+b&"),
        ("postgres://u:p@db/jw?application_name=a@b", "u", "p"),
        ("postgres://u@db/jw", "u", None),
    ],
)
def test_users_and_passwords(url, user, password):
    addresses, settings = as_asyncpg_reads(url)
    assert (addresses, settings.user, settings.password) == ([DB], user, password)


def test_any_escaped_password_arrives_whole_and_is_never_shown():
    draw = random.Random(1)
    for _ in range(200):
        password = "s3cret" + "".join(draw.choices("@:/?#&=%+,[] \\'\"é0a", k=draw.randint(0, 9)))
        text = f"postgres://u:{quote(password, safe='')}@db/jw?sslmode=disable"
        assert as_asyncpg_reads(text)[1].password == password
        assert repr(parse_postgres_url(text)) == "PostgresUrl('db/jw')"


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("sslmode=require&channel_binding=prefer", {"sslmode": "require"}),
        ("ssl=true", {"sslmode": "require"}),
        ("ssl=true&sslmode=verify-full", {"sslmode": "verify-full"}),
        ("sslrootcert=system", {"sslrootcert": "system", "sslmode": "verify-full"}),
        ("connect_timeout=10&keepalives=1&keepalives_idle=30&gssencmode=disable&sslsni=1", {}),
        ("options=endpoint%3Dep-1", {"options": "endpoint=ep-1"}),
        ("options=-c+search_path%3Djw&", {"options": "-c search_path=jw"}),
        ("search_path=jw", {"search_path": "jw"}),
    ],
)
def test_parameters(query, kept):
    assert parse_postgres_url(f"postgres://db?{query}").parameters == kept


@pytest.mark.parametrize(
    ("rest", "seconds", "role"),
    [
        ("db", 5, None),
        ("db?connect_timeout=10", 10, None),
        ("db?connect_timeout=0", 5, None),
        ("a,b?connect_timeout=600", 15, "primary"),
        ("a,b?target_session_attrs=any", 5, "any"),
    ],
)
def test_how_long_each_host_is_tried_and_which_will_do(rest, seconds, role):
    url = parse_postgres_url(f"postgres://{rest}")
    assert (url.connect_seconds, url.parameters.get("target_session_attrs")) == (seconds, role)


@pytest.mark.parametrize(
    ("rest", "named"),
    [
        ("db?sslmode=require&channel_binding=require", "channel_binding can only be .*verify-full"),
        ("db?gssencmode=require", "gssencmode can only be disable or prefer"),
        ("db?hostaddr=192.0.2.1", "hostaddr is not supported"),
        ("db?require_auth=scram-sha-256", "require_auth is not supported"),
        ("db?oauth_client_secret=s3cret", "oauth_client_secret is not supported"),
        ("db?sslrootcert=system&sslmode=require", "needs sslmode=verify-full"),
        ("db?connect_timeout=5s", "connect_timeout"),
        ("db?password=a&s3cret", 'no "="'),
        ("db:s3cret", "a port is not a number"),
        ("db:70000", "a port is not a number"),
        ("a,b?port=1,2,3", "3 ports for 2 hosts"),
        ("2001:db8::1/jw", "brackets"),
        ("db/jw%00", "%00"),
    ],
)
def test_what_cannot_be_used_is_named(rest, named):
    with pytest.raises(InvalidInputError, match=named) as refusal:
        Database(f"postgres://u:s3cret@{rest}")
    assert "s3cret" not in str(refusal.value)
