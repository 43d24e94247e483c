"""`fit` with no references against a vote, on simulated members that err independently.

    python benchmarks/agreement.py [--seed 0] [--questions 300] [--choices 2 3 4 10]

The members are simulated, so this shows the estimator and not any model's accuracy. As their skill is known, an
answer is scored by its exact probability of being right given every member's reply, which removes most of the noise.
"""

import argparse
import math
import re
from itertools import product
from typing import NamedTuple

import numpy as np

import folkmoot as fm
from folkmoot.core import prompt_text
from folkmoot.testing import Scripted

LETTERS = "ABCDEFGHIJ"
MEMBERS = (3, 4, 5, 7, 9)
ACCURACIES = ((0.55, 0.55), (0.7, 0.7), (0.85, 0.85), (0.95, 0.95), (0.55, 0.7), (0.65, 0.85), (0.55, 0.95))
GOALS = ("cheap", "best")  # a goal in dollars is `best` wherever that is affordable
MOST_LOSS, MOST_CALIBRATION_ERROR = 0.01, 0.08


class Score(NamedTuple):
    gain: float  # over the vote
    calibration_error: float  # in 10 bins
    calls: float  # as a share of the vote's


class Crowd:
    """Members that are each right so often, and otherwise pick any wrong choice.

    On the share `copied` of the questions, the second repeats the first.
    """

    def __init__(self, choices, accuracies, seed, questions=2000, copied=0):
        dice = np.random.default_rng(seed)
        accuracies = dice.permutation(accuracies)
        truth, shape = dice.integers(choices, size=(questions, 1)), (questions, len(accuracies))
        wrong = (truth + dice.integers(1, choices, size=shape)) % choices
        self.said = np.where(dice.random(shape) < accuracies, truth, wrong)
        self._lengths = dice.integers(5, 60, size=shape)
        self.said[:, 1] = np.where(dice.random(questions) < copied, self.said[:, 0], self.said[:, 1])
        backs = self.said[:, :, None] == np.arange(choices)
        likely = np.where(backs, accuracies[:, None], (1 - accuracies[:, None]) / (choices - 1))
        likely[:, 1] = (1 - copied) * likely[:, 1] + copied * (self.said[:, :1] == self.said[:, 1:2])
        odds = likely.prod(axis=1)
        self._chances = odds / odds.sum(axis=1, keepdims=True)
        self._choices = [f"option {n}" for n in range(choices)]
        self.down = set()
        self.members = [self._member(seat) for seat in range(len(accuracies))]

    def _member(self, seat):
        def reply(request):
            if seat in self.down:
                raise fm.ModelError("down", "fatal")
            case = int(re.search(r"Case (\d+)", prompt_text(request.messages))[1])
            return f"{'So ' * self._lengths[case, seat]}\nFinal answer: {LETTERS[self.said[case, seat]]}"

        return Scripted(f"m{seat}", reply, (1, 1))

    def panel(self, method=None):
        return fm.Panel(self.members, method, store=":memory:", budget=math.inf)

    def questions(self, cases):
        return [{"question": f"Case {case}?", "choices": self._choices} for case in cases]

    def run(self, panel, cases):
        """Return each answer's probability of being right, its confidence and its calls."""
        rows = panel.run(self.questions(cases))
        right = self._chances[cases, [LETTERS.index(row["answer"]) for row in rows]]
        return right, *(np.array([row[name] for row in rows]) for name in ("confidence", "calls"))


def calibration_error(confidence, right):
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, right - confidence)).sum() / len(right)


def measure(crowd, questions=300, new=200, goals=GOALS):
    """Fit on so many questions, and score each goal on new ones."""
    fitted, cases = crowd.panel().fit(crowd.questions(range(questions))), range(questions, questions + new)
    vote, scores = crowd.run(crowd.panel("vote"), cases)[0].mean(), {}
    for goal in goals:
        right, confidence, calls = crowd.run(fitted.for_goal(goal), cases)
        scores[goal] = Score(
            right.mean() - vote, calibration_error(confidence, right), calls.mean() / len(crowd.members)
        )
    return scores


def sweep(choices, questions, seed):
    """Return a row of the table for each goal, and a line for each miss."""
    found, misses = [], []
    for members, (low, high) in product(MEMBERS, ACCURACIES):
        own_seed = seed, choices, members, round(100 * low), round(100 * high)
        found.append(measure(Crowd(choices, np.linspace(low, high, members), own_seed), questions))
        for goal, (gain, error, _) in found[-1].items():
            if gain < -MOST_LOSS or error >= MOST_CALIBRATION_ERROR:
                crowd = f"{choices} choices, {members} members, {low:.0%} to {high:.0%}"
                misses.append(f"{crowd}, {goal}: {100 * gain:+.1f} points, calibration error {error:.3f}")
    rows = []
    for goal in GOALS:
        gain, error, calls = np.array([scores[goal] for scores in found]).T
        cells = f"{100 * gain.mean():+.1f} | {100 * gain.min():+.1f} | {error.mean():.3f} | {error.max():.3f}"
        rows.append(f"| {choices} | {goal} | {cells} | {calls.mean():.2f}x |")
    return rows, misses


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--questions", type=int, default=300, help="how many to fit on, up to 1,800")
    parser.add_argument("--choices", type=int, nargs="+", default=(2, 3, 4, 10))
    options = parser.parse_args()
    print("| choices | goal | points against the vote | worst | calibration error | worst | calls |")
    print("|---" * 7 + "|")
    missed = []
    for choices in options.choices:
        rows, misses = sweep(choices, options.questions, options.seed)
        print(*rows, sep="\n", flush=True)
        missed += misses
    print(
        f"\nMissed the target, of {len(MEMBERS) * len(ACCURACIES)} panels for each number of choices:",
        *missed,
        sep="\n",
    )


if __name__ == "__main__":
    main()
