"""Findings in plain words."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from folkmoot.core import count
from folkmoot.core.text import one_line
from folkmoot.experiments.outcomes import ACCURACY
from folkmoot.report.samples import Sample
from folkmoot.report.section import Comparison, Section
from folkmoot.stats.intervals import Estimate

_MOST_NAMES = 5
REASON_LETTERS = 160
_RIVALS = {
    "best member": "its best member, {}",
    "best of the rest": "{}, the best of the members that answered most",
    "member": "its member {}",
    "plain vote": "the plain vote of its members",
    "same spend": "its best member sampled again for the same spend",
    "baseline": "{}",
}


@dataclass(frozen=True)
class Units:
    """Scores between 0 and 1 are percentages, and their differences are points."""

    is_share: bool

    def number(self, value: float, sign: str = "") -> str:
        return f"{value * 100:{sign}z.1f}" if self.is_share else f"{value:{sign}z,.2f}"

    def score(self, value: float) -> str:
        return self.number(value) + "%" * self.is_share

    def span(self, estimate: Estimate) -> str:
        return f"{self.number(estimate.low)} to {self.number(estimate.high)}"

    def score_with_span(self, estimate: Estimate) -> str:
        return f"{self.score(estimate.value)} ({self.span(estimate)})"

    def gap_with_span(self, estimate: Estimate) -> str:
        return f"{self.number(estimate.value, '+')} ({self.span(estimate)})"


def rival_name(section: Section, comparison: Comparison) -> str:
    is_arm = comparison.against in ("baseline", "same spend")
    return comparison.rival if is_arm else section.name(comparison.rival)


def sentence(section: Section, comparison: Comparison) -> str:
    difference, units = comparison.difference, Units(section.is_share())
    size = units.number(abs(difference.value)) + " points" * units.is_share
    stands = "level with" if abs(difference.value) < 1e-12 else f"{size} {'above' if difference.value > 0 else 'below'}"
    rival = _RIVALS[comparison.against].format(rival_name(section, comparison))
    on = f"; on {some_of(section, difference.questions)}" * (difference.questions < section.questions)
    gap = f"{comparison.sample.arm.name} is {stands} {rival} (95%: {units.span(difference.estimate)}{on})"
    return f"{gap}: {_conclusion(comparison)}."


def some_of(section: Section, some: int) -> str:
    """Return "156 of 200 questions", or if it is all of them, "200 questions"."""
    whole = section.questions
    return f"{some:,} of " * (some < whole) + count(whole, "question")


def extent(section: Section) -> str:
    shared = int(section.shared.sum())
    return some_of(section, section.questions) + f", compared on {shared:,}" * (shared < section.questions)


def basis(section: Section, metric: str = "") -> str:
    """Say which questions a table or chart rests on."""
    return f"On {some_of(section, int(section.marked.get(metric, section.shared).sum()))}."


def _conclusion(comparison: Comparison) -> str:
    difference = comparison.difference
    if comparison.finding != "not shown":
        return f"it is {comparison.finding} (p {_p_equals(comparison.p)})"
    claim = f"not shown to be {'worse' if difference.value < -1e-12 else 'better'}"
    if difference.low > 0 or difference.high < 0:
        claim += f", given {comparison.among:,} comparisons" if comparison.among > 1 else " than every member"
    needed = comparison.questions_to_tell
    return f"{claim}; about {needed:,} questions would tell" if needed else claim


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _p_equals(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"= {p_value(p)}"


def headlines(section: Section) -> list[Comparison]:
    """Return the comparisons worth a sentence: all of the leading arm's, and one for each of the next few arms."""
    scores = {entry.name: entry.score.value for entry in section.arms() if entry.score}
    ranked = sorted(section.comparisons, key=lambda comparison: -scores.get(comparison.sample.arm.name, -np.inf))
    by_arm = [list(group) for _, group in groupby(ranked, lambda comparison: comparison.sample.arm.name)]
    return [*by_arm[0], *(group[0] for group in by_arm[1:_MOST_NAMES])] if by_arm else []


def remarks(section: Section) -> Iterator[str]:
    """Yield what a reader must know before trusting the figures."""
    if not section.metric and section.questions:
        yield "Nothing is scored, as the questions have no references. Add an `answer` column, or name a --metric."
    if len(headlines(section)) < len(section.comparisons):
        findings = [comparison.finding for comparison in section.comparisons]
        counts = ", ".join(f"{findings.count(finding):,} {finding}" for finding in ("better", "worse", "not shown"))
        yield f"The table of differences has all {len(findings):,} comparisons: {counts}."
    yield from _missing(section)
    yield from _failures(section)
    if len(section.samples) == 1 and section.metric == ACCURACY:
        [sample] = section.samples
        if (whole := sample.accuracy).of > len(sample.own.effort("calls", section.shared)):
            on = f"{whole.count:,.0f} of all {whole.of:,} that it finished"
            yield f"Taken by itself, {sample.arm.name} got {whole.count / whole.of:.1%} right: {on}."
    apart = [_on_its_own(section, sample) for sample in section.samples if sample not in section.abreast]
    if apart and section.abreast:
        yield f"Set apart, with too few answers to stand beside other arms: {_listed(apart)}."
    if section.unchecked:
        names = _listed(section.unchecked)
        yield f"Not compared with the best member, for want of each member's score alone: {names}. {_cure(section)}."


def _missing(section: Section) -> Iterator[str]:
    samples, shared = section.samples, int(section.shared.sum())
    statuses = sum((sample.statuses for sample in samples), Counter[str]())
    done, planned = statuses.total(), sum(sample.arm.questions * sample.arm.repeats for sample in samples)
    scorable = len(set().union(*(sample.own.scorable(section.metric) for sample in samples)))
    if section.metric and scorable < section.questions:
        other = f", or whatever else {section.metric} needs" * (section.metric != ACCURACY)
        yield f"Only {some_of(section, scorable)} have a reference{other}."
    if 0 < shared < (scorable or section.questions):
        yield f"Tables and charts rest on the {some_of(section, shared)} that each arm and member in them answered."
    if done < planned:
        yield f"The run is unfinished: {done:,} of {planned:,} verdicts are in. The same command resumes it."
    if failed := statuses["failed"]:
        yield f"{failed:,} of {done:,} discussions failed, and are left out. The same command tries them again."
    if stopped := statuses["over_budget"]:
        yield f"The budget stopped {stopped:,} of {done:,} discussions, which are left out. A higher one resumes them."
    if passed_over := sum(sample.passed_over for sample in samples):
        why = "a member failed in them and answered in another repeat"
        yield f"{passed_over:,} of {done:,} discussions are left out, as {why}."
    if declined := statuses["abstained"]:
        yield f"The panel declined to answer {declined:,} of {done:,} times. Scores are of the answers that it gave."
    for hard in (sample.hard_picks for sample in samples if sample.hard_picks.of):
        yield f"{hard.of:,} rows picked for review as unsure are left out. {hard.count:,.0f} of them were right."
    if unmarked := sum(sample.unmarked for sample in samples):
        yield f"The judge gave no mark to {unmarked:,} of {done:,} answers, which are left out."


def _failures(section: Section) -> Iterator[str]:
    failures = sum((sample.failures for sample in section.samples), Counter[str]())
    for member, times in failures.most_common(_MOST_NAMES):
        seated = [sample for sample in section.samples if member in sample.members or member in sample.failures]
        reason = next(sample.reasons[member] for sample in seated if member in sample.reasons)
        often = f"{times:,} of {sum(sample.verdicts for sample in seated):,} discussions"
        yield f"{section.name(member)} failed in {often}: {one_line(reason, REASON_LETTERS)}"
    if len(failures) > _MOST_NAMES:
        yield f"The table of who failed has {count(len(failures) - _MOST_NAMES, 'more member')}."


def _on_its_own(section: Section, sample: Sample) -> str:
    answered = section.answered(sample.own)
    if not (section.metric and answered.any()):
        return f"{sample.arm.name} ({answered.sum():,} answered)"
    score = Units(section.is_share()).score(section.scores(sample.own)[answered].mean())
    return f"{sample.arm.name} ({score} on its {answered.sum():,})"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return "; ".join(names[:_MOST_NAMES]) + f" and {more:,} more" * (more > 0)


def _cure(section: Section) -> str:
    if lone := next((sample for sample in section.samples if sample.is_one_answer), None):
        return f"`--baseline {shlex.quote(lone.arm.name)}` compares with one model alone"
    cure = "A `vote` arm on the same members gives it, or in MALLM's terms a run with use_baseline"
    if any(not sample.not_alone for sample in section.samples) and section.metric != ACCURACY:
        cure = f"Unless it takes a judge, `folkmoot report --metric {section.metric}` works it out"
    return f"{cure}; --baseline compares with another arm"
