"""A sheet of an XLSX workbook as a grid, with each cell as the sheet shows it."""

import logging
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from folkmoot.core import InputError
from folkmoot.datasets.cells import Formula, is_blank, require_name
from folkmoot.datasets.files import MAX_WHOLE_MB, unzipped
from folkmoot.datasets.header import HEAD_ROWS, CellGrid, Line, Recogniser, find_header, not_empty

if TYPE_CHECKING:
    from folkmoot.datasets.workbooks import Area, Sheet, Workbook


def read_sheet(path: Path, recognise: Recogniser, name: str | None = None) -> CellGrid:
    """Read the named sheet, or else the first visible one with a recognised header, or else with anything."""
    from zipfile import BadZipFile, ZipFile

    from folkmoot.datasets.workbooks import Workbook

    with unzipped(path) as plain:
        try:
            with ZipFile(plain) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_WHOLE_MB * 1_000_000:
                    raise InputError(f"{path.name} unpacks to over {MAX_WHOLE_MB:,} MB. Save it as CSV.")
                book = Workbook(archive)
                if name is not None:
                    return _grid(book.sheet(require_name("sheet", name, book.sheet_names)), recognise)
                return _first_fitting(path, book, recognise)
        except InputError:
            raise
        except (BadZipFile, zlib.error, EOFError, RuntimeError, SyntaxError, LookupError, ValueError, ArithmeticError):
            raise InputError(f"{path.name} is not a readable XLSX file. Save it again, with no password.") from None


def _first_fitting(path: Path, book: "Workbook", recognise: Recogniser) -> CellGrid:
    chosen: tuple[str, CellGrid] | None = None
    for name in book.visible:
        sheet = book.sheet(name)
        grid = _grid(sheet, recognise)
        if grid.header is not None or (chosen is None and sheet.columns):
            chosen = name, grid
        if grid.header is not None:
            break
    if chosen is None:
        return CellGrid(None, iter(()))
    if len(book.visible) > 1:
        logging.getLogger("folkmoot").warning("Reading sheet %r of %s; --sheet picks another.", chosen[0], path.name)
    return chosen[1]


def _grid(sheet: "Sheet", recognise: Recogniser) -> CellGrid:
    head = list(islice(_lines(sheet), HEAD_ROWS))
    spaced: list[list[Any]] = []  # an empty row sets a table apart from the notes above it
    for (last, _), (number, cells) in pairwise([(0, []), *head]):
        spaced += [[], cells] if number > last + 1 else [cells]
    found = find_header(spaced, recognise)
    if found is None:
        return CellGrid(None, _lines(sheet, width=len(sheet.columns)))
    header = spaced[found.position]
    above = 1 + sum(map(bool, spaced[: found.position]))
    titled = [index for index, title in enumerate(header, sheet.columns.start) if not is_blank(title)]
    lines = islice(_lines(sheet, len(header), titled, head[above - 1][0]), above, None)
    return CellGrid(header + [None] * (len(sheet.columns) - len(header)), lines)


def _lines(sheet: "Sheet", width: int = 0, titled: Sequence[int] = (), header_row: int = 0) -> Iterator[Line]:
    """Yield the rows that hold anything of their own, with what merged cells show in them.

    Below the header, a merged cell also counts for each `titled` column that it covers, unless it is a heading across
    them all.
    """
    waiting = sorted(sheet.merged, reverse=True)
    spanning: list[tuple[int, Sequence[int], Any]] = []
    for number, cells in filter(not_empty, sheet.rows):
        if sheet.computed:
            cells = [_result(cell) if column in sheet.computed else cell for column, cell in enumerate(cells)]
        while waiting and waiting[-1].top <= number:
            area = waiting.pop()
            if area.top == number and area.left < len(cells):
                spanning.append((area.bottom, _covered(area, titled if number > header_row else ()), cells[area.left]))
        if spanning:
            spanning, cells = [span for span in spanning if span[0] >= number], list(cells)
            for _, columns, value in spanning:
                for column in columns:
                    cells += [None] * (column + 1 - len(cells))
                    cells[column] = value
        cells = cells[sheet.columns.start :]
        yield number, cells + [None] * (width - len(cells))


def _covered(area: "Area", titled: Sequence[int]) -> list[int]:
    columns = [column for column in titled if area.left <= column <= area.right]
    return columns if 0 < len(columns) < len(titled) else [area.left]


def _result(cell: Any) -> Any:
    """A 0 is a formula's true result in a column where others were computed."""
    return cell.placeholder if isinstance(cell, Formula) and cell.placeholder is not None else cell
