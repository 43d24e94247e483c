"""From evidence to a policy, with a forecast from questions that played no part in choosing it.

All of learning, the choice of a plan included, is repeated without each fifth of the questions and scored on it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from folkmoot.fitting.calibration import cuts_of, scales_of
from folkmoot.fitting.evidence import Array, Evidence
from folkmoot.fitting.frontier import Menu, Offer, Outcome, best_member, choose, choose_without_references, prices_of
from folkmoot.fitting.policy import Goal, Outlook, Point, Policy, Range, Talks

FOLDS = 5
_Z = 1.96
_UNSETTLED_BELOW = 0.8
_HELPS_BY = 1.28  # standard errors: one-sided, at 90%


@dataclass(frozen=True)
class Setting:
    """What fitting is told besides the evidence."""

    names: list[str]  # as the user sees them
    models: list[str]
    answer_type: str
    unit: Literal["usd", "tokens"]
    scored: bool
    notes: list[str]

    @property
    def has_best_member(self) -> bool:
        """Agreement cannot say how good the best member is, and one model's samples are all as good."""
        return self.scored and len(set(self.models)) > 1


class Trial(NamedTuple):
    """How a discussion method did on the disputed questions."""

    talks: Talks
    rows: Array
    right: Array
    cost: Array


class _Learned(NamedTuple):
    menu: Menu
    best: int
    unseen: Array

    def pick(self, goal: Goal, setting: Setting) -> Offer:
        offers = self.menu.offers
        if not setting.scored:
            return choose_without_references(offers, goal)
        return choose(offers, goal, offers[self.best - len(setting.names)] if setting.has_best_member else None)


class Study:
    """All that was learned from one set of replies. Any goal can be read off it."""

    def __init__(self, evidence: Evidence, setting: Setting, learner: Callable[[Evidence, Array], Menu]) -> None:
        self.evidence, self.setting, self._learner = evidence, setting, learner
        self._fair = evidence.rows(evidence.fair)
        self._prices = prices_of(self._fair.costs)
        self._fold = np.full(len(evidence), -1)
        self._fold[evidence.fair] = np.random.default_rng(0).permutation(len(self._fair)) % FOLDS
        self._whole = self._learn(FOLDS)

    def _learn(self, without: int) -> _Learned:
        seen = self.evidence.rows(self._fold != without)
        menu = self._learner(seen, self._prices)
        return _Learned(menu, best_member(seen.rows(seen.fair)), np.flatnonzero(self._fold == without))

    @cached_property
    def _folds(self) -> list[_Learned]:
        return [self._learn(fold) for fold in range(FOLDS)]

    def members(self, goal: Goal) -> list[int]:
        """Return the candidates that the policy for this goal seats, in its order."""
        menu = self._whole.menu
        return menu.written(menu.finished(self._whole.pick(goal, self.setting)))[0]

    def disputed(self, goal: Goal) -> Array:
        """Return the questions on which a discussion might help."""
        rows, held, _ = self._held_out(goal)
        return np.asarray(rows[~held.agreed & (held.chance < _UNSETTLED_BELOW)])

    def held_out_labels(self, goal: Goal) -> Iterator[tuple[int, float, list[str | None]]]:
        """Yield each fair question's row, the chance of its leading answer, and that answer's kind in each part."""
        rows, held, _ = self._held_out(goal)
        for row, chance, backers in zip(rows, held.chance, held.backer.T, strict=True):
            parts = zip(self.evidence.votes, backers, strict=True)
            yield row, chance, [votes.names[votes.kinds[row, backer]] or None for votes, backer in parts]

    def policy(self, goal: Goal, trial: Trial | None = None) -> Policy:
        setting, menu = self.setting, self._whole.menu
        plan = menu.finished(self._whole.pick(goal, setting))
        members, fields = menu.written(plan)
        seen = menu.play([plan], self._fair)[0]
        rows, held, optimism = self._held_out(goal)
        right, chance, cost = held.right, held.chance, seen.cost * optimism
        notes = [*setting.notes, *self._remarks(goal, seen)]
        talked = np.zeros(len(rows), bool)
        if trial:
            talked, right, chance, fields["talks"], note = self._with_talks(trial, goal, rows, right, chance)
            notes.append(note)
            if fields["talks"]:
                cost = cost + np.bincount(trial.rows, trial.cost, len(self.evidence))[self.evidence.fair]
        asked = [round(float(share), 4) for share in seen.asked[members].mean(axis=1)]
        outlook = Outlook(
            len(rows), setting.unit, _cost_range(cost), asked, _short(seen.agreed.mean()), self._singles()
        )
        if setting.scored:
            rival = np.concatenate([self.evidence.right[fold.unseen, fold.best] for fold in self._folds])
            accuracy, gain = _accuracy_range(right), _mean_range((right - rival)[self.evidence.rows(rows).comparable])
            outlook = replace(outlook, accuracy=accuracy, gain=gain, frontier=self._frontier())
            fields["scales"] = scales_of([votes.part for votes in self.evidence.votes], held)
            fields["cuts"] = cuts_of(fields["scales"][""], chance, right, as_they_are=talked)
        names = [setting.models[member] for member in members]
        return Policy(goal=goal, answer_type=setting.answer_type, members=names, notes=notes, outlook=outlook, **fields)

    def _held_out(self, goal: Goal) -> tuple[Array, Outcome, float]:
        """Return the fair rows, their outcomes, and how much dearer plans were there than where they were learned."""
        outcomes, promised = [], 0.0
        for fold in self._folds:
            plan = fold.menu.finished(fold.pick(goal, self.setting))
            whole = fold.menu.play([plan], self.evidence)[0]
            outcomes.append(Outcome(*(values[..., fold.unseen] for values in whole)))
            promised += np.delete(whole.cost, np.r_[fold.unseen, np.flatnonzero(self._fold < 0)]).mean() * len(
                fold.unseen
            )
        held = _joined(outcomes)
        return np.concatenate([fold.unseen for fold in self._folds]), held, float(held.cost.sum() / promised)

    def _with_talks(
        self, trial: Trial, goal: Goal, rows: Array, right: Array, chance: Array
    ) -> tuple[Array, Array, Array, Talks | None, str]:
        """Let the discussion answer in each fold where it helped in the others, and keep it if it helped in all."""
        after, extra = np.full(len(self.evidence), np.nan), np.zeros(len(self.evidence))
        after[trial.rows], extra[trial.rows] = trial.right, trial.cost
        after, extra, fold = after[rows], extra[rows], self._fold[rows]
        tried, gain = ~np.isnan(after), np.nan_to_num(after - right)
        offers, chosen = self._whole.menu.offers, self._whole.pick(goal, self.setting)
        price = next((p for p, offer in zip(self._prices, offers, strict=False) if offer is chosen), self._prices[0])
        affordable = not isinstance(goal, float) or chosen.cost + extra.mean() <= goal

        def helps(among: Array) -> bool:
            net = (gain - price * extra)[among].sum()
            return bool(affordable and net > _HELPS_BY * np.sqrt((gain[among] ** 2).sum()))

        kept = helps(tried)
        talked = tried & np.array([kept and helps(fold != other) for other in range(FOLDS)])[fold]
        accuracy = round(float((trial.right.sum() + 1) / (len(trial.right) + 2)), 4)
        talks = Talks(
            trial.talks.method, _UNSETTLED_BELOW, accuracy, round(float(tried.mean()), 4), trial.talks.options
        )
        fate = "the last step" if kept else "not shown to be worth its cost, and left out"
        note = (
            f"On {tried.sum():,} disputed questions, {talks.method} mended {(gain > 0).sum():,} answers and spoiled "
            f"{(gain < 0).sum():,}, so it is {fate}."
        )
        return talked, np.where(talked, after, right), np.where(talked, accuracy, chance), talks if kept else None, note

    def _remarks(self, goal: Goal, seen: Outcome) -> list[str]:
        used = np.flatnonzero(seen.asked.any(axis=1))
        remarks = []
        if isinstance(goal, float) and min(offer.cost for offer in self._whole.menu.offers) > goal:
            remarks.append("Nothing is as cheap as the goal, so this is the cheapest that there is.")
        elif len(used) == 1 and len(self.setting.names) > 1:
            remarks.append(f"No panel beats {self.setting.models[used[0]]} alone for this goal, so it answers alone.")
        return remarks

    def _singles(self) -> list[Point]:
        shared = self._fair.rows(self._fair.comparable)
        costs, accuracies = shared.costs.mean(axis=0), shared.right.mean(axis=0)
        order = np.lexsort((costs, -accuracies))
        return [Point(_short(costs[m]), _short(accuracies[m]), self.setting.names[m]) for m in order]

    def _frontier(self) -> list[Point]:
        """Return the held-out result at every fourth price. Dips stay, as hiding them would flatter the rest."""
        played = [
            fold.menu.play([o.plan for o in fold.menu.offers[: len(self._prices) : 4]], self.evidence.rows(fold.unseen))
            for fold in self._folds
        ]
        outcomes = sorted(map(_joined, zip(*played, strict=True)), key=lambda outcome: outcome.cost.mean())
        points: list[Point] = []
        for outcome in outcomes:
            if not points or outcome.cost.mean() > 1.15 * points[-1].cost:
                points.append(Point(_short(outcome.cost.mean()), _short(outcome.right.mean())))
        return points


def _joined(outcomes: Sequence[Outcome]) -> Outcome:
    return Outcome(*(np.concatenate(values, axis=-1) for values in zip(*outcomes, strict=True)))


def _short(value: float) -> float:
    return float(f"{value:.4g}")


def _mean_range(values: Array) -> Range:
    mean, reach = values.mean(), _Z * values.std() / np.sqrt(len(values))
    return Range(_short(mean), _short(mean - reach), _short(mean + reach))


# A later run is a sample too. For one of the same size, that doubles the variance.


def _accuracy_range(right: Array) -> Range:
    """Return Wilson's interval at half the sample size."""
    mean, slack = right.mean(), _Z**2 / (len(right) / 2)
    centre, reach = mean + slack / 2, np.sqrt(slack * mean * (1 - mean) + slack**2 / 4)
    return Range(_short(mean), _short((centre - reach) / (1 + slack)), _short((centre + reach) / (1 + slack)))


def _cost_range(costs: Array) -> Range:
    """Work on a log scale, since a few dear questions make up most of the cost."""
    mean = costs.mean()
    factor = np.exp(_Z * costs.std() / mean * np.sqrt(2 / len(costs)))
    return Range(_short(mean), _short(mean / factor), _short(mean * factor))
