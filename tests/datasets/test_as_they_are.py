"""No row is merged, shifted or blanked, and no reference is read as another."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import folkmoot as fm
from folkmoot.core import Question
from folkmoot.datasets import Layout, load
from folkmoot.testing import Scripted


def items(source, **layout):
    return list(load(source, Layout(**layout)))


def texts(path, content):
    path.write_text(content, encoding="utf-8", newline="")
    return [item.question.text for item in items(path)]


def references(rows, **layout):
    return [item.reference for item in items([{"question": "?"} | row for row in rows], **layout)]


def scored(source, says, **layout):
    rows = fm.Panel([Scripted("m", f"Final answer: {says}")], "single", store=":memory:").run(source, **layout)
    return [row["correct"] for row in rows]


@pytest.mark.parametrize("lines", [['"Late again', "fine", 'a 27"'], ['"Oh" he said', "fine"], ['"never closed', "ok"]])
@pytest.mark.parametrize("row", ["{n}\t{text}\tx", "{text}\t{n}\tx", "x\t{n}\t{text}", "{n}\t{text}\t\t"])
def test_each_line_of_an_unquoted_tsv_is_a_row(tmp_path, lines, row):
    table = [row.format(n="id", text="text"), *(row.format(n=n, text=text) for n, text in enumerate(lines))]
    assert texts(tmp_path / "t.tsv", "Export\n\n" + "\r\n".join(table)) == lines


@given(st.lists(st.text('ab" ,', min_size=1, max_size=6).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_no_quote_merges_the_rows_of_an_unquoted_tsv(tmp_path_factory, cells):
    content = "id\ttext\n" + "".join(f"{n}\t{cell}.\n" for n, cell in enumerate(cells))
    assert texts(tmp_path_factory.getbasetemp() / "any.tsv", content) == [f"{cell}." for cell in cells]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("cells", [["two\nlines", "plain"], ['"Oh" he said', 'a 27"'], ["a\tb", "c"]])
def test_a_quoted_tsv_keeps_its_cells(tmp_path, quoting, cells):
    csv.writer(content := io.StringIO(), delimiter="\t", quoting=quoting).writerows([("id", "text"), *enumerate(cells)])
    assert texts(tmp_path / "t.tsv", content.getvalue()) == cells


def test_a_stray_quote_in_a_csv_does_not_take_in_rows_unnoticed(tmp_path, caplog):
    rows = '1,"Late again\n2,fine\n3,a 27"\n'
    with pytest.raises(fm.InputError, match="line 2: a quote opens a cell that takes in the rows below"):
        texts(tmp_path / "t.csv", f"id,text\n{rows}")
    assert len(texts(tmp_path / "t.csv", f'"id","text"\n{rows}')) == 1
    caplog.clear()
    assert texts(tmp_path / "t.csv", 'id,text\n1,"Hello\nThanks, Ann"\n') == ["Hello\nThanks, Ann"] and not caplog.text


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n0,"a, b"\n1,"Late again\n2,fine\n3,a 27"\n4,ok\n',
        'id,text\nq0,"two\nlines"\nq1,"Late again\nq2,fine, thanks\n\nq3,a 27"\n',
        'id, text\n1, "Late again\n2, fine\n3, a 27"\n',
        'id;text;from\r\n17;"Late;Ann\r\n52;a 27";Bo\r\n31;"a;b";Cy\r\n',
        'text,label\n"a, b",good\n"Late again,bad\na 27",good\nfine,good\nno,bad\nyes,good\n',
        'question,answer\n"Hm, 1+1?",2\n"Twice 3?,6\nHalf of 28",14\n',
        'id\ttext\n0\t"two\nlines"\n1\t"Late again\n2\ta 27"\n',
        "id,text\n" + "".join(f"{n},ok\n" for n in range(200)) + '200,"Late again\n201,a 27"\n',
    ],
)
def test_rows_between_stray_quotes_are_refused_whatever_else_is_quoted(tmp_path, content):
    with pytest.raises(fm.InputError, match="takes in the rows below"):
        texts(tmp_path / "t.csv", content)


@pytest.mark.parametrize("columns", ["id text", "text label", "id text label", "text answer", "text blank"])
@pytest.mark.parametrize(
    "cell",
    [
        "Dear Bob,\nthanks",
        "Total due\n1,200 dollars",
        "It costs 1,200\nHow much is half?",
        "Sum these:\n2,3\n4,5",
        "def f(a,b):\n    return a,b",
        "name,age\nAnn,31\nBo,27",
        "x,y,1\nz,w,2\nend",
        "Hello, Ann\n\nThanks, Bo",
    ],
)
def test_a_cell_of_several_lines_is_one_cell(tmp_path, columns, cell):
    cells = [cell, "plain", "also plain", "more", "last"]
    rows = [{"id": n, "text": text, "label": "ab"[n % 2], "answer": 7 * n} for n, text in enumerate(cells, 1)]
    writer = csv.DictWriter(content := io.StringIO(), columns.split(), extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    assert texts(tmp_path / "t.csv", content.getvalue()) == cells


def test_one_column(tmp_path, caplog):
    assert texts(tmp_path / "t.tsv", 'text\n"Oh" he said\nfine\n') == ['"Oh" he said', "fine"]
    assert texts(tmp_path / "t.tsv", 'text\n"two\nlines"\nfine\n') == ["two\nlines", "fine"]
    assert "lines 2 to 3 are read as one row" in caplog.text


@pytest.mark.parametrize("start", ["%PDF-1.4\n1 0 obj\n", "{\\rtf1\\ansi\nspam\\\nham}"])
@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_a_document_is_no_table_and_no_choice_file(tmp_path, name, start):
    with pytest.raises(fm.InputError, match="not plain text"):
        texts(tmp_path / name, start)
    (tmp_path / "kinds.txt").write_text(start)
    with pytest.raises(fm.InputError, match="not plain text"):
        items(["a"], choices=tmp_path / "kinds.txt")


def test_the_limit_on_choices_holds_however_they_come(tmp_path):
    many = tuple(f"c{n}" for n in range(10_001))
    (tmp_path / "c.csv").write_text("\n".join(("# kinds", *many, "more")))
    ready, panel = Question("?", answer_type="choice", choices=many), fm.Panel([Scripted("m", "c1")], store=":memory:")
    for attempt in (
        lambda: items([{"question": "?", "choices": many}]),
        lambda: items([{"question": "?", "choices": "|".join(many)}]),
        lambda: items(["?"], choices=many),
        lambda: items(["?"], choices=tmp_path / "c.csv"),
        lambda: items([ready]),
        lambda: panel.ask(ready),
    ):
        with pytest.raises(fm.InputError, match="over the limit of 10,000 choices"):
            attempt()


@pytest.mark.parametrize(
    "choices",
    [
        {"text": ["x", "y", "z"], "label": ["1", "2", "3"]},
        [{"label": 1, "text": "x"}, {"label": 2, "text": "y"}, {"label": 3, "text": "z"}],
        {"1": "x", "2": "y", "3": "z"},
        '{"1": "x", "2": "y", "3": "z"}',
        {"text": ["2", "4", "6"], "label": ["1", "2", "3"]},
    ],
)
def test_a_reference_names_the_rows_own_label(choices):
    assert references([{"choices": ["p", "q"], "answer": "A"}, {"choices": choices, "answer": "2"}]) == ["A", "B"]


def test_a_number_among_other_references_is_not_guessed():
    def rows(*answers):
        return [{"choices": ["x", "y", "z"], "answer": answer} for answer in answers]

    assert references(rows("B", 3)) == ["B", "C"]
    for answers in (("B", 2), ("y", 2), (0, 3)):
        with pytest.raises(fm.InputError, match="letter"):
            references(rows(*answers))
    assert references([{"choices": ["1.0", "2.0"], "answer": 1}, *rows("y")]) == ["A", "B"]


@pytest.mark.parametrize(("other", "expected"), [("red", ["A", "B"]), ("B", ["C", "B"])])
def test_a_letter_that_is_also_a_choice_is_read_as_its_column_is(other, expected):
    rows = [{"choices": ["C", "Go", "Ada"], "answer": "C"}, {"choices": ["blue", "red"], "answer": other}]
    assert references(rows) == expected
    shared = [{"answer": "C"}, {"answer": other}]
    assert references(shared, choices=["C", "red", "Ada"]) == expected
    with pytest.raises(fm.InputError, match=r"Write \(C\) for the one, or \(A\) for the other"):
        references(rows[:1])
    assert references([rows[0] | {"answer": "(C)"}]) == ["C"]


@pytest.mark.parametrize("prefix", ["opt", "Alt ", "ending_", "ans"])
def test_a_series_of_columns_gives_the_choices(prefix):
    (item,) = items([{"question": "?", f"{prefix}1": "x", f"{prefix}2": "y", "answer": "y"}])
    assert (item.question.choices, item.reference) == (("x", "y"), "B")


def test_a_shown_column_that_is_always_empty_is_mentioned(caplog):
    items([{"subject": "Hi", "body": ""}, {"subject": "Hello"}], question="{subject} {body}")
    assert "'body' is empty in every row" in caplog.text


def test_an_unknown_series_is_mentioned(caplog):
    items([{"question": "?", "pick_a": "x", "pick_b": "y"}])
    assert "--column choices=pick_a,pick_b" in caplog.text


@pytest.mark.parametrize("column", ["answer", "answers", "target"])
@pytest.mark.parametrize(
    ("accepted", "right", "wrong"),
    [
        (["New York", "NYC"], "NYC", "York"),
        ('["New York", "NYC"]', "NYC", "York"),
        ("['New York', 'NYC']", "New York", "York"),
        ({"text": ["New York", "NYC"]}, "NYC", "York"),
        ([{"text": "New York"}, {"text": "NYC"}], "NYC", "York"),
        (["2", "two", "-2"], "-2", "3"),
    ],
)
def test_any_of_a_list_of_answers_is_right(column, accepted, right, wrong):
    rows = [{"question": "?", column: accepted}]
    assert scored(rows, right) + scored(rows, wrong) == [True, False]


def test_a_list_may_be_the_answer_itself():
    assert references([{"answer": [3, 1]}, {"answer": [5]}]) == ["[3, 1]", "[5]"]
    assert references([{"answer": [3]}, {"answer": [5]}]) == ["3", "5"]
    assert scored([{"question": "?", "answer": [3, 1]}], 1, answer_type="number") == [True]
    assert references([{"answer": "['a', 'b']"}, {"answer": "'c'"}]) == ["['a', 'b']", "'c'"]
    assert references([{"answer": ["a", "b"]}], choices=["a", "b"], answer_type="labels") == [["a", "b"]]
    with pytest.raises(fm.InputError, match="not among the choices"):
        references([{"labels": ["x", "y"]}], choices=["x", "y"])


TASK = {"key": 7, "data": {"text": "Nice mug", "tags": ["a", "b"]}, "notes": [{"mood": "good"}], "input": {"x": 1}}


def test_a_path_names_a_value_inside_a_column(tmp_path):
    (tmp_path / "t.jsonl").write_text(json.dumps(TASK))
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([TASK, map(json.dumps, TASK.values())])
    for source in ([TASK], tmp_path / "t.jsonl", tmp_path / "t.csv"):
        (item,) = items(source, question="{data.text} {data.tags[-1]}", columns={"answer": "notes.0.mood"})
        assert (item.question.text, item.reference, list(item.row)) == ("Nice mug b", "good", list(TASK))
        (item,) = items(source, columns={"question": "data.text", "choices": "data.tags", "id": "input.x"})
        assert (item.question.id, item.question.choices, item.question.context) == ("1", ("a", "b"), "")


def test_paths_can_be_swapped():
    dataset = load([TASK], Layout(question="{data.tags.0} {data.tags.1}", swap="data.tags.0,data.tags.1"))
    assert [dataset.swapped(item).text for item in dataset] == ["b a"]


def test_a_wrong_path_names_the_right_ones():
    with pytest.raises(fm.InputError, match=r"Did you mean 'data\.text'"):
        items([TASK], question="{data.txt}")
    with pytest.raises(fm.InputError, match=r"--column question=data\.text"):
        items([TASK], columns={"question": "data"})


def test_a_reference_inside_a_shown_column_is_refused():
    with pytest.raises(fm.InputError, match="members must not see it"):
        items([TASK], question="{notes}", columns={"answer": "notes[0].mood"})
