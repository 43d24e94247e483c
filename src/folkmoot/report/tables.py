"""The report's tables, apart from how they are written out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

from folkmoot.core import dollars
from folkmoot.core.text import one_line
from folkmoot.experiments.outcomes import ACCURACY
from folkmoot.report.samples import Sample, Series
from folkmoot.report.section import Section
from folkmoot.report.talk import Pair, TalkCounts
from folkmoot.report.wording import REASON_LETTERS, Units, basis, p_value, rival_name

_PAIRS_FOR_EACH_PANEL = 5


class Column(NamedTuple):
    title: str
    show: Callable[[Any], str] | None = None  # None for a column of names
    seldom: bool = False  # a reader is spared it while it holds only zeros

    def cell(self, value: Any) -> str:
        return "-" if value is None else self.show(value) if self.show else one_line(value)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    note: str
    columns: list[Column]
    rows: list[list[Any]]

    def cells(self) -> list[list[str]]:
        return [[column.cell(value) for column, value in zip(self.columns, row, strict=True)] for row in self.rows]

    def trimmed(self) -> "Table":
        kept = [at for at, column in enumerate(self.columns) if not column.seldom or any(r[at] for r in self.rows)]
        return replace(
            self, columns=[self.columns[at] for at in kept], rows=[[r[at] for at in kept] for r in self.rows]
        )


def tables(section: Section) -> list[Table]:
    """Return the tables for a reader."""
    return [table.trimmed() for table in whole_tables(section) if table.rows]


def whole_tables(section: Section) -> list[Table]:
    """Return the tables for a program. A resumed run may have no failures left, so their table is there even so."""
    units = Units(section.is_share())
    found = [
        _arms(section),
        _differences(section, units),
        _failures(section),
        _baselines(section, units),
        _effects(section, units, 1),
        _effects(section, units, 2),
        _talk(section),
        _rounds(section),
        _errors(section),
    ]
    return [table for table in found if table.rows or table.name == "failures"]


_whole, _tenths, _hundredths, _percent = "{:,.0f}".format, "{:,.1f}".format, "{:z.2f}".format, "{:.1%}".format
_SPENDING = [Column("calls", _tenths), Column("tokens", _whole), Column("cost", dollars)]
_QUESTIONS = Column("questions", _whole)


def _means(section: Section, series: Series, columns: list[Column]) -> list[float | None]:
    return [section.mean(series, column.title) for column in columns]


def _shared(section: Section) -> int:
    return int(section.shared.sum())


def _arms(section: Section) -> Table:
    metrics = section.metrics
    scores = [Column(one_line(metric), Units(section.is_share(metric)).score_with_span) for metric in metrics]
    counts = [Column(title, _whole) for title in ("verdicts", "no answer", "failed")]
    counts += [Column(title, _whole, seldom=True) for title in ("over budget", "declined", "member failed")]
    effort = [*_SPENDING, Column("rounds", _tenths), Column("seconds", _tenths)]
    rows = [
        [
            sample.arm.name,
            *(section.score(sample.own, metric) for metric in metrics),
            sample.verdicts,
            *(sample.statuses[status] for status in ("no_answer", "failed", "over_budget", "abstained")),
            sample.short_handed,
            *_means(section, sample.own, effort),
            _shared(section) if sample in section.abreast else None,
        ]
        for sample in section.samples
    ]
    fewer = {metric: n for metric in metrics if (n := int(section.marked[metric].sum())) < _shared(section)}
    note = basis(section) + "".join(f" {one_line(metric)} could score {n:,} of those." for metric, n in fewer.items())
    note += " With 95% intervals. An unreadable answer is wrong." * bool(metrics)
    note += " Calls to seconds are for one question."
    note += " The counts are of all verdicts." * (_shared(section) < section.questions)
    return Table("arms", "Arms", note, [Column("arm"), *scores, *counts, *effort, _QUESTIONS], rows)


def _differences(section: Section, units: Units) -> Table:
    columns = [Column("arm"), Column("against"), Column("difference", units.gap_with_span), Column("p", p_value)]
    columns += [Column("finding"), Column("questions to tell", _whole), _QUESTIONS]
    rivals = {
        "best member": "best member: {}",
        "best of the rest": "best of the rest: {}",
        "member": "member: {}",
        "plain vote": "plain vote",
        "same spend": "same spend",
        "baseline": "{}",
    }
    rows = [
        [
            c.sample.arm.name,
            rivals[c.against].format(rival_name(section, c)),
            c.difference.estimate,
            c.p,
            c.finding,
            c.questions_to_tell,
            c.difference.questions,
        ]
        for c in section.comparisons
    ]
    among = max((comparison.among for comparison in section.comparisons), default=1)
    note = "Paired by question, with 95% intervals."
    note += f" p is corrected for {among:,} comparisons." if among > 1 else ""
    if any(comparison.against.startswith("best") for comparison in section.comparisons):
        note += " Interval and p allow for the best member having been picked on these same questions."
    return Table("differences", "Differences", note, columns, rows)


def _failures(section: Section) -> Table:
    columns = [Column("arm"), Column("member"), Column("failed", _whole), Column("verdicts", _whole), Column("reason")]
    rows = [
        [s.arm.name, section.name(member), times, s.verdicts, one_line(s.reasons[member], REASON_LETTERS)]
        for s in section.samples
        for member, times in s.failures.most_common()
    ]
    return Table("failures", "Who failed", "In any round, with the first reason given.", columns, rows)


def _baselines(section: Section, units: Units) -> Table:
    columns = [Column("member"), Column(one_line(section.metric), units.score_with_span), *_SPENDING, _QUESTIONS]
    rows = [
        [entry.name, entry.score, *_means(section, entry.series, _SPENDING), _shared(section)]
        for entry in section.baselines
    ]
    return Table(
        "members", "Members alone", f"{basis(section)} Their answers in round 0, before any talk.", columns, rows
    )


def _effects(section: Section, units: Units, order: int) -> Table:
    columns = [Column("factor"), Column("level"), Column("score", units.score), Column("effect", units.gap_with_span)]
    rows: list[list[Any]] = [
        [" × ".join(e.factors), " × ".join(e.levels), e.score, e.difference.estimate, e.difference.p]
        for e in section.effects
        if len(e.factors) == order
    ]
    columns.append(Column("p", p_value))
    corrected = f"p is corrected for the number of effects. {basis(section)}"
    if order == 1:
        note = f"Each level against the mean of its factor's levels, among arms alike in all else. {corrected}"
        return Table("factors", "Effect of each factor", note, columns, rows)
    rows.sort(key=lambda row: (row[4], -abs(row[3].value)))
    note = f"What two levels do together, beyond the sum of their own effects; the surest first. {corrected}"
    return Table("pairs", "Effect of each pair of factors", note, columns, rows)


def _talk(section: Section) -> Table:
    titles = ("any member right", "right answer lost", "all wrong at start", "all wrong at end")
    facts = [attrgetter(name) for name in ("any_right", "lost", "wrong_at_start", "wrong_at_end")]
    rows = [[sample.arm.name, *map(talk.share, facts)] for sample, talk in section.talks.items() if talk.has_peers]
    note = f"{basis(section, ACCURACY)} Lost: a member's first answer was right, and the verdict is not. "
    note += "All wrong: every member gave the same wrong answer."
    return Table(
        "agreement", "What the members knew", note, [Column("arm"), *(Column(t, _percent) for t in titles)], rows
    )


def _rounds(section: Section) -> Table:
    columns = [Column("arm"), Column("round", _whole), Column("still talking", _whole)]
    columns += [Column("leading answer right", _percent), Column("members right", _percent)]
    columns += [Column("wrong to right", _whole), Column("right to wrong", _whole)]

    def rows(sample: Sample, talk: TalkCounts) -> Iterator[list[Any]]:
        rounds = talk.rounds()
        for number, r in rounds.items() if len(rounds) > 1 else ():
            changes = (int(r.to_right), int(r.to_wrong)) if number > min(rounds) else (None, None)
            yield [sample.arm.name, number, int(r.talking), r.lead_right, r.members_right, *changes]

    note = f"{basis(section, ACCURACY)} A talk that has ended keeps its last answers. "
    note += "The last two columns count members' changes of mind."
    return Table("rounds", "What talk did", note, columns, [row for s in section.talks.items() for row in rows(*s)])


def _errors(section: Section) -> Table:
    columns = [Column("member"), Column("and"), Column("both wrong", _percent), Column("by chance", _percent)]
    columns += [Column("same wrong answer", _percent), Column("correlation", _hundredths)]

    def alike(sample: Sample) -> list[Pair]:
        answered = {member: series.answered("", section.questions) for member, series in sample.members.items()}
        ranked = {member for member in answered if answered[member][section.shared].all()}
        return [pair for pair in section.talks[sample].pairs() if ranked >= set(pair.members)][:_PAIRS_FOR_EACH_PANEL]

    # Only answers given alone show what two members have in common, and arms on one panel share those.
    panels = {tuple(sample.arm.members): sample for sample in reversed(section.abreast) if not sample.not_alone}
    pairs = {pair.members: pair for sample in panels.values() for pair in alike(sample)}
    rows = [[*map(section.name, pair.members), *pair[1:]] for pair in pairs.values()]
    note = f"{basis(section, ACCURACY)} The pairs whose errors in round 0 are most alike. "
    note += "By chance: if their errors were unrelated."
    return Table("errors", "Who errs together", note, columns, sorted(rows, key=lambda row: -row[-1]))
