"""Which scores a run gets, and what its report may claim from them."""

import re

import pytest
from hubfolders import write
from report.runs import member, questions

import folkmoot as fm
from folkmoot.answers import algebra
from folkmoot.experiments.outcomes import load_outcomes, rescore
from folkmoot.report import analyse, text_report
from folkmoot.testing import Scripted, StandIn

KEY = "sk-judge-secret-0123456789"


@pytest.fixture
def xsum(tmp_path):
    pytest.importorskip("rouge_score")
    wanted = ["heavy rain fell", "heavy snow fell", "light snow fell"]
    rows = [{"xsum_id": str(n), "document": f"Day {n}.", "references": [text]} for n, text in enumerate(wanted)]
    write(tmp_path / "xsum/xsum/test/0000.parquet", rows)
    return f"xsum:{tmp_path / 'xsum'}"


def writers():
    return [Scripted("close", "Final answer: heavy rain fell"), Scripted("far", "Final answer: sun")]


def test_each_named_data_set_gets_its_usual_metrics(xsum):
    rows = fm.Grid(datasets={"news": xsum, "sums": questions(2)}, models=writers(), methods=["vote"]).run()
    assert [row["rougeL"] is not None for row in rows] == [True] * 3 + [False] * 2
    news, sums = analyse(rows.outcomes).sections
    assert (news.metric, sums.metric) == ("rougeL", "accuracy")  # although one summary matches exactly
    assert [(entry.name, entry.score.value) for entry in news.baselines] == [
        ("close", pytest.approx(2 / 3)),
        ("far", 0),
    ]


def test_named_metrics_take_the_place_of_the_usual_ones(xsum):
    rows = fm.Grid(xsum, writers(), ["vote"], metrics=["squad"]).run()
    assert "rougeL" not in rows[0]
    assert analyse(rows.outcomes).sections[0].metric == "f1"


def test_a_plain_run_is_reported_by_its_usual_metric(cli, xsum):
    fm.Panel(writers(), "vote").run(xsum)
    assert re.search(r"member +rougeL.*\n +close +66.7%", cli("report").out)


def test_an_arm_that_the_budget_stopped_is_not_called_beaten():
    panels = {name: [member(name, lambda n: True)] for name in ("old", "new")}
    spent = sum(row["cost_usd"] for row in fm.Grid(questions(20), panels["old"], ["single"], budget=1e6).run())
    rows = fm.Grid(questions(20), panels=panels, methods=["single"], budget=spent).run()
    assert [row["status"] for row in rows] == ["answered", "over_budget"] * 20
    [section] = analyse(rows.outcomes, baseline="new: single").sections
    assert [entry.score and entry.score.value for entry in section.arms()] == [1, None]
    assert section.comparisons == section.effects == []
    assert "The budget stopped 20 of 40" in text_report(rows.outcomes)


def test_a_judge_is_given_a_key_a_price_and_a_budget(cli, monkeypatch):
    fm.Grid(questions(6), [member("a", lambda n: True)], ["single", "self-refine"], budget=1e6).run()
    monkeypatch.setenv("JUDGE_KEY", KEY)
    with StandIn(key=KEY) as server:
        server.reply = lambda *_: "Final answer: yes"
        judged = ["report", "--metric", "equivalent", "--judge", server.spec("j"), "--key-env", "j=JUDGE_KEY"]
        assert cli(*judged, "--budget", 1).status == 2  # its price is unknown
        poor = cli(*judged, "--price", "j=1,1", "--budget", 0.001, "--baseline", "single")
        assert server.stats["calls"] == 0
        assert "gave no mark to 12 of 12" in poor.out and "Differences." not in poor.out
        assert "gave no mark to 12 of 12" in text_report(rescore(None, "squad"))
        done = cli(*judged, "--price", "j=1,1", "--budget", 1)
        assert server.stats["calls"] == 6  # both arms gave the same answers
    assert re.search(r"arm +equivalent.*\n +single +100.0%", done.out)
    assert "no mark" not in done.out and KEY not in done.out + done.err


def test_a_report_does_no_algebra_that_the_run_has_done(monkeypatch):
    said = {"a": "2x", "b": "(x+1)^2", "c": "x^2+2x+1"}
    members = [Scripted(name, f"Final answer: {answer}") for name, answer in said.items()]
    data = [{"question": f"Expand {n}.", "answer": "1+2x+x^2"} for n in range(2)]
    fm.Panel(members, "debate").run(data, answer_type="math")
    monkeypatch.setattr(algebra, "equivalent", None)
    [section] = analyse(load_outcomes()).sections
    assert {e.name: e.score.value for e in section.baselines} == {"a": 0, "b": 1, "c": 1, "plain vote": 1}


def test_a_users_function_names_its_own_scores(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def size(case):\n    return {'words': len(case.text.split())}\n")
    fm.Panel(writers(), "vote").run(["Say something.", "Say more."])
    assert re.search(r"member +words.*\n +close +3.00.*\n +far +1.00", cli("report", "--metric", "./mine.py:size").out)
    assert cli("report", "--metric", "words").status == 0
    assert cli("report", "--metric", "wordz").status == 2
