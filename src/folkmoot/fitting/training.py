"""Learning a belief in two stages: what each reply is worth alone, then how replies add up.

A member's accuracy is known far more exactly than its weight in a vote, so weights are shared functions of skill,
and each member gets only a small correction of its own. That keeps twenty members from over-fitting 300 questions.
"""

import numpy as np
from msgspec.structs import replace

from folkmoot.fitting.evidence import Array, Votes
from folkmoot.fitting.policy import Belief, Voice
from folkmoot.fitting.posterior import FEATURES, Candidates, standardised
from folkmoot.fitting.regression import conditional_logit, logistic, sigmoid

# Ridge penalties: each is one over the variance expected of such a weight.
_SKILL, _CUE, _OWN_LENGTH, _KIND, _FEATURE, _TRUST = 0.3, 100.0, 50.0, 20.0, 0.3, 10.0
_LEAST_SPREAD = 0.05
_FEWEST_OF_A_KIND = 5
_SUBSETS, _EXAMPLES = 48, 6000


def learn_belief(votes: Votes, cues: Array) -> Belief:
    votes, cues = votes.rows(votes.known), cues[votes.known]
    if votes.skill is None:
        belief = replace(_alone(votes, cues), alike=_alike(votes))
    else:  # to learn more from guesses at what is right would be to learn their noise
        voices = zip(_plain_voices(votes, cues), rounded(votes.skill - votes.skill.max()), strict=True)
        belief = Belief(votes.part, [replace(voice, skill=skill) for voice, skill in voices])
    return _together(belief, Candidates(belief, votes, cues), with_trust=votes.skill is None)


def rounded(values: Array) -> list[float]:
    return [round(float(value), 3) for value in values]


def _plain_voices(votes: Votes, cues: Array) -> list[Voice]:
    """Return voices that know their usual cues, and all count the same."""
    readable = votes.camps >= 0
    count = np.maximum(readable.sum(axis=0), 1)[:, None]
    usual = (cues * readable[:, :, None]).sum(axis=0) / count
    spread = np.sqrt(((cues - usual) ** 2 * readable[:, :, None]).sum(axis=0) / count) + _LEAST_SPREAD
    return [Voice(0, 0, rounded(u), rounded(s), [0.0] * len(u)) for u, s in zip(usual, spread, strict=True)]


def _alone(votes: Votes, cues: Array) -> Belief:
    """Regress each readable reply's rightness on its member and its cues."""
    readable, members, voices = votes.camps >= 0, votes.camps.shape[1], _plain_voices(votes, cues)
    question, member = np.nonzero(readable)
    seen, who = standardised(voices, cues)[readable], np.eye(members)[member]
    x = np.hstack([who, who * seen[:, :1], seen], dtype=np.float32)
    right = votes.right[readable].astype(np.float32)
    weights = logistic(x, right, np.array([_SKILL] * members + [_OWN_LENGTH] * members + [_CUE] * seen.shape[1]))
    skill, own_length, effects = np.split(weights, [members, 2 * members])
    effects = np.tile(effects, (members, 1))
    effects[:, 0] += own_length

    kind, scores = votes.kinds[readable], x @ weights
    questions_with = np.bincount(
        np.unique(question * len(votes.names) + kind) % len(votes.names), None, len(votes.names)
    )
    surprise, information = _residuals(kind, len(votes.names), right, scores)
    shared = surprise / (information + _KIND) * (questions_with >= _FEWEST_OF_A_KIND)
    own = np.zeros((members, len(shared)))
    if votes.options.all():
        own = _shrunk(*_residuals(member * len(shared) + kind, own.size, right, scores + shared[kind])).reshape(
            own.shape
        )
    voices = [
        replace(voice, skill=level, effect=rounded(effect), kinds=_named(votes.names, kinds))
        for voice, level, effect, kinds in zip(voices, rounded(skill - skill.max()), effects, own, strict=True)
    ]
    return Belief(votes.part, voices, kinds=_named(votes.names, shared))


def _residuals(group: Array, groups: int, right: Array, scores: Array) -> tuple[Array, Array]:
    """Return how many more were right in each group than expected, and the variance of that number."""
    chance = sigmoid(scores)
    return np.bincount(group, right - chance, groups), np.bincount(group, chance * (1 - chance), groups)


def _shrunk(surprise: Array, information: Array) -> Array:
    """Estimate effects by empirical Bayes: all are zero unless they vary more than chance would make them."""
    seen = information > 1
    variance = max(0.0, (surprise[seen] ** 2 / information[seen] - 1).sum()) / max(information[seen].sum(), 1)
    return np.asarray(surprise * variance / (information * variance + 1))


def _named(names: list[str], effects: Array) -> dict[str, float]:
    return {name: effect for name, effect in zip(names, rounded(effects), strict=True) if abs(effect) >= 0.02}


def _alike(votes: Votes) -> list[tuple[int, int, float]]:
    """Find pairs that make the same mistake more often than others do, by more than two standard errors."""
    wrong = (votes.camps >= 0) * (1 - votes.right)
    same = np.array([((votes.camps == votes.camps[:, [m]]) * wrong).sum(axis=0) for m in range(wrong.shape[1])])
    either = wrong.sum(axis=0) + wrong.sum(axis=0)[:, None] - same + 1
    a, b = np.triu_indices(len(same), 1)
    usual = same[a, b].sum() / max(either[a, b].sum(), 1)
    excess = (same / either - usual - 2 * np.sqrt(usual * (1 - usual) / either))[a, b]
    return [(int(i), int(j), size) for i, j, size in zip(a, b, rounded(4 * excess), strict=True) if size >= 0.1]


def _together(belief: Belief, candidates: Candidates, *, with_trust: bool) -> Belief:
    """Fit one conditional logit to random subsets of the members, so that it holds whoever was asked or is down."""
    dice = np.random.default_rng(0)
    skill = np.array([voice.skill for voice in belief.voices])
    starts, question = candidates.starts, candidates.question
    share = min(1.0, _EXAMPLES / _SUBSETS / len(starts))
    xs, ys, firsts = [], [], []
    for draw in range(_SUBSETS):
        # Sizes are even on a log scale, and every other subset leans toward the skilled, as real panels do.
        size = round(len(skill) ** min(1, (draw + 0.5) / (0.875 * _SUBSETS)))
        leaning = dice.gumbel(size=len(skill)) + draw % 2 * skill / (skill.std() + 0.1)
        members = np.argsort(-leaning)[:size].tolist()
        features, backing, in_play = candidates.features(members)
        right = candidates.right * in_play
        right[starts] = np.maximum(0, 1 - np.add.reduceat(right, starts)) * in_play[starts]
        total = np.add.reduceat(right, starts)
        drawn = (np.arange(len(starts)) * 0.618034 + draw * share) % 1 < share  # each question equally often
        rows = np.flatnonzero(in_play & (drawn & (total > 0))[question])
        trust = np.zeros((len(skill), len(rows)), np.float32)
        trust[members] = backing[:, rows] * with_trust
        xs.append(np.vstack([features[:, rows], trust]).T)
        ys.append((right[rows] / total[question[rows]]).astype(np.float32))
        firsts.append(np.diff(question[rows], prepend=-1) > 0)
    # A question seen in many subsets is still one question's worth of evidence.
    penalty = np.array([_FEATURE] * len(FEATURES) + [_TRUST] * len(skill)) * share * _SUBSETS
    weights = rounded(conditional_logit(np.vstack(xs), np.concatenate(ys), np.concatenate(firsts), penalty))
    voices = [replace(voice, trust=trust) for voice, trust in zip(belief.voices, weights[len(FEATURES) :], strict=True)]
    return replace(belief, voices=voices, weights=dict(zip(FEATURES, weights, strict=False)))
