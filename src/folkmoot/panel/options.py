"""Every option of a panel and of its questions, listed once. Grids and the command take the same names."""

import os
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, TypedDict

from folkmoot.answers import AnswerType
from folkmoot.core import InputError, Verdict
from folkmoot.datasets.layout import Choices, Fields
from folkmoot.engine import Method
from folkmoot.fitting.review import Review
from folkmoot.runs import Confirm, OnEvent, OnProgress, OnResult

MethodLike: TypeAlias = str | Method | Callable[..., Awaitable[Verdict]]
Data: TypeAlias = str | os.PathLike[str] | Iterable[object]
"""A file, `hf:REPO`, a named data set, a pandas or polars frame, or any iterable of texts, dicts or questions."""


class JobOptions(TypedDict, total=False):
    """What a panel and a grid both take.

    budget: the most dollars that each job may spend. With none, a job that may cost over $1 is put to `confirm`,
        or else refused; `math.inf` lifts that.
    store: the SQLite file that keeps every call, or ":memory:".
    seed: with none, `ask` asks afresh each time and `run` uses 0.
    concurrency: the most calls in flight to one server.
    quorum: how many members must be left to decide; by default more than half.
    ray: the address of a Ray cluster, on which the `local/` members then run.
    """

    budget: float | None
    store: str | Path | None
    seed: int | None
    concurrency: int | None
    quorum: int | None
    confirm: Confirm | None  # takes the `Forecast`, and returns whether to go on
    ray: str | None


class PanelOptions(JobOptions, total=False):
    """What a panel takes beside `JobOptions`.

    wait_for_all: if false, `ask` leaves behind slow members who cannot change the answer. They then back nothing,
        so the confidence depends on timing. Runs always wait.
    max_error: a fitted panel answers only where this error rate holds, and abstains elsewhere.
    """

    wait_for_all: bool
    max_error: float | None


class QuestionOptions(TypedDict, total=False):
    """How a question is asked, alone or as a row."""

    answer_type: str | type[AnswerType] | None
    choices: Choices  # a list, answered by letter; or names with descriptions, or a choice file, answered by name
    fields: Fields  # several answers from one call, such as ["urgent:boolean", "mood:choice=glad,sad"]
    context: str | Sequence[str]  # the text of documents that members read
    instruction: str  # guidance that goes before the question
    brief: bool  # round 0 asks for no reasoning


class AskOptions(QuestionOptions, total=False):
    """follows: an earlier verdict or its id; "" is the last question asked."""

    follows: Verdict | str | None


class LayoutOptions(QuestionOptions, total=False):
    """How rows become questions. What is left out is worked out from the data."""

    question: str | None  # a template, such as "Is this spam? {body}"
    columns: Mapping[str, str | Sequence[str] | None]  # each role's column, such as {"answer": "label"}
    sheet: str | None  # of a workbook
    limit: int | None  # only the first rows
    sample: int | None  # only this many rows, drawn by the seed


class TableOptions(LayoutOptions, total=False):
    """swap: two of the template's columns, which are also asked in the other order."""

    swap: Sequence[str] | None


class RunOptions(TypedDict, total=False):
    """Where the results of a run or a grid go.

    out: a file for the rows. With `keep_rows=False` they go only there, so that memory stays flat.
    on_event: hears the members' replies as they stream in.
    on_progress: hears the summary whenever a question ends.
    on_result: hears each row and its result, in the input's order.
    """

    out: str | Path | None
    keep_rows: bool
    on_event: OnEvent | None
    on_progress: OnProgress | None
    on_result: OnResult | None


class TableRunOptions(TableOptions, RunOptions, total=False):
    """review: a file for the rows that a person should check."""

    review: Review | str | Path | None


class FitOptions(TableOptions, total=False):
    """What `Panel.fit` takes beside the layout.

    goal: "cheap" (the best member's accuracy at least cost), "best", or the dollars that a question may cost.
    method: "router", or a discussion to try on what stays in dispute.
    also: further sources of questions, such as corrected review files.
    samples: with one member, the most samples to draw.
    out: the JSON file to write.
    """

    goal: str | float
    method: MethodLike | None
    also: Sequence[Data]
    samples: int | None
    out: str | Path | None
    on_progress: OnProgress | None


def check_names(given: Iterable[str], known: Collection[str]) -> None:
    """Python does not check the names that `**options` takes."""
    for name in given:
        if name not in known:
            if name in PanelOptions.__annotations__:
                cure = f"Give it there, as Panel(..., {name}=...) or panel.replace({name}=...)."
                raise InputError(f"{name} is an option of the panel, and not of one call. {cure}")
            raise TypeError(f"Unexpected keyword argument {name!r}. The options are {', '.join(known)}.")


def joined_context(context: str | Sequence[str]) -> str:
    texts = [context] if isinstance(context, str | Path) else context
    if not all(isinstance(text, str) for text in texts):
        raise InputError("The question and its context must be text. For a file, pass `path.read_text()`.")
    return "\n\n".join(texts)
