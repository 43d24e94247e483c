"""An experiment's results as a table."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from folkmoot.core import Item
from folkmoot.datasets import Dataset, Output, open_output
from folkmoot.runs.outcomes import ACCURACY, Arm, Record
from folkmoot.runs.rows import result_columns, result_row


class Tabulator:
    """Makes rows that all have the same columns."""

    def __init__(self, arms: Sequence[Arm], datasets: Sequence[Dataset], scores: Sequence[str]) -> None:
        self._arms = arms
        self._own: dict[str, type] = {}
        for dataset in datasets:
            self._own |= result_columns(dataset.form, scored=dataset.scored, swapped=False)
        self._scores = {f"score_{name}" if name in self._own else name: name for name in scores if name != ACCURACY}
        taken = {"dataset", "arm", "repeat", "rounds", *self._own, *self._scores}
        names = dict.fromkeys(name for arm in arms for name in arm.factors)
        self._factors = {f"factor_{name}" if name in taken else name: name for name in names}
        self.columns: dict[str, type] = {
            **dict.fromkeys(("id", "dataset", "arm", *self._factors), str),
            "repeat": int,
            **self._own,
            "rounds": int,
            **dict.fromkeys(self._scores, float),
        }

    def row(self, record: Record) -> dict[str, Any]:
        arm, result = self._arms[record.arm], record.result
        row = result_row(Item(result.question, result.reference), result.verdict, result.correct, self._own)
        row |= {"id": record.question_id, "dataset": arm.dataset, "arm": arm.name, "repeat": record.repeat + 1}
        row |= {column: arm.factors.get(name) for column, name in self._factors.items()}
        row |= {column: record.scores.get(name) for column, name in self._scores.items()}
        return {name: row.get(name) for name in self.columns} | {"rounds": result.verdict.rounds}


def open_table(out: str | Path, rows: int, columns: Mapping[str, type]) -> AbstractContextManager[Output]:
    return open_output(out, _NoColumns(rows), columns)


def check_table(out: str | Path, rows: int) -> None:
    """Open the table and let it go again. Its columns are known only once the answers have been scored."""
    with suppress(GeneratorExit), open_table(out, rows, {"id": str}):
        raise GeneratorExit


class _NoColumns(Dataset):
    """Stands for all the data sets when a table is written: their own columns differ, so none is carried over."""

    def __init__(self, rows: int) -> None:
        self.columns, self.id_column, self.path, self._length = (), None, None, rows
