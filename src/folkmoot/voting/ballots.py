"""Count ballots. Every kind comes down to points for candidates, which are numbered from 0."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

MOST_RANKED = 5


class Count(NamedTuple):
    scores: list[int]
    leaders: list[int]  # in the candidates' own order, so whoever lists them sets the tie rule

    @property
    def tie(self) -> bool:
        return len(self.leaders) > 1


def count(ballots: Iterable[Mapping[int, int]], candidates: int) -> Count:
    scores = [0] * candidates
    for ballot in ballots:
        for candidate, points in ballot.items():
            scores[candidate] += points
    most = max(scores, default=0)
    return Count(scores, [candidate for candidate, score in enumerate(scores) if score == most])


def approvals(approved: Iterable[int]) -> dict[int, int]:
    """One point each, however often a candidate is named."""
    return dict.fromkeys(approved, 1)


def borda(ranking: Sequence[int], members: int) -> dict[int, int]:
    """First place earns a point for each member, five at most, and each later place one less."""
    top = min(MOST_RANKED, members)
    return dict(zip(dict.fromkeys(ranking), range(top, 0, -1), strict=False))
