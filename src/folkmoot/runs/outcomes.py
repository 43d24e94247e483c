"""What came of a run, in one shape for plain runs, experiments and MALLM's logs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, convert, structs

from folkmoot.datasets import find_named
from folkmoot.runs.scoring import is_void
from folkmoot.store import History, Result, Run

ACCURACY = "accuracy"


class Arm(Struct, frozen=True, kw_only=True):
    """One panel on one data set. Its name is unique within that data set."""

    name: str
    dataset: str
    factors: dict[str, str] = {}  # its level of each thing that the grid varies, the data set left out
    members: list[str] = []
    models: dict[str, str] = {}  # each member's identity, where known: one name may stand for two servers
    method: str = ""
    options: dict[str, Any] = {}
    questions: int = 0  # a run that was stopped has fewer records than questions times repeats
    repeats: int = 1
    usual_metrics: tuple[str, ...] = ()  # of a named data set that is not scored by accuracy
    same_spend_as: str | None = None  # it is the best member of that arm, sampled for the same spend


class Record(NamedTuple):
    """One arm's verdict on one question, in one repeat."""

    arm: int  # its place in `Outcomes.arms`
    repeat: int  # from 0
    question_id: str
    result: Result
    scores: dict[str, float]  # "accuracy" where there is a reference. Empty if broken off with no answer.

    @classmethod
    def of(cls, result: Result) -> "Record":
        accuracy = {} if result.correct is None else {ACCURACY: float(result.correct)}
        scores = {} if is_void(result.verdict) else accuracy | result.scores
        return cls(result.arm, result.repeat, result.question.id, result, scores)


@dataclass(frozen=True)
class Outcomes:
    """Iterate over it, any number of times, for its records. They are read from disk a few at a time."""

    title: str
    arms: list[Arm]
    results: Callable[[], Iterator[Result]]
    run: str | None = None  # its id in the store; None for MALLM's logs

    @classmethod
    def of(cls, run: Run, store: str | Path | None) -> "Outcomes":
        def results() -> Iterator[Result]:
            with History(store) as history:
                yield from history.results(run.id)

        return cls(run.title, _arms(run), results, run.id)

    def __iter__(self) -> Iterator[Record]:
        return map(Record.of, self.results())


def _arms(run: Run) -> list[Arm]:
    setup = run.setup
    if "arms" in setup:
        return convert(setup["arms"], list[Arm])
    method, members = setup["method"], [member["name"] for member in setup["members"]]
    arm = Arm(name=method, dataset=run.title, members=members, method=method, options=setup["options"])
    named = find_named(run.title)
    return [structs.replace(arm, questions=run.questions, usual_metrics=named.metrics if named else ())]
