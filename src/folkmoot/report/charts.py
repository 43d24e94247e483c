"""The report's charts. Each can be drawn at any width, so that a phone gets its own and not a shrunken one."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from folkmoot.experiments.outcomes import ACCURACY
from folkmoot.report import plots
from folkmoot.report.plots import Dot, Row
from folkmoot.report.section import Section
from folkmoot.report.svg import Drawing
from folkmoot.report.wording import Units, basis


class Chart(NamedTuple):
    name: str
    title: str
    note: str
    basis: str  # which questions it rests on
    plot: Callable[[str, int], Drawing]

    def draw(self, width: int) -> Drawing:
        return self.plot(self.title, width)

    def markup(self, width: int = 640) -> str:
        """Return SVG that stands alone."""
        return self.draw(width).markup(caption=self.basis)


def charts(section: Section) -> list[Chart]:
    """Return the charts that have something to show."""
    return [*_against_cost(section), *_scores(section), *_by_round(section), *_effort(section)]


def ticks(is_share: bool) -> plots.Show:
    return (lambda value: f"{value * 100:.4g}%") if is_share else _number


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _against_cost(section: Section) -> Iterator[Chart]:
    scored = [(entry, entry.score) for entry in [*section.arms(), *section.baselines] if entry.score]
    units = Units(section.is_share())
    # Local models cost nothing, and some prices are unknown. Their spending is told in tokens, or else calls.
    measures: list[tuple[str, str, int, plots.Show]] = [
        ("cost", "of 1,000 questions", 1000, lambda value: f"${_number(value)}"),
        ("tokens", "for one question", 1, _number),
        ("calls", "for one question", 1, _number),
    ]
    for measure, per, times, show in measures:
        spent = [section.mean(entry.series, measure) for entry, _ in scored]
        if None not in spent and any(spent):
            dots = []
            for (entry, score), mean in zip(scored, spent, strict=True):
                amount = (mean or 0) * times
                tip = f"{entry.name}: {units.score_with_span(score)} for {show(amount)}"
                dots.append(Dot(entry.name, amount, score, entry.kind, entry.kind == "arm", tip))
            plot = partial(
                plots.scatter, dots=dots, x_title=f"{measure} {per}", show_x=show, show_y=ticks(units.is_share)
            )
            note = "Whatever lies under the dashed frontier is matched by something cheaper."
            yield Chart("cost", f"{_capital(section.metric)} against {measure}", note, basis(section), plot)
            return


def _scores(section: Section) -> Iterator[Chart]:
    for metric in section.metrics:
        units = Units(section.is_share(metric))
        scored = [(entry.name, entry.score) for entry in section.arms(metric) if entry.score]
        ranked = sorted(scored, key=lambda pair: -pair[1].value)
        rows = [Row(name, units.score(score.value), score.value, score[1:]) for name, score in ranked]
        plot = partial(plots.rows, items=rows, show=ticks(units.is_share))
        if rows:
            note = "The mean, with its 95% interval."
            yield Chart(f"score-{metric}", _capital(metric), note, basis(section, metric), plot)


def _by_round(section: Section) -> Iterator[Chart]:
    series = {
        sample.arm.name: [(float(number), r.lead_right) for number, r in rounds.items()]
        for sample, talk in section.talks.items()
        if len(rounds := talk.rounds()) > 1
    }
    if series:
        ranked = dict(sorted(series.items(), key=lambda pair: -pair[1][-1][1]))
        plot = partial(plots.lines, series=ranked, x_title="round", show_y=ticks(True))
        note = "How often the answer with most backers was right."
        yield Chart("by-round", "Accuracy by round", note, basis(section, ACCURACY), plot)


def _effort(section: Section) -> Iterator[Chart]:
    rounds, seconds, decided = [], [], []
    for sample in section.abreast:
        name, each = sample.arm.name, sample.own.effort("rounds", section.shared)
        rounds.append(Row(name, f"{each.mean():.2f}", each.mean(), counts=Counter(map(int, each))))
        if (took := section.mean(sample.own, "seconds")) is not None:
            seconds.append(Row(name, f"{took:,.2f} s", took))
        share = section.mean(sample.own, "decided") or 0
        decided.append(Row(name, f"{share:.1%}", share))
    if not rounds:
        return
    on = basis(section)
    plot = partial(plots.rows, items=rounds, show=_number, whole=True)
    yield Chart("rounds", "Rounds of talk", "How many each question took, and the mean.", on, plot)
    if seconds:
        plot = partial(plots.rows, items=seconds, show=_number)
        yield Chart("seconds", "Seconds", "The mean for one question, along its longest chain of calls.", on, plot)
    plot = partial(plots.rows, items=decided, show=ticks(True), reach=1)
    note = "Discussions that reached an answer by their own rule, with no tie to break."
    yield Chart("decided", "Decided", note, on, plot)


def _capital(metric: str) -> str:
    return metric[:1].upper() + metric[1:]
