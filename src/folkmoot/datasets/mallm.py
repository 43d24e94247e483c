"""MALLM's input format: lists of inputs, context and references, with any choices inside the input."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from string import ascii_uppercase
from typing import Any

from msgspec.structs import asdict

from folkmoot.answers import suggest_type
from folkmoot.core import Form, InputError, Item, Question
from folkmoot.datasets.cells import cell_text, id_text
from folkmoot.datasets.gold import gold_item, listed_answers, listed_or_one, rules_in
from folkmoot.datasets.layout import Layout
from folkmoot.datasets.spool import Spool
from folkmoot.datasets.tables import PlacedRow, Row, RowSource

_LETTERED = re.compile(r"\s*([A-Z])(?:\).*|\s*)", re.DOTALL)
_OPTION = re.compile(r"^([A-Z])\)", re.MULTILINE)


def with_mallm_rows(table: RowSource, layout: Layout, form: Form) -> RowSource:
    """Return the table with items for rows if it is in MALLM's format, and else as it is."""
    first = next(table.records, None)
    table = replace(table, records=chain([first] if first else [], table.records))
    if first is None or layout.columns.keys() - {"id"} or layout.question or not _is_mallm(first[1]):
        return table
    declared = form if layout.answer_type or form.choices or form.fields else None
    return replace(table, records=_items(table, declared, str(layout.columns.get("id", "example_id"))))


def _is_mallm(row: Row | Item) -> bool:
    return (
        isinstance(row, dict)
        and listed_answers(row.get("inputs")) is not None
        and not row.keys().isdisjoint({"example_id", "references"})
    )


def _items(table: RowSource, form: Form | None, id_column: str) -> Iterator[PlacedRow]:
    rows: Spool[tuple[int, Any]] = Spool()
    for record in table.records:
        if not isinstance(record[1], dict):
            raise InputError(f"{table.name} mixes MALLM's rows with ready-made questions. Give one kind.")
        rows.append(record)
    if form is None:
        plain = (row for _, row in rows if not _text_and_choices(row)[1])
        form = Form(answer_type=suggest_type(cell for row in plain for cell in listed_or_one(row.get("references"))))
    for place, row in rows:
        try:
            yield place, _item(row, form, id_column)
        except InputError as error:
            raise InputError(f"{table.name}, {table.unit} {place}: {error}") from None


def _item(row: Row, form: Form, id_column: str) -> Item:
    text, choices = _text_and_choices(row)
    references = listed_or_one(row.get("references"))
    if choices:
        form = Form(answer_type="choice", choices=choices)
        references = [found[1] if (found := _LETTERED.fullmatch(cell_text(cell))) else cell for cell in references]
    question = Question(text, id=id_text(row.get(id_column)), context=_joined(row.get("context")), **asdict(form))
    metadata = row.get("metadata")
    return gold_item(question, references, row, rules_in(metadata) if isinstance(metadata, dict) else ())


def _text_and_choices(row: Row) -> tuple[str, tuple[str, ...]]:
    """Split off a closing list A), B), ..., unless the references show that it is no list of choices."""
    text = _joined(row.get("inputs"))
    stem, found, rest = text.rpartition("\nA)")
    parts = _OPTION.split(f"A){rest}")
    letters, choices = "".join(parts[1::2]), tuple(part.strip() for part in parts[2::2])
    if not (found and stem.strip() and len(letters) > 1 and ascii_uppercase.startswith(letters) and all(choices)):
        return text, ()
    references = map(cell_text, listed_or_one(row.get("references")))
    fits = all(_LETTERED.fullmatch(reference) or reference.strip() in choices for reference in references)
    return (stem.strip(), choices) if fits else (text, ())


def _joined(value: Any) -> str:
    return "\n\n".join(map(cell_text, listed_or_one(value)))
