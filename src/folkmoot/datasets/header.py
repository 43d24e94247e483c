"""Cells in rows, as delimited text and sheets hold them, and finding the header among them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from folkmoot.datasets.cells import is_blank, name_key

HEAD_ROWS = 40  # how far down a header is looked for

Line: TypeAlias = tuple[int, list[Any]]
Recogniser: TypeAlias = Callable[[set[str]], int]
"""Given the name keys of a row's cells, says how many are expected in a header. Zero rules the row out."""


class CellGrid(NamedTuple):
    header: list[Any] | None  # None where no row was recognised
    lines: Iterator[Line]  # below the header, without empty ones
    delimiter: str = ""  # empty for a sheet


class Header(NamedTuple):
    known: int
    width: int
    position: int


def filled(cells: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def not_empty(line: Line) -> bool:
    return not all(map(is_blank, line[1]))


def find_header(head: Sequence[Sequence[Any]], recognise: Recogniser) -> Header | None:
    """Return the row that is most like a header, below any title and notes."""
    best: Header | None = None
    widest = above = 0
    for position, cells in enumerate(head):
        width = filled(cells)
        known = recognise({name_key(cell) for cell in cells if isinstance(cell, str) and len(cell) < 500})
        # One familiar word in the midst of a table is a value, not a header.
        starts_table = width > widest or (above == 0 and width == widest)
        if known > (0 if starts_table else 1) and (best is None or (known, width) > best[:2]):
            best = Header(known, width, position)
        widest, above = max(widest, width), width
    return best
