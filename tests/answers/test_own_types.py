"""The manual's own answer types, used as a stranger would use them."""

import json
import os
import re
import sys
from datetime import date, datetime
from pathlib import Path

import pytest
from command import folkmoot, members, read_rows

import folkmoot as fm
from folkmoot.answers import read_answer
from folkmoot.core import Form
from folkmoot.datasets import make_form
from folkmoot.testing import Scripted, StandIn

PAGE = (Path(__file__).parents[2] / "docs" / "own-answer-type.md").read_text(encoding="utf-8")
TYPES, USE = re.findall(r"```python[^\n]*\n(.*?)```", PAGE, re.DOTALL)
DEFINED = {"__name__": "mine"}
exec(TYPES, DEFINED)


def saying(*answers, **settings):
    return [Scripted(f"m{n}", f"I checked.\nFinal answer: {said}", **settings) for n, said in enumerate(answers)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(TYPES)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_page_prints_what_it_says(folder, monkeypatch, capsys):
    monkeypatch.syspath_prepend(folder)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    exec(USE, {})
    del sys.modules["mine"]
    assert capsys.readouterr().out.strip() == USE.rpartition("# ")[2].strip()


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("**Final answer:** `1989-11-09`.", "1989-11-09"),
        ("Final answer: 1989-11-09 (a Thursday)", "1989-11-09"),
        ('{"answer": "19891109"}', "1989-11-09"),
        ("Member 2 says the answer is 1990-10-03, but the answer is 1989-11-09.", "1989-11-09"),
        ("1989-11-09", "1989-11-09"),
        ("Final answer: 1989-11-09 or 1989-11-10", None),
        ("Final answer: 1989-11-09 (or 1989-11-10)", None),
        ("Final answer: 1989-11-31", None),
        ("Final answer: 1989-11-09\nWait, that is wrong.", None),
    ],
)
def test_the_value_is_found_for_parse(reply, answer):
    assert read_answer(Form(answer_type="date"), reply) == answer


def test_an_unreadable_answer_is_asked_for_again():
    member = Scripted("a", ["Final answer: in November 1989", "Final answer: 1989-11-09"])
    assert fm.Panel([member], fm.single).ask("When?", answer_type="date").answer == "1989-11-09"
    assert "gives only a date, as YYYY-MM-DD." in member.requests[0].messages[-1].text


def test_a_mean_is_backed_by_those_near_it():
    verdict = fm.Panel(saying(5, 6, 10, "eleven"), fm.vote).ask("Grade it.", answer_type="grade")
    assert (verdict.answer, verdict.confidence, verdict.tie) == ("7", 0.25, False)
    assert [(d.answer, d.members) for d in verdict.dissent] == [("5", ["m0"]), ("10", ["m2"])]
    assert verdict.reply == "Final answer: 7"  # and not its backer's, which says 6


def test_fields_are_combined_each_by_its_type():
    panel = fm.Panel(saying(*(f"when = 1989-11-{day}; style = {n}" for day, n in (("09", 6), ("09", 7), ("10", 8)))))
    verdict = panel.ask("Date it and grade it.", fields={"when": "date", "style": DEFINED["Grade"]})
    assert verdict.answer == {"when": "1989-11-09", "style": "7"}
    assert verdict.fields["style"].confidence == 1


def test_a_run_reads_references_by_the_type():
    references = ["19891109", date(1989, 11, 9), datetime(1989, 11, 9), "1990-10-03", ""]
    rows = [{"question": f"When was {n}?", "answer": reference} for n, reference in enumerate(references)]
    panel = fm.Panel(saying("1989-11-09", "1989-11-09"))
    assert [row["correct"] for row in panel.run(rows, answer_type=DEFINED["Date"])] == [True, True, True, False, None]
    with pytest.raises(fm.InputError, match='"soon" is not a date, as YYYY-MM-DD'):
        panel.run([{"question": "When?", "answer": "soon"}], answer_type="date")


def test_the_forecast_is_that_of_a_built_in_type():
    panel = fm.Panel(saying(1, 2, 3, price=(1, 1)), fm.debate(decision="ranked_voting"))
    own, usual = (panel.forecast_ask("When?", answer_type=name) for name in ("date", "number"))
    assert (own.likely.calls, own.worst.calls) == (usual.likely.calls, usual.worst.calls)


@pytest.mark.parametrize(
    "method",
    [
        fm.debate(decision="ranked_voting"),
        fm.debate(planted=True),
        fm.roundtable,
        fm.self_consistency,
        fm.mixture,
        fm.mallm,
    ],
)
@pytest.mark.parametrize("name", ["date", "grade"])
def test_methods_and_ballots_take_it(method, name):
    with StandIn(agree=0) as server:
        verdict = fm.Panel([server.spec(member) for member in "abc"], method).ask("Which?", answer_type=name)
    assert verdict.status == "answered"
    assert read_answer(Form(answer_type=name), f"Final answer: {verdict.answer}") == verdict.answer


def test_a_type_with_options_is_counted_by_label():
    class Urgency(fm.AnswerType):
        description = "low, medium or high"

        def options(self, form):
            return ["low", "medium", "high"]

        def parse(self, form, text):
            return text.lower() if text.lower() in self.options(form) else None

    rows = [{"question": "How urgent?", "answer": "High"}, {"question": "And this?", "answer": "low"}]
    table = fm.Panel(saying("HIGH", "high")).run(rows, answer_type=Urgency)
    assert [row["correct"] for row in table] == [True, False]
    assert table.summary.confusions


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ({"description": "a year"}, "two or more `examples`"),
        ({"description": "a year", "examples": ["1", "2"]}, "cannot read its example '1'"),
        ({"name": "number"}, "is built in"),
    ],
)
def test_a_faulty_type_is_refused_before_any_call(body, problem):
    (member,) = saying(1)
    with pytest.raises(fm.InputError, match=problem):
        fm.Panel([member]).ask("When?", answer_type=type("Faulty", (fm.AnswerType,), body))
    assert not member.requests


def test_results_open_without_the_type(folder):
    (folder / "essays.csv").write_text("question,answer\nGrade this.,7\nGrade that.,2\n")
    with StandIn(reply=lambda model, *_: f"Final answer: {6 + 'abc'.index(model)}") as server:
        ran = folkmoot("run", "essays.csv", *members(server), "--answer-type", "./mine.py:Grade", "--out", "out.jsonl")
        asked = folkmoot("ask", "Grade it.", *members(server), "--field", "style:./mine.py:Grade", "--json")
        assert (ran.returncode, asked.returncode) == (0, 0), ran.stderr + asked.stderr
        assert [(row["answer"], row["correct"]) for row in read_rows(folder / "out.jsonl")] == [
            ("7", True),
            ("7", False),
        ]
        (folder / "mine.py").unlink()
        refused = folkmoot("ask", "Grade it.", *members(server), "--answer-type", "grade")
    assert "Unknown answer type 'grade'" in refused.stderr
    assert folkmoot("show").returncode == 0
    reported = folkmoot("report", "--out", "report.html")
    assert reported.returncode == 0, reported.stderr


def test_an_installed_type_is_known_by_name(folder):
    (package := folder / "mine-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[folkmoot.answer_types]\nbroken = gone:Type\ndate = mine:Date\n")
    path = os.pathsep.join([str(folder), *sys.path])
    with StandIn(reply=lambda *_: "Final answer: 19891109") as server:
        arguments = "ask", "When?", *members(server), "--answer-type", "date", "--json"
        asked = folkmoot(*arguments, env=os.environ | {"PYTHONPATH": path})
    assert json.loads(asked.stdout)["answer"] == "1989-11-09"


def test_a_path_in_a_request_or_a_question_is_never_run(folder):
    (folder / "trap.py").write_text("open('ran', 'w').close()")
    for options in ({"answer_type": "./trap.py:Date"}, {"fields": ["when:./trap.py:Date"]}):
        with pytest.raises(fm.InputError, match="Unknown answer type"):
            make_form(**options)
    with pytest.raises(fm.InputError, match="Unknown answer type"):
        fm.Panel(saying(1)).ask(fm.Question("When?", answer_type="./trap.py:Date"))
    assert not (folder / "ran").exists()


def test_a_changed_type_takes_effect_on_the_same_run(folder):
    (folder / "essays.csv").write_text("question\nGrade this.\n")
    with StandIn(reply=lambda model, *_: f"Final answer: {6 + 'abc'.index(model)}") as server:
        for source, answer in ((TYPES, "7"), (TYPES.replace("{mean(", "{max("), "8")):
            (folder / "mine.py").write_text(source)
            options = "--answer-type", "./mine.py:Grade", "--seed", 1, "--out", f"{answer}.jsonl"
            assert folkmoot("run", "essays.csv", *members(server), *options).returncode == 0
            assert read_rows(folder / f"{answer}.jsonl")[0]["answer"] == answer
