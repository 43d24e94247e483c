"""What came of a run, in one shape for plain runs, experiments and MALLM's logs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Struct

from folkmoot.runs.scoring import is_void
from folkmoot.store import Result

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

    def __iter__(self) -> Iterator[Record]:
        return map(Record.of, self.results())
