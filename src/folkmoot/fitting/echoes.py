"""Members that repeat another's answers, right or wrong. Judged by agreement, they would vouch for each other."""

import math

import numpy as np

from folkmoot.fitting.evidence import Array, Votes

_COPIES_DIFFER = 0.1  # on at most this share of the disputed questions
_FAR_MORE = 1.5  # times the agreement that skill explains


def originals_of(votes: Votes, guess: float) -> Array:
    """Return for each member the first that it echoes, if only itself. `guess` is the chance of a right guess."""
    same = _agreement(votes.camps)
    beyond_chance = (same - guess) / (1 - guess) * (1 - np.eye(len(same)))
    differ = np.array([(votes.camps != own[:, None]).mean(axis=0) for own in votes.camps.T])
    copies = differ <= _COPIES_DIFFER * (votes.camps != votes.camps[:, :1]).any(axis=1).mean()
    return np.asarray((copies | _unexplained(beyond_chance, len(votes.camps))).argmax(axis=1))


def closest_pairs(camps: Array) -> list[tuple[int, ...]]:
    """Return the two that agree most, in both orders. Among three members, an echo cannot be told from skill."""
    first, second = divmod(int(np.triu(_agreement(camps) + 1, 1).argmax()), camps.shape[1])
    return [(first, second), (second, first)] if camps.shape[1] > 3 else []


def _agreement(camps: Array) -> Array:
    return np.array([((camps == own[:, None]) & (own >= 0)[:, None]).mean(axis=0) for own in camps.T])


def _unexplained(agreement: Array, questions: int) -> Array:
    """Find the pairs that agree far more than their skill explains, by Spearman's tetrads.

    Among independent members, the agreement of a with b times that of c with d equals a with c times b with d.
    """
    others = len(agreement) - 2
    if others < 2:
        return np.zeros(agreement.shape, bool)
    with_others, pairs = agreement.sum(axis=1, keepdims=True) - agreement, others * (others - 1)
    among_others = (agreement.sum() - 2 * (with_others + with_others.T + agreement)) / pairs
    explained = (with_others * with_others.T - agreement @ agreement) / pairs
    error, error_of_mean = 1 / math.sqrt(questions), 1 / math.sqrt(questions * others)
    least = np.maximum(agreement - 2 * error, 0) * (among_others - 2 * error_of_mean)
    # Two strong members among weak ones stand out too, but the others side with them more than with each other.
    favoured = np.minimum(with_others, with_others.T) / others > among_others + error_of_mean
    return np.asarray((least > _FAR_MORE * np.abs(explained)) & ~favoured)
