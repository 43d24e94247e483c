"""What a release stored opens whole in this one."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
from command import folkmoot

import folkmoot as fm
from folkmoot.experiments.outcomes import load_outcomes
from folkmoot.testing import StandIn

HERE = Path(__file__).parent
MAKE = runpy.run_path(HERE / "make.py")


@pytest.fixture
def store(tmp_path):
    return Path(shutil.copy(HERE / "store-1.db", tmp_path))


@pytest.fixture
def server():
    with StandIn(agree=0.5) as started:
        yield started


def moved(name, server, folder):
    """The file as it was written, but for the port of its members' server."""
    text = (HERE / name).read_text()
    old = text.partition("a@")[2].partition('"')[0]
    (folder / name).write_text(text.replace(old, server.url))
    return folder / name


def test_every_run_of_store_1_is_there(store):
    with fm.History(store) as history:
        runs = history.runs()[::-1]
        results = [list(history.results(run.id)) for run in runs]
    assert [run.kind for run in runs] == ["ask", "ask", "run", "experiment", "run", "run", "serve"]
    assert [len(each) for each in results] == [1, 1, 6, 16, 3, 5, 1]
    assert results[0][0].question.context.strip() == results[2][5].question.context == MAKE["CONTEXT"].strip()
    assert [result.verdict.answer for result in results[2]] == [str(n + 7) for n in range(6)]
    assert {result.verdict.status for result in results[5]} == {"over_budget"}
    assert [record.scores["length"] for record in load_outcomes(runs[2].id, store)] == [0.25] * 3 + [0.5] * 3
    assert "What is 2 + 3?" in folkmoot("show", runs[0].id, "--store", store).stdout
    assert "roundtable" in folkmoot("report", runs[3].id, "--store", store, cwd=store.parent).stdout


def test_the_finished_jobs_of_store_1_make_no_call(store, server):
    first, _, table, grid = MAKE["finished_jobs"](server, store)
    assert (first.answer, len(table), len(grid), server.stats["calls"]) == ("5", 6, 16, 0)
    assert all("length" in record.scores for record in load_outcomes(table.summary.run, store))


def test_saved_panel_1_loads(server, tmp_path):
    panel = fm.Panel.load(moved("saved-panel-1.toml", server, tmp_path))
    first = panel.members[0]
    assert (first.persona, first.params, first.endpoint) == ("You are terse.", {"temperature": 0.2}, "lab")
    assert (panel.budget, panel.quorum, panel.method.settings()) == (2, 2, {"rounds": 3, "topology": "relay"})
    assert panel.ask("What is 1 + 1?", answer_type="number").answer == "2"


def test_fitted_panel_1_decides_as_it_did(server, tmp_path):
    rows = fm.Panel.load(moved("fitted-panel-1.json", server, tmp_path), budget=5).run(MAKE["sums"](12, 500))
    then = json.loads((HERE / "fitted-panel-1.rows.json").read_text())
    assert [[row["answer"], pytest.approx(row["confidence"]), row["calls"]] for row in rows] == then


def test_old_images_and_judgements_are_reused_and_go_only_with_their_own_rows(server, tmp_path):
    store = shutil.copy(HERE / "store-1-judged.db", tmp_path)
    with fm.History(store) as history:
        _, score, other, judged = (run.id for run in history.runs())
        assert [run.id for run in history.forget(other, preview=True).runs] == [other]
        assert [run.id for run in history.forget(judged, preview=True).runs] == [judged, score]
    assert MAKE["judged_and_pictured"](server, store) == (judged, other) and server.stats["calls"] == 0
