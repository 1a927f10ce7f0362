"""Reads a PostgreSQL URL as libpq does, and names what asyncpg cannot do.

asyncpg's own reader sends every parameter that it does not know to the server, as a setting. No
error here quotes a value, which could be a password.
"""

import os
import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urlencode

from joinwatch.model.errors import InvalidInputError
from joinwatch.model.text import printable
from joinwatch.model.value import Value

# Also with the name of a SQLAlchemy driver.
SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://")
_CONNECT_SECONDS = 5.0
# For all hosts together. A loop that waited longer would count as stuck.
_LONGEST_CONNECT_SECONDS = 30.0
# More lenient than libpq: a password may hold `/` or `@`, and a user name `@`.
_SIGN_IN = re.compile(r"(?P<user>[^:/?]*)(?::(?P<password>[^@]*(?:@[^@/?]*)*))?@")
_AT_IN_QUERY = re.compile(r"[^@]*:\d+(?:/[^@?]*)?\?[^@]*=")
_HOST = re.compile(r"(?:\[(?P<bracketed>[^\]]+)\]|(?P<name>[^:\[\]]*))(?::(?P<port>[^:]*))?")

_TUNING = frozenset(
    {
        "client_encoding",
        "fallback_application_name",
        "keepalives",
        "keepalives_count",
        "keepalives_idle",
        "keepalives_interval",
        "load_balance_hosts",
        "max_protocol_version",
        "sslcompression",
        "tcp_user_timeout",
    }
)
# The values that ask for nothing more than asyncpg does anyway.
_ONLY = {
    "channel_binding": ("disable", "prefer"),
    "gssdelegation": ("0",),
    "gssencmode": ("disable", "prefer"),
    "hostaddr": (),
    "min_protocol_version": ("3.0",),
    "replication": (),
    "require_auth": (),
    "requirepeer": (),
    "ssl": ("true",),
    "sslcertmode": ("allow",),
    "sslcrldir": (),
    "sslkeylogfile": (),
    "sslsni": ("1",),
}
_INSTEAD = {
    "channel_binding": "remove it, and check the server with sslmode=verify-full and sslrootcert",
    "hostaddr": "give the address as the host",
    "ssl": "use sslmode",
    "sslcrldir": "use sslcrl",
}


class Host(NamedTuple):
    """An empty part is left to PGHOST, PGPORT and the defaults."""

    name: str
    port: str

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name and self.name[0] != "/" else self.name
        return f"{name or 'localhost'}:{self.port}" if self.port else name or "localhost"


class PostgresUrl(Value, frozen=True):
    hosts: tuple[Host, ...]
    # What asyncpg is told. These hold the password: never print them.
    parameters: dict[str, str]
    # For each host.
    connect_seconds: float

    def __repr__(self) -> str:
        return f"PostgresUrl({self.label!r})"

    @property
    def label(self) -> str:
        names = ",".join(dict.fromkeys(host.name or "localhost" for host in self.hosts))
        return printable(f"{names}/{self.parameters.get('dbname', '')}", 300)

    def dsn(self, host: Host, **changes: str) -> str:
        place = {"host": str(host._replace(port="")) if host.name else "", "port": host.port}
        given = {key: value for key, value in (self.parameters | place | changes).items() if value}
        return "postgresql://?" + urlencode(given, quote_via=quote)


def parse_postgres_url(text: str) -> PostgresUrl:
    rest, parameters = SCHEME.sub("", text.strip(), count=1), {}
    if not _AT_IN_QUERY.match(rest) and (sign_in := _SIGN_IN.match(rest)):
        parameters = {key: _decoded(value or "") for key, value in sign_in.groupdict().items()}
        rest = rest[sign_in.end() :]
    rest, _, query = rest.partition("?")
    authority, _, database = rest.partition("/")
    parameters["dbname"] = _decoded(database)
    parameters |= _query(query)
    parameters = {key: value for key, value in parameters.items() if value}
    hosts = _hosts(authority, parameters.pop("host", ""), parameters.pop("port", ""))
    seconds = _connect_seconds(parameters.pop("connect_timeout", "0"))
    if len(hosts) > 1 and not os.environ.get("PGTARGETSESSIONATTRS"):
        # libpq would take the first that answers, and we cannot work on a standby.
        parameters.setdefault("target_session_attrs", "primary")
    seconds = min(seconds, _LONGEST_CONNECT_SECONDS / len(hosts))
    return PostgresUrl(hosts, _for_asyncpg(parameters), seconds)


def _refuse(why: str) -> InvalidInputError:
    return InvalidInputError(f"the PostgreSQL URL cannot be used: {why}")


def _decoded(text: str) -> str:
    if "\0" in (decoded := unquote(text)):
        raise _refuse("it holds %00")
    return decoded


def _query(query: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in filter(None, query.split("&")):
        key, equals, value = pair.partition("=")
        if not equals:
            raise _refuse('a parameter has no "="; in a value, write "&" as %26')
        # For libpq `+` is a plus, but most programs that write `options` use it for a space.
        key, value = _decoded(key), _decoded(value.replace("+", " ") if key == "options" else value)
        key = "dbname" if key == "database" else key
        # SQLAlchemy's way to give several hosts.
        found[key] = f"{found[key]},{value}" if key == "host" and key in found else value
    return found


def _hosts(authority: str, names: str, ports: str) -> tuple[Host, ...]:
    """The parameters `host` and `port` win over the URL's own."""
    hosts = [Host(*map(_decoded, _host(each))) for each in authority.split(",")]
    if names:
        ports = ports or ",".join(host.port for host in hosts).strip(",")
        # Here a folder or an IPv6 address stands as it is.
        hosts = [
            Host(each, "") if re.match(r"/|[^\[]*:.*:", each) else _host(each)
            for each in names.split(",")
        ]
    if ports:
        listed = ports.split(",") if "," in ports else [ports] * len(hosts)
        if len(listed) != len(hosts):
            raise _refuse(f"it has {len(listed)} ports for {len(hosts)} hosts")
        hosts = [
            Host(host.name, host.port if names and host.port else port)
            for host, port in zip(hosts, listed, strict=True)
        ]
    for _, port in hosts:
        if port and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 2**16):
            raise _refuse("a port is not a number from 1 to 65535")
    return tuple(hosts)


def _host(text: str) -> Host:
    found = _HOST.fullmatch(text)
    if found is None:
        raise _refuse("a host cannot be read; put an IPv6 address in [brackets]")
    return Host(found["bracketed"] or found["name"], found["port"] or "")


def _connect_seconds(text: str) -> float:
    if not re.fullmatch(r"-?[0-9]{1,9}", text):
        raise _refuse("connect_timeout is not a whole number of seconds")
    # For libpq 0 means no limit, but a server that waits for ever would hide the fault.
    return int(text) if int(text) > 0 else _CONNECT_SECONDS


def _for_asyncpg(parameters: dict[str, str]) -> dict[str, str]:
    for key, value in parameters.items():
        if key.startswith("oauth_") or (key in _ONLY and value not in _ONLY[key]):
            allowed = " or ".join(_ONLY.get(key, ()))
            what = f"can only be {allowed}" if allowed else "is not supported"
            raise _refuse(f"{printable(key, 40)} {what}; {_INSTEAD.get(key, 'remove it')}")
    kept = {k: value for k, value in parameters.items() if k not in _TUNING and k not in _ONLY}
    if kept.get("sslrootcert") == "system":
        # Anybody can get a certificate from a public authority, so only its name proves anything.
        if kept.setdefault("sslmode", "verify-full") != "verify-full":
            raise _refuse("sslrootcert=system needs sslmode=verify-full")
    elif "ssl" in parameters:
        kept.setdefault("sslmode", "require")
    return kept
