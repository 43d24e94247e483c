"""Probabilities read from tokens, and their average over members."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate
from typing import TypeVar

from folkmoot.answers.markers import MARKER
from folkmoot.core import Token

Key = TypeVar("Key", bound=Hashable)

# The most that a label counts for, beside the listed ones, when a model did not list it.
FLOOR = 1e-4
_MARKER = re.compile(rf"{MARKER}[*_]*:", re.IGNORECASE)
_AROUND_A_LABEL = " \t\r\n.:)(*\"'"


def label_probabilities(tokens: Sequence[Token], labels: Sequence[str]) -> dict[str, float] | None:
    """Return each label's share at the token where a reply names one, or None if no token does.

    Spellings such as "A" and " A" are added up. Words match in any case; a lone "a" is no letter.
    """
    token = next((token for token in _answer_tokens(tokens) if _spelt(token.text) in labels), None)
    if token is None or not token.top:
        return None
    rivals = {token.text: token.logprob, **token.top}
    mass = dict.fromkeys(labels, 0.0)
    for text, logprob in rivals.items():
        if _spelt(text) in mass:
            mass[_spelt(text)] += math.exp(logprob)
    listed = sum(mass.values())
    floor = min(FLOOR * listed, math.exp(min(rivals.values())))
    return _shares({label: value or floor for label, value in mass.items()}) if listed else None


def answer_probability(tokens: Sequence[Token]) -> float | None:
    """Return the exponential of the mean log-probability of the tokens that give a reply's final answer."""
    logprobs = [token.logprob for token in _answer_tokens(tokens) if token.text.strip(_AROUND_A_LABEL)]
    return math.exp(sum(logprobs) / len(logprobs)) if logprobs else None


def mean(distributions: Sequence[Mapping[Key, float]], weights: Sequence[float]) -> dict[Key, float]:
    """Return the weighted mean. What a member does not list counts as zero."""
    pairs = list(zip(distributions, weights, strict=True))
    keys = dict.fromkeys(key for distribution in distributions for key in distribution)
    return _shares({key: math.fsum(weight * one.get(key, 0.0) for one, weight in pairs) for key in keys})


def mean_of_logs(distributions: Sequence[Mapping[Key, float]], weights: Sequence[float]) -> dict[Key, float]:
    """Return the weighted geometric mean, in which a member that is sure of itself can veto."""
    pairs = list(zip(distributions, weights, strict=True))
    keys = dict.fromkeys(key for distribution in distributions for key in distribution)
    logs = {key: math.fsum(weight * math.log(one.get(key) or FLOOR) for one, weight in pairs) for key in keys}
    return _shares({key: math.exp(total / math.fsum(weights)) for key, total in logs.items()})


def contrast(strong: Mapping[Key, float], weak: Mapping[Key, float], alpha: float) -> dict[Key, float]:
    """Score what the strong model finds plausible by how much likelier it finds it than the weak one does."""
    least, unlisted = alpha * max(strong.values()), min(p for p in weak.values() if p)
    return _shares({key: p / (weak.get(key) or unlisted) for key, p in strong.items() if p >= least})


def _answer_tokens(tokens: Sequence[Token]) -> list[Token]:
    start = max((found.end() for found in _MARKER.finditer("".join(token.text for token in tokens))), default=0)
    ends = accumulate(len(token.text) for token in tokens)
    return [token for token, end in zip(tokens, ends, strict=True) if end > start]


def _spelt(text: str) -> str:
    word = text.strip(_AROUND_A_LABEL)
    return word.lower() if len(word) > 1 else word


def _shares(amounts: Mapping[Key, float]) -> dict[Key, float]:
    total = math.fsum(amounts.values())
    return {key: amount / total for key, amount in amounts.items()}
