"""`folkmoot report`, and the files that it writes."""

import csv
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from report.runs import HOSTILE, expert_and_followers, member, questions, run

from folkmoot.core import InputError
from folkmoot.report import analyse, as_text, write_report
from folkmoot.report.plots import Dot, frontier, scatter
from folkmoot.stats.intervals import Estimate

NAMES = ["=SUM(A1:A9)", "a_b & 50% \\input{x} #$^~", f"\x1b[31m\u202e{HOSTILE}"]


def command(*arguments):
    line = [sys.executable, "-m", "folkmoot", "report", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def oddly_named(tmp_path_factory):
    members = [member(name, lambda n, k=k: n % 5 > k) for k, name in enumerate(NAMES)]
    return analyse(run(tmp_path_factory.mktemp("odd") / "store.db", members, "debate", questions(10)))


def test_the_command_prints_writes_and_scores_again(tmp_path):
    outcomes = run(store := tmp_path / "store.db", expert_and_followers(), "vote", questions(30))
    assert "30.0 points below its best member" in command("--store", store).stdout
    (tmp_path / "mine.py").write_text("def miss(case):\n    return -abs(int(case.answer) - int(case.reference))\n")
    scored = command(outcomes.run[:5], "--store", store, "--metric", f"{tmp_path}/mine.py:miss")
    assert "vote is 350.00 below its best member, expert" in scored.stdout
    written = command("--store", store, "--out", tmp_path / "r.html", "--out", tmp_path / "r.tex")
    assert (written.returncode, written.stdout) == (0, "")
    assert (tmp_path / "r.html").read_text().lstrip().startswith("<!doctype html>")
    assert "longtable" in (tmp_path / "r.tex").read_text()
    refused = command("--store", store, "--metric", "blue")
    assert refused.returncode == 2
    assert "Did you mean 'bleu'" in refused.stderr


@pytest.mark.parametrize(("name", "cause"), [("r.docx", "End it with"), ("no/r.html", "no folder")])
def test_a_file_that_cannot_be_written_is_refused(oddly_named, tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_report(oddly_named, tmp_path / name)


def test_a_file_that_someone_changed_is_kept_and_an_untouched_one_replaced(oddly_named, tmp_path):
    write_report(oddly_named, tmp_path / "r.csv")
    (tmp_path / "r-members.csv").write_text("my notes")
    written = write_report(oddly_named, tmp_path / "r.csv")
    assert [path.read_text() for path in set(tmp_path.glob("r*")) - set(written)] == ["my notes"]
    assert (tmp_path / "r-failures.csv").read_text("utf-8-sig").split() == ["arm,member,failed,verdicts,reason"]


def test_names_stay_text_in_a_terminal(oddly_named):
    text = as_text(oddly_named)
    assert HOSTILE in text
    assert "\x1b" not in text
    assert "\u202e" not in text


def test_csv_has_plain_numbers_and_no_formulas(oddly_named, tmp_path):
    assert write_report(oddly_named, tmp_path / "r.csv")[0] == tmp_path / "r.csv"
    with (tmp_path / "r-members.csv").open(newline="") as file:
        best = next(csv.DictReader(file))
    assert best["member"] == "'=SUM(A1:A9)"
    assert float(best["accuracy_low"]) < float(best["accuracy"]) == 0.8 < float(best["accuracy_high"])


def test_names_stay_text_in_latex(oddly_named, tmp_path):
    [path] = write_report(oddly_named, tmp_path / "r.tex")
    assert r"a\_b \& 50\% \textbackslash{}input\{x\} \#\$\textasciicircum{}\textasciitilde{} & " in path.read_text()
    assert "\\input" not in path.read_text()


def test_names_stay_text_in_charts(oddly_named, tmp_path):
    drawing = ElementTree.parse(write_report(oddly_named, tmp_path / "r.svg")[0])
    assert HOSTILE in "".join(drawing.getroot().itertext())
    assert not {element.tag.partition("}")[2] for element in drawing.iter()} & {"script", "img", "b"}


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_charts_export(oddly_named, tmp_path, kind, start):
    pytest.importorskip("vl_convert")
    written = write_report(oddly_named, tmp_path / f"r.{kind}")
    assert [path.stem for path in written] == [
        "r",
        "r-score-accuracy",
        "r-by-round",
        "r-rounds",
        "r-seconds",
        "r-decided",
    ]
    assert all(path.read_bytes().startswith(start) for path in written)


def test_only_png_and_pdf_need_the_extra(oddly_named, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    assert "<svg" in write_report(oddly_named, tmp_path / "r.html")[0].read_text()
    with pytest.raises(InputError, match="pip install"):
        write_report(oddly_named, tmp_path / "r.png")


def test_the_frontier_holds_what_nothing_cheaper_matches():
    places = {"cheap": (1, 0.5), "wasteful": (2, 0.5), "good": (3, 0.8), "worse": (3, 0.7), "dear": (9, 0.9)}
    dots = [Dot(name, x, Estimate(y, y, y), "arm", True, "") for name, (x, y) in places.items()]
    assert [dot.name for dot in frontier(dots[::-1])] == ["cheap", "good", "dear"]


def test_arms_that_score_alike_are_all_named():
    dots = [Dot(f"debate rounds={n}", 5 + n / 10, Estimate(1, 0.9, 1), "arm", True, "") for n in range(8)]
    drawn = ElementTree.fromstring(scatter("Accuracy", 640, dots, "cost", str, str).markup())
    assert {dot.name for dot in dots} <= {element.text for element in drawn.iter()}
