"""Who is likely to be right, from agreement alone.

Source: Dawid and Skene, "Maximum Likelihood Estimation of Observer Error-Rates Using the EM Algorithm" (1979).

Agreement fits many accounts about as well, among them that one member is always right. So this starts from the
account behind a vote: members are equally skilled, better than a guess, and err independently. It allows that they
differ in skill, or that they err together, only where the replies are strong evidence of it. Erring together means
that each question has a difficulty, and that a wrong answer draws more backers the more it has, as in Pólya's urn.
A member that often repeats another makes both look skilled, so that is weighed as an account of its own.
"""

import math
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from folkmoot.fitting.echoes import closest_pairs, originals_of
from folkmoot.fitting.evidence import Array, Votes
from folkmoot.fitting.features import ABSENT
from folkmoot.fitting.regression import minimise, sigmoid

_STRONG_EVIDENCE = math.log(1000)  # a Bayes factor; at 100, chance alone now and then crowns one of three members
_EASE, _EASE_WEIGHTS = np.polynomial.hermite_e.hermegauss(11)  # points that stand in for a normal distribution
# Each prior is a mean and a standard deviation. Knowledge is the log-odds of being right otherwise than by a guess.
_COMMON_KNOWLEDGE, _OWN_KNOWLEDGE, _DIFFICULTY, _LOG_SCATTER = (0, 1.5), (0, 1.5), (1.5, 1), (1, 2)
_ECHO = (0, 1.5)  # the log-odds that a member repeats another
_NONE, _EVEN_SCATTER = (0, 0), (12, 0)  # held at no effect, and at mistakes that never draw backers
_LEAST_WEIGHT = 0.05  # of one more backer, in log-odds
_RULED_OUT = 1e12  # a loss that no account has
_STEP = 1e-3  # over which a slope is taken


class _Account(NamedTuple):
    """How members come to be right or wrong, as far as their agreement shows it."""

    skill: Array  # each member's log-odds of being right on a middling question
    difficulty: float  # the standard deviation of those log-odds over questions
    log_scatter: float  # how readily a wrong reply gives a new answer
    echo: float  # the log-odds that the second of a pair, where there is one, repeats the first


def judged_by_agreement(votes: Votes) -> Votes:
    """Return the votes with each member's skill, and each reply's probability of being right."""
    originals, original = np.unique(originals_of(votes, _guess(votes.options)), return_inverse=True)
    camps, fits = votes.camps[:, originals], []
    for pair in [(), *closest_pairs(camps)]:
        truths = _Truths(camps, votes.options, pair)
        # Where all err together, the closest pair is seldom an echo, and to treat it as one lost on recorded replies.
        kinds = product((False, True), (False,) if pair else (False, True))
        fits += [(*truths.fit(unequal, together), pair) for unequal, together in kinds]
    _, account, pair = max(fits, key=lambda fit: fit[0])
    account = account._replace(skill=account.skill[original])
    truths = _Truths(votes.camps, votes.options, tuple(originals[list(pair)]))
    return replace(votes, right=truths.likely_right(account), skill=account.skill)


def _guess(options: Array) -> float:
    """Return the chance that a guess is right."""
    return float(np.mean((options > 0) / np.maximum(options, 2)))


class _Truths:
    """A row for each thing that may be true of a question: that no answer given is right, or that one of them is.

    Where the `pair` agree, the question is two cases: one as it stands, and one in which the second had no say.
    """

    def __init__(self, said: Array, options: Array, pair: tuple[int, ...]) -> None:
        self._pair, self._guess = pair, _guess(options)
        first, second = said[:, pair].T if pair else np.full((2, len(said)), ABSENT)
        could_echo = (first >= 0) & (second >= 0)
        question = np.repeat(np.arange(len(said)), 1 + (could_echo & (first == second)))
        self._could_echo, self._echoed = could_echo[question], np.diff(question, prepend=-1) == 0
        camps, options = said[question], options[question]
        camps[np.ix_(self._echoed, pair[1:])] = ABSENT
        answers = np.arange(camps.max() + 1)
        given = (camps[:, None] == answers[:, None]).any(axis=2)
        not_given = np.where(options > 0, options - given.sum(axis=1), 1)
        self._case, place = np.nonzero(np.column_stack([not_given > 0, given]))
        self._starts = np.unique(self._case, return_index=True)[1]
        self._spoke = 1.0 * (camps >= 0)
        self._backs = (camps[self._case] == place[:, None] - 1) * self._spoke[self._case]
        self._backers = self._backs.sum(axis=1).astype(int)
        self._wrong = self._spoke.sum(axis=1).astype(int)[self._case] - self._backers
        self._log_ways = np.log(np.where(place == 0, not_given[self._case], 1))
        self._options = options[self._case]
        self._question, self._first_cases = question[self._case], np.flatnonzero(~self._echoed)
        self._first_rows = self._starts[self._first_cases]
        self._says = (said[self._question] == place[:, None] - 1) & (said[self._question] >= 0)

    def _by_case(self, values: Array) -> Array:
        return np.asarray(np.add.reduceat(values, self._starts))

    def _by_question(self, values: Array) -> Array:
        return np.asarray(np.add.reduceat(values, self._first_rows))

    def likely_right(self, account: _Account) -> Array:
        return self._by_question(self._says * self._posterior(account)[1].sum(axis=1, keepdims=True))

    def fit(self, unequal: bool, together: bool) -> tuple[float, _Account]:
        """Return the log of the evidence for this kind of account, by Laplace's method, and its likeliest one."""
        own = [_OWN_KNOWLEDGE if unequal else _NONE] * self._spoke.shape[1]
        # Where answers are open, nothing says beforehand how often two wrong ones are the same.
        scatter = _LOG_SCATTER if together or not self._options.all() else _EVEN_SCATTER
        priors = [_COMMON_KNOWLEDGE, *own, _DIFFICULTY if together else _NONE, scatter, _ECHO if self._pair else _NONE]
        mean, spread = np.array(priors, float).T

        def account(weights: Array) -> _Account:
            values = mean + spread * weights
            odds = (self._guess + np.exp(values[0] + values[1:-3])) / (1 - self._guess)
            return _Account(np.log(odds), *values[-3:])

        def loss(weights: Array) -> float:
            return -self._posterior(account(weights))[0]

        def loss_if_sound(weights: Array) -> float:
            return loss(weights) if self._backers_count(account(weights)) else _RULED_OUT

        def slopes(weights: Array) -> tuple[Array, Array]:
            scores = self._scores(account(weights)) * spread
            return -scores.sum(axis=0), scores.T @ scores

        weights = minimise(loss, slopes, np.ones(len(mean)))
        if not self._backers_count(account(weights)):  # only then, as the way to a sound one may lead through others
            weights = minimise(loss_if_sound, slopes, np.ones(len(mean)))
        narrowing = np.linalg.slogdet(np.eye(len(mean)) + slopes(weights)[1])[1]
        evidence = -loss_if_sound(weights) - (weights @ weights + narrowing) / 2
        return evidence - _STRONG_EVIDENCE * (unequal + together + bool(self._pair)), account(weights)

    def _backers_count(self, account: _Account) -> bool:
        """Return whether, among average members, an answer is the likelier the more backers it has.

        Where mistakes cluster, "the crowd is wrong and the lone voice right" can fit as well. It is ruled out.
        """
        members = min(len(account.skill), len(_EASE) // 2 + 2)  # among more, the few points of ease would show
        scatter, options = math.exp(account.log_scatter), self._options.max()
        backers, odds = np.arange(1, members + 1), account.skill.mean() + account.difficulty * _EASE
        right = np.outer(backers, odds) - members * np.logaddexp(0, odds) + np.log(_EASE_WEIGHTS)
        as_mistake = _log_rising(np.full(members, 1 + (options and scatter / (options - 1))), backers - 1)
        rest = _log_rising(np.full(members, scatter), members - backers)
        weight = np.logaddexp.reduce(right, axis=1) - as_mistake - rest - _LEAST_WEIGHT * backers
        rivals = (backers[:, None] > backers) & (backers[:, None] + backers <= members)
        return bool((weight[:, None] > weight)[rivals].all())

    def _posterior(self, account: _Account) -> tuple[float, Array]:
        """Return the log-likelihood of all replies, and the probability of each row at each ease of its question."""
        ease = account.difficulty * _EASE
        all_wrong = np.log(_EASE_WEIGHTS) - self._spoke @ np.logaddexp(0, account.skill[:, None] + ease)
        echo = self._echoed * account.echo - self._could_echo * np.logaddexp(0, account.echo)
        by_row = self._backs @ account.skill + self._mistakes(account.log_scatter) + echo[self._case]
        joint = by_row[:, None] + np.outer(self._backers, ease) + all_wrong[self._case]
        top = np.maximum.reduceat(joint.max(axis=1), self._first_rows)
        odds = np.exp(joint - top[self._question, None])
        total = self._by_question(odds.sum(axis=1))
        return float((top + np.log(total)).sum()), odds / total[self._question, None]

    def _scores(self, account: _Account) -> Array:
        """Return the slope of each question's log-likelihood in each of the values that `fit` finds."""
        posterior = self._posterior(account)[1]
        chance, ease = posterior.sum(axis=1), self._by_case(posterior)
        expected = sigmoid(account.skill + account.difficulty * _EASE[:, None])
        skill = self._by_case(self._backs * chance[:, None]) - self._spoke * (ease @ expected)
        knowledge = skill * (1 - self._guess / (1 - self._guess) / np.exp(account.skill))
        foreseen = (self._spoke * ((ease * _EASE) @ expected)).sum(axis=1)
        difficulty = self._by_case(self._backers * (posterior @ _EASE)) - foreseen
        scatter = (self._mistakes(account.log_scatter + _STEP) - self._mistakes(account.log_scatter)) / _STEP
        echo = ease.sum(axis=1) * (self._echoed - self._could_echo * sigmoid(np.array(account.echo)))
        by_case = np.column_stack([knowledge.sum(axis=1), knowledge, difficulty, self._by_case(chance * scatter), echo])
        return np.asarray(np.add.reduceat(by_case, self._first_cases))

    def _mistakes(self, log_scatter: float) -> Array:
        """Return how likely the other answers are as mistakes, in logs."""
        scatter = math.exp(log_scatter)
        first = scatter / np.maximum(self._options - 1, 1)
        later = _log_rising(1 + first * (self._options > 0), np.maximum(self._backers - 1, 0))
        own = (np.log(first) + later) * (self._backers > 0)
        others = self._by_case(own)[self._case] - own
        return np.asarray(self._log_ways + others - _log_rising(np.full(len(own), scatter), self._wrong))


def _log_rising(first: Array, count: Array) -> Array:
    """Return the log of first * (first + 1) * ..., with `count` factors."""
    values, place = np.unique(first, return_inverse=True)
    factors = np.log(values[:, None] + np.arange(count.max() + 1))
    return np.asarray((factors.cumsum(axis=1) - factors)[place, count])
