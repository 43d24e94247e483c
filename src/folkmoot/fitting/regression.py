"""Two ridge regressions by Newton's method, which takes a few steps where there are only dozens of weights."""

from collections.abc import Callable

import numpy as np

from folkmoot.fitting.evidence import Array

_MOST_STEPS = 30
_CLOSE_ENOUGH = 0.05  # in log-likelihood


def sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


def softmax(scores: Array, starts: Array, group: Array) -> Array:
    """Normalise each run of rows. `starts` holds the runs' first rows, and `group` each row's run."""
    odds = np.exp(scores - np.maximum.reduceat(scores, starts)[group])
    return np.asarray(odds / np.add.reduceat(odds, starts)[group])


def logistic(x: Array, y: Array, penalty: Array, offset: Array | float = 0.0) -> Array:
    def loss(weights: Array) -> float:
        scores = x @ weights + offset
        return float(np.sum(np.logaddexp(0, scores) - y * scores))

    def slopes(weights: Array) -> tuple[Array, Array]:
        chance = sigmoid(x @ weights + offset)
        return (chance - y) @ x, (x.T * (chance * (1 - chance))) @ x

    return minimise(loss, slopes, penalty)


def conditional_logit(x: Array, y: Array, first: Array, penalty: Array) -> Array:
    """Fit a choice of one row from each run of rows. `first` marks where runs begin."""
    starts, group = np.flatnonzero(first), np.cumsum(first) - 1

    def loss(weights: Array) -> float:
        return float(-y @ np.log(softmax(x @ weights, starts, group) + 1e-30))

    def slopes(weights: Array) -> tuple[Array, Array]:
        chance = softmax(x @ weights, starts, group)
        centred = x - np.add.reduceat(x * chance[:, None], starts)[group]
        return (chance - y) @ x, (centred.T * chance) @ centred

    return minimise(loss, slopes, penalty)


def minimise(loss: Callable[[Array], float], slopes: Callable[[Array], tuple[Array, Array]], penalty: Array) -> Array:
    weights = np.zeros(len(penalty), np.float32)
    lowest = loss(weights)
    for _ in range(_MOST_STEPS):
        gradient, curvature = slopes(weights)
        step = np.linalg.solve(curvature + np.diag(penalty), gradient + penalty * weights).astype(np.float32)
        for _ in range(_MOST_STEPS):
            tried = weights - step
            found = loss(tried) + float(penalty @ tried**2) / 2
            if found <= lowest:
                break
            step /= 2
        weights, gained, lowest = tried, lowest - found, found
        if gained < _CLOSE_ENOUGH:
            break
    return weights
