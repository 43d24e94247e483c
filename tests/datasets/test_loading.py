"""Files, frames and iterables become items."""

import csv
import gzip
import itertools
import json
import subprocess
import sys
from datetime import date

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.core import InputError, Item, Question
from folkmoot.datasets import Layout, load

CLEAN = [("007", "Two, plus\ntwo?", "4"), ("008", 'Half of "ten"?', "5")]
ROWS = [{"id": id_, "question": question, "answer": answer} for id_, question, answer in CLEAN]


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        data = text if isinstance(text, bytes) else text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return save


def read(source, **layout):
    return [(item.question.id, item.question.text, item.reference) for item in load(source, Layout(**layout))]


def only(row, **layout):
    (item,) = load([row], Layout(**layout))
    return item


def table(separator, top="", header="id,question,answer"):
    rows = ['007|"Two, plus\ntwo?"|4', '008|"Half of ""ten""?"|5']
    return top + "\n".join([header.replace(",", "|"), *rows]).replace("|", separator) + "\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.csv", table(",")),
        ("q.CSV.gz", table(";")),
        ("q.tsv", table("\t")),
        ("q.csv", table(", ")),
        ("q.csv", "\ufeff" + table(";").replace("\n", "\r\n")),
        ("q.csv", table(";", top="sep=;\n")),
        ("q.csv", table(",", top="Questions\nExported,today\n\n") + ",,\n  \n"),
        ("q.csv", table(",", header=" ID , QUESTION ,Correct Answer")),
        ("q.csv", table(",", header="id,question,answer,,")),
        ("q.jsonl", "\n\n".join(map(json.dumps, ROWS))),
        ("q.json", "\n".join(map(json.dumps, ROWS))),
        ("q.jsonl.gz", json.dumps(ROWS)),
        ("q.json", "\ufeff" + json.dumps(ROWS, indent=2)),
        ("q.json", json.dumps({"version": 1, "tags": ["a"], "data": ROWS})),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(saved, name, text):
    assert read(saved(name, text)) == CLEAN
    assert load(saved(name, text)).digest == load(ROWS).digest != load(ROWS[:1]).digest


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_parquet(tmp_path, saved, suffix):
    import polars

    polars.DataFrame(ROWS).write_parquet(tmp_path / "plain")
    assert read(saved(f"q.parquet{suffix}", (tmp_path / "plain").read_bytes())) == CLEAN


def test_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    sheet["B2"] = "Quiz"
    for row in [[], ["id", "question", "on"], [12345678901234, "Why?", date(2024, 2, 1)], [], ["007", "How?", "#N/A"]]:
        sheet.append([None, *row])
    book.create_sheet("Bad").append(["id", "question"])
    book["Bad"]["A4"] = 1
    book.save(path := tmp_path / "q.xlsx")

    assert [item.row for item in load(path)] == [
        {"id": 12345678901234, "question": "Why?", "on": date(2024, 2, 1)},
        {"id": "007", "question": "How?", "on": "#N/A"},
    ]
    with pytest.raises(InputError, match="row 4: The question is empty"):
        load(path, Layout(sheet="bad"))
    with pytest.raises(InputError, match="Choose from: Sheet, Data, Bad"):
        load(path, Layout(sheet="Other"))


@pytest.mark.parametrize("header", ["question\n", "ticket\n", ""])
def test_one_column_may_hold_commas(saved, header):
    lines = ["If so, why?", "Red, green; or blue?", "What else?"]
    assert [text for _, text, _ in read(saved("q.csv", header + "\n".join(lines)))] == lines


def test_a_huge_cell(saved):
    assert len(read(saved("q.csv", "id,question\n1," + "x" * 500_000))[0][1]) == 500_000


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.csv", "", "no rows"),
        ("q.csv", "id,question\n", "no rows below its header"),
        ("q.csv", "id,question\n1,a\n\n2,b\n1,c\n", "line 5: the id '1' is also on line 2.*--column id=none"),
        ("q.csv", "id,question\n1,a\n,b\n", "line 3: The id"),
        ("q.csv", 'id,question\n1,"a\nb"\n2,c,d\n', "line 4: 3 cells under 2"),
        ("q.csv", "id,question,answer\n1,a\n", "line 2: 2 cells under 3"),
        ("q.csv", 'id,question\n1,"a\n2,b\n', "line 2: a quoted cell"),
        ("q.csv", "id,question\n1, \n", "line 2: The question is empty"),
        ("q.csv", "subject,body\na,b\n", "--column question=NAME.*subject, body"),
        ("q.csv", "My parcel is late\nIt broke\n", "no question column"),
        ("q.csv", "question,x,x\na,b,c\n", "2 columns named 'x'"),
        ("q.csv", "question\ncafé".encode("cp1252"), "not UTF-8"),
        ("q.jsonl", '{"question": "a"}\n{"question": "b"\n{"question": "c"}\n', "line 2: not valid JSON"),
        ("q.json", '[{"question": "a"},\n{"question": "b"}', "line 2: not valid JSON"),
        ("q.json", '[{"question": "a"},', "not valid JSON"),
        ("q.jsonl", '"a"\n7\n', "line 2: 7 is not a question"),
        ("q.json", '{"question": {"0": "a", "1": "b"}}', "not a text"),
        ("q.jsonl", '{"question": "a", "x": ' + "[" * 80 + "]" * 80 + "}", "nested deeper"),
        ("q.json", "[" * 100_000, "nested deeper"),
        ("q.xlsx", "id,question", "not a readable XLSX"),
        ("q.parquet", "id,question", "not readable Parquet"),
        ("q.docx", "", "Cannot tell the format"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_in_one_line(saved, name, text, message):
    with pytest.raises(InputError, match=message) as caught:
        load(saved(name, text))
    assert "\n" not in str(caught.value)


def test_files_that_cannot_be_read(tmp_path, saved):
    with pytest.raises(InputError, match="There is no file"):
        load(tmp_path / "absent.csv")
    path = saved("q.csv.gz", table(","))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="not a whole gzip file"):
        load(path)
    with pytest.raises(InputError, match="line 2: over the limit"):
        load(saved("big.csv", "question\n" + "x" * 16_000_001))


texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=12)


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_cells_survive_csv(tmp_path_factory, cells, separator):
    rows = [{"id": str(n), "question": f"Q{a}", "note": b} for n, (a, b) in enumerate(cells)]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)
    assert [item.row for item in load(path)] == rows


@pytest.mark.parametrize("indent", [None, 1])
def test_json_longer_than_one_read(saved, indent):
    rows = [{"question": "é\\" * (n % 50) + "?", "n": 10**20 + n, "on": [True, None]} for n in range(3000)]
    assert [item.row for item in load(saved("q.json", json.dumps(rows, indent=indent)))] == rows


def test_items_outlive_their_source(saved):
    dataset = load(path := saved("q.csv", "question\n" + "".join(f"Q{n} {'x' * 200}\n" for n in range(9000))))
    path.unlink()
    assert sum(a == b for a, b in zip(dataset, dataset, strict=True)) == len(dataset) == 9000


def test_generators_questions_and_items():
    given = ["One?", Question(text="Two?", answer_type="number"), Item(Question(text="Three?", id="c"), "x", {"k": 1})]
    dataset = load(iter(given), Layout(instruction="Be short."))
    assert [(item.question.id, item.question.answer_type, item.reference) for item in dataset] == [
        ("1", "text", None),
        ("2", "number", None),
        ("c", "text", "x"),
    ]
    assert {item.question.instruction for item in dataset} == {"Be short."}
    assert len(load((f"Q{n}" for n in itertools.count()), Layout(limit=3))) == 3
    assert only({"question": "a\ud800", "call": len, "own": lambda: 1}).question.text == "a\ufffd"


def test_limit_and_sample_keep_row_numbers():
    questions = [f"Q{n}" for n in range(1, 201)]
    small, large = read(questions, sample=10), read(questions, sample=50)
    assert (len(small), len(large)) == (10, 50)
    assert set(small) < set(large)
    assert small == sorted(small, key=lambda row: int(row[0])) != read(questions, sample=10, seed=1)
    assert all(text == f"Q{id_}" for id_, text, _ in large)
    assert read(questions, limit=2) == [("1", "Q1", None), ("2", "Q2", None)]
    with pytest.raises(InputError, match="--sample"):
        Layout(sample=0)


def test_a_trial_asks_as_the_full_run_will(saved):
    path = saved("q.csv", "question,answer\na,1\nb,Paris\nc,Rome\nd,Oslo\n")
    assert list(load(path, Layout(limit=1))) == list(load(path))[:1]


def test_templates():
    row = {"mail.subject": "Hi {x}", "Mail Body": 7, "label": "spam", "body": "unseen", "context": "Own."}
    item = only(row, question="{{{mail.subject}}} {mail body} {label}", context="Shared.")
    assert (item.question.text, item.question.context, item.reference) == ("{Hi {x}} 7 spam", "Shared.\n\nOwn.", None)
    with pytest.raises(InputError, match=r"Choose from: mail\.subject, Mail Body"):
        only(row, question="{label.upper}")
    with pytest.raises(InputError, match="members must not see it"):
        only(row, question="{label}", columns={"answer": "label"})
    with pytest.raises(InputError, match="names no column"):
        only({"text": "a"}, question="Is this spam?")


def test_swap():
    layout = Layout(question="1: {a} 2: {b}", choices=["first", "second"], swap=("a", "b"))
    dataset = load([{"a": "x", "b": "y"}], layout)
    (item,) = dataset
    assert (item.question.text, dataset.swapped(item).text) == ("1: x 2: y", "1: y 2: x")
    with pytest.raises(InputError, match="template with both columns"):
        only({"a": "x", "b": "y"}, question="{a}", swap=("a", "b"))
    with pytest.raises(InputError, match="two different columns"):
        only({"a": "x", "b": "y"}, question="{a} {b}", swap=True)


def test_a_column_that_only_looks_like_a_reference():
    row = {"text": "Buy now", "label": "inbox"}
    with pytest.raises(InputError, match=r"row 1: .*--column answer=none"):
        only(row, choices=["spam", "ham"])
    for none in ("none", "", None):
        assert not load([row], Layout(choices=["spam", "ham"], columns={"answer": none})).scored


def test_fields_have_their_own_references():
    rows = [{"text": "a", "Urgent": "TRUE", "gold": "bug"}, {"text": "b", "Urgent": "", "gold": None}]
    found = read(rows, fields=["urgent:boolean", "team:choice=bug,sales", "why:text"], columns={"team": "gold"})
    assert [reference for *_, reference in found] == [{"urgent": "yes", "team": "bug", "why": None}, None]


@pytest.mark.parametrize(
    "row",
    [
        {"choices": ["red", "blue"]},
        {"options": ["A)red", "B)blue"]},
        {"choices": '["red", "blue"]'},
        {"choices": "['red', 'blue']"},
        {"choices": "['red' 'blue']"},
        {"choices": "red | blue"},
        {"choices": {"B": "blue", "A": "red"}},
        {"choices": {"text": ["red", "blue"], "label": ["A", "B"]}},
        {"A": "red", "B": "blue", "C": ""},
        {"Option 1": "red", "Option 2": "blue"},
        {"question": "Sky?\nOptions:\n(A) red\n(B) blue", "answer": "(B)"},
        {"question": "Sky? (A) red (B) blue"},
        {"choices": ["red", "blue"], "answer": "blue"},
        {"choices": ["red", "blue"], "answer": 2},
    ],
)
def test_a_rows_own_choices(row):
    item = only({"question": "Sky?", "answer": "B"} | row)
    assert item.question == Question(text="Sky?", id="1", answer_type="choice", choices=("red", "blue"))
    assert item.reference == "B"


def test_lettered_parts_of_a_question_are_not_choices():
    assert only({"question": "Add:\n(A) 2\n(B) 3", "answer": "5"}).question.answer_type == "number"


def test_numbers_as_references_to_choices():
    def references(choices, *numbers):
        return [found for *_, found in read([{"question": "?", "choices": choices, "answer": n} for n in numbers])]

    assert references(["x", "y", "z"], 0, 2) == references(["x", "y", "z"], 1, 3) == ["A", "C"]
    assert references(["5", "7", "9"], 9, 5) == ["C", "A"]
    assert references(["1", "2", "3"], 1, 0) == ["B", "A"]
    with pytest.raises(InputError, match="from 0 or from 1"):
        references(["x", "y", "z"], 1, 2)


def test_a_choice_table_with_no_header(saved):
    dataset = load(saved("q.csv", "Sky?,red,blue,B\nBlood?,red,blue,A\n"))
    assert [(item.question.text, item.reference) for item in dataset] == [("Sky?", "B"), ("Blood?", "A")]


def test_empty_questions_need_ids_only():
    rows = [{"id": "a", "question": "", "answer": "D"}, {"id": "b", "question": "", "answer": "A"}]
    with pytest.raises(InputError, match="empty"):
        load(rows)
    assert {item.question.choices for item in load(rows, Layout(ids_only=True))} == {tuple("ABCD")}


def test_csv_needs_no_heavy_library(saved):
    heavy = "{'numpy', 'pandas', 'polars', 'pyarrow', 'xlsxwriter'}"
    code = f"import sys, folkmoot.datasets as d; d.load(sys.argv[1]); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, saved("q.csv", table(","))], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("name", "answer_type", "choices", "first"),
    [
        ("benchmarks/gsm8k/test.jsonl", "number", 0, "18"),
        ("benchmarks/aqua/test.json", "choice", 5, "A"),
        ("benchmarks/svamp/SVAMP.json", "number", 0, "51"),
        ("benchmarks/strategyqa/dev.json", "boolean", 0, "no"),
        ("benchmarks/bbh/date_understanding.json", "choice", 6, "B"),
        ("benchmarks/bbh/boolean_expressions.json", "boolean", 0, "no"),
        ("benchmarks/bbh/word_sorting.json", "text", 0, "syndrome therefrom"),
        ("benchmarks/mmlu/elementary_mathematics_test.csv", "choice", 4, "C"),
        ("medqa/questions.jsonl.gz", "choice", 4, "B"),
    ],
)
def test_public_benchmarks_load_as_they_are(shared, name, answer_type, choices, first):
    dataset = load(shared / "recorded" / name)
    items = list(dataset)
    assert (dataset.form.answer_type, len(items[0].question.choices), items[0].reference) == (
        answer_type,
        choices,
        first,
    )
    assert all(item.reference is not None for item in items)


def test_numbers_count_shared_choices_only_when_the_user_says_so():
    row = {"text": "Buy now", "label": 1}
    with pytest.raises(InputError, match="--column answer=label"):
        only(row, choices=["ham", "spam"])
    assert only(row, choices=["ham", "spam"], columns={"answer": "label"}).reference == "B"
    assert only(row, choices=["1", "2"]).reference == "A"


@pytest.mark.parametrize(
    ("cells", "references"),
    [
        (["4", "−7", "1 200", "1,200"], ["4", "-7", "1200", "1200"]),
        (["1.200", "2,5", "1,250"], ["1200", "2.5", "1.25"]),
        (["4", "n/a", "#DIV/0!", "NaN", " "], ["4", None, None, None, None]),
        (["Paris", "n/a", "1 200"], ["Paris", "n/a", "1 200"]),
    ],
)
def test_a_reference_is_read_in_the_light_of_its_column(cells, references):
    assert [found for *_, found in read([{"question": "?", "answer": cell} for cell in cells])] == references


@pytest.mark.parametrize("cell", ["(7)", "7-"])
def test_a_number_that_may_be_negative_is_not_guessed(cell):
    with pytest.raises(InputError, match=r"row 2: .*may be negative"):
        load([{"question": "?", "answer": "4"}, {"question": "?", "answer": cell}])


def test_an_error_gives_pythons_names_for_its_flags_once():
    with pytest.raises(InputError, match=r"--column question=NAME.*That is `columns=` and `question=` in Python\.\)$"):
        load([{"subject": "a", "body": "b"}])
    with pytest.raises(InputError, match=r"--field NAME:TYPE\. \(That is `fields=` in Python\.\)$"):
        load(["a"], Layout(fields=["urgent"]))
