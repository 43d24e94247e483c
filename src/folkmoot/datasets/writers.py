"""Writing rows as text: JSON Lines, JSON, CSV and TSV."""

import csv
import gzip
import logging
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from folkmoot.core.text import escape_controls
from folkmoot.datasets.cells import Shown, cell_text, to_json
from folkmoot.datasets.files import extension, is_gzipped

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[+-]?(?:\d[\d,]*(?:\.\d*)?|\.\d+)?(?:(?<=\d)[eE][+-]?\d+)?%?\s*")
_AMOUNT = re.compile(r"[+-][$€£¥]? ?[\d,.]+ ?[$€£¥]?")


@dataclass(frozen=True)
class Plan:
    """What is to be written."""

    path: Path | None
    columns: list[str]
    results: Mapping[str, type]
    inputs: Mapping[str, str]  # each input column's name in the output
    source: Path | None


class Writer:
    for_people = False  # whether a sheet's cells come out as it showed them, and not by value

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def start(self, file: BinaryIO, scratch: Path) -> None:
        """Begin writing to `file`. Whatever is put in the folder `scratch` is removed afterwards."""
        self.file, self.scratch = file, scratch

    def write(self, row: dict[str, Any]) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Write what closes the file."""

    def abandon(self) -> None:
        """Let go of a file that will not be finished."""


class StandardOutput(Writer):
    def write(self, row: dict[str, Any]) -> None:
        line = escape_controls(to_json(row).decode()) + "\n"
        if hasattr(sys.stdout, "buffer"):  # JSON is UTF-8, whatever the locale
            sys.stdout.flush()
            sys.stdout.buffer.write(line.encode())
        else:
            sys.stdout.write(line)
        sys.stdout.flush()


class _Text(Writer):
    def start(self, file: BinaryIO, scratch: Path) -> None:
        packed = self.plan.path is not None and is_gzipped(self.plan.path)
        self._packer = gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) if packed else None
        self.put = (self._packer or file).write

    def finish(self) -> None:
        self.abandon()

    def abandon(self) -> None:
        if self._packer:
            self._packer.close()


class JsonLines(_Text):
    def write(self, row: dict[str, Any]) -> None:
        self.put(to_json(row) + b"\n")


class JsonArray(_Text):
    def start(self, file: BinaryIO, scratch: Path) -> None:
        super().start(file, scratch)
        self.put(b"[")
        self._before = b"\n"

    def write(self, row: dict[str, Any]) -> None:
        self.put(self._before + to_json(row))
        self._before = b",\n"

    def finish(self) -> None:
        self.put(b"\n]\n")
        super().finish()


class Delimited(_Text):
    """Text that a spreadsheet would run gets an apostrophe, unless it stood in a delimited file just so."""

    for_people = True

    def start(self, file: BinaryIO, scratch: Path) -> None:
        super().start(file, scratch)
        plan = self.plan
        self._inputs = {"id", *plan.inputs.values()}
        self._as_found = self._inputs if plan.source and extension(plan.source) in (".csv", ".tsv") else set()
        self._marked_inputs = 0
        tabs = plan.path is not None and extension(plan.path) == ".tsv"
        self._rows = csv.writer(_Encoder(self.put), delimiter="\t" if tabs else ",")
        self.write({name: name for name in plan.columns})

    def write(self, row: dict[str, Any]) -> None:
        self._rows.writerow([self._cell(name, row.get(name)) for name in self.plan.columns])

    def _cell(self, column: str, value: Any) -> str:
        text = cell_text(value)
        if not isinstance(value, str) or column in self._as_found:
            return text
        if not _FORMULA_START.match(text) or _NUMBER.fullmatch(text) or _is_amount(value):
            return text
        self._marked_inputs += column in self._inputs
        return "'" + text

    def finish(self) -> None:
        super().finish()
        if self._marked_inputs:
            logging.getLogger("folkmoot").warning(
                "Input cells that a spreadsheet would run as formulas now start with an apostrophe (%d). "
                "An .xlsx, .jsonl or .parquet output keeps them as they are.",
                self._marked_inputs,
            )


def write_csv(file: BinaryIO, columns: list[str], rows: Iterable[dict[str, Any]]) -> None:
    writer = Delimited(Plan(None, columns, {}, {}, None))
    writer.start(file, Path())
    for row in rows:
        writer.write(row)
    writer.finish()


def _is_amount(value: str) -> bool:
    return isinstance(value, Shown) and bool(_AMOUNT.fullmatch(value))


@dataclass(frozen=True)
class _Encoder:
    put: Any

    def write(self, text: str) -> None:
        self.put(text.encode())
