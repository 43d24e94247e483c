"""The parts of an XLSX file, read as streams.

The usual readers either drop number formats and formulas, or take several times as long; and they lay a sheet out as
one block, however far apart its cells lie.
"""

import math
import posixpath
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, parse
from zipfile import ZipFile

from folkmoot.core.text import well_formed
from folkmoot.datasets.cells import Formula, Shown
from folkmoot.datasets.header import Line
from folkmoot.datasets.numberformats import NumberFormat, general
from folkmoot.datasets.spool import Spool

_ISO_DATE = "yyyy-mm-dd"
_BUILT_IN = {
    **dict(enumerate(("0", "0.00", "#,##0", "#,##0.00"), 1)),
    **dict.fromkeys((5, 6, 42), "$#,##0;($#,##0)"),
    **dict.fromkeys((7, 8, 44), "$#,##0.00;($#,##0.00)"),
    **dict(enumerate(("0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??"), 9)),
    **dict(enumerate(("d-mmm-yy", "d-mmm", "mmm-yy", "h:mm AM/PM", "h:mm:ss AM/PM", "h:mm", "h:mm:ss"), 15)),
    **dict.fromkeys((37, 38, 41), "#,##0;(#,##0)"),
    **dict.fromkeys((39, 40, 43), "#,##0.00;(#,##0.00)"),
    **dict(enumerate(("mm:ss", "[h]:mm:ss", "mm:ss.0", "##0.0E+0"), 45)),
    # These follow the settings of whoever opens the file.
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 59)), _ISO_DATE),
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
    22: f"{_ISO_DATE} hh:mm",
}
_CODE = re.compile(r"00+(?:\\?-0+)*")  # a postal code or an id, whose leading zeros are part of it
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_ADDRESS = re.compile(r"([A-Z]{1,3})([0-9]+)")
_DIGITS = "0123456789"


class Area(NamedTuple):
    """Rows count from 1 and columns from 0. Both ends belong to it."""

    top: int
    left: int
    bottom: int
    right: int


class Sheet(NamedTuple):
    rows: Spool[Line]  # those that hold anything, each up to its last filled cell
    merged: list[Area]
    columns: range  # from the first filled one to the last
    computed: set[int]  # the columns in which the results of formulas were saved


class Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.replace("\\", "/").lstrip("/").lower(): name for name in archive.namelist()}
        main = dict(self._related("").values())["officeDocument"]
        book, related = self._tree(main), self._related(main)
        self._parts: dict[str, str] = {}
        self.visible: list[str] = []
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            (link,) = (value for key, value in sheet.items() if key.endswith("}id"))
            if link not in related:  # an old macro module
                continue
            self._parts[sheet.attrib["name"]] = related[link][1]
            if sheet.get("state", "visible") == "visible":
                self.visible.append(sheet.attrib["name"])
        self.sheet_names = list(self._parts)
        self._epoch = datetime(1904, 1, 1) if _is_set(book, "workbookPr", "date1904") else datetime(1899, 12, 30)
        # A program that cannot compute formulas may save 0 for each, and ask for them to be computed on opening.
        self._zero_is_unsaved = _is_set(book, "calcPr", "fullCalcOnLoad")
        parts = dict(related.values())
        self._formats = _formats(self._tree(parts["styles"])) if parts.get("styles", "") in self._names else {}
        self._number = lru_cache(4096)(self._read_number)  # dates and prices repeat
        self._strings: list[str] = []
        if parts.get("sharedStrings", "") in self._names:
            with self._open(parts["sharedStrings"]) as file:
                self._strings = list(map(_text, _elements(file, depth=1)))

    def _open(self, part: str) -> IO[bytes]:
        return self._archive.open(self._names[part])

    def _tree(self, part: str) -> Element:
        with self._open(part) as file:
            return parse(file).getroot()

    def _related(self, part: str) -> dict[str, tuple[str, str]]:
        """Return the kind and the name of each part that this one links to."""
        folder, name = posixpath.split(part)
        found = {}
        for link in self._tree(posixpath.join(folder, "_rels", f"{name}.rels")):
            target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"].replace("\\", "/")))
            found[link.attrib["Id"]] = posixpath.basename(link.attrib["Type"]), target.lstrip("/").lower()
        return found

    def sheet(self, name: str) -> Sheet:
        rows: Spool[Line] = Spool()
        merged: list[Area] = []
        computed: set[int] = set()
        number, first, width = 0, math.inf, 0
        with self._open(self._parts[name]) as file:
            for element in _elements(file, depth=2):
                prefix, _, tag = element.tag.rpartition("}")
                if tag == "mergeCell":
                    start, *_, end = (*(corners := _ADDRESS.findall(element.attrib["ref"])), corners[-1])
                    merged.append(Area(int(start[1]), _column(start[0]), int(end[1]), _column(end[0])))
                elif tag == "row":
                    number = int(element.get("r") or number + 1)
                    if cells := self._cells(element, prefix and prefix + "}", computed):
                        rows.append((number, cells))
                        width = max(width, len(cells))
                        if first:
                            first = min(first, next(n for n, cell in enumerate(cells) if cell is not None))
        return Sheet(rows, merged, range(int(min(first, width)), width), computed)

    def _cells(self, row: Element, prefix: str, computed: set[int]) -> list[Any]:
        cells: list[Any] = []
        column, value_tag, formula_tag = -1, f"{prefix}v", f"{prefix}f"
        strings, formats = self._strings, self._formats
        for cell in row:
            address = cell.get("r")
            column = _column(address.rstrip(_DIGITS)) if address else column + 1
            saved = cell.findtext(value_tag)
            if saved and len(cell) == 1 and column == len(cells) and cell.get("s", "0") not in formats:
                kind = cell.get("t", "n")  # most cells are a plain text or number, next to the one before
                if plain := strings[int(saved)] if kind == "s" else kind == "n" and self._number(saved, None):
                    cells.append(plain)
                    continue
            value = self._value(cell, saved) if len(cell) else None  # empty cells are saved for their style
            if (formula := cell.findtext(formula_tag)) is not None:
                if value is None and (saved is None or cell.get("t") != "str"):
                    value = Formula(f"={formula}")
                elif self._zero_is_unsaved and saved == "0" and cell.get("t") != "str":
                    value = Formula(f"={formula}", value)
                else:
                    computed.add(column)
            if value is not None:
                if column == len(cells):
                    cells.append(value)
                else:
                    cells += [None] * (column + 1 - len(cells))
                    cells[column] = value
        return cells

    def _value(self, cell: Element, saved: str | None) -> Any:
        kind, shown = cell.get("t"), self._formats.get(cell.get("s", "0"))
        if kind == "inlineStr" and not saved:
            text = "".join(_text(inner) for inner in cell if inner.tag.endswith("is"))
        elif not saved:
            return None
        elif kind == "s":
            text = self._strings[int(saved)]
        elif kind in (None, "n"):
            return self._number(saved, shown)
        elif kind == "b":
            return Shown("TRUE", True) if saved in ("1", "true") else Shown("FALSE", False)
        elif kind == "d":
            moment = datetime.fromisoformat(saved if "-" in saved else f"{self._epoch.date()}T{saved.lstrip('T')}")
            return self._date(
                (moment.replace(tzinfo=None) - self._epoch) / timedelta(1), shown or NumberFormat(_ISO_DATE)
            )
        else:  # a formula's text, or an error such as #N/A
            text = _unescaped(saved)
        return (shown.show_text(text) if shown and text else text) or None

    def _read_number(self, saved: str, shown: NumberFormat | None) -> Any:
        number = int(saved) if saved.lstrip("-").isdecimal() else float(saved)
        if isinstance(number, float):
            if not math.isfinite(number):
                return saved
            if number.is_integer() and abs(number) < 1e21:
                number = int(general(number))
        if shown and shown.is_date and (value := self._date(number, shown)) is not None:
            return value
        if shown is None or shown.is_date:
            return number if isinstance(number, int) else _cell(general(number), number, "General")
        text = shown.show(number)
        return text if _CODE.fullmatch(shown.code) else _cell(text, number, shown.code)

    def _date(self, days: float, shown: NumberFormat) -> Any:
        """Return None for a number that is no date."""
        if not 0 <= days < 2_900_000:
            return None
        elapsed = timedelta(milliseconds=round(days * 86_400_000))
        # Sheets count a 29 February 1900.
        moment = self._epoch + elapsed + timedelta(self._epoch.year < 1900 and days < 60)
        value: date | time | timedelta = moment
        if shown.is_duration:
            value = elapsed
        elif days < 1 and not shown.has_day:
            value = moment.time()
        elif moment.time() == time():
            value = moment.date()
        return _cell(shown.show_date(moment, elapsed), value, shown.code)


def _elements(file: IO[bytes], depth: int) -> Iterator[Element]:
    """Yield the elements this far below the root, and forget them."""
    builder = TreeBuilder()
    document, parser = builder.start("document", {}), XMLParser(target=builder)
    while True:
        if chunk := file.read(1 << 16):
            parser.feed(chunk)
        else:
            parser.close()
        whole = slice(-1 if chunk else None)  # the last may still be open
        for parent in document.findall("/".join("*" * depth)):
            yield from parent[whole]
            del parent[whole]
        if not chunk:
            return


def _cell(text: str, value: Any, code: str) -> Any:
    return value if text == str(value) else Shown(text, value, code)


def _text(item: Element) -> str:
    """Join the runs of a text, without the phonetic hints that may follow them."""
    if len(item) == 1 and not len(item[0]):
        return _unescaped(item[0].text or "")
    return _unescaped("".join(part.text or "" for part in (*item.iterfind("{*}t"), *item.iterfind("{*}r/{*}t"))))


def _unescaped(text: str) -> str:
    return well_formed(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)) if "_x" in text else text


@cache
def _column(letters: str) -> int:
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(letters)
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def _is_set(book: Element, tag: str, name: str) -> bool:
    return any(element.get(name) in ("1", "true") for element in book.iterfind(f"{{*}}{tag}"))


def _formats(styles: Element) -> dict[str, NumberFormat]:
    """Return the format of each style that changes how a value is shown."""
    own = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN | {int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in own}
    formats = {key: NumberFormat(code) for key, code in codes.items() if code.lower() not in ("", "general", "@")}
    keys = (int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(index): formats[key] for index, key in enumerate(keys) if key in formats}
