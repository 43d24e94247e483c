"""CSV and TSV, with whichever separator they were saved with."""

import csv
import logging
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from folkmoot.core import InputError
from folkmoot.datasets.files import MAX_ROW_CHARS, extension, read_lines
from folkmoot.datasets.header import HEAD_ROWS, CellGrid, Line, Recogniser, find_header, not_empty

log = logging.getLogger("folkmoot")

_SEPARATORS = ",;\t|"
_WHOLE_LINE = "\x1f"  # separates nothing, so that a file of one column may hold commas
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_CODE_FENCE = re.compile(r"```\w*\s*")  # around a table copied from a chat
_HEAD_LINES = 200
_QUOTE_IT = 'Put the whole cell in quotes, and write " in it as "".'
_NEIGHBOURS = 200
_THOUSANDS = re.compile(r"\d,\d{3}\b")


def read_delimited(path: Path, recognise: Recogniser) -> CellGrid:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    rest = read_lines(path)
    top = list(islice(rest, _HEAD_LINES))
    separators = "\t,;|" if extension(path) == ".tsv" else _SEPARATORS
    if declared := _DECLARED.fullmatch(top[0] if top else ""):
        separators, top[0] = declared[1], "\n"
    heads = {separator: _head(top, separator) for separator in separators}
    headers = {separator: found for separator, head in heads.items() if (found := find_header(head, recognise))}
    if not headers:
        separator = max(heads, key=lambda separator: _regularity(heads[separator]))
        quoted = _is_quoted(path, separator, above=int(bool(declared)))
        lines: Iterator[Line] = filter(not_empty, _parse(path, chain(top, rest), separator, quoted))
        first = list(islice(lines, 1))
        return CellGrid(
            None, chain(first, _rows(path, lines, separator, top[first[0][0] - 1 :] if first else [])), separator
        )

    separator = max(headers, key=lambda separator: headers[separator][:2])
    position = headers[separator].position
    header = heads[separator][position]
    quoted = _is_quoted(path, separator, above=position)
    if len(header) == 1:
        separator = _WHOLE_LINE
    spaced = len(header) > 1 and all(name.startswith(" ") and not name.endswith(" ") for name in header[1:])
    lines = _parse(path, chain(top, rest), separator, quoted, spaced)
    number, header = next(islice(lines, position, None))
    return CellGrid(header, _rows(path, lines, separator, top[number - 1 :], spaced), separator)


def _rows(path: Path, lines: Iterator[Line], separator: str, top: list[str], spaced: bool = False) -> Iterator[Line]:
    """`top` starts with the header as it was written. Whoever quotes the column names leaves no stray quote."""
    rows = filter(not_empty, lines)
    return (
        rows if top and _is_enclosed(top[0], separator) else _without_stray_quotes(path.name, rows, separator, spaced)
    )


def _is_enclosed(header: str, separator: str) -> bool:
    return header.startswith('"') and header.rstrip("\r\n" + separator).endswith('"')


def _head(lines: list[str], separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # the full reading reports it, with its line
        rows.extend(islice(csv.reader(lines, delimiter=separator), HEAD_ROWS))
    return rows


def _regularity(head: list[list[str]]) -> tuple[int, int]:
    """Return how many rows this separator splits alike, and into how many cells."""
    widths = Counter(len(cells) for cells in head if len(cells) > 1)
    width, rows = widths.most_common(1)[0] if widths else (1, 0)
    return (rows, width) if 2 * rows > sum(map(any, head)) else (0, 0)


def _is_quoted(path: Path, separator: str, above: int) -> bool:
    """Return whether a quote at the start of a cell encloses it, as spreadsheets write, or is part of its text.

    Most programs write tabs with no quoting at all. So where every line is a whole row as it stands, quotes count only
    if they leave each line such a row.
    """
    if separator != "\t" or not path.is_file():  # a pipe can be read only once
        return True
    lines = ((number, line) for number, line in enumerate(read_lines(path), 1) if number > above and line.strip())
    header = next(lines, (0, ""))[1].rstrip("\r\n" + separator)
    width, stray = header.count(separator) + 1, 0
    if _is_enclosed(header, separator):
        return True
    for number, line in lines:
        if not _is_a_row(line, separator, width):
            return True
        if not stray and '"' in line and _quoted_width(line, separator) < width:
            stray = number
    if not stray:
        return True
    paired = _quotes_pair_up(path, separator)
    if paired and width > 1:  # of one column, any line is a row
        log.warning("%s, line %d: the quote is read as text, as each line is a whole row.", path.name, stray)
    return paired and width == 1


def _is_a_row(line: str, separator: str, width: int) -> bool:
    return line.count(separator) + 1 >= width > line.rstrip().rstrip(separator).count(separator)


def _quoted_width(line: str, separator: str) -> int:
    try:
        return len(next(csv.reader([line], delimiter=separator, strict=True)))
    except csv.Error:
        return 0


def _quotes_pair_up(path: Path, separator: str) -> bool:
    try:
        deque(csv.reader(read_lines(path), delimiter=separator, strict=True), maxlen=0)
    except csv.Error:
        return False
    return True


def _parse(path: Path, lines: Iterable[str], separator: str, quoted: bool, spaced: bool = False) -> Iterator[Line]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    # Strict, or a quote left open would swallow the rows below it.
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=spaced, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, [] if len(cells) == 1 and _CODE_FENCE.fullmatch(cells[0]) else cells
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a cell is over the limit of {MAX_ROW_CHARS:,} characters. Cut it, or close its quote."
        else:
            cause = f"a quoted cell does not end with its quote. {_QUOTE_IT}"
        raise InputError(f"{path.name}, line {number}: {cause}") from None


def _without_stray_quotes(name: str, lines: Iterator[Line], separator: str, spaced: bool = False) -> Iterator[Line]:
    """Pass the rows on, but refuse a cell of several lines that is as likely to be rows between two stray quotes.

    Both are well-formed CSV. Rows that were taken in bring ids, labels or values like those of their neighbours.
    """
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
                    f"{_QUOTE_IT} If it is one cell, put the column names in quotes too."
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
