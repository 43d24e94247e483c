"""Scores, and each arm set against the baselines that it must beat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from folkmoot.core import unknown
from folkmoot.experiments.outcomes import ACCURACY, Outcomes
from folkmoot.metrics import COMPUTED
from folkmoot.report.baselines import free_metric, metric_behind, score_openings
from folkmoot.report.samples import Sample, Series, gather
from folkmoot.report.section import Against, Comparison, Entry, Section
from folkmoot.stats.comparisons import against_best, holm
from folkmoot.stats.effects import effects
from folkmoot.stats.intervals import paired


@dataclass
class Report:
    outcomes: Outcomes
    sections: list[Section]


def analyse(outcomes: Outcomes, *, baseline: str | None = None, metric: str | None = None) -> Report:
    """Score every arm, and compare it with its best member, the plain vote and the same spend, or with `baseline`."""
    check_baseline(outcomes, baseline)
    sections = _scored_sections(outcomes, metric)
    for section in sections:
        if section.metric:
            _fill(section, baseline)
    comparisons = [comparison for section in sections for comparison in section.comparisons]
    for comparison, p in zip(comparisons, holm([c.difference.p for c in comparisons]), strict=True):
        comparison.p, comparison.among = p, len(comparisons)
    return Report(outcomes, sections)


def check_baseline(outcomes: Outcomes, baseline: str | None) -> None:
    names = dict.fromkeys(arm.name for arm in outcomes.arms)
    if baseline is not None and baseline not in names:
        raise unknown("arm", baseline, names)


def _scored_sections(outcomes: Outcomes, asked: str | None) -> list[Section]:
    """Choose each data set's metric. Where it takes no judge, score the members' own answers by it too."""

    def split(samples: list[Sample]) -> list[Section]:
        datasets = dict.fromkeys(arm.dataset for arm in outcomes.arms)
        return [Section(name, "", [s for s in samples if s.arm.dataset == name]) for name in datasets]

    sections, free = split(gather(outcomes, {})), free_metric(asked)
    chosen, opening_scores = {}, {}
    for section in sections:
        name = _first_scored(section, [asked, *free.keys, free.name] if free else [asked])
        if free and not (name or free.keys):  # a user's function names its scores only by giving them
            name = _first_scored(section, list(chain(*score_openings(outcomes, section.dataset, free))))
        chosen[section.dataset] = name
    if asked is not None and not any(chosen.values()):
        raise unknown("score", asked, dict.fromkeys(name for section in sections for name in section.metrics))
    for section in sections:
        metric = free
        if not chosen[section.dataset]:
            chosen[section.dataset] = usual = _usual_metric(section)
            metric = free_metric(usual) if metric_behind(usual) in COMPUTED else None
        if metric:
            opening_scores[section.dataset] = score_openings(outcomes, section.dataset, metric)
    if opening_scores:
        sections = split(gather(outcomes, opening_scores))
    return [replace(section, metric=chosen[section.dataset]) for section in sections]


def _first_scored(section: Section, names: Sequence[str | None]) -> str:
    scored = section.metrics
    return next((name for name in names if name and name in scored), "")


def _fill(section: Section, baseline: str | None) -> None:
    for sample in section.samples:
        if baseline is None:
            section.comparisons += _against_own_members(section, sample)
        for other in section.samples:
            if other is not sample and other.arm.name == baseline:
                section.comparisons += _compare(section, sample, "baseline", baseline, other.own)
            elif baseline is None and other.arm.same_spend_as == sample.arm.name:
                section.comparisons += _compare(section, sample, "same spend", other.arm.name, other.own)
    section.baselines = _free_baselines(section)
    grid = [sample for sample in section.abreast if sample.arm.same_spend_as is None]
    section.effects = effects([s.arm.factors for s in grid], [section.scores(s.own, section.shared) for s in grid])


def _usual_metric(section: Section) -> str:
    """Accuracy, unless there is another score and the data set is known by one, or nothing ever matched."""
    usual = section.samples[0].arm.usual_metrics
    for metric in usual:
        if name := next((name for name in section.metrics if metric_behind(name) == metric), None):
            return name
    matched = not usual and any((section.scores(s.own, metric=ACCURACY) > 0).any() for s in section.samples)
    return ACCURACY if matched else min(section.metrics, key=lambda name: name == ACCURACY, default="")


def _compare(section: Section, sample: Sample, against: Against, rival: str, series: Series) -> list[Comparison]:
    """Compare on the shared questions, or if either side is set apart, on all that both answered."""
    among = section.shared if section.covers(sample.own) and section.covers(series) else None
    difference = paired(section.scores(sample.own, among) - section.scores(series))
    return [Comparison(sample, against, rival, difference)] if difference else []


def _against_own_members(section: Section, sample: Sample) -> Iterator[Comparison]:
    if sample.is_one_answer or sample.arm.same_spend_as or not sample.own.answers:
        return
    sources = [_alone(section, sample, member) for member in sample.arm.members]
    if not sources or None in sources:
        section.unchecked.append(sample.arm.name)
    else:
        alone = {source.members[name]: name for source, name in filter(None, sources)}
        yield from _against_best(section, sample, alone)
    voters = _voters(section, sample)
    if voters and voters.has_vote and len(sample.arm.members) > 1:
        gaps = section.scores(sample.own) - section.scores(voters.vote)
        if sample.arm.method != "vote" or np.nan_to_num(gaps).any():
            yield from _compare(section, sample, "plain vote", "", voters.vote)


def _against_best(section: Section, sample: Sample, members: dict[Series, str]) -> Iterator[Comparison]:
    among = section.shared if section.covers(sample.own) else section.shared_by([sample.own], list(members))
    ranked = [series for series in members if section.covers(series, among)]
    for series, name in members.items():
        if series not in ranked:
            yield from _compare(section, sample, "member", name, series)
    if ranked and (found := against_best(section.scores(sample.own, among), list(map(section.scores, ranked)))):
        against: Against = "best member" if len(ranked) == len(members) else "best of the rest"
        yield Comparison(sample, against, members[ranked[found[0]]], found[1])


def _alone(section: Section, sample: Sample, member: str) -> tuple[Sample, str] | None:
    """Return an arm in which this member answered alone, or else another seat of its model, and its name there."""
    found = [
        (other, name)
        for other in section.samples
        for name in other.members
        if other.model(name) == sample.model(member) and section.is_scored_alone(other, name)
    ]
    return max(found, key=lambda pair: (pair[1] == member, _likeness(section, sample, pair[0])), default=None)


def _voters(section: Section, sample: Sample) -> Sample | None:
    """Return an arm in which the same members all answered alone: this one if it can be."""
    found = [
        other
        for other in section.samples
        if other.panel == sample.panel and all(section.is_scored_alone(other, name) for name in other.members)
    ]
    return max(found, key=lambda other: _likeness(section, sample, other), default=None)


def _likeness(section: Section, sample: Sample, other: Sample) -> tuple[bool, bool, bool, int]:
    shared = len(other.arm.factors.items() & sample.arm.factors.items())
    return other is sample, other.panel == sample.panel, other in section.abreast, shared


def _free_baselines(section: Section) -> list[Entry]:
    """Return each member alone, best first, then each panel's vote where no arm is that vote already."""
    members: dict[tuple[str, str], Entry] = {}
    votes: dict[object, Entry] = {}
    voted = {sample.panel for sample in section.samples if sample.arm.method == "vote"}
    panels = {sample.panel for sample in section.samples if len(sample.panel) > 1}
    for sample in sorted(section.samples, key=lambda sample: (sample.unfinished, -sample.own.answers)):
        for member, model in sample.panel:
            series = sample.members[member]
            if (member, model) not in members and member not in sample.not_alone and (score := section.score(series)):
                is_taken = any(member == name for name, _ in members)
                name = section.name(member) + f" ({sample.arm.name})" * is_taken
                members[member, model] = Entry(name, "member", series, score)
        has_own_vote = sample.panel in panels - voted and sample.has_vote and not sample.not_alone
        if has_own_vote and (score := section.score(sample.vote)):
            name = f"plain vote ({sample.arm.name})" if len(panels) > 1 else "plain vote"
            votes.setdefault(sample.panel, Entry(name, "vote", sample.vote, score))
    return [*sorted(members.values(), key=lambda entry: -(entry.score.value if entry.score else 0)), *votes.values()]
