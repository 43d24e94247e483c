"""Picking one member from the question alone, by ridge regression on its words."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from folkmoot.fitting.evidence import Array, Evidence
from folkmoot.fitting.frontier import Offer, Outcome
from folkmoot.fitting.policy import Route
from folkmoot.fitting.training import rounded

_VOCABULARY = 400
_PENALTIES = (1.0, 3.0, 10.0, 30.0, 100.0, 1e6)
_LEAST_CHANCE = 0.02
_OUT_OF_THE_RUNNING = 1e3


class Plan(NamedTuple):
    members: list[int]
    handicap: Array  # for every candidate


def presence(vocabulary: Sequence[str], questions: Sequence[set[str]] | Array) -> Array:
    """Return a row for each question that marks its words, scaled so that a long question counts no more."""
    place = {word: at for at, word in enumerate(vocabulary)}
    marks = np.zeros((len(questions), len(place)))
    for row, words in zip(marks, questions, strict=True):
        row[[place[word] for word in words if word in place]] = 1
    return np.asarray(marks / np.sqrt(marks.sum(axis=1, keepdims=True) + 1))


def ranking(route: Route, words: set[str]) -> list[tuple[int, float]]:
    """Return each member with its chance of being right, the one to ask first."""
    known = sorted(words & route.words.keys())
    effects = np.array([route.words[word] for word in known]).reshape(len(known), len(route.accuracy))
    chances = route.accuracy + presence(known, [words])[0] @ effects
    order = np.argsort(np.array(route.handicap) - chances, kind="stable")
    return [(int(member), float(_bounded(chances)[member])) for member in order]


class Routes:
    """The menu of plans that ask one member."""

    def __init__(self, evidence: Evidence, prices: Array) -> None:
        fair = evidence.rows(evidence.fair)
        counts = Counter(word for words in fair.words for word in sorted(words))
        self._words = [word for word, count in counts.most_common(_VOCABULARY) if count > 2]
        marks, right = presence(self._words, fair.words), fair.right
        self._accuracy, usual = right.mean(axis=0), marks.mean(axis=0)
        # How hard a question is shows far more clearly than whom it suits, so each gets its own penalty.
        ease = (right - self._accuracy).mean(axis=1, keepdims=True)
        basis = np.linalg.svd(marks - usual, full_matrices=False)
        shared, own = _ridge(basis, ease), _ridge(basis, right - self._accuracy - ease)
        self._effects = shared[0] + own[0]
        self._base = self._accuracy - usual @ self._effects
        unseen = self._accuracy + shared[1] + own[1]
        alone = _OUT_OF_THE_RUNNING * (1 - np.eye(len(self._base)))
        self.offers = []
        for handicap in (*np.outer(prices, fair.costs.mean(axis=0)), *alone):
            picks = (unseen - handicap).argmax(axis=1)
            picked = np.arange(len(fair)), picks
            plan = Plan(np.unique(picks).tolist(), handicap)
            self.offers.append(Offer(plan, right[picked], float(fair.costs[picked].mean())))

    def finished(self, offer: Offer) -> Plan:
        plan: Plan = offer.plan
        return plan

    def play(self, plans: Sequence[Plan], evidence: Evidence) -> list[Outcome]:
        chances, right = self._base + presence(self._words, evidence.words) @ self._effects, evidence.right
        outcomes = []
        for members, handicap in plans:
            picks = np.array(members)[(chances - handicap)[:, members].argmax(axis=1)]
            picked, asked = (np.arange(len(picks)), picks), np.arange(len(handicap))[:, None] == picks
            chance = _bounded(chances[picked])[None]
            cost, backer = evidence.costs[picked], np.tile(picks, (len(evidence.votes), 1))
            outcomes.append(Outcome(right[picked][None], chance, cost, asked.any(axis=0), asked, backer))
        return outcomes

    def written(self, plan: Plan) -> tuple[list[int], dict[str, Any]]:
        others = [member for member in np.argsort(-self._accuracy).tolist() if member not in plan.members]
        spare = others[:1] if len(plan.members) == 1 else []
        members = plan.members + spare
        handicap = [*plan.handicap[plan.members], *[_OUT_OF_THE_RUNNING] * len(spare)]
        words = {word: rounded(effects) for word, effects in zip(self._words, self._effects[:, members], strict=True)}
        return members, {"route": Route(rounded(self._base[members]), rounded(np.array(handicap)), words)}


def _ridge(basis: tuple[Array, Array, Array], targets: Array) -> tuple[Array, Array]:
    """Return the weights, and each row's prediction from the other rows, at the penalty that makes those best."""
    left, sizes, right = basis
    projected = left.T @ targets
    fits = []
    for penalty in _PENALTIES:
        kept = sizes**2 / (sizes**2 + penalty)
        leverage = (left**2 @ kept)[:, None]
        unseen = ((left * kept) @ projected - leverage * targets) / (1 - leverage)
        fits.append(((right.T * (sizes / (sizes**2 + penalty))) @ projected, unseen))
    return min(fits, key=lambda fit: float(((fit[1] - targets) ** 2).sum()))


def _bounded(chances: Array) -> Array:
    return np.asarray(np.clip(chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE))
