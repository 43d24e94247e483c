"""One data set's arms, and the questions on which they are set side by side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from folkmoot.core.account import short_names
from folkmoot.metrics import JUDGE_FAILED
from folkmoot.report.samples import Questions, Sample, Series
from folkmoot.report.talk import TalkCounts
from folkmoot.stats.comparisons import questions_to_tell
from folkmoot.stats.effects import Effect
from folkmoot.stats.intervals import ALPHA, Difference, Estimate, Scores, mean_score
from folkmoot.stats.pairing import comparable

# Where a member answered too few questions to be ranked, it is a rival of its own, and the best is of "the rest".
Against = Literal["best member", "best of the rest", "member", "plain vote", "same spend", "baseline"]


@dataclass
class Comparison:
    sample: Sample
    against: Against
    rival: str  # the member or arm; empty for the vote
    difference: Difference
    among: int = 1  # how many comparisons `p` is corrected for
    p: float = 1.0

    @property
    def finding(self) -> Literal["better", "worse", "not shown"]:
        if self.p >= ALPHA:
            return "not shown"
        return "better" if self.difference.value > 0 else "worse"

    @property
    def questions_to_tell(self) -> int | None:
        return None if self.p < ALPHA else questions_to_tell(self.difference, self.among)


class Entry(NamedTuple):
    """An arm or a free baseline, with its score on the shared questions."""

    name: str
    kind: Literal["arm", "member", "vote"]
    series: Series
    score: Estimate | None


@dataclass
class Section:
    """The findings on one data set."""

    dataset: str
    metric: str  # empty where nothing was scored
    samples: list[Sample]
    comparisons: list[Comparison] = field(default_factory=list)
    baselines: list[Entry] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)  # arms whose members never all answered alone

    @property
    def questions(self) -> int:
        return len(self.samples[0].questions)

    @property
    def metrics(self) -> list[str]:
        """Every metric that was scored, the chosen one first."""
        names = (metric for sample in self.samples for metric in sample.own.metrics if metric != JUDGE_FAILED)
        return sorted(dict.fromkeys(names), key=lambda name: name != self.metric)

    @cached_property
    def shared(self) -> Questions:
        """The questions that every figure in a table or chart rests on."""
        members = [s.members[name] for s in self.samples for name in s.members if self.is_scored_alone(s, name)]
        return self.shared_by([sample.own for sample in self.samples], members)

    def shared_by(self, arms: Sequence[Series], members: Sequence[Series]) -> Questions:
        answered = np.array([self.answered(series) for series in (*arms, *members)])
        places = range(len(answered))
        sets = Counter(frozenset(compress(places, question)) for question in answered.T.tolist())
        joined = comparable(sets, places[: len(arms)], places[len(arms) :])
        return np.array(answered[list(joined)].all(axis=0) & bool(joined))

    def answered(self, series: Series, metric: str | None = None) -> Questions:
        return series.answered(metric or self.metric, self.questions)

    def covers(self, series: Series, among: Questions | None = None) -> bool:
        """Whether it answered all these questions, by default the shared ones. If not, it is set apart."""
        among = self.shared if among is None else among
        return bool(among.any() and self.answered(series)[among].all())

    @cached_property
    def abreast(self) -> list[Sample]:
        """The arms that are not set apart."""
        return [sample for sample in self.samples if self.covers(sample.own)]

    @cached_property
    def marked(self) -> dict[str, Questions]:
        """For each metric, the shared questions that it scored in every arm."""
        found = {}
        for metric in self.metrics:
            each = [self.answered(sample.own, metric) for sample in self.abreast if metric in sample.own.metrics]
            found[metric] = np.all([self.shared, *each], axis=0)
        return found

    @cached_property
    def talks(self) -> dict[Sample, TalkCounts]:
        return {sample: sample.talk(self.shared) for sample in self.abreast}

    def is_scored_alone(self, sample: Sample, member: str) -> bool:
        return member not in sample.not_alone and self.metric in sample.members[member].metrics

    def arms(self, metric: str | None = None) -> list[Entry]:
        return [Entry(s.arm.name, "arm", s.own, self.score(s.own, metric)) for s in self.samples]

    def scores(self, series: Series, among: Questions | None = None, metric: str | None = None) -> Scores:
        """Return its score on each question, or only on those `among`."""
        scores = series.scores(metric or self.metric, self.questions)
        return scores if among is None else np.where(among, scores, np.nan)

    def score(self, series: Series, metric: str | None = None) -> Estimate | None:
        if not (metric := metric or self.metric) or not self.covers(series):
            return None
        return mean_score(self.scores(series, self.marked[metric], metric), pass_or_fail=series.is_pass_or_fail(metric))

    def mean(self, series: Series, measure: str) -> float | None:
        """Return its calls, tokens or the like for one of the shared questions, unless some are unknown."""
        mean = series.effort(measure, self.shared).mean() if self.covers(series) else np.nan
        return None if np.isnan(mean) else float(mean)

    def is_share(self, metric: str | None = None) -> bool:
        """Whether scores lie between 0 and 1, and so are shown as percentages."""
        scores = np.array([self.scores(sample.own, metric=metric) for sample in self.samples])
        return not ((scores < 0) | (scores > 1)).any()

    def name(self, member: str) -> str:
        return self._names.get(member, member)

    @cached_property
    def _names(self) -> dict[str, str]:
        return short_names(member for sample in self.samples for member in (*sample.members, *sample.failures))
