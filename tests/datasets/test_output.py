"""Results are written beside the input's columns, whole or not at all."""

import csv
import gzip
import json
import subprocess
import sys
from datetime import date

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from folkmoot.core import InputError
from folkmoot.datasets import Layout, like, load, open_output, output_row

RESULTS = {"id": str, "answer": str, "confidence": float, "calls": int, "correct": bool, "dissent": list}
FORMATS = ["jsonl", "json", "csv", "tsv", "parquet", "xlsx", "jsonl.gz", "csv.gz"]


def result(item, answer="x"):
    return {"id": item.question.id, "answer": answer, "confidence": 1, "calls": 3, "correct": None, "dissent": ["y"]}


def write(path, source, answer="x"):
    dataset = load(source)
    with open_output(path, dataset, RESULTS) as output:
        for item in dataset:
            output.write(item, result(item, answer))
    return path


def read(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        sheet = openpyxl.load_workbook(path).active
        assert all(cell.data_type != "f" for row in sheet for cell in row)
        header, *rows = sheet.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        if ".json" in path.name:
            return json.load(file) if path.suffix == ".json" else [json.loads(line) for line in file]
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


@pytest.mark.parametrize("kind", FORMATS)
def test_input_columns_come_out_unchanged(tmp_path, kind):
    (tmp_path / "in.csv").write_text(
        'zip,id,question,answer,input_answer\n00501,12345678901234567890,"a,\nb",Paris,é\n'
    )
    (row,) = read(write(tmp_path / f"out.{kind}", tmp_path / "in.csv"))
    assert list(row.items())[:6] == [
        ("zip", "00501"),
        ("id", "12345678901234567890"),
        ("question", "a,\nb"),
        ("input_input_answer", "Paris"),
        ("input_answer", "é"),
        ("answer", "x"),
    ]
    assert list(row)[6:] == ["confidence", "calls", "correct", "dissent"]
    assert {path.name for path in tmp_path.iterdir()} == {"home", "in.csv", f"out.{kind}"}


def test_an_id_column_that_is_not_the_id():
    (item,) = load([{"id": "x", "question": "a"}], Layout(columns={"id": None}))
    assert list(output_row(item, {"id": "1"}).items()) == [("id", "1"), ("input_id", "x"), ("question", "a")]


@pytest.mark.parametrize("kind", FORMATS)
def test_awkward_values_never_crash_a_finished_run(tmp_path, kind):
    rows = [
        {"question": "a", "mixed": 1, "big": 10**30, "nested": {"k\ud800": [1]}, "odd": float("nan")},
        {"question": "b", "mixed": "one", "big": 1, "nested": None, "odd": float("inf"), "late": b"\xff"},
    ]
    back = read(write(tmp_path / f"out.{kind}", rows, answer="\ud800\x00\x1b" + "😀" * 20_000))
    assert [row["question"] for row in back] == ["a", "b"]
    assert str(back[0]["big"]) == str(10**30)
    assert back[0]["answer"].endswith("[…cut]" if kind == "xlsx" else "😀" * 20_000)


@pytest.mark.parametrize("text", ["=1+1", "{=1+1}", "<r><t>a</t></r>", "http://example.com", "007"])
def test_text_stays_text_in_a_sheet(tmp_path, text):
    (row,) = read(write(tmp_path / "out.xlsx", [{"question": text}], answer=text))
    assert row["question"] == row["answer"] == text


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1"])
def test_no_formula_is_introduced_in_csv(tmp_path, text):
    (row,) = read(write(tmp_path / "out.csv", [{"question": "a", "note": text}], answer=text))
    assert row["note"] == row["answer"] == "'" + text
    (tmp_path / "in.csv").write_text(f"question,note\na,{text}\n")
    (row,) = read(write(tmp_path / "out.csv", tmp_path / "in.csv", answer=text))
    assert (row["note"], row["answer"]) == (text, "'" + text)


@pytest.mark.parametrize("number", ["-5", "-0.25", "-1e-9", "-1,200", "-"])
def test_negative_numbers_stay_as_they_are(tmp_path, number):
    assert read(write(tmp_path / "out.csv", ["a"], answer=number))[0]["answer"] == number


def test_parquet_keeps_types(tmp_path):
    columns = {"question": ["a"], "n": pa.array([1], pa.int8()), "on": [date(2024, 2, 1)], "meta": [{"k": 1}]}
    pq.write_table(source := pa.table(columns), tmp_path / "in.parquet")
    table = pq.read_table(write(tmp_path / "out.parquet", tmp_path / "in.parquet"))
    assert table.select(list(columns)).equals(source)
    assert [table[name].type for name in ("confidence", "calls", "correct")] == [pa.float64(), pa.int64(), pa.bool_()]
    assert table["dissent"].to_pylist() == [["y"]]


def test_a_parquet_column_may_change_type_late(tmp_path):
    rows = [{"question": "a", "n": 1, "m": None}] * 5000 + [{"question": "a", "n": 0.5, "m": 2}]
    back = read(write(tmp_path / "out.parquet", rows))
    assert [(row["n"], row["m"]) for row in (back[0], back[-1])] == [(1, None), (0.5, 2)]


@pytest.mark.parametrize("path", [None, "-"])
def test_standard_output(capsys, path):
    write(path, ["a"], answer="\x1b\x9b")
    printed = capsys.readouterr().out
    assert printed.rstrip("\n").isprintable()
    assert json.loads(printed)["answer"] == "\x1b\x9b"


def test_a_bad_target_is_refused_on_opening(tmp_path):
    (source := tmp_path / "in.csv").write_text("question\na\n")
    (tmp_path / "folder.csv").mkdir()
    refusals = {"out.txt": "End --out", "out.xlsx.gz": "End --out", "no/out.csv": "no folder"}
    for name, message in (refusals | {"folder.csv": "not a file"}).items():
        with pytest.raises(InputError, match=message), open_output(tmp_path / name, load(source), RESULTS):
            pytest.fail("opened")


@pytest.mark.parametrize("kind", FORMATS)
def test_an_older_output_survives_a_failure(tmp_path, kind):
    (path := tmp_path / f"out.{kind}").write_text("older")
    dataset = load(["a"])
    with pytest.raises(KeyboardInterrupt), open_output(path, dataset, RESULTS) as output:
        output.write(item := next(iter(dataset)), result(item))
        raise KeyboardInterrupt
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "older")]


def child(path, before="", during="pass"):
    code = f"""
import os, resource, signal, sys
from folkmoot.core import StorageError
from folkmoot.datasets import load, open_output
dataset = load(["a"] * 200)
{before}
try:
    with open_output(sys.argv[1], dataset, {{"id": str, "answer": str}}) as output:
        for item in dataset:
            output.write(item, {{"id": item.question.id, "answer": os.urandom(200).hex()}})
        {during}
except StorageError as error:
    print(error)
"""
    return subprocess.run([sys.executable, "-B", "-c", code, path], capture_output=True, text=True, check=False)


def test_what_a_killed_run_left_is_swept_and_a_live_one_is_not(tmp_path):
    for _ in range(2):
        child(tmp_path / "out.csv", during="os.kill(os.getpid(), signal.SIGKILL)")
    assert [path.name[0] for path in tmp_path.iterdir()] == ["."]
    with open_output(tmp_path / "out.csv", dataset := load(["a"]), RESULTS) as output:
        write(tmp_path / "out.csv", ["a"])
        output.write(item := next(iter(dataset)), result(item))
    assert {path.name for path in tmp_path.iterdir()} == {"home", "out.csv"}


@pytest.mark.parametrize("kind", ["csv", "jsonl.gz", "parquet", "xlsx"])
def test_a_disk_that_takes_no_more(tmp_path, kind):
    (path := tmp_path / f"out.{kind}").write_text("older")
    done = child(path, before="resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))")
    assert (done.stdout[:12], done.stderr) == ("Cannot write", "")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "older")]


def framed(source, **layout):
    return like(source, [output_row(item, result(item)) for item in load(source, Layout(**layout))])


@pytest.mark.parametrize("ids", [{}, {"id": [30, 10, 20]}, {"qid": ["c", "a", "b"]}])
@pytest.mark.parametrize("sample", [None, 2])
def test_a_frame_comes_back_as_its_own_kind(ids, sample):
    columns = {"question": ["a", "b", "c"], **ids, "tokens": [1, None, 3], "answer": ["p", None, "r"]}
    asked = [item.question.text for item in load(pl.DataFrame(columns), Layout(sample=sample))]

    source = pd.DataFrame(columns, index=[7, 7, 5]).astype({"tokens": "Int8", "question": "category"})
    frame = framed(source, sample=sample)
    expected = source[source["question"].isin(asked)].rename(columns={"answer": "input_answer"})
    pd.testing.assert_frame_equal(frame[expected.columns], expected)
    assert list(frame["answer"]) == ["x"] * len(asked)
    assert list(source.columns) == list(columns)

    source = pl.DataFrame(columns, schema_overrides={"tokens": pl.Int8})
    frame = framed(source, sample=sample)
    expected = source.filter(pl.col("question").is_in(asked)).rename({"answer": "input_answer"})
    assert frame.select(expected.columns).equals(expected)
    assert (frame["tokens"].dtype, frame["dissent"].to_list()) == (pl.Int8, [["y"]] * len(asked))


def test_anything_else_is_not_a_frame():
    assert framed(["a"]) is None
