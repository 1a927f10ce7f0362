"""The shape of a rule, and pattern pieces that rules share."""

import re
from functools import cache

from joinwatch.diagnosis.logs.wrapping import NAME
from joinwatch.model.causes import Cause
from joinwatch.model.value import Value

Q = "[\"']{0,2}"
NODE = rf"{Q}(?P<node>{NAME}){Q}"
REASON = r'(?P<reason>[^"{]{1,300})'
# Pulls, webhooks and etcd fail with the same TLS and network errors, which say nothing of a join.
OTHER_SERVICE = (
    r"/v2/|[Pp]ull(?:ing)? ?[Ii]mage|ImagePull|sandbox image|calling webhook|:(?:2379|2380)\b"
    r"|[Pp]robe failed"
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


class Rule(Value, frozen=True):
    cause: Cause
    word: str
    """The patterns run only on messages that hold this whole word, in any case."""
    patterns: tuple[str, ...]
    """All must be found. Their named groups are the facts. Every quantifier is bounded."""
    summary: str
    """A template. A sentence that needs a missing fact is left out."""
    unless: str | None = None
    about_host: bool = True
    """The machine that logs this is the node in trouble."""
    openshift: bool = False

    def facts(self, text: str) -> tuple[int, dict[str, str]] | None:
        """Where the first pattern starts and what all of them captured, if the rule applies."""
        matches = []
        for pattern in self.patterns:
            if not (match := _compiled(pattern).search(text)):
                return None
            matches.append(match)
        if self.unless and _compiled(self.unless).search(text):
            return None
        facts = {key: value for m in matches for key, value in m.groupdict().items() if value}
        if "credential" in facts and facts["credential"] == facts.get("node"):
            return None
        return matches[0].start(), facts
