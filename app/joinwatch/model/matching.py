"""What text typed into search or a filter box matches. `store/matching.py` says the same in SQL."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from msgspec.structs import replace

from joinwatch.model.actors import EXPECTATION_PREFIX, RULE_PREFIX
from joinwatch.model.names import NODE_USER_PREFIX, canonical, could_be_ip, first_label
from joinwatch.model.value import Value

# Before a name, it asks for that name and no other.
EXACTLY = "="

_KINDS = (
    r"(?:nodes?|no|csrs?|certificatesigningrequests?|requests|leases?"
    r"|machines?|nodeclaims?|baremetalhosts?|bmh)"
)
_QUOTES = "\"'`\u2018\u2019\u201c\u201d"
_AROUND = _QUOTES + " \\,;()<>"
# As a log line has it: node="x", User \"x\", node=x.
_LABELLED = re.compile(rf"\w+(?:=| (?=\\?[{_QUOTES}]))(.+)")
_OBJECT_IN_PATH = re.compile(rf"(?:[a-z]+://[^/]*)?(?:/[^?#]*)?/{_KINDS}/([^/?#]+).*")
_HOST_OF_URL = re.compile(r"[a-z]+://(?:[^/?#]*@)?([^/?#]+).*")
_KIND_AND_NAME = re.compile(rf"{_KINDS}(?:\.[a-z0-9.-]+)?[/ ](.+)")
_WITH_PORT = re.compile(r"\[([^\]]+)\](?::\d+)?|([^:]+):\d{1,5}")
_SHOWN_PREFIXES = {
    "rule ": RULE_PREFIX,
    "program ": "program:",
    "expected join by ": EXPECTATION_PREFIX,
}


class Matcher(Value, frozen=True):
    """Matches a text that contains one of `parts` or is one of `names`. Both are in lower case.

    With neither, nothing was typed, and everything matches.
    """

    parts: tuple[str, ...] = ()
    names: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.parts or self.names)

    def matches(self, *texts: str | None) -> bool:
        for text in texts:
            if text:
                lowered = text.lower()
                if lowered in self.names:
                    return True
                for part in self.parts:
                    if part in lowered:
                        return True
        return not self

    def matches_whole(self, *texts: str) -> bool:
        return any(text.lower() in self.names or text.lower() in self.parts for text in texts)

    def or_named(self, names: Iterable[str]) -> "Matcher":
        more = {name.lower() for name in names if not self.matches(name)}
        return replace(self, names=self.names | more)


def name_matcher(typed: str) -> Matcher:
    """For a name or an address, which may have been pasted from a log, kubectl or a browser."""
    text = typed.strip().lower()
    if not text or _is_exact(text):
        return _exact(text)
    key = search_key(text)
    # A node can go by its short hostname, and a Machine is shown with its namespace.
    shorter = {key.rpartition("/")[2], key if could_be_ip(key) else first_label(key)}
    return Matcher(_parts(text, key), frozenset(shorter - {key, ""}))


def actor_matcher(typed: str) -> Matcher:
    """For a user, rule or program, as stored or as the pages word it.

    A user's name can look like a URL or end in what looks like a port, so neither is cut off.
    """
    text = typed.strip().lower()
    if not text or _is_exact(text):
        return _exact(text)
    key = _unwrapped(text)
    for shown, stored in _SHOWN_PREFIXES.items():
        if (worded := key.removeprefix("the ")).startswith(shown):
            return Matcher(_parts(key, stored + worded.removeprefix(shown)))
    return Matcher(_parts(text, key))


def search_key(text: str) -> str:
    """The name or address within pasted text, in its one spelling."""
    key = _unwrapped(text.strip().lower())
    if found := _OBJECT_IN_PATH.fullmatch(key) or _HOST_OF_URL.fullmatch(key):
        # A NUL or a line break that was percent-encoded is in no name.
        key = decoded.lower() if (decoded := unquote(found[1])).isprintable() else found[1]
    elif found := _KIND_AND_NAME.fullmatch(key):
        key = _unwrapped(found[1])
    key = key.removeprefix(NODE_USER_PREFIX) or key
    if found := _WITH_PORT.fullmatch(key):
        key = found[1] or found[2]
    return canonical(key) or key


def _unwrapped(text: str) -> str:
    found = _LABELLED.fullmatch(text)
    inner = (found[1] if found else text).lstrip(_AROUND)
    bare = inner.rstrip(_AROUND)
    # A colon or full stop after a closing quote belongs to the sentence around the name.
    if bare.rstrip(":.").endswith(tuple(_QUOTES)):
        bare = bare.rstrip(_AROUND + ":.")
    return bare or text


def _parts(text: str, key: str) -> tuple[str, ...]:
    """The text as typed always counts, in case a name really looks like that."""
    return (key,) if key in text else (key, text)


def _is_exact(text: str) -> bool:
    return text.startswith(EXACTLY) and text != EXACTLY


def _exact(text: str) -> Matcher:
    return Matcher(names=frozenset([text.removeprefix(EXACTLY).strip()] if text else []))
