"""Writing rows as text: JSON Lines, JSON, CSV and TSV."""

import codecs
import csv
import logging
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from folkmoot.core.text import escape_controls
from folkmoot.datasets.cells import Shown, cell_text, to_json
from folkmoot.datasets.files import DELIMITED, extension

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[+-]?(?:\d[\d,]*(?:\.\d*)?|\.\d+)?(?:(?<=\d)[eE][+-]?\d+)?%?\s*")
_AMOUNT = re.compile(r"[+-][$€£¥]? ?[\d,.]+ ?[$€£¥]?")


@dataclass(frozen=True)
class OutputSpec:
    """What is to be written."""

    path: Path | None
    columns: list[str]
    results: Mapping[str, type]
    inputs: Mapping[str, str]  # each input column's name in the output
    source: Path | None


class Writer:
    """Whatever a writer puts in the folder `scratch` is removed afterwards."""

    for_people = False  # whether a sheet's cells come out as it showed them, and not by value

    def __init__(self, spec: OutputSpec, file: IO[bytes], scratch: Path | None = None) -> None:
        self.spec, self.file, self.scratch = spec, file, scratch
        self.start()

    def start(self) -> None:
        """Write what opens the file."""

    def write(self, row: dict[str, Any]) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Write what closes the file."""


def print_row(row: dict[str, Any]) -> None:
    line = escape_controls(to_json(row).decode()) + "\n"
    if hasattr(sys.stdout, "buffer"):  # JSON is UTF-8, whatever the locale
        sys.stdout.flush()
        sys.stdout.buffer.write(line.encode())
    else:
        sys.stdout.write(line)
    sys.stdout.flush()


class JsonLines(Writer):
    def write(self, row: dict[str, Any]) -> None:
        self.file.write(to_json(row) + b"\n")


class JsonArray(Writer):
    def start(self) -> None:
        self.file.write(b"[")
        self._before = b"\n"

    def write(self, row: dict[str, Any]) -> None:
        self.file.write(self._before + to_json(row))
        self._before = b",\n"

    def finish(self) -> None:
        self.file.write(b"\n]\n")


class Delimited(Writer):
    """Text that a spreadsheet would run gets an apostrophe, unless it stood in a delimited file just so."""

    for_people = True

    def start(self) -> None:
        self._inputs = {"id", *self.spec.inputs.values()}
        self._as_found = self._inputs if extension(self.spec.source) in DELIMITED else set()
        self._marked_inputs = 0
        separator = "\t" if extension(self.spec.path) == ".tsv" else ","
        self._rows = csv.writer(codecs.getwriter("utf-8")(self.file), delimiter=separator)
        self.write({name: name for name in self.spec.columns})

    def write(self, row: dict[str, Any]) -> None:
        self._rows.writerow([self._cell(name, row.get(name)) for name in self.spec.columns])

    def _cell(self, column: str, value: Any) -> str:
        text = cell_text(value)
        if not isinstance(value, str) or column in self._as_found:
            return text
        if not _FORMULA_START.match(text) or _NUMBER.fullmatch(text) or _is_amount(value):
            return text
        self._marked_inputs += column in self._inputs
        return "'" + text

    def finish(self) -> None:
        if self._marked_inputs:
            logging.getLogger("folkmoot").warning(
                "Input cells that a spreadsheet would run as formulas now start with an apostrophe (%d). "
                "An .xlsx, .jsonl or .parquet output keeps them as they are.",
                self._marked_inputs,
            )


def write_csv(file: IO[bytes], columns: list[str], rows: Iterable[dict[str, Any]]) -> None:
    writer = Delimited(OutputSpec(None, columns, {}, {}, None), file)
    for row in rows:
        writer.write(row)


def _is_amount(value: str) -> bool:
    return isinstance(value, Shown) and bool(_AMOUNT.fullmatch(value))
