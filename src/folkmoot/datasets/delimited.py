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
from folkmoot.datasets.quotes import QUOTE_IT, without_stray_quotes

log = logging.getLogger("folkmoot")

_SEPARATORS = ",;\t|"
_WHOLE_LINE = "\x1f"  # separates nothing, so that a file of one column may hold commas
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_CODE_FENCE = re.compile(r"```\w*\s*")  # around a table copied from a chat
_HEAD_LINES = 200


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
    return rows if top and _is_enclosed(top[0], separator) else without_stray_quotes(path.name, rows, separator, spaced)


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
            cause = f"a quoted cell does not end with its quote. {QUOTE_IT}"
        raise InputError(f"{path.name}, line {number}: {cause}") from None
