"""Arms that run at once, through one door, store and budget."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from folkmoot.core import Form, InputError, Item
from folkmoot.core.sync import wait_for
from folkmoot.engine import Forecast, Job, in_order, open_job
from folkmoot.engine.budget import Limit
from folkmoot.experiments.entries import Entry, Lane, by_dataset, seat_entry
from folkmoot.experiments.equal_cost import Matcher
from folkmoot.experiments.forecasting import check_lane, forecast_lanes
from folkmoot.experiments.outcomes import load_outcomes, score_as_usual, score_stored
from folkmoot.experiments.records import Arm
from folkmoot.experiments.results import Results, Tabulator, Totals, check_table, open_table
from folkmoot.metrics import Metric, check_data, find_metrics, forecast_scoring
from folkmoot.metrics.judged import Judged
from folkmoot.models import connections
from folkmoot.panel.jobs import name_run
from folkmoot.runs.consent import Confirm, agree_limit, check_budget, check_context, still_to_do
from folkmoot.runs.rows import score
from folkmoot.runs.scoring import compare_members
from folkmoot.store import Result, Run, Store, default_store
from folkmoot.store.database import IN_MEMORY

MOST_REPEATS = 1000
# Arms spend much of their time waiting for calls that they share, so more are under way than one panel would have.
_ARMS_ABREAST = 4

OnResult = Callable[[Item, Result], None]


class Plan(NamedTuple):
    """What an experiment will do. Of what its arms share, the forecast counts round 0 once."""

    arms: list[Arm]
    forecast: Forecast  # of all the arms, and of any judge that scores them
    same_spend: Forecast  # the part of it that goes to sampling best members


@dataclass(kw_only=True)
class Experiment:
    """Arms on the same questions. `budget`, `store`, `seed` and `confirm` are as for a `Panel`, but hold for all."""

    entries: Sequence[Entry]
    title: str = "experiment"
    repeats: int = 1
    metrics: Sequence[Metric] = ()
    budget: float | None = None
    store: str | Path | None = None
    seed: int = 0
    confirm: Confirm | None = None

    def __post_init__(self) -> None:
        check_budget(self.budget)
        if not 1 <= self.repeats <= MOST_REPEATS:
            raise InputError(f"repeats is {self.repeats}. Give 1 to {MOST_REPEATS:,}.")
        if str(self.store) == IN_MEMORY:
            raise InputError("An experiment reads its results back from the store. Give it a file, not :memory:.")
        self._store = Path(self.store or default_store()).expanduser()
        self._datasets = list(dict.fromkeys(entry.dataset for entry in self.entries))
        if self.metrics:
            check_data(self.metrics, chain.from_iterable(self._datasets))
        else:
            for dataset in self._datasets:
                if dataset.usual_metrics:
                    find_metrics(dataset.usual_metrics, data=dataset)  # a missing extra shows before any call

    def plan(self) -> Plan:
        """Return the arms, and their calls and cost as if the store were empty. It calls no model."""
        return wait_for(self._plan())

    def run(self, **options: Any) -> Results:
        """Run every arm. See `run_async`."""
        return wait_for(self.run_async(**options))

    async def run_async(
        self,
        *,
        out: str | Path | None = None,
        keep_rows: bool = True,
        on_progress: Callable[[Totals], None] | None = None,
        on_result: OnResult | None = None,
    ) -> Results:
        """Return a row for each question, repeat and arm. The same call again resumes from the store.

        Rows are also written to `out`, and with `keep_rows=False` only there. `on_result` hears each result in order.
        """
        if out:
            self.check_targets([out])
            check_table(out, sum(len(entry.dataset) * (1 + entry.same_spend) for entry in self.entries) * self.repeats)
        lanes, matcher = await self._seat(identify=True)
        run = self._run(lanes, matcher.arms())
        totals = Totals(run.id, Form(), run.questions)
        async with connections():
            ceiling = await self._ceiling(run, lanes, matcher)
            async with open_job(self._store, run, budget=ceiling, seed=self.seed) as (job, store):
                runner = _Runner(job, store, totals, matcher, on_progress, on_result)
                await runner.run(lanes)
                if added := matcher.lanes():
                    await store.revise(run.setup | {"arms": [lane.arm for lane in (*lanes, *added)]})
                    await runner.run(added)
                await store.flush()
                scores = await score_stored(self._store, run.id, self.metrics, job)
        results = Results(totals, load_outcomes(run.id, self._store))
        if not self.metrics:
            scores = await score_as_usual(self._store, run.id, dict(enumerate(results.outcomes.arms)))
        tabulator = Tabulator(results.outcomes.arms, self._datasets, scores)
        with open_table(out, run.questions, tabulator.columns) if out else nullcontext() as output:
            for record in results.outcomes if output or keep_rows else ():
                row = tabulator.row(record)
                if output:
                    output.write(Item(record.result.question), row)
                if keep_rows:
                    results.append(row)
        return results

    def check_targets(self, targets: Sequence[str | Path], also_kept: Path | None = None) -> None:
        """Refuse to write over a data set or the store."""
        kept = {path.resolve() for path in (self._store, also_kept, *(d.path for d in self._datasets)) if path}
        for target in targets:
            if Path(target).expanduser().resolve() in kept:
                raise InputError(f"{target} is an input or the store, and is never overwritten. Name another output.")

    async def _seat(self, *, identify: bool) -> tuple[list[Lane], Matcher]:
        lanes = [await seat_entry(n, entry, self.repeats, identify=identify) for n, entry in enumerate(self.entries)]
        matched = [lane for lane, entry in zip(lanes, self.entries, strict=True) if entry.same_spend]
        return lanes, Matcher(lanes, matched)

    async def _plan(self) -> Plan:
        lanes, matcher = await self._seat(identify=False)
        return await self._forecast(lanes, matcher)

    async def _forecast(self, lanes: Sequence[Lane], matcher: Matcher) -> Plan:
        whole, same_spend = await forecast_lanes(lanes, matcher.matched)
        for dataset, group in by_dataset([*lanes, *matcher.matched]):
            judging = await forecast_scoring(self.metrics, dataset)
            whole.add(replace(judging, questions=0), len(group) * self.repeats)
        return Plan(matcher.arms(), whole, same_spend)

    def _run(self, lanes: Sequence[Lane], arms: Sequence[Arm]) -> Run:
        panels = [entry.panel.setup(lane.seats, self.seed) for entry, lane in zip(self.entries, lanes, strict=True)]
        setup = {"method": f"{len(arms)} arms", "arms": msgspec.to_builtins(arms), "panels": panels, "seed": self.seed}
        content, count = [data.digest for data in self._datasets], sum(arm.questions * arm.repeats for arm in arms)
        return name_run("experiment", self.title, content, count, setup)

    async def _ceiling(self, run: Run, lanes: Sequence[Lane], matcher: Matcher) -> Limit:
        for dataset, group in by_dataset(lanes):
            await check_context([seat for lane in group for seat in lane.seats], (item.question for item in dataset))
        for lane in lanes:
            await check_lane(lane)

        async def foresee() -> Forecast:
            return still_to_do((await self._forecast(lanes, matcher)).forecast, self._store, run)

        seats = {(seat.settings, seat.sample): seat for lane in lanes for seat in lane.seats}
        judges = [seat for m in self.metrics if isinstance(m, Judged) for seat in await m.judge.seats()]
        return await agree_limit([*seats.values(), *judges], self.budget, foresee, self.confirm)


class _Turn(NamedTuple):
    lane: Lane
    item: Item
    repeat: int
    priority: int


@dataclass
class _Runner:
    """Takes all arms through one question before the next, so that they stand level wherever the job stops."""

    job: Job
    store: Store
    totals: Totals
    matcher: Matcher
    on_progress: Callable[[Totals], None] | None
    on_result: OnResult | None

    def __post_init__(self) -> None:
        self._began = time.perf_counter()

    async def run(self, lanes: Sequence[Lane]) -> None:
        first = self.totals.done
        at_once = min(seat.model.parallel for lane in lanes for seat in lane.seats) * min(len(lanes), _ARMS_ABREAST)
        self._report()
        await in_order(_turns(lanes), lambda n, turn: self._answer(first + n, turn), self._use, at_once)

    async def _answer(self, position: int, turn: _Turn) -> tuple[_Turn, Result]:
        lane, item, repeat, priority = turn
        job = replace(self.job, quorum=lane.quorum)
        verdict = await job.discuss(lane.seats, lane.method, item.question, repeat=repeat, priority=priority)
        # `folkmoot show` finds a verdict by this.
        verdict.id = f"{item.question.id}/arm{lane.index + 1}/{repeat + 1}"
        compared, correct = await compare_members(item, verdict), score(item, verdict)
        result = Result(item.question, verdict, item.reference, correct, lane.index, repeat, {}, item.gold, compared)
        await self.store.keep(position, result)
        self.totals.count(verdict, self.store.paid)
        self._report()
        return turn, result

    def _use(self, answered: tuple[_Turn, Result]) -> None:
        turn, result = answered
        self.matcher.note(turn.lane, result)
        if self.on_result:
            self.on_result(turn.item, result)

    def _report(self) -> None:
        self.totals.seconds = time.perf_counter() - self._began
        if self.on_progress:
            self.on_progress(self.totals)


def _turns(lanes: Sequence[Lane]) -> Iterator[_Turn]:
    items = ((item, group) for dataset, group in by_dataset(lanes) for item in dataset)
    for priority, (item, group) in enumerate(items):
        for repeat in range(group[0].arm.repeats):
            yield from (_Turn(lane, item, repeat, priority) for lane in group)
