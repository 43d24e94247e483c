"""Asking every candidate every question, and making a panel of what that shows."""

import copy
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from folkmoot.core import FolkmootError, InputError, Item, Verdict
from folkmoot.engine import OPENING, Discussion, Forecast, Job, Method, Seat, in_order, method, size_in_tokens
from folkmoot.fitting import Goal, Policy, conditions
from folkmoot.fitting.cascades import Cascades
from folkmoot.fitting.coverage import Coverage
from folkmoot.fitting.cross_validation import Setting, Study, Trial
from folkmoot.fitting.evidence import Evidence
from folkmoot.fitting.features import join
from folkmoot.fitting.fitted import fitted
from folkmoot.fitting.gathering import FEWEST_QUESTIONS, Candidate, Gathering, spending
from folkmoot.fitting.guarantee import bar_for
from folkmoot.fitting.policy import Talks
from folkmoot.fitting.router import router
from folkmoot.fitting.routing import Routes
from folkmoot.methods import METHODS, find_method
from folkmoot.panel.fit_file import check_destination
from folkmoot.panel.fit_questions import Lessons, read_goal, read_lessons
from folkmoot.panel.jobs import checked_job, forecast_job, name_run
from folkmoot.panel.panel import Panel
from folkmoot.runs.rows import score
from folkmoot.runs.summary import Summary
from folkmoot.store import Result, Store

log = logging.getLogger("folkmoot")

SAMPLES_OF_ONE_MODEL = 8
_SAMPLING = {"temperature": 0.7}  # as in self-consistency, so that the two share their calls
_MOST_CANDIDATES = 64
_FEWEST_DISPUTES = 10


@method
async def fit(d: Discussion, *, then: Any = None) -> Verdict:
    """All answer alone. Only a forecast runs `then` here, to count a trial of it on every dispute."""
    talk = await d.open()
    if then and talk.lead.share < 1:
        return await find_method(then["method"])(d, **then["options"])
    return d.verdict(talk, stop="one answer from each")


@dataclass
class _Findings:
    candidates: Panel
    seats: Sequence[Seat]
    lessons: Lessons
    items: list[Item]  # those that the evidence is about
    evidence: Evidence
    setting: Setting
    kept: list[int]

    @cached_property
    def cascades(self) -> Study:
        return Study(self.evidence, self.setting, Cascades)

    @cached_property
    def routes(self) -> Study:
        return Study(self.evidence, self.setting, Routes)

    @cached_property
    def asking(self) -> conditions.Conditions:
        questions = [item.question for item in self.items]
        size = {"size": str(round(np.mean([size_in_tokens(question) for question in questions])))}
        return conditions.common(map(conditions.of_question, questions)) | self.lessons.table | size


class FittedPanel(Panel):
    """A panel fresh from `fit`, which still knows how every candidate did."""

    def __init__(self, findings: _Findings, goal: Goal, routed: bool, trial: Trial | None = None) -> None:
        study, candidates = findings.routes if routed else findings.cascades, findings.candidates
        vars(self).update(vars(candidates), _findings=findings, _study=study)
        chosen = [findings.kept[member] for member in study.members(goal)]
        self.opened, seats = [candidates.opened[at] for at in chosen], [findings.seats[at] for at in chosen]
        self.members = [member for member, _ in self.opened]
        policy = study.policy(goal, trial)
        note = conditions.as_note(findings.asking | conditions.of_members(seats) | conditions.of_prices(seats))
        self.policy: Policy = replace(policy, notes=[note, *policy.notes])
        self.method, self.quorum = (router if routed else fitted)(policy=self.policy), 1

    _findings: _Findings
    _study: Study

    def seldom_given(self, max_error: float) -> str:
        """Name the labels that this error rate kept the panel from giving, on the held-out questions."""
        lessons, bar = self._findings.lessons, bar_for(self.policy, max_error).confidence
        coverage = Coverage(lessons.form)
        for row, chance, pieces in self._study.held_out_labels(self.policy.goal):
            answers = join(lessons.parts, pieces)
            given = self.policy.confidence(chance) >= bar
            coverage.add(self._findings.items[row].reference, answers.get("", answers), given=given)
        return coverage.seldom_given()

    def for_goal(self, goal: Goal | str, *, routed: bool = False) -> "FittedPanel":
        """Return the panel for another goal, or a router. It calls no model, and so tries no discussion."""
        return FittedPanel(self._findings, read_goal(goal, self._findings.setting.unit == "usd"), routed)


class Fitting:
    """One call of `Panel.fit`. All that can be refused is refused here, before any model is called."""

    def __init__(
        self,
        panel: Panel,
        data: Any,
        *,
        goal: Goal | str = "cheap",
        method: str | Method | None = None,
        also: Sequence[Any] = (),
        samples: int | None = None,
        out: str | Path | None = None,
        **layout: Any,
    ) -> None:
        chosen = find_method(method) if isinstance(method, str) else method
        self.routed = chosen is not None and chosen.name == router.name
        self.then = None if chosen is None or self.routed or chosen.name == fitted.name else _as_talks(chosen)
        self.panel = _candidates(panel, samples)
        self.panel.method = fit(then={"method": self.then.method, "options": self.then.options}) if self.then else fit
        models = [model for _, model in self.panel.opened]
        self.goal = read_goal(goal, all(m.price for m in models) and any(m.price and m.price.of(1, 1) for m in models))
        self.lessons: Lessons = read_lessons(self.panel, [data, *also], layout)
        if not self.lessons.scored and (len(models) < 3 or self.then):
            need = "Trying a discussion needs references" if self.then else "Agreement shows nothing with two members"
            raise InputError(f"{self.lessons.name} has no references. {need}: add an answer column, or change that.")
        self.out = out
        if out:
            check_destination(out, self.panel, self.lessons.paths)

    async def forecast(self) -> Forecast:
        return await forecast_job(self.panel, (item.question for item in self.lessons.items))

    async def run(self, on_progress: Callable[[Summary], None] | None = None) -> FittedPanel:
        panel, lessons = self.panel, self.lessons
        seats = await panel.seats()
        run = name_run("fit", lessons.name, lessons.digest, len(lessons.items), panel.setup(seats, panel.seed or 0))
        async with checked_job(panel, run, seats, lambda: (item.question for item in lessons.items)) as (job, store):
            summary = Summary(run.id, lessons.form, len(lessons.items))
            findings = await self._survey(job, store, seats, summary, on_progress or (lambda _: None))
            if isinstance(self.goal, float) and findings.setting.unit != "usd":
                raise FolkmootError("The replies cost nothing, so no cost can be aimed at. Give --goal cheap or best.")
            trial = await self._try(self.then, job, seats, findings) if self.then else None
        result = FittedPanel(findings, self.goal, self.routed, trial)
        if self.out:
            result.save(self.out)
        return result

    async def _survey(
        self, job: Job, store: Store, seats: Sequence[Seat], summary: Summary, report: Callable[[Summary], None]
    ) -> _Findings:
        lessons, finished = self.lessons, list[int]()
        candidates = [Candidate(seat.name, seat.model.name, seat.model.price) for seat in seats]
        gathering = Gathering(candidates, lessons.parts, scored=lessons.scored)

        async def ask(position: int, item: Item) -> tuple[int, Verdict]:
            verdict = await job.discuss(seats, fit, item.question, priority=position)
            await store.keep(position, Result(item.question, verdict, item.reference, score(item, verdict)))
            summary.statuses[verdict.status] += 1
            summary.usage.add(verdict)
            summary.add_remarks(verdict)
            report(summary)
            return position, verdict

        def keep(asked: tuple[int, Verdict]) -> None:
            position, verdict = asked
            if verdict.status not in ("failed", "over_budget"):
                replies = sorted(verdict.transcript, key=lambda reply: reply.seat)
                gathering.add(lessons.items[position], replies, fair=lessons.fair[position])
                finished.append(position)

        report(summary)
        await in_order(lessons.items, ask, keep, min(seat.model.parallel for seat in seats))
        notes = list(lessons.notes)
        if summary.unfinished:
            cause = "the budget ran out" if summary.statuses["over_budget"] else next(iter(summary.reasons.values()))
            notes.append(f"{summary.unfinished:,} of {summary.questions:,} questions did not finish: {cause}.")
            if sum(lessons.fair[position] for position in finished) < FEWEST_QUESTIONS:
                raise FolkmootError(f"{notes[-1]} Fitting needs {FEWEST_QUESTIONS}. The same command resumes.")
        items = [lessons.items[position] for position in finished]
        return _Findings(self.panel, seats, lessons, items, *gathering.finish(lessons.form.answer_type, notes))

    async def _try(self, talks: Talks, job: Job, seats: Sequence[Seat], findings: _Findings) -> Trial | None:
        """Have the chosen members discuss what they leave in dispute."""
        study, notes, items = findings.cascades, findings.setting.notes, findings.items
        steps, chosen = study.policy(self.goal).steps, study.members(self.goal)
        speakers = [seats[findings.kept[chosen[member]]] for step in steps for member in step.ask]
        rows = study.disputed(self.goal)
        if len(rows) < _FEWEST_DISPUTES or len(speakers) < 2:
            notes.append(f"Too little is left in dispute to try {talks.method} on.")
            return None
        log.info("Trying %s on %d disputed questions.", talks.method, len(rows))
        discuss, verdicts = find_method(talks.method)(**talks.options), list[Verdict]()

        async def ask(position: int, row: int) -> Verdict:
            return await job.discuss(
                seats, lambda d: discuss(d.among(speakers)), items[row].question, priority=position
            )

        await in_order(rows.tolist(), ask, verdicts.append, min(seat.model.parallel for seat in speakers))
        if any(verdict.status == "over_budget" for verdict in verdicts):
            notes.append(f"The budget ran out while trying {talks.method}, so it is left out.")
            return None
        prices, costs = {seat.name: seat.model.price for seat in seats}, []
        for row, verdict in zip(rows, verdicts, strict=True):
            spent = [spending(items[row], r, prices.get(r.member)) for r in verdict.transcript if r.step != OPENING]
            costs.append(np.nansum([each.usd if findings.setting.unit == "usd" else each.tokens for each in spent]))
        right = [float(bool(score(items[row], verdict))) for row, verdict in zip(rows, verdicts, strict=True)]
        return Trial(talks, rows, np.array(right), np.array(costs))


def _as_talks(chosen: Method) -> Talks:
    options = {name: value for name, value in chosen.settings().items() if value is not None}
    return Talks(METHODS.name_of(chosen), below=0, accuracy=0, share=0, options=options)


def _candidates(panel: Panel, samples: int | None) -> Panel:
    """Return a copy in which one live member is a quorum, and a lone model sits several times."""
    panel = copy.copy(panel)
    panel.quorum = 1
    if len(panel.opened) == 1:
        (member, model), samples = panel.opened[0], SAMPLES_OF_ONE_MODEL if samples is None else samples
        if not 1 <= samples <= _MOST_CANDIDATES:
            raise InputError(f"--samples is {samples}. Give 1 to {_MOST_CANDIDATES}.")
        log.info("With one model, fit draws %d samples for each question, and learns when to stop drawing.", samples)
        panel.opened = [(replace(member, params=_SAMPLING | member.params), model)] * samples
    elif samples is not None:
        raise InputError("--samples is for fitting one model. Among several, repeat -m to seat one more than once.")
    if len(panel.opened) > _MOST_CANDIDATES:
        raise InputError(f"Fitting takes up to {_MOST_CANDIDATES} candidates, not {len(panel.opened):,}. Name fewer.")
    panel.members = [member for member, _ in panel.opened]
    return panel
