"""Rows for a person to check: the least sure, which teach most, and a random draw, which keeps estimates fair."""

import heapq
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from folkmoot.answers import show_answer
from folkmoot.core import InputError, Item, Verdict
from folkmoot.core.files import is_untouched
from folkmoot.datasets import Dataset, open_output
from folkmoot.datasets.output import check_output
from folkmoot.engine import digest
from folkmoot.runs.rows import result_columns
from folkmoot.runs.scoring import is_finished

log = logging.getLogger("folkmoot")

_PICKED, _SAID, _CONFIDENCE = "picked_as", "panel_answer", "panel_confidence"
_TOO_MANY_TO_MISS = 10


class Review(NamedTuple):
    """Where the rows go, and how many of each kind: a count, or under 1 a share of all rows."""

    file: str | Path
    unsure: float = 100
    random: float = 100


class Picker:
    """Keeps only the rows that may yet be picked."""

    def __init__(self, review: Review, questions: int, seed: int) -> None:
        for amount in (review.unsure, review.random):
            if not 0 <= amount < math.inf:
                raise InputError(f"Cannot review {amount:g} rows. Give a count, or a share such as 0.05.")
        self._unsure, self._random = (math.ceil(n * questions if n < 1 else n) for n in (review.unsure, review.random))
        self._seed = seed
        self.saw_all = True
        self._least_sure: list[tuple[float, int, Item, dict[str, Any]]] = []
        self._drawn: list[tuple[float, int, Item, dict[str, Any]]] = []

    def add(self, position: int, item: Item, verdict: Verdict) -> None:
        if not is_finished(verdict):
            self.saw_all = False
            return
        said = verdict.details.get("withheld", verdict.answer)
        answer = said if item.reference is None else item.reference
        row = {"id": verdict.id, "answer": answer, **(answer if isinstance(answer, dict) else {})}
        row |= {_SAID: None if said is None else show_answer(item.question, said), _CONFIDENCE: verdict.confidence}
        lot = float(int.from_bytes(digest("review", self._seed, position)[:6]))
        for heap, key, most in (
            (self._least_sure, -(verdict.confidence or 0), self._unsure + self._random),
            (self._drawn, lot, self._random),
        ):
            (heapq.heappush if len(heap) < most else heapq.heappushpop)(heap, (key, position, item, row))

    def rows(self) -> list[tuple[Item, dict[str, Any]]]:
        picked = {position: (item, row | {_PICKED: "random"}) for _, position, item, row in self._drawn}
        others = [entry for entry in self._least_sure if entry[1] not in picked]
        for _, position, item, row in heapq.nlargest(self._unsure, others):
            picked[position] = item, row | {_PICKED: "unsure"}
        return [picked[position] for position in sorted(picked)]


@contextmanager
def open_review(review: Review, dataset: Dataset, seed: int) -> Iterator[Picker]:
    path = Path(review.file).expanduser()
    check_output(path, dataset)
    picker = Picker(review, len(dataset), seed)
    kinds = result_columns(dataset.form, scored=False, swapped=False)
    columns = {name: kinds[name] for name in ("id", *([field.name for field in dataset.form.fields] or ["answer"]))}
    with open_output(_free_of_edits(path), dataset, columns | {_SAID: str, _CONFIDENCE: float, _PICKED: str}) as output:
        yield picker
        output.finished = picker.saw_all
        for item, row in picker.rows():
            output.write(item, row)


def _free_of_edits(path: Path) -> Path:
    """A corrected file stays where `fit` will be told to find it, and new rows go beside it."""
    name, _, ending = path.name.partition(".")
    paths = chain([path], (path.with_name(f"{name}-{number}.{ending}") for number in count(2)))
    free = next(each for each in paths if not each.exists() or is_untouched(each))
    if free != path:
        log.warning("%s may hold corrections, so it is left as it is. This run's rows go to %s.", path.name, free.name)
    return free


def mark_pick(item: Item, verdict: Verdict) -> None:
    """Have the verdict on a review file's unsure row say so, which keeps it out of the scores."""
    if not is_fair(item):
        verdict.details[_PICKED] = "unsure"


def is_fair(item: Item) -> bool:
    return str(item.row.get(_PICKED)).strip().lower() != "unsure"


def describe_uncorrected(dataset: Dataset) -> str:
    """Say so if this is a review file that nobody corrected. Against its own answers, a panel seems never to err."""
    if not {_SAID, _CONFIDENCE} <= set(dataset.columns):
        return ""
    expected = 0.0
    for item in dataset:
        if item.reference is not None and item.row.get(_SAID) not in (None, ""):
            if show_answer(item.question, item.reference) != str(item.row[_SAID]):
                return ""
            with suppress(TypeError, ValueError):
                expected += 1 - float(item.row[_CONFIDENCE])
    if expected <= _TOO_MANY_TO_MISS:
        return ""
    return (
        f"No answer in {dataset.name} was corrected, though about {expected:.0f} should be wrong. "
        f"Correct them first, or if all are right, delete the column {_SAID}."
    )
