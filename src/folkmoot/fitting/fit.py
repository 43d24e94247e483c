"""Asking every candidate every question, and making a panel of what that shows."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from folkmoot.core import FolkmootError, InputError, Item, Member, Question, Verdict
from folkmoot.datasets import Dataset
from folkmoot.engine import OPENING, Discussion, Forecast, Method, Seat, forecast, method, size_in_tokens
from folkmoot.fitting import Goal, Policy, conditions
from folkmoot.fitting.cascades import Cascades
from folkmoot.fitting.coverage import Coverage
from folkmoot.fitting.cross_validation import Setting, Study, Trial
from folkmoot.fitting.evidence import Evidence
from folkmoot.fitting.features import join
from folkmoot.fitting.fitted import fitted, following
from folkmoot.fitting.gathering import FEWEST_QUESTIONS, Candidate, Gathering, spending
from folkmoot.fitting.guarantee import bar_for
from folkmoot.fitting.policy import Talks
from folkmoot.fitting.router import router
from folkmoot.fitting.routing import Routes
from folkmoot.fitting.training_set import TrainingSet, read_goal, training_set
from folkmoot.methods import saved_form
from folkmoot.runs import Confirm, Job, OnProgress, Runtime, SeatedArm, Summary, in_order, name_run, open_job
from folkmoot.runs.rows import score
from folkmoot.runs.scoring import is_finished
from folkmoot.store import Result

log = logging.getLogger("folkmoot")

SAMPLES_OF_ONE_MODEL = 8
_SAMPLING = {"temperature": 0.7}  # as in self-consistency, so that the two share their calls
_MOST_CANDIDATES = 64
_FEWEST_DISPUTES = 10


@method
async def fit(d: Discussion) -> Verdict:
    """All answer alone."""
    return d.verdict(await d.open(), stop="one answer from each")


@dataclass
class _Findings:
    members: Sequence[Member]
    seats: Sequence[Seat]
    training: TrainingSet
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
        return conditions.common(map(conditions.of_question, questions)) | self.training.table | size


class Fit:
    """The members and method for one goal. It still knows how every candidate did."""

    def __init__(
        self, findings: _Findings, goal: Goal, routed: bool, trial: Trial | None = None, talk: Method | None = None
    ) -> None:
        self._findings, self._study = findings, findings.routes if routed else findings.cascades
        chosen = [findings.kept[member] for member in self._study.members(goal)]
        self.members, seats = [findings.members[at] for at in chosen], [findings.seats[at] for at in chosen]
        policy = self._study.policy(goal, trial)
        note = conditions.as_note(findings.asking | conditions.of_members(seats) | conditions.of_prices(seats))
        self.policy: Policy = structs.replace(policy, notes=[note, *policy.notes])
        self.method: Method = router(policy=self.policy) if routed else following(self.policy, talk)

    def seldom_given(self, max_error: float) -> str:
        """Name the labels that this error rate kept the panel from giving, on the held-out questions."""
        training, bar = self._findings.training, bar_for(self.policy, max_error).confidence
        coverage = Coverage(training.form)
        for row, chance, pieces in self._study.held_out_labels(self.policy.goal):
            answers = join(training.parts, pieces)
            given = self.policy.confidence(chance) >= bar
            coverage.add(self._findings.items[row].reference, answers.get("", answers), given=given)
        return coverage.seldom_given()

    def for_goal(self, goal: Goal | str, *, routed: bool = False) -> "Fit":
        """Return the fit for another goal, or a router. It calls no model, and so tries no discussion."""
        return Fit(self._findings, read_goal(goal, self._findings.setting.unit == "usd"), routed)


class Fitting:
    """One call of `Panel.fit`. All that can be refused is refused here, before any model is called.

    method: the router, or a discussion to try on what stays in dispute. to_save: the result will go to a file.
    """

    def __init__(
        self,
        runtime: Runtime,
        members: Sequence[Member],
        datasets: Sequence[Dataset],
        *,
        goal: Goal | str = "cheap",
        method: Method | None = None,
        samples: int | None = None,
        to_save: bool = False,
        budget: float | None = None,
        confirm: Confirm | None = None,
        seed: int | None = None,
    ) -> None:
        self._runtime, self._budget, self._confirm, self._seed = runtime, budget, confirm, seed or 0
        self._routed = method is not None and method.name == router.name
        self._talk = None if method is None or self._routed or method.name == fitted.name else method
        self._talks: Talks | None = None
        if self._talk:
            try:
                name, options = saved_form(self._talk)
            except InputError:
                if to_save:
                    raise
                name, options = self._talk.name, {}  # it stays with the panel as an object
            self._talks = Talks(name, below=0, accuracy=0, share=0, options=options)
        self._members = _candidates([member for member, _ in runtime.open(members)], samples)
        prices = [model.price for _, model in runtime.open(self._members)]
        self._goal = read_goal(goal, all(prices) and any(price and price.of(1, 1) for price in prices))
        self.training = training_set(datasets)
        if not self.training.scored and (len(prices) < 3 or self._talk):
            need = "Trying a discussion needs references" if self._talk else "Agreement shows nothing with two members"
            raise InputError(f"{self.training.name} has no references. {need}: add an answer column, or change that.")

    async def forecast(self) -> Forecast:
        """Count a trial of the discussion on every dispute."""

        async def with_trial(d: Discussion) -> Verdict:
            talk = await d.open()
            return await self._talk(d) if self._talk and talk.lead.share < 1 else d.verdict(talk)

        return await forecast(await self._runtime.seats(self._members, identify=False), with_trial, self._questions())

    async def run(self, on_progress: OnProgress | None = None) -> Fit:
        training = self.training
        arm = SeatedArm(await self._runtime.seats(self._members), fit, quorum=1, seed=self._seed)
        then = {"then": {"method": self._talks.method, "options": self._talks.options}} if self._talks else {}
        run = name_run("fit", training.name, training.digest, len(training.items), arm.setup() | {"options": then})
        plan = [(arm, self._questions)]
        async with open_job(
            self._runtime, run, plan, budget=self._budget, confirm=self._confirm, foresee=self.forecast
        ) as job:
            findings = await self._survey(job, arm, on_progress)
            if isinstance(self._goal, float) and findings.setting.unit != "usd":
                raise FolkmootError("The replies cost nothing, so no cost can be aimed at. Aim at cheap or best.")
            trial = await self._try(self._talk, self._talks, job, arm, findings) if self._talk and self._talks else None
        return Fit(findings, self._goal, self._routed, trial, self._talk)

    def _questions(self) -> Iterable[Question]:
        return (item.question for item in self.training.items)

    async def _survey(self, job: Job, arm: SeatedArm, on_progress: OnProgress | None) -> _Findings:
        training, items, fair = self.training, list[Item](), list[bool]()
        summary, is_fair = Summary(job.id, training.form, len(training.items)), iter(training.fair)
        candidates = [Candidate(seat.name, seat.model.name, seat.model.price) for seat in arm.seats]
        gathering = Gathering(candidates, training.parts, scored=training.scored)

        def gather(item: Item, result: Result) -> None:
            drawn_fairly = next(is_fair)
            if is_finished(result.verdict):
                gathering.add(item, sorted(result.verdict.transcript, key=lambda reply: reply.seat), fair=drawn_fairly)
                items.append(item)
                fair.append(drawn_fairly)

        await job.run([arm], training.items, gather, summary=summary, on_progress=on_progress)
        notes = list(training.notes)
        if summary.unfinished:
            cause = "the budget ran out" if summary.statuses["over_budget"] else next(iter(summary.reasons.values()))
            notes.append(f"{summary.unfinished:,} of {summary.questions:,} questions did not finish: {cause}.")
            if sum(fair) < FEWEST_QUESTIONS:
                raise FolkmootError(f"{notes[-1]} Fitting needs {FEWEST_QUESTIONS}. The same command resumes.")
        return _Findings(self._members, arm.seats, training, items, *gathering.finish(training.form.answer_type, notes))

    async def _try(self, talk: Method, talks: Talks, job: Job, arm: SeatedArm, findings: _Findings) -> Trial | None:
        """Have the chosen members discuss what they leave in dispute."""
        study, notes, items = findings.cascades, findings.setting.notes, findings.items
        steps, chosen = study.policy(self._goal).steps, study.members(self._goal)
        speakers = [arm.seats[findings.kept[chosen[member]]] for step in steps for member in step.ask]
        rows = study.disputed(self._goal)
        if len(rows) < _FEWEST_DISPUTES or len(speakers) < 2:
            notes.append(f"Too little is left in dispute to try {talks.method} on.")
            return None
        log.info("Trying %s on %d disputed questions.", talks.method, len(rows))

        async def among_speakers(d: Discussion) -> Verdict:
            return await talk(d.among(speakers))

        arm, verdicts = replace(arm, method=method(among_speakers)), list[Verdict]()
        questions = (items[row].question for row in rows)
        await in_order(questions, lambda at, asked: job.consult(arm, asked, at), verdicts.append, arm.parallel)
        if any(verdict.status == "over_budget" for verdict in verdicts):
            notes.append(f"The budget ran out while trying {talks.method}, so it is left out.")
            return None
        prices, costs = {seat.name: seat.model.price for seat in arm.seats}, []
        for row, verdict in zip(rows, verdicts, strict=True):
            spent = [spending(items[row], r, prices.get(r.member)) for r in verdict.transcript if r.step != OPENING]
            costs.append(np.nansum([each.usd if findings.setting.unit == "usd" else each.tokens for each in spent]))
        right = [float(bool(score(items[row], verdict))) for row, verdict in zip(rows, verdicts, strict=True)]
        return Trial(talks, rows, np.array(right), np.array(costs))


def _candidates(members: list[Member], samples: int | None) -> list[Member]:
    """A lone model sits several times."""
    if len(members) == 1:
        samples = SAMPLES_OF_ONE_MODEL if samples is None else samples
        if not 1 <= samples <= _MOST_CANDIDATES:
            raise InputError(f"samples is {samples}. Give 1 to {_MOST_CANDIDATES}.")
        log.info("With one model, fit draws %d samples for each question, and learns when to stop drawing.", samples)
        return [structs.replace(members[0], params=_SAMPLING | members[0].params)] * samples
    if samples is not None:
        raise InputError("samples is for fitting one model. Among several, name one again to seat it again.")
    if len(members) > _MOST_CANDIDATES:
        raise InputError(f"Fitting takes up to {_MOST_CANDIDATES} candidates, not {len(members):,}. Name fewer.")
    return members
