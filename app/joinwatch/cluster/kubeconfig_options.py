"""What a context's options mean together. The rules are client-go's, and refusals name the option.

kubernetes-asyncio passes over what it does not know, and ranks credentials in another order. So it
is given only what is left after these rules.
"""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlsplit

from joinwatch.cluster.proxies import check_proxy, is_loopback
from joinwatch.model.text import printable

Entry = dict[str, Any]

_CA = ("certificate-authority", "certificate-authority-data")
_CERTIFICATE = ("client-certificate", "client-certificate-data")
_KEY = ("client-key", "client-key-data")
_BASIC = ("username", "password")
_IN_HEADER = ("token", "tokenFile", *_BASIC)
_CREDENTIALS = (*_IN_HEADER, *_CERTIFICATE, *_KEY, "exec", "auth-provider")
_INSECURE = "insecure-skip-tls-verify"
_CLUSTER: dict[str, type] = {
    **dict.fromkeys(("server", "proxy-url", "tls-server-name", *_CA), str),
    _INSECURE: bool,
    "disable-compression": bool,
    "extensions": list,
}
_USER: dict[str, type] = {
    **dict.fromkeys((*_IN_HEADER, *_CERTIFICATE, *_KEY, "as", "as-uid"), str),
    **dict.fromkeys(("as-user-extra", "exec", "auth-provider"), dict),
    **dict.fromkeys(("as-groups", "extensions"), list),
}
_TYPE_NAMES = {
    str: "text",
    bool: "true or false, without quotes",
    list: "a list",
    dict: "a mapping",
}


def settle(cluster: Entry, user: Entry) -> tuple[Entry, Entry, tuple[str, ...]]:
    """The options that apply, and a note on each that does not. Raises ValueError."""
    notes = [
        f'"{printable(str(key), 60)}" is no option of a {what}, so it has no effect, as in kubectl'
        for what, entry, known in (("cluster", cluster, _CLUSTER), ("user", user, _USER))
        for key in entry
        if key not in known
    ]
    cluster, user = _typed(cluster, _CLUSTER), _typed(user, _USER)
    _refuse_conflicts(cluster, user)
    cluster["server"] = _server(cluster, user)
    if "proxy-url" in cluster:
        check_proxy(cluster["proxy-url"], '"proxy-url"')
    impersonation_headers(user)
    for option, why in list(_outranked(cluster["server"], user)):
        if user.pop(option, None) is not None:
            notes.append(f'"{option}" is not used, as in kubectl: {why}')
    _check_plugins(user)
    return cluster, user, tuple(notes)


def impersonation_headers(user: Entry) -> tuple[tuple[str, str], ...]:
    named = [("as", "User", user["as"])] if "as" in user else []
    named += [("as-uid", "Uid", user["as-uid"])] if "as-uid" in user else []
    named += [("as-groups", "Group", group) for group in user.get("as-groups", ())]
    for key, values in user.get("as-user-extra", {}).items():
        if not isinstance(values, list):
            raise ValueError('each value of "as-user-extra" must be a list')
        header = "Extra-" + quote(str(key), safe="!#$&'*+^`|")
        named += [("as-user-extra", header, value) for value in values]
    if named and "as" not in user:
        raise ValueError(f'"{named[0][0]}" needs "as"')
    for option, _, value in named:
        # A blank user would reach the API server as none, and we would act with our own rights.
        if not _is_text(value) or not str(value).strip() or not str(value).isprintable():
            raise ValueError(f'"{option}" must hold text on one line, and no blank name')
    return tuple((f"Impersonate-{header}", str(value)) for _, header, value in named)


def _is_text(value: object) -> bool:
    return type(value) in (str, int, float)


def _typed(entry: Entry, types: dict[str, type]) -> Entry:
    given = {}
    for option, wanted in types.items():
        value = entry.get(option)
        if value in (None, "", [], {}):
            continue
        if wanted is str and _is_text(value):
            value = str(value)
        if not isinstance(value, wanted):
            raise ValueError(f'"{option}" must be {_TYPE_NAMES[wanted]}')
        given[option] = value
    return given


def _refuse_conflicts(cluster: Entry, user: Entry) -> None:
    given = {option for option, value in (cluster | user).items() if value}
    has_certificate = not given.isdisjoint(_CERTIFICATE)
    pairs = [_CA, _CERTIFICATE, ("exec", "auth-provider"), *([_KEY] if has_certificate else [])]
    pairs += [(_INSECURE, ca) for ca in _CA]
    pairs += [(token, basic) for token in ("token", "tokenFile") for basic in _BASIC]
    for one, other in pairs:
        if {one, other} <= given:
            raise ValueError(f'"{one}" and "{other}" cannot go together; remove one')
    if has_certificate and given.isdisjoint(_KEY):
        raise ValueError('a client certificate needs "client-key" or "client-key-data"')


def _server(cluster: Entry, user: Entry) -> str:
    text = cluster.get("server", "").strip()
    if "://" not in text:
        # kubectl would speak plain HTTP, and pass over these.
        wants_tls = any((cluster | user).get(each) for each in (*_CA, *_CERTIFICATE, _INSECURE))
        text = f"{'https' if wants_tls else 'http'}://{text}"
    try:
        url = urlsplit(text)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError('"server" must be an http(s) URL, or HOST:PORT')
    if url.username is not None:
        raise ValueError('a name or password in "server" is not supported; put it under the user')
    return f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}"


def _outranked(server: str, user: Entry) -> Iterator[tuple[str, str]]:
    url = urlsplit(server)
    if url.scheme == "http" and not is_loopback(url.hostname or ""):
        yield from ((option, "the server has no TLS") for option in _CREDENTIALS)
    if not any(option in user for option in _CERTIFICATE):
        yield from ((option, "there is no client certificate") for option in _KEY)
    for loser, winners in (("exec", (*_IN_HEADER, *_CERTIFICATE)), ("auth-provider", _IN_HEADER)):
        yield from ((loser, f'"{winner}" comes first') for winner in winners if winner in user)


def _check_plugins(user: Entry) -> None:
    if provider := user.get("auth-provider"):
        name = printable(str(provider.get("name")), 60)
        if name not in ("oidc", "gcp"):
            raise ValueError(f'the "auth-provider" {name} is not supported; use an "exec" plugin')
        if not isinstance(provider.get("config") or {}, dict):
            raise ValueError('the "config" of "auth-provider" must be a mapping')
    if plugin := user.get("exec"):
        if "command" not in _typed(plugin, {"command": str, "args": list, "env": list}):
            raise ValueError('"exec" needs a "command"')
        if not all(isinstance(each, dict) and each.get("name") for each in plugin.get("env") or ()):
            raise ValueError('each entry of the "env" of "exec" needs a "name"')
