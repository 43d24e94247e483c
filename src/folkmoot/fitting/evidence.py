"""Observations as arrays, with a row for each question and a column for each member."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from folkmoot.fitting.features import ABSENT, Split
from folkmoot.fitting.policy import Part

Array: TypeAlias = NDArray[Any]

_FEWEST_TO_COMPARE = 20


@dataclass(frozen=True)
class Votes:
    """One part's answers."""

    part: Part
    camps: Array
    kinds: Array  # places in `names`
    names: list[str]
    options: Array
    right: Array  # 1 or 0 by the reference, a probability by agreement, or NaN where it is not known
    skill: Array | None = None  # only with no references: each member's log-odds of being right

    @classmethod
    def of(cls, part: Part, splits: Sequence[Split], right: Array | None = None) -> "Votes":
        places = {"": 0}
        kinds = [[places.setdefault(s.kinds[c], len(places)) if c >= 0 else 0 for c in s.camps] for s in splits]
        camps, options = np.array([s.camps for s in splits]), np.array([s.options for s in splits])
        right = np.full(camps.shape, np.nan) if right is None else right
        return cls(part, camps, np.array(kinds), list(places), options, right)

    def rows(self, rows: Array) -> "Votes":
        return replace(self, **{name: getattr(self, name)[rows] for name in ("camps", "kinds", "options", "right")})

    @property
    def known(self) -> Array:
        return np.asarray(~np.isnan(self.right[:, 0]))


@dataclass(frozen=True)
class Evidence:
    votes: list[Votes]
    cues: Array  # a third axis holds the cues
    costs: Array
    words: Array  # a set for each question
    fair: Array  # the question is a fair draw, not one picked for being hard

    def __len__(self) -> int:
        return len(self.costs)

    def rows(self, rows: Array) -> "Evidence":
        votes = [votes.rows(rows) for votes in self.votes]
        return Evidence(votes, self.cues[rows], self.costs[rows], self.words[rows], self.fair[rows])

    @property
    def comparable(self) -> Array:
        """The questions on which no member failed, so that an outage is no defeat. If those are too few, all."""
        whole = (self.votes[0].camps != ABSENT).all(axis=1)
        return np.asarray(whole | (whole.sum() < _FEWEST_TO_COMPARE))

    @property
    def scored(self) -> bool:
        return self.votes[0].skill is None

    @property
    def right(self) -> Array:
        """Whether each member's whole answer is right. A part with no reference is not held against it."""
        return all_right(np.array([votes.right for votes in self.votes]))


def all_right(by_part: Array) -> Array:
    return np.asarray(np.nan_to_num(by_part, nan=1.0).prod(axis=0))
