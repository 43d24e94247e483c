"""Arms that run at once, on one runtime and under one budget."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import NamedTuple, Unpack

from msgspec import json, to_builtins

from folkmoot.core import Form, InputError, Item, Question
from folkmoot.datasets import Dataset
from folkmoot.engine import Forecast, digest
from folkmoot.experiments.equal_cost import Matcher
from folkmoot.experiments.forecasting import check_arm, forecast_arms
from folkmoot.experiments.outcomes import score_as_usual, score_stored
from folkmoot.experiments.results import Tabulator, check_table, open_table
from folkmoot.metrics import Metric, check_data, find_metrics, forecast_scoring
from folkmoot.metrics.judged import Judged
from folkmoot.panel import Panel, RunOptions, check_names
from folkmoot.runs import Confirm, Job, Runtime, SeatedArm, Summary, Table, check_outputs, name_run, open_job
from folkmoot.runs.consent import check_budget
from folkmoot.runs.outcomes import Arm
from folkmoot.store import IN_MEMORY, History, Result

MOST_REPEATS = 1000


@dataclass(frozen=True)
class Entry:
    """A panel entered for a data set. Only its members, method and quorum count."""

    name: str
    panel: Panel
    dataset: Dataset
    factors: dict[str, str] = field(default_factory=dict)
    same_spend: bool = False  # also sample its best member for the same spend


class Plan(NamedTuple):
    """What an experiment will do. Of what its arms share, the forecast counts round 0 once."""

    arms: list[Arm]
    forecast: Forecast  # of all the arms, and of any judge that scores them
    same_spend: Forecast  # the part of it that goes to sampling best members


@dataclass(kw_only=True)
class Experiment:
    """Arms on the same questions. `budget`, `seed` and `confirm` are as for a `Panel`, but hold for all."""

    entries: Sequence[Entry]
    title: str = "experiment"
    repeats: int = 1
    metrics: Sequence[Metric] = ()
    budget: float | None = None
    runtime: Runtime = field(default_factory=Runtime)
    seed: int = 0
    confirm: Confirm | None = None

    def __post_init__(self) -> None:
        check_budget(self.budget)
        if not 1 <= self.repeats <= MOST_REPEATS:
            raise InputError(f"repeats is {self.repeats}. Give 1 to {MOST_REPEATS:,}.")
        if str(self.runtime.store) == IN_MEMORY:
            raise InputError("An experiment reads its results back from the store. Give it a file, not :memory:.")
        self._datasets = list(dict.fromkeys(entry.dataset for entry in self.entries))
        self.kept = [self.runtime.store, *(dataset.path for dataset in self._datasets)]  # never overwritten
        if self.metrics:
            check_data(self.metrics, chain.from_iterable(self._datasets))
        else:
            for dataset in self._datasets:
                if dataset.usual_metrics:
                    find_metrics(dataset.usual_metrics, data=dataset)  # a missing extra shows before any call

    def plan(self) -> Plan:
        """Return the arms, and their calls and cost as if the store were empty. It calls no model."""

        async def plan() -> Plan:
            return await self._plan(*await self._seat(identify=False))

        return self.runtime.wait(plan())

    def run(self, **options: Unpack[RunOptions]) -> Table:
        """Return a row for each question, repeat and arm. The same call again resumes from the store."""
        return self.runtime.wait(self.run_async(**options))

    async def run_async(self, **options: Unpack[RunOptions]) -> Table:
        """Like `run`, for async code."""
        check_names(options, RunOptions.__annotations__)
        out, keep_rows, store = options.get("out"), options.get("keep_rows", True), self.runtime.store
        if out:
            check_outputs([out], self.kept)
            check_table(out, sum(len(entry.dataset) * (1 + entry.same_spend) for entry in self.entries) * self.repeats)
        seated, matcher = await self._seat(identify=True)
        for entry, arm in zip(self.entries, seated, strict=True):
            await check_arm(entry.name, arm, entry.dataset)
        arms, panels = to_builtins(matcher.arms), [arm.setup() for arm in seated]
        setup = {"method": f"{len(arms)} arms", "arms": arms, "panels": panels, "seed": self.seed}
        count = sum(arm.questions * arm.repeats for arm in matcher.arms)
        run = name_run("experiment", self.title, [dataset.digest for dataset in self._datasets], count, setup)
        table = Table(Summary(run.id, Form(), count), store)

        def use(item: Item, result: Result) -> None:
            matcher.note(result)
            if on_result := options.get("on_result"):
                on_result(item, result)

        async def foresee() -> Forecast:
            return (await self._plan(seated, matcher)).forecast

        async def run_arms(some: Sequence[SeatedArm], like: Sequence[SeatedArm]) -> None:
            first, *rest = [(group, dataset) for dataset, group in self._by_dataset(some, like).items()]
            report = options.get("on_progress")
            await job.run(*first, use, also=rest, summary=table.summary, on_progress=report, repeats=self.repeats)

        questions = {dataset: partial(_questions, dataset) for dataset in self._datasets}
        plan = [(arm, questions[entry.dataset]) for entry, arm in zip(self.entries, seated, strict=True)]
        judges = [await metric.judge.arm() for metric in self.metrics if isinstance(metric, Judged)]
        async with open_job(
            self.runtime,
            run,
            [*plan, *((judge, tuple) for judge in judges)],  # what they will be asked is not known yet
            budget=self.budget,
            confirm=self.confirm,
            foresee=foresee,
            on_event=options.get("on_event"),
        ) as job:
            await run_arms(seated, seated)
            if added := matcher.seat():
                async with _sampling(job, matcher.arms, added):
                    await run_arms(added, matcher.matched)
            await job.store.disk.commit()
            scores = await score_stored(store, run.id, self.metrics, job)
        if not self.metrics:
            scores = await score_as_usual(store, run.id, dict(enumerate(table.outcomes.arms)))
        tabulator = Tabulator(table.outcomes.arms, self._datasets, scores)
        with open_table(out, count, tabulator.columns) if out else nullcontext() as output:
            for record in table.outcomes if output or keep_rows else ():
                row = tabulator.row(record)
                if output:
                    output.write(Item(record.result.question), row)
                if keep_rows:
                    table.append(row)
        return table

    async def _seat(self, *, identify: bool) -> tuple[list[SeatedArm], Matcher]:
        seated, arms = [], []
        for index, entry in enumerate(self.entries):
            seats, method = await self.runtime.seats(entry.panel.members, identify=identify), entry.panel.method
            seated.append(SeatedArm(seats, method, entry.panel.quorum, self.seed, index))
            arms.append(
                Arm(
                    name=entry.name,
                    dataset=entry.dataset.name,
                    factors=entry.factors,
                    members=[seat.name for seat in seats],
                    models={seat.name: seat.identity for seat in seats},
                    method=method.name,
                    options=method.settings(),
                    questions=len(entry.dataset),
                    repeats=self.repeats,
                    usual_metrics=entry.dataset.usual_metrics,
                )
            )
        return seated, Matcher(arms, seated, [arm for arm in seated if self.entries[arm.index].same_spend])

    async def _plan(self, seated: Sequence[SeatedArm], matcher: Matcher) -> Plan:
        whole, same_spend = await forecast_arms(self._by_dataset(seated, seated), matcher.matched, self.repeats)
        everyone = [*seated, *matcher.matched]
        for dataset, group in self._by_dataset(everyone, everyone).items():
            judging = await forecast_scoring(self.metrics, dataset)
            whole.add(replace(judging, questions=0), len(group) * self.repeats)
        return Plan(matcher.arms, whole, same_spend)

    def _by_dataset(self, arms: Sequence[SeatedArm], like: Sequence[SeatedArm]) -> dict[Dataset, list[SeatedArm]]:
        """Put each arm under the data set of the entered arm that it is `like`."""
        groups: dict[Dataset, list[SeatedArm]] = {}
        for arm, entered in zip(arms, like, strict=True):
            groups.setdefault(self.entries[entered.index].dataset, []).append(arm)
        return groups


@asynccontextmanager
async def _sampling(job: Job, arms: Sequence[Arm], added: Sequence[SeatedArm]) -> AsyncIterator[None]:
    """Record the equal-cost arms. They go by references and costs, so an earlier start may have had others."""
    setup, sampled = job.store.run.setup | {"arms": arms}, digest([arm.setup() for arm in added]).hex()
    with History(job.store.disk.path) as history:
        earlier = history.run(job.id).setup
    if earlier["arms"] != json.decode(json.encode(arms)) or earlier.get("sampled", sampled) != sampled:
        job.unsettle()
        await job.store.revise(setup | {"sampled": None})  # until all their verdicts are replaced
    yield
    await job.store.revise(setup | {"sampled": sampled})


def _questions(dataset: Dataset) -> Iterator[Question]:
    return (item.question for item in dataset)
