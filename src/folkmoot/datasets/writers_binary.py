"""Writing rows as Parquet and XLSX."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from folkmoot.core.text import all_well_formed
from folkmoot.datasets.cells import Shown, cell_text
from folkmoot.datasets.files import extension, unzipped
from folkmoot.datasets.spool import Spool
from folkmoot.datasets.writers import Writer

SHEET_ROWS = 1_048_576
_CELL_UNITS = 32_767  # of UTF-16
_CUT_MARK = " […cut]"
_SHEET_DIGITS = 10**15
_FIRST_SHEET_YEAR = 1901
_DATE_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_GROUP_ROWS = 4096


class _Spooled(Writer):
    """Holds the rows on disk until the last has come."""

    def start(self, file: BinaryIO, scratch: Path) -> None:
        super().start(file, scratch)
        self.rows: Spool[list[Any]] = Spool(scratch)

    def write(self, row: dict[str, Any]) -> None:
        self.rows.append([row.get(name) for name in self.plan.columns])


class Parquet(_Spooled):
    """A column has one type: the declared one, else the one its values share, else text."""

    def start(self, file: BinaryIO, scratch: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        super().start(file, scratch)
        plain = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
        self._declared = {}
        if self.plan.source and extension(self.plan.source) == ".parquet":
            with unzipped(self.plan.source) as source:
                self._declared = {self.plan.inputs.get(field.name): field.type for field in pq.read_schema(source)}
        self._declared |= {name: plain.get(kind) for name, kind in self.plan.results.items()}

    def finish(self) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        types = self._types()
        schema = pa.schema(zip(all_well_formed(self.plan.columns), types, strict=True))
        with pq.ParquetWriter(self.file, schema) as file:
            for group in self._groups():
                arrays = [_array(values, kind) for values, kind in zip(group, types, strict=True)]
                file.write_table(pa.Table.from_arrays(arrays, schema=schema))

    def _groups(self) -> Iterator[list[tuple[Any, ...]]]:
        rows = iter(self.rows)
        while group := list(islice(rows, _GROUP_ROWS)):
            yield list(zip(*group, strict=True))

    def _types(self) -> list[Any]:
        import pyarrow as pa

        declared = [self._declared.get(name) for name in self.plan.columns]
        types = [kind or pa.null() for kind in declared]
        for group in self._groups():
            types = [
                given or _widened(values, kind) for values, kind, given in zip(group, types, declared, strict=True)
            ]
        for group in self._groups():
            types = [kind if _holds(kind, values) else pa.string() for values, kind in zip(group, types, strict=True)]
        return [pa.string() if kind == pa.null() else kind for kind in types]


def _widened(values: tuple[Any, ...], kind: Any) -> Any:
    """Return the type for these values and for those of type `kind`."""
    import pyarrow as pa

    mixed = {type(value) for value in values if value is not None}
    if kind == pa.string() or (len(mixed) > 1 and mixed != {int, float}):
        return pa.string()
    with suppress(pa.ArrowException, OverflowError, ValueError, TypeError):
        found = pa.array(values).type
        if "struct<" not in str(found):  # a struct would give each row the keys of all the others
            schemas = [pa.schema([("column", each)]) for each in (kind, found)]
            return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    return pa.string()


def _holds(kind: Any, values: tuple[Any, ...]) -> bool:
    import pyarrow as pa

    try:
        return bool(kind == pa.string() or _array(values, kind) is not None)
    except (pa.ArrowException, OverflowError, ValueError, TypeError):
        return False


def _array(values: tuple[Any, ...], kind: Any) -> Any:
    import pyarrow as pa

    if kind == pa.string():
        return pa.array([None if value is None else cell_text(value) for value in values], kind)
    return pa.array(values, kind)


class Workbook(_Spooled):
    """Every text is written as text, so none is a formula."""

    for_people = True

    def start(self, file: BinaryIO, scratch: Path) -> None:
        import xlsxwriter

        super().start(file, scratch)
        self._book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True})
        self._format = cache(lambda code: self._book.add_format({"num_format": code}))
        self._cut = 0

    def finish(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        sheet = self._book.add_worksheet("results")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(self.plan.columns) - 1, 20)
        sheet.set_row(0, None, self._book.add_format({"bold": True}))
        for column, name in enumerate(self.plan.columns):
            self._put(sheet, 0, column, name)
        for row, values in enumerate(self.rows, 1):
            for column, value in enumerate(values):
                if value is not None:
                    self._put(sheet, row, column, value)
        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        if self._cut:
            logging.getLogger("folkmoot").warning(
                "Cells too long for a sheet were cut and marked (%d). Any other format keeps them whole.", self._cut
            )

    def _put(self, sheet: Any, row: int, column: int, cell: Any) -> None:
        value, shown = (cell.value, self._format(cell.code)) if isinstance(cell, Shown) else (cell, None)
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif (isinstance(value, int) and abs(value) < _SHEET_DIGITS) or (
            isinstance(value, float) and math.isfinite(value)
        ):
            sheet.write_number(row, column, value, shown)
        elif _fits_sheet_dates(value):
            shown = shown or self._format(next(code for kind, code in _DATE_FORMATS.items() if isinstance(value, kind)))
            sheet.write_datetime(row, column, value, shown)
        elif text := self._fitted(cell_text(cell)):
            if text.startswith("<r>") and text.endswith("</r>"):  # xlsxwriter would take it for its own markup
                sheet.write_rich_string(row, column, text[0], text[1], text[2:])
            else:
                sheet.write_string(row, column, text)

    def _fitted(self, text: str) -> str:
        if 2 * len(text) <= _CELL_UNITS or len(units := text.encode("utf-16-le")) <= 2 * _CELL_UNITS:
            return text
        self._cut += 1
        return units[: 2 * (_CELL_UNITS - len(_CUT_MARK))].decode("utf-16-le", "ignore") + _CUT_MARK


def _fits_sheet_dates(value: Any) -> bool:
    if not isinstance(value, date | time | timedelta):
        return False
    return getattr(value, "tzinfo", None) is None and getattr(value, "year", _FIRST_SHEET_YEAR) >= _FIRST_SHEET_YEAR
