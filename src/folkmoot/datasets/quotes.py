"""Telling a cell of several lines from the rows that two stray quotes took in.

Both are well-formed CSV. Only the neighbouring rows tell them apart: rows that were taken in bring ids, labels or
values like theirs.
"""

import logging
import re
from collections.abc import Iterator
from itertools import islice

from folkmoot.core import InputError
from folkmoot.datasets.header import Line

log = logging.getLogger("folkmoot")

QUOTE_IT = 'Put the whole cell in quotes, and write " in it as "".'
_NEIGHBOURS = 200
_THOUSANDS = re.compile(r"\d,\d{3}\b")


def without_stray_quotes(name: str, lines: Iterator[Line], separator: str, spaced: bool = False) -> Iterator[Line]:
    """Pass the rows on, but refuse one that is as likely to be several."""
    warned = False
    before: list[Line] = []
    while batch := list(islice(lines, _NEIGHBOURS)):
        tall = [(number, cells) for number, cells in batch if "\n" in "".join(cells)]
        doubted = [(number, cells, found) for number, cells in tall if (found := _taken_in(cells, separator, spaced))]
        for number, cells, (text, values) in doubted:
            # Likeness of form says little where cells of several lines are usual, or separators are part of the text.
            is_text = text.count(separator) > len(values) * text.count("\n") or _THOUSANDS.search(text)
            by_form = len(doubted) == len(tall) and not is_text
            if any(_fits(found, column, before + batch, by_form) for column, found in values.items()):
                raise InputError(
                    f"{name}, line {number}: a quote opens a cell that takes in the rows below it. "
                    f"{QUOTE_IT} If it is one cell, put the column names in quotes too."
                )
            if not warned and len(doubted) == len(tall):
                last, warned = number + "".join(cells).count("\n"), True
                log.warning("%s, lines %d to %d are read as one row, for the quotes around them.", name, number, last)
        yield from batch
        before = batch


def _taken_in(cells: list[str], separator: str, spaced: bool) -> tuple[str, dict[int, list[str]]] | None:
    """If each line of a cell would make a row, return its text and the values that it holds for each other column."""
    own = next(index for index, cell in enumerate(cells) if "\n" in cell)
    left, right = range(own), range(own + 1, len(cells))
    lines = [line.split(separator) for line in cells[own].replace("\r", "").split("\n")]
    values: dict[int, list[str]] = {column: [] for column in (*left, *right)}
    for position, parts in enumerate(lines):
        starts, ends = left if position else (), right if position < len(lines) - 1 else ()
        if parts == [""] and 0 < position < len(lines) - 1:
            continue
        if len(parts) <= len(starts) + len(ends):
            return None
        if not spaced and (
            (starts and parts[len(starts)].startswith(" ")) or (ends and parts[-len(ends)].startswith(" "))
        ):
            return None
        for column in starts:
            values[column].append(parts[column].strip())
        for column in ends:
            values[column].append(parts[column - len(cells)].strip())
    return cells[own], values


def _fits(found: list[str], column: int, neighbours: list[Line], by_form: bool) -> bool:
    """Return whether these values would mostly be at home in the column."""
    known = [text for _, cells in neighbours if column < len(cells) and (text := cells[column].strip())]
    seen, forms = set(known), set(map(_form, known))
    if 2 * len(seen) < len(known):  # labels
        fitting = [value in seen for value in found]
    elif column == 0 and len(seen) == len(known) and all("0" in form and " " not in form for form in forms):  # ids
        shortest = min(map(len, known), default=0)
        fitting = [_form(value) in forms and len(value) >= shortest and seen.isdisjoint(found) for value in found]
    else:
        return by_form and 2 * sum(_form(value) in forms for value in found) > len(found)
    return 2 * sum(fitting) >= len(found)


def _form(value: str) -> str:
    """Return `a` for any words, `0` for any digits, and the signs between them."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+(?: [^\W\d]+)*", "a", value))
