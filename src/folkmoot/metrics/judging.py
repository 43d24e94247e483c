"""Putting a judge's questions through the runner, so that they are stored, budgeted and forecast."""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from folkmoot.answers import type_of
from folkmoot.core import Question, Verdict
from folkmoot.engine import Forecast, Method, digest, forecast
from folkmoot.methods.single import single
from folkmoot.metrics.case import Case
from folkmoot.metrics.judged import MOST_QUESTIONS, Judged
from folkmoot.panel import Panel
from folkmoot.runs import Job, SeatedArm, in_order, open_job
from folkmoot.store import Result, Run


class Task(NamedTuple):
    position: int
    metric: int
    case: Case


OnMark = Callable[[Task, float | None], None]


async def grade_all(metrics: Sequence[Judged], tasks: Iterable[Task], note: OnMark, job: Job | None) -> None:
    for judge in _judges(metrics):
        await _grade(judge, metrics, _Due(judge, metrics, tasks), note, job)


async def foresee(metrics: Sequence[Judged], tasks: Iterable[Task]) -> Forecast:
    total = Forecast()
    for judge in _judges(metrics):
        total.add(await _foresee(judge, _Due(judge, metrics, tasks)))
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
    return single if type_of(question).free_text else judge.method


async def _foresee(judge: Panel, due: _Due) -> Forecast:
    arm, total = await judge.arm(identify=False), Forecast()
    for method in dict.fromkeys((single, judge.method)):
        total.add(await forecast(arm.seats, method, (q for q in due.questions() if _method(judge, q) is method)))
    return total


async def _grade(judge: Panel, metrics: Sequence[Judged], due: _Due, note: OnMark, given: Job | None) -> None:
    if next(iter(due), None) is None:
        return
    # The judge keeps its own seed in any job, so that an answer is judged once, whichever run gave it.
    arm = await judge.arm()
    async with nullcontext(given) if given else _own_job(judge, arm, due) as job:

        async def grade(number: int, task: Task) -> tuple[Task, float | None]:
            places = itertools.count(number * MOST_QUESTIONS)

            async def ask(question: Question) -> Verdict:
                asked = replace(arm, method=_method(judge, question))
                verdict = await job.consult(asked, question, task.position, about=task.case.question)
                if not given:  # so that `folkmoot show` has the judge's reasons
                    place = next(places)
                    verdict.id = f"{task.case.question.id}/{metrics[task.metric].name}/{place + 1}"
                    await job.keep(place, Result(question, verdict))
                return verdict

            return task, await metrics[task.metric].grade(task.case, ask)

        await in_order(due, grade, lambda graded: note(*graded), arm.parallel)


def _own_job(judge: Panel, arm: SeatedArm, due: _Due) -> AbstractAsyncContextManager[Job]:
    content, count = hashlib.sha256(), 0
    for question in due.questions():
        content.update(digest(question))
        count += 1
    run = Run(digest(content.digest(), arm.setup()).hex()[:12], "score", "Judging answers", arm.setup(), count)
    plan, foresee = [(arm, due.questions)], partial(_foresee, judge, due)
    return open_job(judge.runtime, run, plan, budget=judge.budget, confirm=judge.confirm, foresee=foresee)
