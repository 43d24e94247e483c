"""No tally depends on the order of its ballots, apart from the tie rule."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.core import Field, Form
from folkmoot.voting import camps, plurality
from folkmoot.voting.ballots import approvals, borda, count

CANDIDATES = 6
ONE = st.integers(0, CANDIDATES - 1)
BALLOTS = {
    "simple": ONE.map(lambda pick: approvals([pick])),
    "approval": st.lists(ONE).map(approvals),
    "cumulative": st.lists(ONE, min_size=10, max_size=10).map(lambda points: {c: points.count(c) for c in points}),
    "ranked": st.lists(ONE).map(lambda ranking: borda(ranking, CANDIDATES)),
}
NUMBER = Form(answer_type="number")
NUMBERS = st.sampled_from(["1", "2", "3", None])
FORMS = {
    "number": (NUMBER, NUMBERS),
    "labels": (
        Form(answer_type="labels", choices=("x", "y")),
        st.sampled_from([[], ["x"], ["y"], ["x", "y"], None]),
    ),
    "fields": (
        Form(answer_type="fields", fields=tuple(Field(name=name, answer_type="number") for name in "xy")),
        st.none() | st.fixed_dictionaries({"x": NUMBERS, "y": NUMBERS}),
    ),
}


def histories(answers):
    return st.integers(1, 6).flatmap(
        lambda n: st.lists(st.fixed_dictionaries(dict.fromkeys(range(n), answers)), min_size=1, max_size=3)
    )


@pytest.mark.parametrize("kind", BALLOTS)
@given(data=st.data())
def test_a_count_ignores_the_order_of_ballots_and_of_candidates(kind, data):
    ballots = data.draw(st.lists(BALLOTS[kind], max_size=8))
    counted = count(ballots, CANDIDATES)
    assert count(data.draw(st.permutations(ballots)), CANDIDATES) == counted
    moved = data.draw(st.permutations(range(CANDIDATES)))
    renumbered = count([{moved[c]: points for c, points in ballot.items()} for ballot in ballots], CANDIDATES)
    assert renumbered.leaders == sorted(moved[leader] for leader in counted.leaders)


@pytest.mark.parametrize("kind", FORMS)
@given(data=st.data())
def test_plurality_ignores_arrival_order_and_seats_matter_only_in_a_tie(kind, data):
    form, answers = FORMS[kind]
    history = data.draw(histories(answers))
    order = data.draw(st.permutations(list(history[0])))
    lead = plurality(form, history)
    assert plurality(form, [{seat: past[seat] for seat in order} for past in history]) == lead
    reseated = plurality(form, [{order[seat]: answer for seat, answer in past.items()} for past in history])
    assert (reseated.share, reseated.tie) == (lead.share, lead.tie)
    assert lead.tie or reseated.answer == lead.answer


@given(histories(NUMBERS))
def test_ties_go_to_earlier_backing_and_then_to_the_lowest_seat(history):
    def standing(answer):
        backers = [list(past.values()).count(answer) for past in reversed(history)]
        return backers, -min(seat for seat, held in history[-1].items() if held == answer)

    expected = sorted(set(history[-1].values()) - {None}, key=standing, reverse=True)
    assert [camp.answer for camp in camps(NUMBER, history)] == expected


def test_borda_gives_a_point_a_member_up_to_five_and_counts_a_repeat_once():
    assert borda([2, 2, 0], 3) == {2: 3, 0: 2}
    assert borda(range(7), 7) == {0: 5, 1: 4, 2: 3, 3: 2, 4: 1}
