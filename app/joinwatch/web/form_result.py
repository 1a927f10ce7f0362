"""What came of a posted form. Every page shows it, from the `result` in its address."""

from datetime import datetime

import msgspec
from aiohttp import web

from joinwatch.model.decisions import Answer
from joinwatch.model.jobs import Standing, standing_of
from joinwatch.model.value import Value, now


class FormResult(Value, frozen=True):
    # The heading if it failed, such as "Nothing was changed."
    failure: str = ""
    message: str = ""
    # The page answers with this status, so that a script which posts forms still sees a refusal.
    status: int = 200
    # The fields to put back into the form.
    typed: dict[str, str] = msgspec.field(default_factory=dict)
    # Of a decision. A doubt in it is settled each time that the result is read.
    answer: Answer | None = None
    # Of any other change: the database may or may not have stored it.
    in_doubt: bool = False
    # JSON that the page itself reads.
    content: msgspec.Raw = msgspec.Raw(b"null")
    at: datetime = msgspec.field(default_factory=now)
    # The address names a result that is no longer kept.
    gone: bool = False

    @property
    def standing(self) -> Standing:
        if self.answer:
            return standing_of(self.answer)
        if self.in_doubt:
            return Standing.IN_DOUBT
        return Standing.REFUSED if self.failure else Standing.DONE


RESULT = web.RequestKey("form_result", FormResult)


def typed_before(request: web.Request) -> dict[str, str]:
    """What the person had typed into the form that led to this page."""
    return request[RESULT].typed if RESULT in request else {}
