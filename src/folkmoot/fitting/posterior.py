"""The probability of each answer given, after any subset of the members has spoken."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from folkmoot.core import Answer
from folkmoot.fitting.evidence import Array, Votes
from folkmoot.fitting.features import ABSENT, Observation, Split
from folkmoot.fitting.policy import Belief, Voice
from folkmoot.fitting.regression import softmax

# Each sum over an answer's backers enters at two rates of growth, so that the fit can find how quickly further
# voices stop being news.
FEATURES = (
    *("backers", "share", "log backers", "alone", "skill", "skill share", "cues", "mean cues", "strongest"),
    *("odds share", "strongest share", "most skilled share", "alike", "kind"),
    *("none", "none: few", "none: log asked", "none: mean skill", "none: cues", "none: mean cues"),
    *("none: strongest", "none: answers"),
)
_OF_AN_ANSWER = FEATURES.index("none")
_MOST_SPREADS = 3
_TINY = np.float32(1e-30)


class Lead(NamedTuple):
    row: Array
    chance: Array  # 0 where no answer was given
    margin: Array  # by how much that passes the chance of the next answer given


def standardised(voices: Sequence[Voice], cues: Array) -> Array:
    usual, spread = np.array([voice.usual for voice in voices]), np.array([voice.spread for voice in voices])
    return np.asarray(np.clip((cues - usual) / spread, -_MOST_SPREADS, _MOST_SPREADS))


class Candidates:
    """A run of rows for each question: first "none of them", which all who spoke count toward, then each answer."""

    def __init__(self, belief: Belief, votes: Votes, cues: Array) -> None:
        sizes = np.maximum(votes.camps.max(axis=1), -1) + 2
        self.starts = np.cumsum(sizes) - sizes
        self.question = question = np.repeat(np.arange(len(sizes)), sizes)
        self.camp = np.arange(len(question)) - self.starts[question] - 1
        self.is_none = self.camp < 0
        camps = votes.camps[question].T
        self.backs = np.ascontiguousarray(np.where(self.is_none, camps != ABSENT, camps == self.camp), np.float32)
        backer = self.backs.argmax(axis=0)
        self.right = np.where(self.is_none, 0 * votes.right[question, 0], votes.right[question, backer])
        self._options = votes.options
        self._kind = np.array([belief.kinds.get(name, 0.0) for name in votes.names])[votes.kinds[question, backer]]
        self._sums = self._contributions(belief.voices, votes, cues)
        self._alike = np.zeros((len(belief.voices),) * 2, np.float32)
        for a, b, excess in belief.alike:
            self._alike[a, b] = excess
        self._weights = np.array([belief.weights.get(name, 0.0) for name in FEATURES], np.float32)
        self._trust = np.array([voice.trust for voice in belief.voices], np.float32)

    def _contributions(self, voices: Sequence[Voice], votes: Votes, cues: Array) -> Array:
        """Return what each member adds to each of the sums that `features` takes, in each row."""
        skill = np.array([voice.skill for voice in voices])
        cued = (standardised(voices, cues) * np.array([voice.effect for voice in voices])).sum(axis=2)
        by_kind = np.array([[voice.kinds.get(name, 0.0) for name in votes.names] for voice in voices])
        cued += by_kind[np.arange(len(voices)), votes.kinds]
        odds, skill = np.exp(np.clip(skill + cued, -8, 4)), skill + np.zeros_like(cued)
        # Cubed odds are a smooth stand-in for the largest, and unlike a maximum they add up.
        each = np.array([np.ones_like(cued), skill, cued, odds, odds**3, np.exp(3 * skill)], np.float32)
        return np.ascontiguousarray(each.transpose(2, 0, 1)[:, :, self.question] * self.backs[:, None, :])

    def features(self, members: list[int]) -> tuple[Array, Array, Array]:
        """Return the `FEATURES` of every row, each member's weighted backing of it, and which rows are in play."""
        count, skill, cued, odds, cubed, skill_cubed = self._sums[members].sum(axis=0)
        backs, total = self.backs[members], self.starts[self.question]
        given = (count > 0) & ~self.is_none
        answers = np.add.reduceat(given, self.starts, dtype=np.float32)
        backers = np.maximum(count, 1)
        asked = backers[total]
        few, log_backers, mean_cued = 1 / np.sqrt(asked), np.log(backers), cued / backers
        strongest = np.log(cubed + (count == 0)) / 3
        alike = (self._alike[members][:, members] @ backs * backs).sum(axis=0) / backers
        shares = [part / (part[total] + _TINY) for part in (odds, cubed, skill_cubed)]
        of_answer = [count * few, count / asked, log_backers, count == 1, skill * few, skill / asked, cued * few]
        of_answer += [mean_cued, strongest, *shares, alike, self._kind]
        of_none = [self.is_none, few, log_backers, skill / backers, cued * few, mean_cued, strongest]
        of_none += [answers[self.question] * few]
        features = np.array(of_answer + of_none, np.float32)
        features[:_OF_AN_ANSWER] *= given
        features[_OF_AN_ANSWER:] *= self.is_none
        in_play = given.copy()
        in_play[self.starts] = (self._options == 0) | (answers < self._options)
        return features, backs * (given * few), in_play

    def chances(self, members: list[int]) -> Array:
        """Return the probability of each answer. That of "none of them" is left as 0."""
        features, backing, in_play = self.features(members)
        scores = np.where(in_play, self._weights @ features + self._trust[members] @ backing, -np.inf)
        return np.asarray(softmax(scores, self.starts, self.question) * ~self.is_none)

    def lead(self, members: list[int]) -> Lead:
        chances = self.chances(members)
        highest = np.maximum.reduceat(chances, self.starts)
        rows = np.where(chances == highest[self.question], np.arange(len(chances)), len(chances))
        leader = np.minimum.reduceat(rows, self.starts)
        chances[leader] = 0
        return Lead(leader, highest, highest - np.maximum.reduceat(chances, self.starts))


def weigh(beliefs: Sequence[Belief], seen: Observation) -> list[tuple[Answer | None, float, float]]:
    """Return the likeliest answer to each part of one question, its probability, and its margin over the next.

    So that no failure makes an answer look surer, the probability is at most what dissent in its place would leave.
    """
    leaders: list[tuple[Answer | None, float, float]] = []
    for belief, split in zip(beliefs, seen.splits, strict=True):
        candidates = Candidates(belief, Votes.of(belief.part, [split]), np.array([seen.cues]))
        (row,), (chance,), (margin,) = candidates.lead(list(range(len(belief.voices))))
        if row and ABSENT in split.camps:
            chance = min(chance, _chance_against_the_absent(belief, split, seen.cues, row - 1))
        leaders.append((split.answers[row - 1] if row else None, float(chance), float(margin)))
    return leaders


def _chance_against_the_absent(belief: Belief, split: Split, cues: Sequence[Sequence[float]], leader: int) -> float:
    """Return the least probability of an answer, had all who failed given one other answer in their usual manner."""
    given = len(split.answers)
    rivals = [(camp, "") for camp in range(given) if camp != leader]
    if given != split.options:
        known = {"", *belief.kinds, *(kind for voice in belief.voices for kind in voice.kinds)}
        rivals += [(given, kind) for kind in sorted(known - set(split.kinds) | {""})]
    splits = [
        split._replace(camps=[rival if camp == ABSENT else camp for camp in split.camps], kinds=[*split.kinds, kind])
        for rival, kind in rivals
    ]
    usual = [v.usual if camp == ABSENT else own for v, camp, own in zip(belief.voices, split.camps, cues, strict=True)]
    candidates = Candidates(belief, Votes.of(belief.part, splits), np.array([usual] * len(splits)))
    return float(candidates.chances(list(range(len(usual))))[candidates.camp == leader].min())
