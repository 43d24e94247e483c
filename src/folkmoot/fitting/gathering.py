"""From every candidate's reply to every question, to evidence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from folkmoot.answers import is_correct
from folkmoot.core import FolkmootError, Item, Price, Reply
from folkmoot.fitting.agreement import judged_by_agreement
from folkmoot.fitting.cross_validation import Setting
from folkmoot.fitting.evidence import Array, Evidence, Votes
from folkmoot.fitting.features import Split, form_of, observe, piece_of, words_of
from folkmoot.fitting.policy import Part

FEWEST_QUESTIONS = 50
# A free member's tokens take time. They are counted at this share of the cheapest paid token.
_FREE_TOKEN = 0.01
_CHARACTERS_PER_TOKEN = 4


class Candidate(NamedTuple):
    name: str
    model: str
    price: Price | None


class Spending(NamedTuple):
    tokens: float
    usd: float  # NaN where it is not known


def spending(item: Item, reply: Reply, price: Price | None) -> Spending:
    """Return what a reply took, going by the length of its text where the model did not say."""
    if reply.error:
        return Spending(0, 0)
    question = item.question
    sent, written = reply.input_tokens, reply.output_tokens
    if sent is None or written is None:
        sent = (len(question.text) + len(question.context)) // _CHARACTERS_PER_TOKEN
        written = len(reply.text) // _CHARACTERS_PER_TOKEN
    listed = price.of(sent, written) if price else np.nan
    return Spending(max(sent + written, 1), listed if reply.cost_usd is None else reply.cost_usd)


class _Row(NamedTuple):
    splits: list[Split]
    right: list[list[float]]
    cues: Array
    spent: Array
    failed: list[bool]
    words: set[str]
    fair: bool


class Gathering:
    """Keeps a few numbers of each reply, and not its text."""

    def __init__(self, candidates: Sequence[Candidate], parts: Sequence[Part], *, scored: bool) -> None:
        self._candidates, self._parts, self._scored = candidates, parts, scored
        self._rows: list[_Row] = []
        self._reasons: dict[int, str] = {}

    def add(self, item: Item, replies: Sequence[Reply], *, fair: bool) -> None:
        seen = observe(item.question, self._parts, replies)
        right = [_right(item, part, split) for part, split in zip(self._parts, seen.splits, strict=True)]
        spent = np.array([spending(item, reply, c.price) for reply, c in zip(replies, self._candidates, strict=True)])
        self._reasons |= {at: reply.error for at, reply in enumerate(replies) if reply.error}
        failed = [bool(reply.error) for reply in replies]
        self._rows.append(_Row(seen.splits, right, np.array(seen.cues), spent, failed, words_of(item.question), fair))

    def finish(self, answer_type: str, notes: list[str]) -> tuple[Evidence, Setting, list[int]]:
        """Return the evidence, and which candidates it is about: one that mostly failed is left out."""
        rows = self._rows
        failed = np.array([row.failed for row in rows])
        kept = np.flatnonzero(failed.mean(axis=0) <= 0.5).tolist()
        for at, reason in sorted(self._reasons.items()):
            fate = "which the next fit asks anew" if at in kept else "and is left out"
            notes.append(f"{self._candidates[at].name} failed on {failed[:, at].sum():,} questions, {fate}: {reason}")
        if not self._scored:  # agreement is all there is to go by
            readable = np.array([[split.camps for split in row.splits] for row in rows]).max(axis=1) >= 0
            for at in [at for at in kept if readable[:, at].mean() < 0.5]:
                kept.remove(at)
                notes.append(f"{self._candidates[at].name} mostly gave no readable answer, and is left out.")
        if len(kept) < (1 if self._scored else 3):
            raise FolkmootError(f"Too few candidates answered to fit a panel. {notes[-1]}")
        votes = []
        for at, part in enumerate(self._parts):
            whole = Votes.of(part, [row.splits[at] for row in rows], np.array([row.right[at] for row in rows]))
            own = replace(whole, camps=whole.camps[:, kept], kinds=whole.kinds[:, kept], right=whole.right[:, kept])
            if (own.camps[own.known if self._scored else slice(None)] >= 0).any(axis=1).mean() < 0.5:
                raise FolkmootError("Most questions got no readable answer. Check --answer-type with `folkmoot run`.")
            votes.append(own if self._scored else judged_by_agreement(own))
        candidates = [self._candidates[at] for at in kept]
        tokens, usd = np.array([row.spent[kept] for row in rows]).transpose(2, 0, 1)
        costs, in_dollars = _costs(tokens, usd, candidates, notes)
        cues, fair = np.array([row.cues[kept] for row in rows]), np.array([row.fair for row in rows])
        evidence = Evidence(votes, cues, costs, np.array([row.words for row in rows]), fair)
        if (shared := evidence.rows(fair).comparable.sum()) < fair.sum():
            notes.append(f"Members and the panel are compared on the {shared:,} questions that all members answered.")
        elif failed[fair][:, kept].any():
            notes.append("Too few questions were answered by all members, so a failure counts as a wrong answer.")
        names, models = [c.name for c in candidates], [c.model for c in candidates]
        setting = Setting(names, models, answer_type, "usd" if in_dollars else "tokens", self._scored, notes)
        return evidence, setting, kept


def _right(item: Item, part: Part, split: Split) -> list[float]:
    reference = piece_of(item.reference, part)
    if reference is None:
        return [np.nan] * len(split.camps)
    form = form_of(item.question, part)
    by_camp = Counter({camp: is_correct(form, answer, reference) for camp, answer in enumerate(split.answers)})
    return [float(by_camp[camp]) for camp in split.camps]


def _costs(tokens: Array, usd: Array, candidates: Sequence[Candidate], notes: list[str]) -> tuple[Array, bool]:
    """Return each reply's cost, and whether that is in dollars or else in tokens."""
    rates = usd.sum(axis=0) / tokens.sum(axis=0)
    if unpriced := [candidate.name for candidate, rate in zip(candidates, rates, strict=True) if np.isnan(rate)]:
        notes.append(f"Cost is counted in tokens, as {', '.join(unpriced)} has no known price. --price gives one.")
    if unpriced or not rates.any():
        return tokens, False
    return usd + (rates == 0) * tokens * rates[rates > 0].min() * _FREE_TOKEN, True
