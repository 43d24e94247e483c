"""Any source as a table: numbered rows of named values."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from string import ascii_uppercase
from typing import Any, TypeAlias

from folkmoot.core import InputError, Item, Question
from folkmoot.core.extras import require
from folkmoot.datasets.cells import brief, cell_text, is_blank, name_key
from folkmoot.datasets.delimited import read_delimited
from folkmoot.datasets.files import BATCH_ROWS, DELIMITED, MAX_DEPTH, extension, unzipped
from folkmoot.datasets.frames import frame_kind, frame_rows
from folkmoot.datasets.header import HEAD_ROWS, CellGrid, Line, Recogniser, filled
from folkmoot.datasets.jsonfiles import read_values
from folkmoot.datasets.sheets import read_sheet

Row: TypeAlias = dict[str, Any]
PlacedRow: TypeAlias = tuple[int, Row | Item]
"""A row, or an item that came ready-made, with the place where the user will find it."""

_CONTAINERS = (dict, list, tuple)
_ASKS = re.compile(r"[?？]\s*\Z")


@dataclass
class RowSource:
    name: str
    records: Iterator[PlacedRow]
    unit: str = "row"  # what the records' places count
    header: Sequence[str] = ()  # the order of the columns, where the source declares one
    path: Path | None = None
    studied: bool = False  # like a file, it is read past a limit to work out how to ask


def read_table(source: Any, recognise: Recogniser, sheet: str | None) -> RowSource:
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source).expanduser(), recognise, sheet)
    if frame_kind(source):
        header = _distinct("The frame", [str(name) for name in source.columns])
        rows = (dict(zip(header, cells, strict=True)) for cells in frame_rows(source))
        return RowSource("frame", enumerate(rows, 1), header=header)
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes):
        kind = type(source).__name__
        raise InputError(f"Cannot read questions from a {kind}. Give a path, a data frame or a list of questions.")
    return RowSource("questions", _records("questions", "row", enumerate(source, 1)))


def read_grid(path: Path, recognise: Recogniser, sheet: str | None = None) -> CellGrid | None:
    """Return None for a format that has no cells."""
    if extension(path) == ".xlsx":
        return read_sheet(path, recognise, sheet)
    return read_delimited(path, recognise) if extension(path) in DELIMITED else None


def _read_file(path: Path, recognise: Recogniser, sheet: str | None) -> RowSource:
    if grid := read_grid(path, recognise, sheet):
        return _from_grid(path, grid)
    if extension(path) in (".json", ".jsonl"):
        return _read_json(path, recognise)
    if extension(path) == ".parquet":
        return _numbered(path, _parquet_rows(path))
    raise InputError(
        f"Cannot tell the format of {str(path)!r}. Give a .csv, .tsv, .json, .jsonl, .parquet or .xlsx file, "
        "hf:REPO, or the name of a data set such as gsm8k."
    )


def _numbered(path: Path, rows: Iterable[Any]) -> RowSource:
    return RowSource(path.name, _records(path.name, "row", enumerate(rows, 1)), path=path)


def _records(name: str, unit: str, values: Iterable[tuple[int, Any]]) -> Iterator[PlacedRow]:
    for place, value in values:
        if isinstance(value, dict | Mapping):  # a dict is told far sooner
            if _too_deep(value.values()):
                raise InputError(f"{name}, {unit} {place}: nested deeper than {MAX_DEPTH} levels. Flatten it.")
            yield place, {str(key): cell for key, cell in value.items()}
        elif isinstance(value, str):
            yield place, {"question": value}
        elif isinstance(value, Question):
            yield place, Item(value, row={"question": value.text})
        elif isinstance(value, Item):
            yield place, value
        else:
            raise InputError(f"{name}, {unit} {place}: {brief(value)} is not a question. Give a text or named values.")


def _too_deep(values: Iterable[Any], depth: int = 1) -> bool:
    for value in values:
        if isinstance(value, _CONTAINERS) and (
            depth >= MAX_DEPTH or _too_deep(value.values() if isinstance(value, dict) else value, depth + 1)
        ):
            return True
    return False


def _read_json(path: Path, recognise: Recogniser) -> RowSource:
    values = read_values(path)
    first = list(islice(values, 2))
    if len(first) == 1 and (rows := _wrapped_rows(path, first[0][1], recognise)) is not None:
        return _numbered(path, rows)
    # An array saved on one line has no lines to tell its rows by.
    if len(first) == 2 and first[0][0] == first[1][0]:
        return _numbered(path, (value for _, value in chain(first, values)))
    return RowSource(path.name, _records(path.name, "line", chain(first, values)), "line", path=path)


def _wrapped_rows(path: Path, document: Any, recognise: Recogniser) -> list[Any] | None:
    """Return the rows of a document such as {"version": 1, "examples": [...]}."""
    if not isinstance(document, dict):
        return None
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    if recognise({name_key(key) for key in document if key not in lists}):
        return None
    tables = [
        key
        for key, rows in lists.items()
        if recognise(set(map(name_key, rows[0] if isinstance(rows[0], dict) else [key])))
    ]
    if len(tables) > 1:
        raise InputError(f"{path.name} holds several lists of rows ({brief(', '.join(tables))}). Save one by itself.")
    if len(lists) == 1:
        return next(iter(lists.values()))
    return lists[tables[0]] if tables and isinstance(lists[tables[0]][0], dict) else None


def _parquet_rows(path: Path) -> Iterator[Row]:
    pa = require("pyarrow", extra="parquet", purpose="Reading Parquet")
    import pyarrow.parquet as pq

    with unzipped(path) as plain:
        try:
            with pq.ParquetFile(plain, buffer_size=1 << 20, pre_buffer=False) as file:
                _distinct(path.name, file.schema_arrow.names)
                for batch in file.iter_batches(batch_size=BATCH_ROWS, use_threads=False):
                    yield from batch.to_pylist()
        except InputError:
            raise
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise InputError(f"{path.name} is not readable Parquet ({brief(error, 80)}). Export it again.") from None


def _from_grid(path: Path, grid: CellGrid) -> RowSource:
    header, lines = (grid.header, grid.lines) if grid.header is not None else _unfamiliar(grid)
    titles = [cell_text(cell).strip() for cell in header]
    names = _distinct(path.name, [title or f"column_{index}" for index, title in enumerate(titles, 1)])
    untitled = [index for index, title in enumerate(titles) if not title]
    needed = max((index for index, title in enumerate(titles, 1) if title), default=0)

    def records() -> Iterator[PlacedRow]:
        for number, cells in lines:
            if len(cells) != len(names) and (len(cells) < needed or filled(cells[len(names) :])):
                cure = "Add the missing cells." if len(cells) < needed else f"Quote cells that hold {grid.delimiter!r}."
                raise InputError(f"{path.name}, line {number}: {len(cells)} cells under {needed} column names. {cure}")
            if needed > 1 and cells[0] == header[0] and cells[:needed] == header[:needed]:  # files joined end to end
                continue
            row = dict(zip(names, cells, strict=False))
            for index in untitled:
                if index >= len(cells):
                    break
                if is_blank(cells[index]):
                    del row[names[index]]
            yield number, row

    return RowSource(path.name, records(), "line" if grid.delimiter else "row", names, path)


def _unfamiliar(grid: CellGrid) -> tuple[list[Any], Iterator[Line]]:
    """Return the header and rows of a table in which no row names an expected column."""
    head = list(islice(grid.lines, HEAD_ROWS))
    if not head:
        return [], grid.lines
    width = len(head[0][1])
    letters = list(ascii_uppercase[: max(width - 2, 0)])
    if len(letters) > 1 and all(cell_text(cells[-1]).strip() in letters for _, cells in head):
        return ["question", *letters, "answer"], chain(head, grid.lines)
    # In a file of one column, a separator is punctuation, with a space after it.
    if all(grid.delimiter and cell.startswith(" ") for _, cells in head for cell in cells[1:]):
        whole = ((number, [grid.delimiter.join(map(cell_text, cells))]) for number, cells in chain(head, grid.lines))
        if _ASKS.search(cell_text(head[0][1][-1])):
            return ["question"], whole
        if width == 1:
            return next(whole)[1], whole
    usual = Counter(filled(cells) for _, cells in head).most_common(1)[0][0]
    position = next(index for index, (_, cells) in enumerate(head) if filled(cells) >= usual)
    return head[position][1], chain(head[position + 1 :], grid.lines)


def _distinct(source: str, names: list[str]) -> list[str]:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{source} has {count} columns named {brief(name)!r}. Give each its own name.")
    return names
