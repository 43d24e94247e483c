"""Writing a report to files: one page, its tables or its charts."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from folkmoot.core import InputError
from folkmoot.core.extras import require
from folkmoot.core.files import check_replaceable, written_whole
from folkmoot.core.text import one_line
from folkmoot.datasets import write_csv
from folkmoot.report.charts import Chart, charts
from folkmoot.report.findings import Report
from folkmoot.report.page import write_page
from folkmoot.report.section import Section
from folkmoot.report.tables import Table, tables, whole_tables
from folkmoot.stats.intervals import Estimate

FORMATS = (".html", ".csv", ".tex", ".png", ".pdf", ".svg")
_TEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # at the start of a row they would be arguments of \\
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "×": r"$\times$",
}
Write = Callable[[BinaryIO], object]


def check_target(path: str | Path, formats: Sequence[str] = FORMATS) -> Path:
    """Refuse a file that could not be written, before any work is done."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in formats:
        raise InputError(f"Cannot tell what to write to {target.name!r}. End it with one of {', '.join(formats)}.")
    if not target.parent.is_dir():
        raise InputError(f"There is no folder {str(target.parent)!r}. Make it, or name another place.")
    if target.is_dir():
        raise InputError(f"{str(target)!r} is a folder. Name a file.")
    check_replaceable(target)
    if target.suffix.lower() in (".png", ".pdf"):
        _converter()
    return target


def write_report(report: Report, path: str | Path) -> list[Path]:
    """Write what the name's ending asks for, and return the files made.

    A CSV file holds one table and a picture one chart. The first goes to `path`, and each other one beside it,
    with its own name added.
    """
    target = check_target(path)
    written: list[Path] = []
    for name, write in _parts(report, target.suffix.lower()):
        stem = f"{target.stem}-{re.sub(r'[^a-z0-9]+', '-', name.lower())[:100]}" if written else target.stem
        place = target.with_stem(stem)
        written.append(target.with_stem(f"{stem}-{len(written)}") if place in written else place)
        with written_whole(written[-1]) as file:
            write(file)
    if not written:
        raise InputError("The run has no verdicts yet, so there is nothing to draw. Let it run, then try again.")
    return written


def _parts(report: Report, kind: str) -> Iterator[tuple[str, Write]]:
    if kind == ".html":
        yield "", partial(write_page, report)
    elif kind == ".tex":
        found = [_latex(section, table) for section in report.sections for table in tables(section)]
        yield "", lambda file: file.write("\n".join(["% Needs \\usepackage{booktabs,longtable}\n", *found]).encode())
    else:
        for section in report.sections:
            prefix = f"{section.dataset}-" * (len(report.sections) > 1)
            if kind == ".csv":
                yield from ((prefix + table.name, partial(_write_csv, table)) for table in whole_tables(section))
            else:
                yield from ((prefix + chart.name, partial(write_chart, chart, kind)) for chart in charts(section))


def _write_csv(table: Table, file: BinaryIO) -> None:
    """Write plain numbers, with an interval's bounds in columns of their own."""
    columns: dict[str, list[Any]] = {}
    for place, column in enumerate(table.columns):
        name = column.title.replace(" ", "_") if column.title != "cost" else "cost_usd"
        values = [row[place] for row in table.rows]
        if any(isinstance(value, Estimate) for value in values):
            for part, ending in enumerate(("", "_low", "_high")):
                columns[name + ending] = [value and value[part] for value in values]
        else:
            columns[name] = values
    rounded = ([float(f"{c:.6g}") if isinstance(c, float) else c for c in cells] for cells in columns.values())
    write_csv(file, list(columns), (dict(zip(columns, row, strict=True)) for row in zip(*rounded, strict=True)))


def _latex(section: Section, table: Table) -> str:
    def escaped(text: str) -> str:
        return one_line(text).translate(str.maketrans(_TEX))

    def line(cells: list[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    return "\n".join(
        [
            r"{\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{longtable}}{{{''.join('r' if column.show else 'l' for column in table.columns)}}}",
            rf"\caption{{{escaped(f'{table.title}: {section.dataset}. {table.note}')}}} \\",
            r"\toprule",
            line([column.title for column in table.columns]),
            r"\midrule",
            *map(line, table.cells()),
            r"\bottomrule",
            "\\end{longtable}}\n",
        ]
    )


def write_chart(chart: Chart, kind: str, file: BinaryIO) -> None:
    file.write(picture(chart.markup(), kind))


def picture(svg: str, kind: str) -> bytes:
    if kind == ".html":
        return f'<!doctype html><meta charset="utf-8"><title>folkmoot</title>{svg}'.encode()
    if kind == ".svg":
        return svg.encode()
    return bytes(_converter().svg_to_png(svg, scale=3) if kind == ".png" else _converter().svg_to_pdf(svg))


def _converter() -> Any:
    return require("vl_convert", extra="report", purpose="Writing a chart as PNG or PDF")
