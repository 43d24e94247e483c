"""What a learner offers, and which offer meets a goal."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from folkmoot.fitting.evidence import Array, Evidence, all_right
from folkmoot.fitting.policy import Goal

# The least gain that is believed, in standard errors: the cheapest of many plans that seem good enough is a lucky one.
_MARGIN = 0.25
_TOLERATED_WITHOUT_REFERENCES = 0.0002
# On fewer questions, one of the many plans tried may lose over a point and happen not to show it.
_FEWEST_TO_SHOW_NO_LOSS = 500


class Outcome(NamedTuple):
    """What a plan does on each question, which is the last axis."""

    right_by_part: Array
    chance_by_part: Array
    cost: Array
    agreed: Array
    asked: Array  # by member
    backer: Array  # by part: a member that gave the answer

    @property
    def right(self) -> Array:
        return all_right(self.right_by_part)

    @property
    def chance(self) -> Array:
        return np.asarray(self.chance_by_part.prod(axis=0))


class Offer(NamedTuple):
    """A plan, with how it did on the questions that it was learned from."""

    plan: Any
    worth: Array  # each question's chance of a right answer, as well as it can be told
    cost: float


class Menu(Protocol):
    offers: list[Offer]  # one for each price, then one for each member alone

    def finished(self, offer: Offer) -> Any:
        """Return the offer's plan as it will be run."""

    def play(self, plans: Sequence[Any], evidence: Evidence) -> list[Outcome]: ...

    def written(self, plan: Any) -> tuple[list[int], dict[str, Any]]:
        """Return the members that the plan needs, and the fields of the `Policy` that follows it."""


def prices_of(costs: Array, count: int = 57) -> Array:
    """Return rates of exchange between accuracy and cost, from next to nothing up to where only the cheapest pays."""
    typical = costs.mean(axis=0)
    return np.geomspace(2e-4 / typical.mean(), 0.1 / typical.min(), count)


def best_member(evidence: Evidence) -> int:
    """Return the most accurate member, and among equals the cheapest."""
    rows = evidence.comparable
    return int(np.lexsort((evidence.costs[rows].mean(axis=0), -evidence.right[rows].mean(axis=0)))[0])


def choose(offers: Sequence[Offer], goal: Goal, best_alone: Offer | None) -> Offer:
    """Without `best_alone` there is no member to match, so `cheap` matches the best of the offers."""
    if isinstance(goal, float):
        affordable = [offer for offer in offers if offer.cost <= goal]
        return max(affordable, key=_merit) if affordable else min(offers, key=lambda offer: offer.cost)
    if best_alone is None:
        least = max(offer.worth.mean() for offer in offers) - _TOLERATED_WITHOUT_REFERENCES
        good = [offer for offer in offers if offer.worth.mean() >= least]
    else:
        good = [offer for offer in offers if offer is best_alone or _matches(offer, best_alone)]
    if goal == "cheap":
        return min(good, key=lambda offer: offer.cost)
    # The first offer is learned with cost all but ignored. To pick among its near-equals would be to pick noise.
    return offers[0] if any(offer is offers[0] for offer in good) else max(good, key=_merit)


def choose_without_references(offers: Sequence[Offer], goal: Goal) -> Offer:
    """Take the first offer, which hears all who might matter, unless another is called for or shown to be as good."""
    first = offers[0]
    if isinstance(goal, float):
        return first if first.cost <= goal else choose(offers, goal, None)
    return choose(offers, goal, None) if goal == "cheap" and len(first.worth) >= _FEWEST_TO_SHOW_NO_LOSS else first


def _merit(offer: Offer) -> tuple[float, float]:
    return float(offer.worth.mean()), -offer.cost


def _matches(offer: Offer, rival: Offer) -> bool:
    gain = offer.worth - rival.worth
    return bool(gain.mean() >= _MARGIN * gain.std() / np.sqrt(len(gain)))
