"""A cell reaches members as the sheet shows it."""

import csv
import json
import re
import tracemalloc
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import folkmoot as fm
from folkmoot.datasets import Layout, load
from folkmoot.testing import Scripted


def book(path, rows, merged=(), **options):
    """A cell may be (value, format)."""
    with xlsxwriter.Workbook(path, options) as made:
        sheet = made.add_worksheet()
        for area in merged:
            sheet.merge_range(area, "")
        for r, row in enumerate(rows):
            for c, cell in enumerate(row):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(r, c, value, made.add_format({"num_format": code}))
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.xlsx"


def asked(path, question=None):
    return [item.question.text for item in load(path, Layout(question=question))]


def run(path, says, **options):
    return fm.Panel([Scripted("m", f"Final answer: {says}")], "single", store=":memory:").run(path, **options)


EVENING = datetime(2024, 2, 1, 18, 5, 9)
SHOWN = [
    (501, "00000", "00501"),
    (21341234, "00000-0000", "02134-1234"),
    (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
    (42, '"INV-"0000', "INV-0042"),
    (0.15, "0%", "15%"),
    (0.12345, 10, "12.35%"),
    (2.675, "0.00", "2.68"),
    (0.1 + 0.2, "General", "0.3"),
    (0.00001, "General", "0.00001"),
    (123456789012345000, "General", "123456789012345000"),
    (123456789012345678, "0", "123456789012346000"),
    (1234.5, "$#,##0.00", "$1,234.50"),
    (-1234.5, "#,##0.00\\ [$€-407]", "-1,234.50 €"),
    (-1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$(1,234.50)"),
    (-7, "0;[Red]-0", "-7"),
    (-0.001, "0.0", "0.0"),
    (2500000, '0.0,,"M"', "2.5M"),
    (12345, "0.00E+00", "1.23E+04"),
    (1.75, "# ?/?", "1 3/4"),
    (0.3, "?/8", "2/8"),
    (3, 'General" kg"', "3 kg"),
    (3, ";;;", "3"),
    ("7", '"No. "@', "No. 7"),
    (True, "General", "TRUE"),
    (EVENING, 14, "2024-02-01"),
    (EVENING, "dd/mm/yyyy hh:mm", "01/02/2024 18:05"),
    (EVENING, "[$-409]dddd, mmm d, yy h:mm:ss AM/PM;@", "Thursday, Feb 1, 24 6:05:09 PM"),
    (datetime(2024, 2, 1, 23, 59, 59, 900_000), "d mmm yyyy", "1 Feb 2024"),
    (0, "#.##", "0"),
    (date(1900, 1, 2), "yyyy-mm-dd", "1900-01-02"),
    (time(0, 1, 2, 500_000), "mm:ss.0", "01:02.5"),
    (timedelta(hours=37, minutes=30), "[h]:mm", "37:30"),
    (-5, "yyyy-mm-dd", "-5"),
    ("a_x000D_b\x01c", "General", "a_x000D_b\x01c"),
]


@pytest.mark.parametrize("inline_strings", [False, True])
def test_cells_are_asked_as_shown(path, inline_strings):
    book(path, [["text"], *([cell[:2]] for cell in SHOWN)], constant_memory=inline_strings)
    assert asked(path) == [shown for *_, shown in SHOWN]


@given(st.text('0#?.,%/@;E+-"\\[]<=>$_*ymdhsAP 1', max_size=12), st.floats(allow_nan=False, allow_infinity=False))
def test_no_format_stops_a_sheet_from_being_read(tmp_path_factory, code, number):
    path = book(tmp_path_factory.getbasetemp() / "any.xlsx", [["text", "n"], ["a", (number, code)]])
    assert asked(path) == ["a"]


def test_dates_from_1904(path):
    assert asked(book(path, [["text"], [(EVENING, "d mmm yyyy")]], date_1904=True)) == ["1 Feb 2024"]


def test_a_file_as_other_programs_write_it(path):
    """Prefixed tags, no addresses, runs with phonetic hints, ISO dates and whole numbers of any length."""
    cells = [
        '<c t="inlineStr"><is><t>text</t></is></c>',
        '<c t="inlineStr"><is><r><t>東</t></r><r><t>京</t></r><rPh><t>トウキョウ</t></rPh></is></c>',
        '<c t="d"><v>2024-02-01T00:00:00Z</v></c>',
        "<c><v>123456789012345678</v></c>",
        '<c t="e"><f>1/0</f><v>#DIV/0!</v></c>',
    ]
    rows = re.sub("<(/?)", r"<\1x:", "<sheetData>" + "".join(f"<row>{cell}</row>" for cell in cells) + "</sheetData>")
    sheet = f'<x:worksheet xmlns:x="http://purl.oclc.org/ooxml/spreadsheetml/main">{rows}</x:worksheet>'
    with zipfile.ZipFile(book(path.with_stem("base"), [])) as base, zipfile.ZipFile(path, "w") as other:
        for name in base.namelist():
            other.writestr(name, sheet if name.endswith("sheet1.xml") else base.read(name))
    assert asked(path) == ["東京", "2024-02-01", "123456789012345678", "#DIV/0!"]


@pytest.mark.parametrize(
    ("cell", "right", "wrong"),
    [
        ((0.25, "0%"), ["25%", "0.25"], "2.5"),
        ((3.14159, "0.00"), ["3.14159", "3.14"], "3"),
        ((-1200, "$#,##0;($#,##0)"), ["-1200"], "1200"),
        ((12, '0" kg"'), ["12"], "13"),
        ((True, "General"), ["yes"], "no"),
    ],
)
def test_a_reference_is_its_value_or_what_is_shown(path, cell, right, wrong):
    book(path, [["question", "answer"], ["?", cell]])
    assert [run(path, says)[0]["correct"] for says in (*right, wrong)] == [True] * len(right) + [False]


def test_cells_come_out_as_they_went_in(path, tmp_path):
    cells = [(501, "00000"), (0.1234, "0%"), (-5, "$0.00"), (date(2024, 2, 1), "d mmm yyyy")]
    book(path, [["id", "text", "rate", "sum", "on"], [cells[0], "a", *cells[1:]]])
    for kind in ("csv", "jsonl", "xlsx", "parquet"):
        (row,) = run(path, "x", out=tmp_path / f"out.{kind}")
    assert list(row.values())[:5] == ["00501", "a", 0.1234, -5, date(2024, 2, 1)]
    assert list(json.loads((tmp_path / "out.jsonl").read_text()).values())[:5] == [
        "00501",
        "a",
        0.1234,
        -5,
        "2024-02-01",
    ]
    shown = ["00501", "a", "12%", "-$5.00", "1 Feb 2024"]
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[1][:5] == shown
    assert asked(tmp_path / "out.xlsx", "{id}|{text}|{rate}|{sum}|{on}") == ["|".join(shown)]
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["C2"].value == 0.1234


def saved_by_openpyxl(path, rows):
    made = openpyxl.Workbook()
    for row in rows:
        made.active.append(row)
    made.save(path)


@pytest.mark.parametrize("save", [book, saved_by_openpyxl])
def test_a_formula_with_no_saved_result_is_refused_where_it_matters(path, save):
    save(path, [["subject", "raw", "note"], ["Hi", " Win ", "=TRIM(B2)"]])
    for layout in (
        {"question": "{subject} {note}"},
        *({"columns": {"question": "raw", r: "note"}} for r in ("answer", "id")),
    ):
        with pytest.raises(fm.InputError, match=r"row 2: Column 'note' holds a formula .*\(=TRIM\(B2\)\)"):
            load(path, Layout(**layout))
    with pytest.raises(fm.InputError, match="row 2: A cell holds a formula"):
        load(["a"], Layout(choices=path))
    assert run(path, "x", question="{subject}")[0]["note"] == "=TRIM(B2)"


def test_a_saved_result_is_read_though_it_is_zero(path):
    with xlsxwriter.Workbook(path) as made:
        sheet = made.add_worksheet()
        sheet.write(0, 0, "text")
        for row, result in enumerate([0, 5, "five"], 1):
            sheet.write_formula(row, 0, "=B1", None, result)
    assert asked(path) == ["0", "5", "five"]


def test_a_merged_cell_counts_wherever_it_is_shown(path):
    rows = [
        ["Reviews"],
        ["product", "pros", "cons", "note"],
        ["lamp", "bright", "hot"],
        [None, "none"],
        [None, "cheap", "ugly"],
        [],
        ["fan", "quiet", "big"],
        [None, "small", "weak"],
    ]
    book(path, rows, merged=["A1:D1", "A3:A6", "B4:C4", "B5:B6", "C5:C6"])
    expected = ["lamp/bright/hot", "lamp/none/none", "lamp/cheap/ugly", "fan/quiet/big", "/small/weak"]
    assert asked(path, "{product}/{pros}/{cons}") == expected


def test_a_header_of_two_rows_and_a_heading_across_the_table(path):
    rows = [["id", "question", "scores"], [None, None, "low", "high"], [1, "Why?", 2, 3]]
    book(path, rows, merged=["A1:A2", "B1:B2", "C1:D1"])
    assert [item.row for item in load(path)] == [{"id": 1, "question": "Why?", "low": 2, "high": 3}]
    book(path, [["id", "question"], ["Part one"], [1, "Why?"]], merged=["A2:B2"])
    with pytest.raises(fm.InputError, match="row 2: The question is empty"):
        load(path)


def test_a_far_cell_takes_no_room(path):
    with xlsxwriter.Workbook(path) as made:
        sheet = made.add_worksheet()
        sheet.write_column("A1", ["question", "Why?"])
        sheet.write("XFD1000000", "a note")
    tracemalloc.start()
    try:
        with pytest.raises(fm.InputError, match="row 1000000: The question is empty"):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
