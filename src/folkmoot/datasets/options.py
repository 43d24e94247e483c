"""A row's own choices: in a cell, across columns, or at the end of its question."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from folkmoot.core import InputError
from folkmoot.datasets.cells import brief, id_text, is_blank
from folkmoot.datasets.columns import question_text
from folkmoot.datasets.files import check_choice_count
from folkmoot.datasets.gold import listed_answers

_MARKED = re.compile(r"\(?([A-Za-z])(?:\s?\)\s*|[.:]\s+)(?=\S)")
_ON_ITS_LINE = re.compile(r"\n[ \t]*\(?([A-Z])[).:][ \t]+")
_IN_BRACKETS = re.compile(r"\s\(([A-Z])\)\s+")
_HEADING = re.compile(r"(?:^|\s)(?:answer )?(?:options|choices):\s*\Z", re.IGNORECASE)
_ADJACENT_STRINGS = re.compile(r"""(['"])\s+(?=['"])""")


def from_columns(cells: Sequence[Any]) -> tuple[str, ...]:
    choices = [question_text(cell) for cell in cells]
    while choices and not choices[-1]:
        choices.pop()
    if len(choices) == 1:
        raise InputError("It has only one choice. Give two or more, or none.")
    check_choice_count(len(choices), "It")
    if not all(choices):
        raise InputError(f"Choice {choices.index('') + 1} is empty. Fill it in, or move the later ones up.")
    marks = [found for choice in choices if (found := _MARKED.match(choice))]
    if len(marks) == len(choices) and ascii_uppercase.startswith("".join(mark[1].upper() for mark in marks)):
        return tuple(choice[mark.end() :] for choice, mark in zip(choices, marks, strict=True))
    return tuple(choices)


def from_cell(cell: Any) -> tuple[str, ...]:
    """Read a list, a mapping from letters, or either of them written as text."""
    if is_blank(cell):
        return ()
    if isinstance(cell, str):
        cell = parse_list(cell.strip())
    if isinstance(cell, dict):
        cell = [cell[key] for key in sorted(cell)] if _is_lettered(cell) else cell.get("text")
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if not isinstance(cell, list | tuple):
        raise InputError('Its choices are not a list. Write them as ["a", "b"] or a|b, or give --column choices=none.')
    return from_columns([choice.get("text", choice) if isinstance(choice, dict) else choice for choice in cell])


def own_labels(cell: Any) -> list[str]:
    """Return what a cell calls its choices, where it does: ARC numbers some rows' choices and letters the others'."""
    if isinstance(cell, str):
        cell = parse_list(cell) if cell.startswith(("{", "[{")) else None
    if isinstance(cell, dict):
        return list(map(id_text, sorted(cell) if _is_lettered(cell) else listed_answers(cell.get("label")) or ()))
    listed = listed_answers(cell)
    return [id_text(each.get("label")) for each in listed if isinstance(each, dict)] if listed else []


def _is_lettered(cell: dict[Any, Any]) -> bool:
    return all(len(str(key)) == 1 for key in cell)


def parse_list(text: str) -> Any:
    if text[0] + text[-1] in ("[]", "{}"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return _python_literal(text)
    separator = next((mark for mark in "\n|;," if mark in text), None)
    return text.split(separator) if separator else None


def _python_literal(text: str) -> Any:
    """pandas saves a list as Python writes it, and an array without its commas."""
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)
            return ast.literal_eval(_ADJACENT_STRINGS.sub(r"\1, ", text)) if len(value) == 1 else value
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise InputError(f'Cannot read the list {brief(text)}. Write it as ["a", "b"].') from None


def from_text(text: str, expected: bool) -> tuple[str, tuple[str, ...]]:
    """Split off a closing list (A), (B), ..., if choices are expected or a heading announces them."""
    if not expected and "ptions:" not in text and "hoices:" not in text:
        return text, ()
    for pattern in (_ON_ITS_LINE, _IN_BRACKETS):
        parts = pattern.split(text)
        letters = "".join(parts[1::2])
        start = letters.rfind("A")
        if start < 0 or len(letters) - start < 2 or not ascii_uppercase.startswith(letters[start:]):
            continue
        first = list(pattern.finditer(text))[start]
        stem, headed = _HEADING.subn("", text[: first.start()])
        choices = tuple(part.strip() for part in parts[2 * start + 2 :: 2])
        if stem.strip() and all(choices) and (headed or expected):
            return stem.strip(), choices
    return text, ()
