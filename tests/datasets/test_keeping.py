"""No file that holds answers or edits is lost to a later one."""

import os
import stat
from pathlib import Path

import openpyxl
import pytest

import folkmoot as fm
from folkmoot.core import ModelError, StorageError
from folkmoot.core.files import written_whole
from folkmoot.testing import Scripted

QUESTIONS = [f"What is {n} + 1?" for n in range(6)]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def run(out, says="Final answer: 1", **layout):
    return fm.Panel([Scripted("m", says)], "single", store=":memory:").run(QUESTIONS, out=out, **layout)


def failing_on(text):
    def reply(request):
        if text in request.messages[-1]["content"]:
            raise ModelError("no", "refused")
        return "Final answer: 2"

    return reply


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl.gz", "out.xlsx", "out.parquet"])
def test_an_untouched_output_is_simply_replaced(folder, name, caplog):
    run(folder / name, limit=2)
    run(folder / name)
    before = (folder / name).read_bytes()
    run(folder / name, "Final answer: 2")
    assert names(folder) == [name] and (folder / name).read_bytes() != before and not caplog.text


@pytest.mark.parametrize("failing", ["What", "3 +"])
def test_a_failed_rerun_leaves_the_answers_alone(folder, failing, caplog):
    run(out := folder / "out.csv")
    before = out.read_bytes()
    run(out, failing_on(failing))
    assert (names(folder), out.read_bytes()) == (["out.csv"], before) and "left as it was" in caplog.text


def test_a_rerun_over_its_budget_leaves_the_answers_alone(folder, standin):
    members = [fm.Member(standin.spec("a"), price=(1000, 1000))]
    fm.Panel(members, "single", budget=1000).run(QUESTIONS, out=(out := folder / "out.jsonl"))
    before = out.read_bytes()
    rows = fm.Panel(members, "single", budget=0.001, seed=5).run(QUESTIONS, out=out)
    assert {row["status"] for row in rows} == {"over_budget"}
    assert (names(folder), out.read_bytes()) == (["out.jsonl"], before)


def test_a_run_that_gets_further_replaces_one_that_failed(folder):
    run(out := folder / "out.csv", failing_on("What"))
    run(out, failing_on("3 +"))
    assert (names(folder), out.read_text().count("answered")) == (["out.csv"], 5)


@pytest.mark.parametrize("fewer", [{"sample": 3}, {"limit": 3}])
def test_a_trial_keeps_the_full_output(folder, fewer, caplog):
    run(out := folder / "out.jsonl.gz")
    before = out.read_bytes()
    run(out, **fewer)
    assert (folder / "out.kept-1.jsonl.gz").read_bytes() == before != out.read_bytes()
    assert "(6 to 3), so it is kept as out.kept-1.jsonl.gz" in caplog.text


def test_each_edit_is_kept_under_a_name_of_its_own(folder, caplog):
    run(out := folder / "out.xlsx")
    for sheet in ("notes", "more notes"):
        book = openpyxl.load_workbook(out)
        book.create_sheet(sheet)
        book.save(out)
        edited = out.read_bytes()
        run(out, failing_on("3 +"))
        assert out.read_bytes() == edited
        run(out)
    sheets = [openpyxl.load_workbook(folder / name).sheetnames[1:] for name in names(folder)]
    assert sheets == [["notes"], ["more notes"], []] and "was changed since it was written" in caplog.text


def test_an_unrelated_file_is_kept_unless_it_holds_nothing_else(folder, caplog):
    (folder / "taxes.csv").write_text("2024,1200")
    run(folder / "taxes.csv")
    assert (folder / "taxes.kept-1.csv").read_text() == "2024,1200" and "was there already" in caplog.text
    (folder / "empty.csv").touch()
    (folder / "same.csv").write_bytes((folder / "taxes.csv").read_bytes())
    run(folder / "empty.csv")
    run(folder / "same.csv")
    assert names(folder) == ["empty.csv", "same.csv", "taxes.csv", "taxes.kept-1.csv"]


def test_an_edit_made_while_the_run_goes_on_is_kept(folder):
    run(out := folder / "out.csv")
    run(out, on_progress=lambda _: out.write_text("mine"))
    assert (folder / "out.kept-1.csv").read_text() == "mine"


def test_an_edited_panel_is_kept(folder):
    for method in ("vote", "debate"):
        path = fm.Panel(["ollama/a"], method).save(folder / "p.toml")
    assert names(folder) == ["p.toml"]
    path.write_text(edited := path.read_text() + "# mine\n")
    fm.Panel(["ollama/b"]).save(path)
    assert (folder / "p.kept-1.toml").read_text() == edited


def test_rows_do_not_replace_another_kind_of_file_that_we_wrote(folder):
    with written_whole(out := folder / "panel.json") as file:
        file.write(b"{}")
    run(out)
    assert (folder / "panel.kept-1.json").read_text() == "{}"


def test_a_failed_experiment_leaves_the_answers_alone(folder):
    fm.Grid(QUESTIONS, [Scripted("a", "Final answer: 1")], ["single"]).run(out=(out := folder / "out.csv"))
    before = out.read_bytes()
    fm.Grid(QUESTIONS, [Scripted("b", failing_on("What"))], ["single"]).run(out=out)
    assert (names(folder), out.read_bytes()) == (["out.csv"], before)


def test_an_output_gets_the_permissions_of_its_place(folder, monkeypatch):
    """Windows gives a folder made with mode 700 an owner-only ACL, which a file takes along when it moves out."""
    modes, mkdir = {}, os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: (modes.update({path: mode}), mkdir(path, mode)))
    run(out := folder / "out.csv")
    (folder / "plain").touch()
    assert {mode for path, mode in modes.items() if str(path).startswith(str(folder))} == {0o777}
    assert out.stat().st_mode == (folder / "plain").stat().st_mode
    out.chmod(0o600)
    run(out, "Final answer: 2")
    assert stat.S_IMODE(out.stat().st_mode) == 0o600


def refuse(monkeypatch, method, when):
    """Fail as Windows does with a file that a spreadsheet holds open."""
    real = getattr(Path, method)

    def guarded(*arguments, **settings):
        if when(*arguments):
            raise PermissionError(13, "Permission denied")
        return real(*arguments, **settings)

    monkeypatch.setattr(Path, method, guarded)


def test_an_output_that_is_open_in_excel_is_refused_before_any_call(folder, monkeypatch):
    run(out := folder / "out.xlsx")
    refuse(monkeypatch, "open", lambda path, mode="r", *_: path == out and mode != "rb")
    member = Scripted("m", "Final answer: 1")
    with pytest.raises(fm.InputError, match="open in another program, such as Excel"):
        fm.Panel([member], "single").run(QUESTIONS, out=out)
    assert not member.requests


def test_an_output_that_is_opened_midway_is_named_as_the_cause(folder, monkeypatch):
    run(out := folder / "out.csv")
    before = out.read_bytes()
    refuse(monkeypatch, "replace", lambda _, target: target == out)
    with pytest.raises(StorageError, match="open in another program"):
        run(out, "Final answer: 2")
    assert (names(folder), out.read_bytes()) == (["out.csv"], before)
