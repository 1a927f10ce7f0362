"""Which requests a bulk approval takes, and why it leaves the others out."""

from joinwatch.model.audit import Verdict
from joinwatch.model.decisions import MAX_BULK
from joinwatch.model.requests import Kind
from joinwatch.web.presenters.candidates import Candidate


def split_for_approval(
    candidates: list[Candidate], off: dict[Kind, str | None]
) -> dict[str, object]:
    judged = [(candidate, _why_left_out(candidate, off)) for candidate in candidates]
    # The limit cuts those that need review first, so that they never crowd out the rest.
    possible = sorted(
        (candidate for candidate, why in judged if not why), key=lambda o: not o.one_click
    )
    return {
        "ready": [candidate for candidate in possible[:MAX_BULK] if candidate.one_click],
        "review": [candidate for candidate in possible[:MAX_BULK] if not candidate.one_click],
        "left_out": [(candidate, why) for candidate, why in judged if why],
        "beyond": max(0, len(possible) - MAX_BULK),
    }


def _why_left_out(candidate: Candidate, off: dict[Kind, str | None]) -> str | None:
    if candidate.summary.verdict is Verdict.BLOCKED or candidate.request.superseded:
        return candidate.summary.headline
    if candidate.summary.contested:
        return "It has a rival. Read both, and approve the right one on its own page."
    return off[candidate.request.kind]
