"""A verdict as one row of a table."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from folkmoot.answers import show_answer, type_of
from folkmoot.core import Answer, Form, InputError, Item, Verdict
from folkmoot.runs.outcomes import Outcomes
from folkmoot.runs.scoring import is_right, is_void
from folkmoot.runs.summary import Summary
from folkmoot.store import History

if TYPE_CHECKING:
    import pandas  # type: ignore[import-untyped, unused-ignore]
    import polars

_FROM_VERDICT = {
    "choice": str,
    "confidence": float,
    "status": str,
    "calls": int,
    "input_tokens": int,
    "output_tokens": int,
    "cost_usd": float,
}


class Table(list[dict[str, object]]):
    """The rows of a run or a grid, in the input's order, with its summary."""

    def __init__(self, summary: Summary, store: Path) -> None:
        super().__init__()
        self.summary, self._store = summary, store

    @property
    def outcomes(self) -> Outcomes:
        """Every verdict in full, read from the store. A report takes it."""
        with History(self._store) as history:
            return Outcomes.of(history.run(self.summary.run), self._store)

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the rows as a pandas frame."""
        import pandas

        return pandas.DataFrame(list(self))

    def to_polars(self) -> "polars.DataFrame":
        """Return the rows as a polars frame."""
        import polars

        # By default it would take each column's type from the first hundred rows, which may all be null.
        return polars.DataFrame(list(self), infer_schema_length=None)


def score(item: Item, verdict: Verdict) -> bool | None:
    """Say whether the answer is right, if there is a reference. One that could not be read is wrong."""
    return None if item.reference is None or is_void(verdict) else is_right(item, verdict.answer)


def result_columns(form: Form, *, scored: bool, swapped: bool) -> dict[str, type]:
    kind = type_of(form).shape
    columns: dict[str, type] = {"id": str, "answer": kind}
    for field in form.fields:
        if {field.name, f"{field.name}_confidence"} & columns.keys():
            raise InputError(f"The field {field.name!r} would share a column with another's confidence. Rename it.")
        columns |= {field.name: type_of(field).shape, f"{field.name}_confidence": float}
    columns |= _FROM_VERDICT | {"dissent": str, "left_out": str}
    if swapped:
        columns["order_changed"] = bool
    return columns | ({"reference": kind, "correct": bool} if scored else {})


def result_row(item: Item, verdict: Verdict, correct: bool | None, columns: dict[str, type]) -> dict[str, Any]:
    def shown(answer: Answer) -> str:
        return show_answer(item.question, answer)

    row = {name: getattr(verdict, name) for name in ("id", "answer", *_FROM_VERDICT)}
    for name, field in verdict.fields.items():
        row |= {name: field.answer, f"{name}_confidence": field.confidence}
    row["dissent"] = "; ".join(f"{', '.join(d.members)}: {shown(d.answer)}" for d in verdict.dissent) or None
    row["left_out"] = "; ".join(f"{member}: {reason}" for member, reason in verdict.failures.items()) or None
    row["order_changed"] = verdict.details.get("order_changed")
    row["reference"], row["correct"] = item.reference, correct
    return {name: row.get(name) for name in columns}
