import re

import pytest
from command import members, read_rows, start, sums, wait_until

import folkmoot as fm
from folkmoot.experiments.outcomes import load_outcomes, rescore
from folkmoot.testing import Scripted, StandIn

SUMS = [{"id": f"q{n}", "question": f"What is {n} + 7?", "answer": n + 7} for n in range(4)]


def adder(name, slip=0, price=None):
    def reply(request):
        number = int(re.search(r"What is (\d+)", str(request.messages))[1])
        return f"I added them.\nFinal answer: {number + 7 + slip}"

    return Scripted(name, reply, price)


def test_arms_cross_and_share_their_calls(standin):
    methods = ["single", "vote", {"method": "debate", "rounds": [1, 2]}]
    rows = fm.Grid(SUMS, [standin.spec(name) for name in "abc"], methods, repeats=2).run()

    assert [row["arm"] for row in rows[:4]] == ["single", "vote", "debate rounds=1", "debate rounds=2"]
    assert rows.outcomes.arms[3].factors == {"method": "debate", "rounds": "2"}
    assert len(rows) == 4 * 4 * 2
    # All agree after one round, so a question and repeat take three openings and three revisions.
    assert standin.stats["calls"] == rows.summary.paid.calls == 4 * 2 * 6
    assert rows.summary.usage.calls == sum(row["calls"] for row in rows) == 4 * 2 * (1 + 3 + 6 + 6)
    assert rows.to_pandas().groupby("arm")["correct"].mean()["debate rounds=1"] == 1
    assert rows.to_polars()["factor_rounds"].to_list()[:4] == [None, None, "1", "2"]


def test_running_again_or_adding_an_arm_pays_only_for_what_is_new():
    models = [adder("a"), adder("b", 1)]
    first = fm.Grid(SUMS, models, ["vote"]).run()
    assert fm.Grid(SUMS, models, ["vote"]).run() == first
    assert fm.Grid(SUMS, models, ["vote", fm.debate(rounds=1)]).run().summary.paid.calls == 4 * 2


def test_data_sets_panels_and_request_fields_are_factors():
    a, b = adder("a"), adder("b")
    rows = fm.Grid(
        datasets={"all": SUMS, "two": {"source": SUMS, "limit": 2}},
        panels={"one": [a], "both": [a, b]},
        methods=["vote"],
        params={"temperature": [0, 1], "max_tokens": 50},
    ).run()
    assert [(arm.dataset, arm.name) for arm in rows.outcomes.arms][3:5] == [
        ("all", "both: vote temperature=1"),
        ("two", "one: vote temperature=0"),
    ]
    assert len(rows) == 4 * (4 + 2)
    assert sorted((r.params["temperature"], r.max_tokens) for r in a.requests) == [(0, 50)] * 4 + [(1, 50)] * 4


@pytest.mark.parametrize(("given", "arms"), [(["mock", "expert"], 1), ([["mock"], ["mock", "expert"]], 2)])
def test_an_option_that_takes_a_list_is_crossed_over_a_list_of_lists(given, arms):
    plan = fm.Grid(SUMS, [adder("a")], [{"method": "mallm", "agent_generators_list": given}]).plan()
    assert len(plan.arms) == arms
    assert len(plan.arms[-1].options["agent_generators_list"]) == 2


def test_panels_share_one_limit():
    with StandIn(delay=0.02) as server:
        panels = {"x": [server.spec("a"), server.spec("b")], "y": [server.spec("c")]}
        fm.Grid(SUMS, panels=panels, methods=["vote"], concurrency=2).run()
    assert server.stats["peak_concurrency"] == 2


def test_the_forecast_counts_a_shared_round_0_once():
    models = [adder(name, price=(1, 2)) for name in "abc"]
    alone = fm.Panel(models, "debate").forecast_run(SUMS)
    plan = fm.Grid(SUMS, models, ["single", "vote", "debate"], repeats=3).plan()
    assert plan.forecast.worst.calls == pytest.approx(3 * alone.worst.calls)
    assert plan.forecast.likely.cost_usd == pytest.approx(3 * alone.likely.cost_usd)
    assert not any(model.requests for model in models)


def test_a_dear_grid_needs_consent_and_a_budget_holds_for_all_arms():
    models = [adder(name, slip, price=(100, 1000)) for slip, name in enumerate("abc")]
    methods = ["vote", {"method": "debate", "rounds": [1, 2]}]
    with pytest.raises(fm.InputError, match="--budget"):
        fm.Grid(SUMS, models, methods).run()
    assert not any(model.requests for model in models)

    grid = {"params": {"max_tokens": 20}, "concurrency": 1}
    rows = fm.Grid(SUMS, models, methods, budget=0.5, **grid).run()
    assert 0 < rows.summary.paid.cost_usd <= 0.5
    assert rows.summary.statuses["over_budget"] and len(rows) == 12
    assert not fm.Grid(SUMS, models, methods, budget=9, **grid).run().summary.unfinished


def test_the_best_member_is_sampled_for_the_same_spend():
    poor, good = adder("poor", 1, price=(4, 4)), adder("good", price=(1, 1))
    grid = fm.Grid(SUMS, [poor, good], [fm.debate(rounds=1)], same_spend=True, budget=1)
    assert grid.plan().same_spend.likely.cost_usd > 0
    rows = grid.run()
    _, vote, added = rows.outcomes.arms
    assert (vote.name, added.members, added.same_spend_as) == ("vote", ["good"], "debate")
    spent = sum(row["cost_usd"] for row in rows if row["arm"] == "debate")
    records = [record.result.verdict for record in rows.outcomes if record.arm == 1]
    assert added.options["samples"] == round(spent / sum(verdict.transcript[1].cost_usd for verdict in records)) > 10
    assert [row["correct"] for row in rows if row["arm"] == added.name] == [True] * 4


def test_scores_are_kept_and_a_run_is_scored_again_without_the_panel():
    model = adder("a")
    rows = fm.Grid(SUMS, [model], ["single"], metrics=["includes_answer"]).run()
    assert [row["includes_answer"] for row in rows] == [1.0] * 4

    def digits(case):
        return len(case.text)

    rescore(rows.summary.run, [digits])
    assert [record.scores for record in load_outcomes()][3] == {"accuracy": 1, "includes_answer": 1, "digits": 2}
    assert len(model.requests) == 4


def test_a_judge_spends_from_the_grids_budget():
    judge = Scripted("judge", "Final answer: yes", price=(1, 1))
    settings = {"metrics": ["polite"], "rubrics": {"polite": "Is it polite?"}, "judge": judge}
    grid = fm.Grid(SUMS, [adder("a", price=(0, 0))], ["single"], budget=1, **settings)
    assert grid.plan().forecast.likely.calls == 8
    rows = grid.run()
    assert [row["polite"] for row in rows] == [1.0] * 4
    assert rows.summary.paid.calls == 8


def test_a_plain_run_is_one_arm():
    fm.Panel([adder("a"), adder("b")], "vote").run(SUMS)
    outcomes = load_outcomes()
    assert [(arm.name, arm.members, arm.questions) for arm in outcomes.arms] == [("vote", ["a", "b"], 4)]
    assert [record.question_id for record in outcomes] == ["q0", "q1", "q2", "q3"]


def test_a_file_finds_what_lies_beside_it(cli, standin, tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    sums(folder / "sums.jsonl", 3)
    fm.Panel([standin.spec("b")], "single").save(folder / "kept.toml")
    (folder / "mine.py").write_text("async def first(d):\n    return d.verdict([await d.ask(d.seats[0])])\n")
    (folder / "grid.toml").write_text(
        f'data = "sums.jsonl"\nmethods = ["./mine.py:first"]\n'
        f'[panels]\nown = ["{standin.spec("a")}"]\nkept = "kept.toml"'
    )
    done = cli("run", "--config", "study/grid.toml", "--out", "rows.jsonl", "--price", "a=1,1")
    assert done.status == 0, done.err
    rows = read_rows(tmp_path / "rows.jsonl")
    assert [(row["arm"], row["cost_usd"] is None) for row in rows[:2]] == [("own: first", False), ("kept", True)]
    run = re.search(r"folkmoot report (\w+)", done.out)[1]
    assert "What is 2 + 7?" in cli("show", f"{run}/q2/arm2/1").out


def test_a_fitted_panel_is_an_arm(standin, tmp_path):
    models = [fm.Member(standin.spec(name), price=(1, 1)) for name in "abc"]
    fm.Panel(models, budget=9).fit(sums(tmp_path / "train.jsonl", 60), out=tmp_path / "panel.json")
    rows = fm.Grid(SUMS, models, ["vote"], panels={"fitted": tmp_path / "panel.json"}, budget=9).run()
    assert [row["arm"] for row in rows[:2]] == ["models: vote", "fitted"]
    assert rows[1]["status"] == "answered" and rows[1]["calls"] <= rows[0]["calls"]
    assert rows.summary.paid.calls == 0


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("repeat = 2", "Did you mean 'repeats'"),
        ("repeats = 0", "repeats is 0"),
        ("limit = 'ten'", "limit"),
        ("methods = [", "Cannot read grid.toml"),
        ("methods = []", "no methods"),
        ('methods = ["vote", "debat"]', "Did you mean 'debate'"),
        ('methods = ["vote", "vote"]', "twice"),
        ('methods = [{ method = "debate", rounds = [1, -1] }]', "rounds"),
        ('methods = ["vote", { method = "mallm", judge_model_name = "z" }]', "In the arm mallm"),
        ('same_spend = ["gossip"]', "same_spend"),
        ('metrics = ["blue"]', "Did you mean 'bleu'"),
        ("budget = 1", "price"),
        ("format = 2", "Upgrade"),
    ],
)
def test_a_fault_anywhere_is_refused_before_any_call(cli, standin, tmp_path, lines, cause):
    (tmp_path / "grid.toml").write_text(lines)
    done = cli("run", sums(tmp_path / "sums.jsonl", 2), "--config", "grid.toml", *members(standin))
    assert (done.status, standin.stats["calls"]) == (2, 0)
    assert cause in done.err and done.err.count("\n") == 1


@pytest.mark.parametrize("out", ["sums.jsonl", "rows.txt", "nowhere/rows.csv"])
def test_a_bad_output_is_refused_before_any_call(cli, standin, tmp_path, out):
    (tmp_path / "grid.toml").write_text("")
    done = cli("run", sums(tmp_path / "sums.jsonl", 2), "--config", "grid.toml", *members(standin), "--out", out)
    assert (done.status, standin.stats["calls"]) == (2, 0)


def test_a_killed_grid_resumes_to_the_same_rows(cli, tmp_path):
    (tmp_path / "grid.toml").write_text(
        'data = "sums.jsonl"\nconcurrency = 2\nmethods = ["vote", { method = "debate", rounds = [1, 2] }, "roundtable"]'
    )
    sums(tmp_path / "sums.jsonl", 6)
    with StandIn(agree=0) as server:
        command = ("run", "--config", tmp_path / "grid.toml", *members(server))
        assert cli(*command, "--store", "whole.db", "--out", "whole.jsonl").status == 0
        needed = server.stats["calls"]
        server.reset()
        server.delay = 0.05
        with start(*command) as killed:
            wait_until(lambda: server.stats["calls"] >= needed // 2)
            killed.kill()
        assert server.stats["calls"] < needed
        server.delay = 0
        assert cli(*command, "--out", "resumed.jsonl").status == 0
    assert read_rows(tmp_path / "resumed.jsonl") == read_rows(tmp_path / "whole.jsonl")
    assert needed <= server.stats["calls"] < needed * 1.25
