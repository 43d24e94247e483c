"""Which questions a comparison rests on: those that every side in it answered."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

Side = TypeVar("Side")


def comparable(answered: Mapping[frozenset[Side], int], *ranks: Iterable[Side]) -> set[Side]:
    """Return the sides that can be set side by side, given how many questions each set of sides answered.

    They join rank by rank, and within a rank those with most answers first. One that would cost the others over half
    of their questions stays out, so that a dead member does not leave nothing to compare.
    """

    def answers(side: Side) -> int:
        return sum(count for sides, count in answered.items() if side in sides)

    joined: set[Side] = set()
    for rank in ranks:
        for side in sorted(rank, key=answers, reverse=True):
            if (kept := answers(side)) and (not joined or 2 * kept >= sum(answered.values())):
                joined.add(side)
                answered = {sides: count for sides, count in answered.items() if side in sides}
    return joined


@dataclass
class Share:
    """So many out of so many, such as right answers out of questions."""

    count: float = 0
    of: int = 0

    def add(self, value: float) -> None:
        self.count, self.of = self.count + value, self.of + 1

    @property
    def value(self) -> float | None:
        """From 0 to 1, or None if there was nothing to count."""
        return self.count / self.of if self.of else None


@dataclass
class Scoreboard:
    """Running totals, kept apart by who answered, since only the end shows which questions count."""

    answered: Counter[frozenset[str]] = field(default_factory=Counter)
    _totals: dict[frozenset[str], dict[str, float]] = field(default_factory=dict)

    def add(self, sides: Iterable[str], figures: Mapping[str, float]) -> None:
        self.answered[key := frozenset(sides)] += 1
        totals = self._totals.setdefault(key, defaultdict(float))
        for name, value in figures.items():
            totals[name] += value

    def share(self, figure: str, sides: set[str]) -> Share:
        """Return a figure over the questions that all these sides answered."""
        keys = [key for key in self.answered if key >= sides]
        return Share(sum(self._totals[key][figure] for key in keys), sum(self.answered[key] for key in keys))
