from joinwatch.model.ledger import Action, Outcome
from joinwatch.web.presenters.entries import with_attributions
from tests.formats.history.chains import chain, rehashed


def entry(seq, names=None):
    return rehashed(
        chain(1)[0],
        seq=seq,
        node="w1",
        action=Action.ATTRIBUTION if names else Action.OUTSIDE_DECISION,
        outcome=Outcome.DONE if names else Outcome.APPROVED,
        evidence=f'{{"decision_seq": {names}}}' if names else "{}",
    )


def test_an_attribution_keeps_its_row_only_when_its_decision_is_on_another_page():
    rows = with_attributions(
        [entry(9, names=2), entry(8, names=6), entry(7), entry(6)], {6: entry(8, names=6)}
    )
    assert [(told.entry.seq, by and by.seq) for told, by in rows] == [(9, None), (7, None), (6, 8)]
