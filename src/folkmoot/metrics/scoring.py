"""Scoring results. Whatever has no answer scores 0, and stays in the count."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from folkmoot.core import Item
from folkmoot.datasets.spool import Spool
from folkmoot.engine import Forecast
from folkmoot.metrics.case import Case, Computed, Metric, Scores
from folkmoot.metrics.judged import Judged
from folkmoot.metrics.judging import Task, foresee, grade_all
from folkmoot.runs import Job
from folkmoot.store import Result

log = logging.getLogger("folkmoot")

JUDGE_FAILED = "judge_failed"
_BATCH = 256
_LIKELY_ANSWER = "word " * 150


async def score(metrics: Sequence[Metric], results: Iterable[Result], *, job: Job | None = None) -> list[Scores]:
    """Return each result's scores by name. A score is absent where the question lacks what its metric needs.

    The results are read once, a batch at a time. A judge's calls go through `job` and count against its budget;
    with none, they use the judge's own store and budget. Where a judge gave no mark, the score is 0 and
    `JUDGE_FAILED` is 1; scoring again retries only calls that failed.
    """
    scores: list[Scores] = []
    tasks: Spool[Task] = Spool()
    judged = [metric for metric in metrics if isinstance(metric, Judged)]
    tallies = [_Tally(metric) for metric in metrics if isinstance(metric, Computed)]
    cases = map(Case.of, results)
    while batch := list(islice(cases, _BATCH)):
        rows: list[Scores] = [{} for _ in batch]
        for tally in tallies:
            tally.add(batch, rows)
        for position, (case, row) in enumerate(zip(batch, rows, strict=True), len(scores)):
            for index, metric in enumerate(judged):
                if metric.need.met(case):
                    row |= {metric.name: 0.0, JUDGE_FAILED: 0.0}
                    if metric.judged_text(case).strip():
                        tasks.append(Task(position, index, case))
        scores += rows
        await asyncio.sleep(0)
    for tally in tallies:
        tally.count_missing_as_wrong()

    def note(task: Task, mark: float | None) -> None:
        scores[task.position] |= {JUDGE_FAILED: 1.0} if mark is None else {judged[task.metric].name: mark}

    await grade_all(judged, tasks, note, job)
    if failed := sum(bool(row.get(JUDGE_FAILED)) for row in scores):
        log.warning("The judge gave no mark to %d of %d answers, which score 0.", failed, len(scores))
    return scores


async def forecast_scoring(metrics: Sequence[Metric], data: Iterable[Item | Result]) -> Forecast:
    """Return the calls and cost of judging these, as if the store were empty. An item is given a likely answer."""
    judged = [metric for metric in metrics if isinstance(metric, Judged)]
    tasks: Spool[Task] = Spool()
    for position, source in enumerate(data if judged else ()):
        case = replace(Case.of(source), answer=_LIKELY_ANSWER) if isinstance(source, Item) else Case.of(source)
        for index, metric in enumerate(judged):
            if metric.need.met(case) and metric.judged_text(case).strip():
                tasks.append(Task(position, index, case))
    return await foresee(judged, tasks)


class _Tally:
    """One metric's work on a stream. The names of a user's scores are known only once it has given some."""

    def __init__(self, metric: Computed) -> None:
        self._metric = metric
        self._keys = metric.keys_seen
        self._keys.update(dict.fromkeys(metric.keys))
        self._missing: list[Scores] = []

    def add(self, cases: Sequence[Case], rows: Sequence[Scores]) -> None:
        due = [(case, row) for case, row in zip(cases, rows, strict=True) if self._metric.need.met(case)]
        self._missing += (row for case, row in due if not case.text.strip())
        answered = [(case, row) for case, row in due if case.text.strip()]
        found = self._metric.compute([case for case, _ in answered]) if answered else ()
        for (_, row), scores in zip(answered, found, strict=True):
            row.update(scores)
            self._keys.update(dict.fromkeys(scores))

    def count_missing_as_wrong(self) -> None:
        for row in self._missing:
            row.update(dict.fromkeys(self._keys or [self._metric.name], 0.0))
