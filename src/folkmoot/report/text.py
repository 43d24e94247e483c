"""The report for a terminal."""

from collections.abc import Iterator
from textwrap import fill

from folkmoot.core.text import columns, one_line
from folkmoot.report.findings import Report
from folkmoot.report.section import Section
from folkmoot.report.tables import Table, tables
from folkmoot.report.wording import extent, headlines, remarks, sentence

_WIDTH = 110
_MOST_ROWS = 24


def as_text(report: Report) -> str:
    return "\n\n".join(part for section in report.sections for part in _parts(section))


def _parts(section: Section) -> Iterator[str]:
    yield f"{one_line(section.dataset)}: {extent(section)}"
    yield from map(_table, tables(section))
    # Last, where they are still on the screen.
    if closing := [*(sentence(section, comparison) for comparison in headlines(section)), *remarks(section)]:
        yield "\n".join(map(one_line, closing))


def _table(table: Table) -> str:
    shown = table.cells() if table.name == "arms" else table.cells()[:_MOST_ROWS]
    cells = [[column.title for column in table.columns], *shown]
    lines = columns(cells, right={place for place, column in enumerate(table.columns) if column.show}).split("\n")
    if left := len(table.rows) - len(shown):
        lines.append(f"and {left:,} more rows, which `folkmoot report --out report.html` has")
    return "\n".join([fill(f"{table.title}. {table.note}", _WIDTH), *(f"  {line}".rstrip() for line in lines)])
