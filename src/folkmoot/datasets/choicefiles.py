"""Choice files: names with optional descriptions, as users write them."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from folkmoot.core import InputError
from folkmoot.datasets.cells import Formula, brief, cell_text, name_key
from folkmoot.datasets.files import MAX_CHOICES, check_choice_count, extension, read_lines
from folkmoot.datasets.header import CellGrid, filled
from folkmoot.datasets.jsonfiles import read_values
from folkmoot.datasets.tables import read_grid

_NAMES = (
    *("name", "names", "label", "labels", "labelname", "category", "categories", "categoryname"),
    *("choice", "choices", "class", "classes", "classname", "option", "options", "intent", "topic", "tag"),
)
_DESCRIPTIONS = ("description", "descriptions", "desc", "definition", "meaning", "explanation")
_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_DESCRIBED = re.compile(r"\s*(?::(?:\s+|$)|：|\t)")

Choice = tuple[str, str]


def read_choice_file(path: Path) -> list[Choice]:
    """Return each choice's name and description."""
    if not path.exists():
        raise InputError(f"There is no choice file {str(path)!r}. Check the path, or give each choice with --choice.")
    if grid := read_grid(path, _recognise):
        choices = _from_grid(path, grid)
    else:
        choices = _from_json(path) if extension(path) in (".json", ".jsonl") else _from_lines(path)
    return list(islice(choices, MAX_CHOICES + 1))


def _recognise(keys: set[str]) -> int:
    return (not keys.isdisjoint(_NAMES)) + (not keys.isdisjoint(_DESCRIPTIONS))


def _described(line: str) -> Choice:
    name, *description = _DESCRIBED.split(line.strip(), maxsplit=1)
    return name, "".join(description)


def _from_lines(path: Path) -> Iterator[Choice]:
    for line in map(str.strip, read_lines(path)):
        if line and not line.startswith(("# ", "## ", "```")):
            bullet = _BULLET.match(line)
            yield _described(line[bullet.end() :] if bullet else line)


def _positions(header: list[Any]) -> tuple[int, int | None]:
    """Return where a header has the name and the description."""
    keys = [name_key(cell_text(cell)) for cell in header]
    described = next((keys.index(key) for key in _DESCRIPTIONS if key in keys), None)
    others = [index for index, key in enumerate(keys) if key and index != described]
    named = next((keys.index(key) for key in _NAMES if key in keys), others[0] if others else 0)
    if described is None and len(others) == 2:
        described = next((index for index in others if index > named), None)
    return named, None if described == named else described


def _from_grid(path: Path, grid: CellGrid) -> Iterator[Choice]:
    lines = []
    for number, cells in islice(grid.lines, MAX_CHOICES + 1):
        if formula := next((cell for cell in cells if isinstance(cell, Formula)), None):
            raise InputError(f"{path.name}, row {number}: {formula.refusal('A cell')}")
        lines.append((number, list(map(cell_text, cells))))
    check_choice_count(len(lines), f"The choice file {path.name}")
    if grid.header is None:
        yield from _without_header(path, lines, grid.delimiter)
        return
    named, described = _positions(grid.header)
    last = len(grid.header) - 1
    for number, cells in lines:
        if filled(cells[last + 1 :]):
            if described != last:
                raise InputError(f"{path.name}, line {number}: too many cells. Quote cells that hold a separator.")
            cells[last:] = [grid.delimiter.join(cells[last:])]
        cells += [""] * (last + 1 - len(cells))
        yield cells[named], "" if described is None else cells[described]


def _without_header(path: Path, lines: list[tuple[int, list[str]]], delimiter: str) -> Iterator[Choice]:
    lines = [line for line in lines if not line[1][0].startswith("# ")]
    split = sum(filled(cells) > 1 for _, cells in lines)
    if lines and filled(lines[0][1]) == 1 and split > 1 and (len(lines) == split + 1 or lines[1][0] > lines[0][0] + 1):
        raise InputError(
            f"{path.name}: {brief(''.join(lines[0][1]))!r} may be a title or a choice. "
            "Put a header, name and description, above the choices."
        )
    indent = min((next(index for index, cell in enumerate(cells) if cell.strip()) for _, cells in lines), default=0)
    for number, cells in lines:
        name, *rest = cells[indent:]
        while rest and not rest[-1].strip():
            rest.pop()
        if not rest or _DESCRIBED.search(name):
            yield _described((delimiter or " ").join([name, *rest]))
        elif (2 * split <= len(lines) and _runs_on(rest[0])) or not all(map(_runs_on, rest[1:])):
            raise InputError(
                f"{path.name}, line {number}: cannot tell the name from its description. "
                "Put a header above the choices: name, or name,description."
            )
        else:
            yield name, (delimiter or " ").join(rest)


def _runs_on(cell: str) -> bool:
    """Return whether the separator before this cell was only punctuation."""
    return cell.startswith(" ")


def _from_json(path: Path) -> Iterator[Choice]:
    values = [value for _, value in islice(read_values(path), MAX_CHOICES + 1)]
    if len(values) == 1 and isinstance(values[0], dict):
        document = values[0]
        inner = next(iter(document.values())) if len(document) == 1 else document
        values = [{"name": k, "description": v} for k, v in inner.items()] if isinstance(inner, dict) else inner
    for value in values if isinstance(values, list) else [values]:
        name, description = value, None
        if isinstance(value, dict) and value:
            cells = list(value.values())
            named, described = _positions(list(value))
            name, description = cells[named], None if described is None else cells[described]
        if isinstance(name, dict | list) or isinstance(description, dict | list):
            raise InputError(f"{path.name}: {brief(value)} is not a choice. Give names, or names with descriptions.")
        yield cell_text(name), cell_text(description)
