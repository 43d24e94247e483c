"""Fitting with no references, on the simulated members of benchmarks/agreement.py."""

import random
import runpy
from pathlib import Path

import pytest
from fitting.simulated import case_of, cases, knows, mean, panel

from folkmoot.testing import Scripted

benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "agreement.py")
Crowd, measure = benchmark["Crowd"], benchmark["measure"]


@pytest.mark.parametrize(
    ("choices", "accuracies"),
    [(2, [0.7] * 7), (2, [0.7] * 3), (2, [0.95] * 4), (2, [0.55] * 9), (4, [0.55, 0.75, 0.95]), (10, [0.6] * 5)],
)
def test_it_is_as_good_as_a_vote_and_as_sure_as_it_should_be(choices, accuracies):
    for score in measure(Crowd(choices, accuracies, seed=1), new=150, goals=("cheap", "best", 1.0)).values():
        assert score.gain > -0.01 and score.calibration_error < 0.08


def test_it_beats_a_vote_where_skill_differs():
    assert measure(Crowd(4, [0.95, 0.9, 0.55, 0.55, 0.55], seed=1), new=150, goals=["cheap"])["cheap"].gain > 0.02


def test_a_few_questions_do_not_talk_it_into_stopping_early():
    assert measure(Crowd(4, [0.55] * 7, seed=1), questions=50, new=150, goals=["cheap"])["cheap"].gain > -0.01


def test_a_copy_of_a_member_does_not_take_over():
    assert measure(Crowd(2, [0.7] * 7, seed=1, copied=1), new=150, goals=["best"])["best"].gain > -0.01


def test_where_mistakes_cluster_it_does_not_conclude_that_the_crowd_is_wrong():
    def erring(name):
        def reply(request):
            case = case_of(request)
            return f"Final answer: {case + (not knows(name, 0.2, case)) * random.Random(f'{case}{name}').randint(1, 2)}"

        return Scripted(name, reply, (1, 1))

    members, new = [erring(name) for name in "abcdefg"], cases(5000, 300)
    fitted = panel(members).fit(cases(0, 300, references=False), answer_type="number")
    assert mean(fitted.run(new), "correct") > mean(panel(members, "vote").run(new), "correct") - 0.03


def test_members_that_always_agree_can_be_fitted():
    crowd = Crowd(2, [0.9] * 3, seed=1)
    crowd.said[:] = crowd.said[:, :1]
    assert measure(crowd, questions=60, new=20, goals=["cheap"])["cheap"].gain == 0


def test_with_members_down_it_is_no_surer_than_the_rest_make_it():
    crowd, new = Crowd(2, [0.7] * 5, seed=1), range(300, 700)
    fitted = crowd.panel().fit(crowd.questions(range(300)), goal="best")
    crowd.down = {0, 1, 2}
    right, confidence, _ = crowd.run(fitted, new)
    assert confidence.max() < right.mean() and right.mean() > 0.65


@pytest.mark.parametrize(("choices", "members", "copied"), [(4, 4, 0.5), (10, 5, 0.7), (2, 6, 0.6)])
def test_a_member_that_often_repeats_another_is_not_taken_for_skilled(choices, members, copied):
    crowd = Crowd(choices, [0.75] * members, seed=2, copied=copied)
    score = measure(crowd, new=300, goals=["best"])["best"]
    assert score.gain > -0.01 and score.calibration_error < 0.08
