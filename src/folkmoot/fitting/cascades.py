"""Whom to ask, in what order, and when to stop.

A plan is scored by the probability that the whole panel would give to its answers, not by the references. A lucky
streak of one member then moves the score only as far as it moves that member's shrunken weight.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from folkmoot.fitting.evidence import Array, Evidence, all_right
from folkmoot.fitting.frontier import Offer, Outcome, best_member
from folkmoot.fitting.policy import Belief, Step
from folkmoot.fitting.posterior import Candidates
from folkmoot.fitting.training import learn_belief

Order = tuple[int, ...]

_GO_ON = 2.0  # a bar that no margin reaches
_SHORTLIST = 9
_SEARCHED_PRICES = 8
_SEARCHED_QUESTIONS = 800
# What a seat must earn: this much accuracy, and this share of the plan's cost.
_SEAT_ACCURACY, _SEAT_COST = 1e-4, 0.01
_COST_OF_LESS_WAITING = 1.02
_LEAST_VARIANCE = 0.03
_SPARES = 2
_DOUBT_LEFT = 0.1  # of the best member's error rate
_DOUBT_LEFT_WITHOUT_REFERENCES = 0.01  # at most, so that stopping cannot lose a point to a vote


class Plan(NamedTuple):
    order: Order
    bars: tuple[float, ...]  # the margin at which to stop after each member; 0 after the last


class Stage(NamedTuple):
    """Where each question stands once certain members have spoken."""

    rows: Array  # of the leading answer, by part
    chance_by_part: Array
    margin: Array


class _Pause(NamedTuple):
    """What it takes to choose the bar at one stage."""

    worth: Array  # of stopping here
    fit: Array  # turns each question's gain from going on into a curve's coefficients
    totals: Array  # turns those into the total gain from each of the bars
    bars: Array


class Stages:
    def __init__(self, beliefs: Sequence[Belief], evidence: Evidence) -> None:
        self.evidence = evidence
        self.parts = [Candidates(b, votes, evidence.cues) for b, votes in zip(beliefs, evidence.votes, strict=True)]
        self._known: dict[Order, Stage] = {}

    def after(self, members: Order) -> Stage:
        if members not in self._known:
            leads = [part.lead(list(members)) for part in self.parts]
            rows, chances, margins = map(np.array, zip(*leads, strict=True))
            self._known[members] = Stage(rows, chances, margins.prod(axis=0))
        return self._known[members]

    def walk(self, plan: Plan) -> tuple[Array, Array, Array]:
        """Return the rows at which a plan ends, their probabilities, and whom it asks."""
        going = np.ones(len(self.evidence), bool)
        rows, chances = np.zeros((len(self.parts), len(going)), int), np.zeros((len(self.parts), len(going)))
        asked = np.zeros(self.evidence.costs.shape[::-1], bool)
        for count, (member, bar) in enumerate(zip(*plan, strict=True), 1):
            asked[member] = going
            if bar < _GO_ON:
                stage = self.after(plan.order[:count])
                rows, chances = np.where(going, stage.rows, rows), np.where(going, stage.chance_by_part, chances)
                going = going & (stage.margin < bar)
        return rows, chances, asked

    def cost(self, asked: Array) -> Array:
        return np.asarray((asked.T * self.evidence.costs).sum(axis=1))

    def right(self, rows: Array) -> Array:
        return np.array([part.right[row] for part, row in zip(self.parts, rows, strict=True)])

    def play(self, plan: Plan) -> Outcome:
        rows, chances, asked = self.walk(plan)
        backed = [(part.backs[:, row] > 0) & ~part.is_none[row] for part, row in zip(self.parts, rows, strict=True)]
        agreed, backer = (np.array(backed) | ~asked).all(axis=(0, 1)), np.argmax(backed, axis=1)
        return Outcome(self.right(rows), chances, self.cost(asked), agreed, asked, backer)


class Stopper(Stages):
    """Finds when to stop, for many prices at once."""

    def __init__(self, beliefs: Sequence[Belief], evidence: Evidence) -> None:
        super().__init__(beliefs, evidence)
        self._hindsight = [part.chances(list(range(evidence.costs.shape[1]))) for part in self.parts]
        self._costs = np.ascontiguousarray(evidence.costs.T, np.float32)
        self._ranked: dict[Order, _Pause] = {}

    def worth(self, rows: Sequence[Array] | Array) -> Array:
        return np.asarray(np.prod([chance[row] for chance, row in zip(self._hindsight, rows, strict=True)], axis=0))

    def solve(self, order: Order, prices: Array) -> tuple[Array, Array]:
        """Return each price's accuracy net of cost, and its bars, by induction from the last member back."""
        prices = prices.astype(np.float32)[:, None]
        value = self._rank(order)[0] + 0 * prices
        bars = np.zeros((len(order), len(prices)), np.float32)
        for count in range(len(order) - 1, 0, -1):
            stop, fit, running_total, possible_bars = self._rank(order[:count])
            go_on = value - prices * self._costs[order[count]]
            gains = (go_on - stop) @ fit @ running_total
            bars[count - 1] = possible_bars[gains.argmax(axis=1)] * (gains.max(axis=1) > 0)
            value = np.where(self.after(order[:count]).margin < bars[count - 1, :, None], go_on, stop)
        seats = len(order) * (_SEAT_ACCURACY + _SEAT_COST * prices[:, 0] * self._costs[list(order)].mean(axis=1).min())
        return value.mean(axis=1) - prices[:, 0] * self._costs[order[0]].mean() - seats, bars.T

    def _rank(self, members: Order) -> _Pause:
        if members not in self._ranked:
            stage = self.after(members)
            order = stage.margin.argsort()
            ranked = stage.margin[order]
            # A bar lies midway to the next value. Short replies give few values, and one that hugged would be brittle.
            bars = (ranked + np.append(ranked, 1)[np.searchsorted(ranked, ranked + 1e-3)] + 1e-3) / 2
            bars[int(0.98 * len(bars)) :] = _GO_ON  # so few would stop that it is not worth the wait
            # A few questions make all of the gain from going on, and a bar set among them would follow their luck.
            # So the gain is taken from a parabola in the doubt left. Its variance grows with that doubt.
            curve = np.vander(1 - stage.margin, 3)
            weighted = curve.T / (_LEAST_VARIANCE + curve[:, 1])
            fit = np.linalg.solve(weighted @ curve + 1e-3 * np.eye(3), weighted).T
            totals = curve[order].cumsum(axis=0, dtype=np.float32).T
            self._ranked[members] = _Pause(self.worth(stage.rows), fit.astype(np.float32), totals, bars)
        return self._ranked[members]


class Cascades:
    """The menu of plans that ask members in turn."""

    def __init__(self, evidence: Evidence, prices: Array) -> None:
        self._beliefs = [learn_belief(votes, evidence.cues) for votes in evidence.votes]
        self._fair = fair = evidence.rows(evidence.fair)
        self._stopper = Stopper(self._beliefs, fair)
        cost_of_right = fair.costs.mean(axis=0) / (fair.right.mean(axis=0) + 0.01)
        self._everyone: Order = tuple(np.argsort(cost_of_right, kind="stable").tolist())
        members = range(fair.costs.shape[1])
        solved = {order: self._stopper.solve(order, prices) for order in self._orders(prices)}
        plans = [self._thorough(prices[:1])]
        for at in range(1, len(prices)):
            order = max(solved, key=lambda order: solved[order][0][at])
            bars = [round(float(bar), 4) for bar in solved[order][1][at]]
            reached = bars.index(0) + 1
            plans.append(Plan(order[:reached], tuple(bars[:reached])))
        self.offers = [self._offer(plan) for plan in plans + [Plan((member,), (0.0,)) for member in members]]

    def _thorough(self, price: Array) -> Plan:
        """Return the plan that spares no cost. The few questions that a late member saves are too rare to learn
        bars from, so it goes on through everyone until little doubt is left."""
        doubt = _DOUBT_LEFT * (1 - self._fair.right.mean(axis=0).max())
        least = 1 - (doubt if self._fair.scored else min(doubt, _DOUBT_LEFT_WITHOUT_REFERENCES))
        bars = np.maximum(self._stopper.solve(self._everyone, price)[1][0], least)
        return Plan(self._everyone, (*(round(float(bar), 4) for bar in bars[:-1]), 0.0))

    def _orders(self, prices: Array) -> list[Order]:
        """Return the best orders that adding or dropping one member at a time can find. The cheap speak first."""
        fair, stopper = self._fair, self._stopper
        if len(fair) > _SEARCHED_QUESTIONS:
            stopper = Stopper(self._beliefs, fair.rows(np.linspace(0, len(fair) - 1, _SEARCHED_QUESTIONS).astype(int)))
        accuracy, cost = fair.right.mean(axis=0), fair.costs.mean(axis=0)
        outclassed_by = ((cost[:, None] < cost) & (accuracy[:, None] > accuracy)).sum(axis=0)
        shortlist = set(np.lexsort((-accuracy, outclassed_by))[:_SHORTLIST].tolist())
        by_accuracy = np.argsort(-accuracy).tolist()

        def ordered(members: set[int]) -> Order:
            return tuple(member for member in self._everyone if member in members)

        searched = prices[np.linspace(0, len(prices) - 1, _SEARCHED_PRICES).astype(int)]
        starts = [ordered(shortlist), *((member,) for member in sorted(shortlist))]
        values = {order: stopper.solve(order, searched)[0] for order in starts}
        leaders: list[Order] = []
        for at in reversed(range(len(searched))):
            while (leader := max(values, key=lambda order: values[order][at])) not in leaders:
                leaders.append(leader)
                for order in (ordered(set(leader) ^ {member}) for member in sorted(shortlist)):
                    if order and order not in values:
                        values[order] = stopper.solve(order, searched)[0]
        widest = [ordered(shortlist | set(by_accuracy[: len(cost) * thirds // 3])) for thirds in (1, 2, 3)]
        return list(dict.fromkeys([*leaders, *starts[1:], *widest]))

    def _offer(self, plan: Plan) -> Offer:
        rows, chances, asked = self._stopper.walk(plan)
        worth = self._stopper.worth(rows)
        if self._fair.scored:  # the references count for half, so that a wrong belief cannot vouch for itself
            worth = (worth + all_right(self._stopper.right(rows))) / 2
        else:  # a plan that stops in doubt, and happened never to be overturned, is lucky and not safe
            worth = min(worth, chances.prod(axis=0), key=np.mean)
        return Offer(plan, worth, float(self._stopper.cost(asked).mean()))

    def finished(self, offer: Offer) -> Plan:
        """Drop the pauses that save next to nothing, so that those members are asked at once."""
        plan: Plan = offer.plan
        for at in range(len(plan.order) - 1):
            quicker = Plan(plan.order, (*plan.bars[:at], _GO_ON, *plan.bars[at + 1 :]))
            if self._offer(quicker).cost <= offer.cost * _COST_OF_LESS_WAITING:
                plan = quicker
        return plan

    def play(self, plans: Sequence[Plan], evidence: Evidence) -> list[Outcome]:
        return list(map(Stages(self._beliefs, evidence).play, plans))

    def written(self, plan: Plan) -> tuple[list[int], dict[str, Any]]:
        steps: list[Step] = []
        together = []
        for place, bar in enumerate(plan.bars):
            together.append(place)
            if bar < _GO_ON:
                steps.append(Step(together, bar))
                together = []
        members = [*plan.order, *self._spares(plan.order)]
        beliefs = [belief.among(members) for belief in self._beliefs]
        return members, {"steps": steps, "spares": list(range(len(plan.order), len(members))), "beliefs": beliefs}

    def _spares(self, order: Order) -> list[int]:
        """Return the most accurate of the rest that cost no more than the user is ready for, or else the cheapest."""
        accuracy, cost = self._fair.right.mean(axis=0), self._fair.costs.mean(axis=0)
        rest = [member for member in np.argsort(-accuracy).tolist() if member not in order]
        ceiling = cost[[*order, best_member(self._fair)]].max()
        return [m for m in rest if cost[m] <= ceiling][:_SPARES] or sorted(rest, key=lambda m: cost[m])[:1]
