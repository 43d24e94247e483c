"""What a metric is, and what it is shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from msgspec.structs import replace

from folkmoot.answers import show_answer
from folkmoot.core import Answer, Gold, Item, Question
from folkmoot.store import Result

Scores: TypeAlias = dict[str, float]


@dataclass(frozen=True)
class Case:
    """One answer to be scored."""

    question: Question
    answer: Answer | None
    reply: str  # the full reply that gave the answer
    reference: Answer | None
    gold: Gold

    @classmethod
    def of(cls, source: Result | Item) -> "Case":
        said: tuple[Any, str] = (
            (source.verdict.answer, source.verdict.reply) if isinstance(source, Result) else (None, "")
        )
        return cls(source.question, *said, source.reference, source.gold)

    @property
    def text(self) -> str:
        """The answer as text; empty if there is none."""
        return "" if self.answer is None else self._as_text(self.answer)

    @property
    def accepted(self) -> Sequence[Answer]:
        """Every right answer."""
        return self.gold.references or (() if self.reference is None else (self.reference,))

    @property
    def references(self) -> list[str]:
        """Every right answer, as text."""
        return [self._as_text(answer) for answer in self.accepted]

    @property
    def unanswerable(self) -> bool:
        return self.gold.references == ()

    def _as_text(self, answer: Answer) -> str:
        return answer if isinstance(answer, str) else show_answer(self.question, answer)


@dataclass(frozen=True)
class Need:
    """What a question must come with, to be scored by a metric."""

    met: Callable[[Case], bool]
    words: str


NOTHING = Need(lambda case: True, "questions")
REFERENCE = Need(lambda case: bool(case.accepted), "reference answers. Name their column as the answer column")


@dataclass(frozen=True)
class Metric:
    """`keys` name its scores, the main one first. A user's function has none until it has run."""

    name: str
    keys: tuple[str, ...]
    need: Need


@dataclass(frozen=True)
class Computed(Metric):
    """A metric that calls no model. It is given cases in batches, and never one without an answer."""

    compute: Callable[[Sequence[Case]], Sequence[Scores]]
    keys_seen: dict[str, None] = field(default_factory=dict, compare=False)  # an ordered set


def computed(name: str, keys: tuple[str, ...], need: Need, measure: Callable[[Case], Sequence[float]]) -> Computed:
    """Make a metric of a function that gives one case's scores in the order of the keys."""

    def compute(cases: Sequence[Case]) -> list[Scores]:
        return [dict(zip(keys, map(float, measure(case)), strict=True)) for case in cases]

    return Computed(name, keys, need, compute)


def with_answer(result: Result, answer: Answer | None, reply: str = "") -> Result:
    """Return the result as if the panel had said this, so as to score one member or one round."""
    return replace(result, verdict=replace(result.verdict, answer=answer, reply=reply), correct=None)
