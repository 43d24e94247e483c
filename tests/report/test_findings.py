"""The verdict on a panel, on runs whose truth is scripted."""

import json

import pytest
from report import runs
from report.runs import expert_and_followers, grid, member, questions, run

from folkmoot import Panel
from folkmoot.core import InputError
from folkmoot.experiments.outcomes import load_outcomes, rescore
from folkmoot.report import analyse, html_report, text_report
from folkmoot.report.charts import charts
from folkmoot.testing import Scripted


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture(scope="module")
def talked(tmp_path_factory):
    store = tmp_path_factory.mktemp("talked") / "store.db"
    methods = ["single", "vote", "debate", "cascade"]
    return grid(store, expert_and_followers(), methods, questions(60), same_spend=["debate"])


def gaps(report):
    return {(c.sample.arm.name, c.against): c for section in report.sections for c in section.comparisons}


def table(outcomes, name):
    return runs.table(analyse(outcomes), name)


def test_a_vote_that_drowns_its_best_member_is_called_worse(store):
    text = text_report(run(store, expert_and_followers(), "vote", questions(100)))
    assert "vote is 30.0 points below its best member, expert (95%: " in text
    assert "): it is worse (p < 0.001)." in text
    assert "plain vote" not in text  # it is that vote


def test_a_vote_of_members_that_err_apart_is_called_better(store):
    members = [member(f"m{k}", lambda n, k=k: n % 4 != k) for k in range(3)]
    text = text_report(run(store, members, "vote", questions(80)))
    assert "vote is 25.0 points above its best member" in text
    assert "it is better" in text


def test_a_small_lead_is_not_claimed_and_says_what_would_tell(store):
    members = [member(f"m{k}", lambda n, k=k: n != k) for k in range(3)]
    text = text_report(run(store, members, "vote", questions(50)))
    assert "vote is 2.0 points above its best member" in text
    assert "not shown to be better; about " in text


def test_each_arm_meets_every_baseline(talked):
    found = gaps(analyse(talked))
    assert found["debate", "plain vote"].difference.value == pytest.approx(0.3)
    assert found["debate", "plain vote"].finding == "better"
    assert found["debate", "best member"].difference.value == 0
    assert found["debate", "same spend"].finding == "not shown"
    assert all(c.among == len(found) and c.p >= c.difference.p for c in found.values())


def test_members_asked_only_some_questions_are_scored_from_another_arm(talked, store):
    report = analyse(talked)
    assert gaps(report)["cascade", "best member"].rival == "expert"
    assert {e.name: e.score.value for e in report.sections[0].baselines} == {"expert": 0.9, "ann": 0.6, "bob": 0.6}
    alone = run(store, expert_and_followers(), "cascade", questions(20))
    assert not gaps(analyse(alone))
    assert "Not compared with the best member" in text_report(alone)


def test_a_named_baseline_takes_the_place_of_the_others(talked):
    found = gaps(analyse(talked, baseline="vote"))
    assert {against for _, against in found} == {"baseline"}
    assert found["single", "baseline"].difference.value == pytest.approx(0.3)
    with pytest.raises(InputError, match="Did you mean 'vote'"):
        analyse(talked, baseline="vot")


def test_what_talk_did(talked):
    rounds = [row[1:] for row in table(talked, "rounds") if row[0] == "debate"]
    assert rounds[0] == [0, 60, 0.6, pytest.approx(0.7), None, None]
    assert rounds[1] == [1, 24, 0.9, pytest.approx(0.9), 36, 0]
    assert {row[0]: row[1:3] for row in table(talked, "agreement")}["vote"] == [0.9, 0.3]
    assert table(talked, "errors")[0] == ["ann", "bob", 0.4, pytest.approx(0.16), 1, pytest.approx(1)]


def test_talk_that_misleads_is_counted(store):
    sure = [member(name, lambda n: n >= 5) for name in ("ann", "bob")]
    outcomes = run(store, [*sure, member("meek", lambda n: n >= 2, later=lambda n: False)], "debate", questions(10))
    assert table(outcomes, "rounds")[1][-2:] == [0, 3]
    assert table(outcomes, "agreement") == [["debate", 0.8, 0.3, 0.2, 0.5]]


def test_an_unreadable_answer_is_wrong_and_a_failure_is_left_out(store):
    def reply(request):
        return (
            member("m", lambda n: True, fails=lambda n: n < 2)._reply(request) if request.question_id != "q9" else "?"
        )

    outcomes = run(store, [Scripted("m", reply, (1, 1))], "single", questions(10))
    [[_, score, verdicts, no_answer, failed, *_]] = table(outcomes, "arms")
    assert (score.value, verdicts, no_answer, failed) == (7 / 8, 10, 1, 2)
    assert "2 of 10 discussions failed" in text_report(outcomes)


def test_repeats_that_say_the_same_do_not_narrow_an_interval(tmp_path):
    once, often = (
        grid(tmp_path / f"{n}.db", expert_and_followers(), ["vote"], questions(20), repeats=n) for n in (1, 4)
    )
    assert table(often, "arms")[0][1] == pytest.approx(table(once, "arms")[0][1])
    assert table(often, "differences")[0][2] == pytest.approx(table(once, "differences")[0][2])


def test_a_grid_shows_which_factor_matters(store):
    params = {"temperature": [0, 1]}
    outcomes = grid(store, expert_and_followers(), ["vote", "debate"], questions(40), params=params)
    effects = {level: (effect.value, p) for _, level, _, effect, p in table(outcomes, "factors")}
    assert effects["debate"][0] == pytest.approx(0.15)
    assert effects["debate"][1] < 0.05
    assert effects["1"] == (pytest.approx(0), pytest.approx(1))
    assert [row[3].value for row in table(outcomes, "pairs")] == pytest.approx([0] * 4)


def test_members_are_scored_by_the_chosen_metric_too(store):
    data = [{"question": f"Name {n}.", "answer": "red brick house"} for n in range(12)]
    said = {"close": "red brick", "far": "red barn", "farther": "red barn"}
    run(store, [Scripted(name, f"Final answer: {text}", (1, 1)) for name, text in said.items()], "vote", data)
    outcomes = rescore(None, "squad", store=store)
    report = analyse(outcomes, metric="squad")
    assert report.sections[0].metric == "f1"
    assert gaps(report)["vote", "best member"].rival == "close"
    assert gaps(report)["vote", "best member"].difference.value == pytest.approx(0.4 - 0.8)
    assert "40.0 points below its best member, close" in text_report(outcomes)  # with no metric named too


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("scored", [True, False])
def test_the_smallest_runs_get_a_report(store, count, scored):
    data = [row if scored else {"question": row["question"]} for row in questions(count)]
    outcomes = run(store, expert_and_followers(), "debate", data)
    assert ("Nothing is scored" in text_report(outcomes)) != scored
    assert "nan" not in html_report(outcomes).partition("<main>")[2].partition("</main>")[0]


@pytest.mark.parametrize(("price", "axis"), [((1, 1), "cost"), ((0, 0), "tokens"), (None, "tokens")])
def test_free_or_unpriced_members_are_charted_by_tokens(store, price, axis):
    Panel([member(name, lambda n: n % 2, price=price) for name in "abc"], "vote", store=store).run(questions(4))
    assert charts(analyse(load_outcomes(None, store)).sections[0])[0].title == f"Accuracy against {axis}"


def test_logs_that_mallm_wrote(tmp_path):
    def record(n, paradigm):
        final = "A) yes" if paradigm == "memory" or n % 2 else "B) no"
        memory = [{"turn": t, "agent_id": "a", "message": s, "solution": s} for t, s in ((1, "B) no"), (2, final))]
        return {
            "exampleId": f"{paradigm}{n}",
            "dataset": "toy",
            "input": [f"Is {n} fine?\nA) yes\nB) no"],
            "references": ["A) yes"],
            "finalAnswer": final,
            "paradigm": paradigm,
            "globalMemory": memory,
            "personas": [{"agentId": "a", "model": "m"}],
            "decisionSuccess": n % 4 > 0,
            "turns": 2,
        }

    for paradigm in ("memory", "relay"):
        (tmp_path / f"{paradigm}.json").write_text(json.dumps([record(n, paradigm) for n in range(20)]))
    outcomes = load_outcomes(tmp_path)
    assert "memory is 50.0 points above relay" in text_report(outcomes, baseline="relay")
    assert [row[-2] for row in table(outcomes, "rounds")] == [None, 20, None, 10]
    page = html_report(outcomes)
    assert all(words in page for words in ("Accuracy against calls", "Rounds of talk", "Seconds", "75.0%"))
