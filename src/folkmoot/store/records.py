"""What the store holds."""

from typing import Any

from msgspec import Struct

from folkmoot.core import Answer, Completion, Gold, Question, Verdict


class StoredCall(Struct, frozen=True):
    completion: Completion
    run: str  # the run that paid for it


class Run(Struct, frozen=True):
    """One job. Starting the same job again continues the same run."""

    id: str
    kind: str  # the command that made it
    title: str
    setup: dict[str, Any]  # members, method, options and seed; never a key
    questions: int
    started_at: float = 0.0


class Compared(Struct, frozen=True, array_like=True):
    """A member's answer, as the run has judged it."""

    answer: str
    right: bool
    same_as: str | None = None  # an earlier answer that it equals


class Result(Struct, frozen=True, omit_defaults=True):
    """One question of a run, with its verdict."""

    question: Question
    verdict: Verdict
    reference: Answer | None = None
    correct: bool | None = None
    arm: int = 0  # its place among an experiment's arms
    repeat: int = 0
    scores: dict[str, float] = {}  # by metric, beside `correct`
    gold: Gold = Gold()
    compared: tuple[Compared, ...] = ()  # only for mathematics, which is slow to compare again


def is_hard_pick(verdict: Verdict) -> bool:
    """Whether its row of a review file was picked for being unsure, and so is no fair sample."""
    return verdict.details.get("picked_as") == "unsure"
