"""How users name columns: in a template's gaps, and by a path such as `data.text` or `messages[0].content`."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from folkmoot.core import InputError, unknown
from folkmoot.datasets.cells import brief, cell_text, find_name, require_name

_MARK = re.compile(r"(\{\{|\}\}|\{[^{}]+\})")
_STEP = re.compile(r"[^.\[\]]+")
_INDEX = re.compile(r"-?[0-9]{1,9}")
_MISSING = object()

Paths = dict[str, tuple[str, list[str]]]
"""For each name as it was typed, its column and the steps from there."""


def gap_names(template: str) -> list[str]:
    return [mark[1:-1] for mark in _MARK.findall(template) if mark not in ("{{", "}}")]


class Template:
    """`{name}` stands for a column, whatever characters its name has; `{{` and `}}` stand for braces."""

    def __init__(self, template: str, columns: Sequence[str]) -> None:
        self.columns: list[str] = []
        self._texts = [""]  # one before each column, and one after the last
        for index, part in enumerate(_MARK.split(cell_text(template))):
            if index % 2 == 0:
                self._texts[-1] += part
            elif part in ("{{", "}}"):
                self._texts[-1] += part[0]
            else:
                try:
                    self.columns.append(require_name("column", part[1:-1], columns))
                except InputError as error:
                    raise InputError(f"--question: {error} For a brace itself, write it twice.") from None
                self._texts.append("")

    def fill(self, row: Mapping[str, Any]) -> str:
        text = self._texts[0]
        for column, after in zip(self.columns, self._texts[1:], strict=True):
            text += question_text(row.get(column)) + after
        return text.strip()


def question_text(value: Any) -> str:
    """Return a cell as members read it, the same however the file ended its lines."""
    text = cell_text(value).strip()
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def first_step(name: str) -> str:
    return next(iter(_STEP.findall(name)), name)


def find_paths(names: Iterable[str], columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Paths:
    """Return those of the names that are no column, but lead to a value in some row. `rows` is read for each."""
    paths: Paths = {}
    for name in names:
        column = find_name(first_step(name), columns)
        if column is None or find_name(name, columns):
            continue
        steps = _STEP.findall(name)[1:]
        if any(_follow(row.get(column), steps) is not _MISSING for row in rows):
            paths[name] = column, steps
        elif inner := next((found for row in rows if (found := inner_names(column, row.get(column)))), None):
            raise unknown("column", name, map(brief, inner))
    return paths


def with_paths(row: dict[str, Any], paths: Paths) -> dict[str, Any]:
    """Return the row with a column for each path."""
    if not paths:
        return row
    found = ((name, _follow(row.get(column), steps)) for name, (column, steps) in paths.items())
    return row | {name: value for name, value in found if value is not _MISSING}


def inner_names(name: str, value: Any) -> list[str]:
    """Return the paths to the values in an object, or in a list's first."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return inner_names(f"{name}[0]", value[0])
    parts = ((f"{name}.{key}", inner) for key, inner in value.items()) if isinstance(value, dict) else ()
    return [path for part, inner in parts for path in inner_names(part, inner) or [part]]


def _follow(value: Any, steps: list[str]) -> Any:
    for step in steps:
        if isinstance(value, str):  # JSON in a cell of a CSV file or a sheet
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, dict):
            value = value.get(step, _MISSING)
        elif isinstance(value, list | tuple) and _INDEX.fullmatch(step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            return _MISSING
    return value
