"""Putting a judge's questions through the one door, so that they are stored, budgeted and forecast."""

import hashlib
import itertools
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import NamedTuple

from folkmoot.core import Question, Verdict
from folkmoot.engine import Forecast, Job, Method, Seat, digest, forecast, in_order, open_job
from folkmoot.methods.single import single
from folkmoot.metrics.case import Case
from folkmoot.metrics.judged import MOST_QUESTIONS, Judged
from folkmoot.models import connections
from folkmoot.panel import Panel
from folkmoot.runs.consent import agree_limit
from folkmoot.store import Result, Run, Store


class Task(NamedTuple):
    position: int
    metric: int
    case: Case


async def grade_all(
    metrics: Sequence[Judged], tasks: Iterable[Task], note: Callable[[Task, float | None], None], job: Job | None
) -> None:
    for judge in _judges(metrics):
        await _grade(judge, metrics, _Due(judge, metrics, tasks), note, job)


async def foresee(metrics: Sequence[Judged], tasks: Iterable[Task]) -> Forecast:
    total = Forecast()
    for judge in _judges(metrics):
        total.add(await _foresee(judge, await judge.seats(identify=False), _Due(judge, metrics, tasks)))
    return total


class _Due:
    """The tasks of one judge, which can be read any number of times."""

    def __init__(self, judge: Panel, metrics: Sequence[Judged], tasks: Iterable[Task]) -> None:
        self._judge, self._metrics, self._tasks = judge, metrics, tasks

    def __iter__(self) -> Iterator[Task]:
        return (task for task in self._tasks if self._metrics[task.metric].judge is self._judge)

    def questions(self) -> Iterator[Question]:
        for task in self:
            yield from self._metrics[task.metric].likely_questions(task.case)


def _judges(metrics: Sequence[Judged]) -> Iterable[Panel]:
    return dict.fromkeys(metric.judge for metric in metrics)


def _method(judge: Panel, question: Question) -> Method:
    """No two judges write a list of claims alike, so the first writes it."""
    return single if question.answer_type == "text" else judge.method


async def _foresee(judge: Panel, seats: Sequence[Seat], due: _Due) -> Forecast:
    total = Forecast()
    for method in dict.fromkeys((single, judge.method)):
        total.add(await forecast(seats, method, (q for q in due.questions() if _method(judge, q) is method)))
    return total


async def _grade(
    judge: Panel, metrics: Sequence[Judged], due: _Due, note: Callable[[Task, float | None], None], job: Job | None
) -> None:
    if next(iter(due), None) is None:
        return
    seats = await judge.seats()
    async with _job_of(judge, seats, due, job) as (working, store):

        async def grade(number: int, task: Task) -> tuple[Task, float | None]:
            places = itertools.count(number * MOST_QUESTIONS)

            async def ask(question: Question) -> Verdict:
                verdict = await working.discuss(seats, _method(judge, question), question, priority=task.position)
                if store:  # so that `folkmoot show` has the judge's reasons
                    place = next(places)
                    verdict.id = f"{task.case.question.id}/{metrics[task.metric].name}/{place + 1}"
                    await store.keep(place, Result(question, verdict))
                return verdict

            return task, await metrics[task.metric].grade(task.case, ask)

        await in_order(due, grade, lambda graded: note(*graded), min(seat.model.parallel for seat in seats))


@asynccontextmanager
async def _job_of(
    judge: Panel, seats: Sequence[Seat], due: _Due, given: Job | None
) -> AsyncIterator[tuple[Job, Store | None]]:
    # The judge keeps its own seed in any job, so that an answer is judged once, whichever run gave it.
    seed = judge.seed or 0
    if given:
        yield replace(given, seed=seed, quorum=judge.quorum), None
        return
    content, count = hashlib.sha256(), 0
    for question in due.questions():
        content.update(digest(question))
        count += 1
    setup = judge.setup(seats, seed)
    run = Run(digest(content.digest(), setup).hex()[:12], "score", "Judging answers", setup, count)
    async with connections():
        ceiling = await agree_limit(seats, judge.budget, lambda: _foresee(judge, seats, due), judge.confirm)
        async with open_job(judge.store, run, budget=ceiling, seed=seed, quorum=judge.quorum) as opened:
            yield opened
