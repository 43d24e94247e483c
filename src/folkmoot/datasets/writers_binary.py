"""Writing rows as Parquet and XLSX."""

import logging
import math
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import chain, islice
from typing import Any

from folkmoot.core.text import all_well_formed
from folkmoot.datasets.cells import Shown, cell_text
from folkmoot.datasets.files import BATCH_ROWS, extension, unzipped
from folkmoot.datasets.spool import Spool
from folkmoot.datasets.writers import Writer

SHEET_ROWS = 1_048_576
_CELL_UNITS = 32_767  # of UTF-16
_CUT_MARK = " […cut]"
_SHEET_DIGITS = 10**15
_FIRST_SHEET_YEAR = 1901
_DATE_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


class _Spooled(Writer):
    """Holds the rows on disk until the last has come."""

    def start(self) -> None:
        self.rows: Spool[list[Any]] = Spool(self.scratch)

    def write(self, row: dict[str, Any]) -> None:
        self.rows.append([row.get(name) for name in self.spec.columns])


class Parquet(_Spooled):
    """A column has one type: the declared one, else the one its values share, else text."""

    def start(self) -> None:
        import pyarrow.parquet as pq

        super().start()
        self._source_types = {}
        if self.spec.source and extension(self.spec.source) == ".parquet":
            with unzipped(self.spec.source) as source:
                self._source_types = {self.spec.inputs.get(field.name): field.type for field in pq.read_schema(source)}

    def finish(self) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        spec, plain = self.spec, {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
        declared = self._source_types | {name: plain.get(kind) for name, kind in spec.results.items()}
        types = [declared.get(name) or pa.null() for name in spec.columns]
        # The second time, a type that later rows widened is tried on the earlier ones.
        for group in chain(self._groups(), self._groups()):
            columns = zip(spec.columns, types, group, strict=True)
            types = [_fitting(kind, values, widen=not declared.get(name)) for name, kind, values in columns]
        types = [pa.string() if kind == pa.null() else kind for kind in types]
        schema = pa.schema(zip(all_well_formed(spec.columns), types, strict=True))
        with pq.ParquetWriter(self.file, schema) as file:
            for group in self._groups():
                file.write_table(pa.Table.from_arrays(list(map(_array, group, types)), schema=schema))

    def _groups(self) -> Iterator[list[tuple[Any, ...]]]:
        rows = iter(self.rows)
        while group := list(islice(rows, BATCH_ROWS)):
            yield list(zip(*group, strict=True))


def _fitting(kind: Any, values: tuple[Any, ...], *, widen: bool) -> Any:
    """Return the type that pyarrow gives these values beside those of type `kind`, or else text."""
    import pyarrow as pa

    mixed = {type(value) for value in values if value is not None}
    if kind == pa.string() or (widen and len(mixed) > 1 and mixed != {int, float}):
        return pa.string()
    try:
        if widen:
            schemas = [pa.schema([("column", each)]) for each in (kind, pa.array(values).type)]
            kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
        pa.array(values, kind)
    except (pa.ArrowException, OverflowError, ValueError, TypeError):
        return pa.string()
    return pa.string() if widen and "struct<" in str(kind) else kind  # each row would get the keys of all the others


def _array(values: tuple[Any, ...], kind: Any) -> Any:
    import pyarrow as pa

    if kind == pa.string():
        return pa.array([None if value is None else cell_text(value) for value in values], kind)
    return pa.array(values, kind)


class Xlsx(_Spooled):
    """Every text is written as text, so none is a formula."""

    for_people = True

    def finish(self) -> None:
        import xlsxwriter

        options = {"constant_memory": True, "tmpdir": str(self.scratch), "use_zip64": True}
        book = xlsxwriter.Workbook(self.file, options)
        self._format, self._cut = cache(lambda code: book.add_format({"num_format": code})), 0
        sheet = book.add_worksheet("results")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(self.spec.columns) - 1, 20)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        for row, values in enumerate(chain([self.spec.columns], self.rows)):
            for column, value in enumerate(values):
                if value is not None:
                    self._put(sheet, row, column, value)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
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
