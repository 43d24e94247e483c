"""Under faults, figures side by side rest on the same questions, in the report and in a run's summary alike."""

import csv
import random
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from report.runs import grid, judge, judged, member, questions, ran, table

from folkmoot.cli.summaries import describe_summary
from folkmoot.core import ModelError, prompt_text
from folkmoot.engine import method
from folkmoot.methods import find_method
from folkmoot.report import analyse, as_text, html_report, write_report
from folkmoot.report.charts import charts
from folkmoot.stats.pairing import Share, comparable
from folkmoot.store import History
from folkmoot.testing import Scripted


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.db"


def printed(rows):
    return re.sub(" +", " ", describe_summary(rows.summary))


def scores(report):
    [section] = report.sections
    return {entry.name: entry.score and entry.score.value for entry in [*section.arms(), *section.baselines]}


def findings(report):
    return [(c.against, c.rival, round(c.difference.value, 3), c.finding) for c in report.sections[0].comparisons]


def strong_and_weak(fails):
    """Of each ten questions, the strong one knows nine, and the others the same seven."""
    strong = member("strong", lambda n: n % 10 < 9, error=500, fails=fails)
    return [strong, *(member(name, lambda n: n % 10 < 7) for name in ("ann", "bob"))]


@pytest.fixture(scope="module")
def outage(tmp_path_factory):
    store = tmp_path_factory.mktemp("outage") / "store.db"
    return ran(store, strong_and_weak(lambda n: n % 50 >= 30), "vote", questions(100))


def test_a_member_s_outage_is_no_win_for_its_panel(outage):
    _, report = outage
    assert findings(report) == [("best member", "strong", -0.2, "worse")]
    assert scores(report) == {"vote": 0.7, "strong": 0.9, "ann": 0.7, "bob": 0.7}
    assert table(report, "failures") == [["vote", "strong", 40, 100, "the server refused"]]
    assert table(report, "agreement") == [["vote", 0.9, 0.2, 0, 0]]
    for said in (as_text(report), html_report(report.outcomes)):
        assert "100 questions, compared on 60" in said
        assert "; on 60 of 100 questions): it is worse" in said
        assert "Taken by itself, vote got 70.0% right: 70 of all 100 that it finished." in said
        assert "strong failed in 40 of 100 discussions: the server refused" in said


def test_the_run_s_summary_says_the_same(outage):
    rows, _ = outage
    assert rows.summary.accuracy == Share(70, 100)
    assert rows.summary.beside["strong"] == (Share(54, 60), Share(42, 60), False)
    assert rows.summary.member_accuracy["ann"] == Share(42, 60)
    assert rows.summary.unanimous == Share(42, 60), "two members left agree more easily than three"
    assert "Compared 70.0% the panel, on the 60 questions that it and the members below all answered" in printed(rows)
    assert "Alone 90.0% strong\n" in printed(rows)


def test_every_export_says_which_questions_it_rests_on(outage, tmp_path):
    _, report = outage
    first = {}
    for path in write_report(report, tmp_path / "r.csv"):
        with path.open(newline="", encoding="utf-8-sig") as file:
            first[path.stem] = next(csv.DictReader(file))
    assert [first[name]["questions"] for name in ("r", "r-differences", "r-members")] == ["60"] * 3
    assert [first["r"][name] for name in ("verdicts", "member_failed", "declined", "calls")] == [
        "100",
        "40",
        "0",
        "3.0",
    ]
    assert first["r-failures"]["failed"] == "40"
    assert write_report(report, tmp_path / "r.tex")[0].read_text().count("On 60 of 100 questions.") == 4
    for path in write_report(report, tmp_path / "r.svg"):
        assert "On 60 of 100 questions." in ElementTree.parse(path).getroot().itertext()


def test_a_member_that_mostly_fails_is_compared_on_what_it_answered(store):
    rows, report = ran(store, strong_and_weak(lambda n: n % 50 >= 10), "vote", questions(100))
    assert [finding[:3] for finding in findings(report)] == [("member", "strong", -0.2), ("best of the rest", "ann", 0)]
    assert [c.difference.questions for c in report.sections[0].comparisons] == [20, 100]
    assert scores(report) == {"vote": 0.7, "ann": 0.7, "bob": 0.7}
    assert "its best member" not in as_text(report)
    assert "Apart 90.0% strong, against the panel's 70.0% on the 20 questions that both answered" in printed(rows)


def test_a_dead_member_leaves_the_others_their_questions(store):
    rows, report = ran(store, strong_and_weak(lambda n: True), "vote", questions(20))
    assert findings(report) == [("best of the rest", "ann", 0, "not shown")]
    assert "strong failed in 20 of 20 discussions" in as_text(report)
    assert rows.summary.member_accuracy == {"ann": Share(14, 20), "bob": Share(14, 20)}
    assert rows.summary.unanimous == Share(20, 20)


@pytest.mark.parametrize("budget", [1e6, 1e-9])
def test_a_run_in_which_nothing_was_answered_claims_nothing(store, budget):
    members = [member(name, lambda n: True, fails=lambda n: True) for name in "abc"]
    rows, report = ran(store, members, "vote", questions(5), budget)
    assert (rows.summary.accuracy.of, {row["correct"] for row in rows}) == (0, {None})
    assert (scores(report), findings(report)) == ({"vote": None}, [])
    assert "5 of 5 discussions" in html_report(report.outcomes)
    assert "no references" not in as_text(report)


def test_what_the_budget_left_unasked_dilutes_nothing(store):
    members = [member(name, lambda n, k=k: n % 3 != k, error=k + 100, price=(100, 100)) for k, name in enumerate("abc")]
    for each in members:
        each.parallel = 1
    rows, report = ran(store, members, "vote", questions(200), budget=3)
    done = [row for row in rows if row["status"] == "answered"]
    assert 10 < len(done) < 190
    assert rows.summary.accuracy == Share(len(done), len(done))
    assert f"leaving out {200 - len(done)} unfinished" in printed(rows)
    assert rows[-1]["correct"] is None
    [section], alone = report.sections, sum(int(row["id"][1:]) % 3 != 0 for row in done) / len(done)
    assert (scores(report)["vote"], scores(report)["a"]) == (1, pytest.approx(alone))
    assert rows.summary.member_accuracy["a"].value == pytest.approx(alone)
    assert section.comparisons[0].difference.value == pytest.approx(1 - section.baselines[0].score.value)
    assert section.mean(section.samples[0].own, "cost") == pytest.approx(sum(r["cost_usd"] for r in done) / len(done))
    assert table(report, "agreement")[0][1] == 1
    assert table(report, "arms")[0][2:6] == [200, 0, 0, 200 - len(done)]
    assert "vote: 100.0%" in charts(section)[0].draw(640).markup()


@pytest.mark.parametrize("answers_on", [1, 3])
def test_an_outage_in_some_repeats_is_no_loss_for_the_panel(store, answers_on):
    tries = Counter()

    def fails(n):
        tries[n] += 1
        return n % 2 and tries[n] != answers_on

    members = [
        member("strong", lambda n: n % 10 < 9, error=100, fails=fails),
        member("weak", lambda n: n % 10 < 4, error=200),
        member("good", lambda n: n % 10 < 9, error=300),
    ]
    report = analyse(grid(store, members, ["vote"], questions(20), repeats=3, concurrency=1))
    assert scores(report) == {"vote": 0.9, "strong": 0.9, "weak": 0.4, "good": 0.9}
    assert table(report, "agreement") == [["vote", 0.9, 0, 0, 0]]
    assert "20 of 60 discussions are left out, as a member failed in them" in as_text(report)
    assert "of all 60 that it finished" in as_text(report)


def test_one_arm_s_outage_is_no_win_for_another(store):
    def knows(n):
        return n % 4 > 0

    members = [member("first", knows, fails=lambda n: n % 20 >= 12), member("b", knows), member("c", knows)]
    report = analyse(grid(store, members, ["single", "vote"], questions(60)), baseline="single")
    assert findings(report) == [("baseline", "single", 0, "not shown")]
    assert [(row[1].value, row[-1]) for row in table(report, "arms")] == [(0.75, 36)] * 2
    assert [row[3].value for row in table(report, "factors")] == [0, 0]


def test_an_arm_with_few_answers_is_set_apart_and_still_compared(store):
    members = [member("first", lambda n: True, fails=lambda n: n % 4), *strong_and_weak(lambda n: False)[1:]]
    report = analyse(grid(store, members, ["single", "vote"], questions(40)), baseline="single")
    assert [(row[1] and row[1].value, row[-1]) for row in table(report, "arms")] == [(None, None), (0.7, 40)]
    assert report.sections[0].comparisons[0].difference.questions == 10
    assert "single (100.0% on its 10)" in as_text(report)


def test_the_same_spend_goes_to_the_member_that_is_best_on_the_same_questions(store):
    lucky = member("lucky", lambda n: n < 13, fails=lambda n: n >= 14)  # 13 of the 14 easiest
    members = [lucky, member("able", lambda n: n < 16), member("poor", lambda n: n < 5)]
    assert grid(store, members, ["vote"], questions(20), same_spend=["vote"]).arms[-1].members == ["able"]


def test_the_failures_of_a_member_s_samples_are_that_member_s(store):
    rows, report = ran(store, [member("m", lambda n: True, fails=lambda n: n < 2)], "self-consistency", questions(6))
    assert table(report, "failures") == [["self-consistency", "m", 2, 6, "the server refused"]]
    assert rows.summary.left_out == {"m": 2}


def test_a_verdict_that_the_judge_did_not_mark_is_left_out_for_every_arm(store):
    def mark(request):
        if "1003" in prompt_text(request.messages):
            raise ModelError("the server refused", "refused")
        return "Final answer: yes"

    members = [member("a", lambda n: n != 3), member("b", lambda n: True), member("c", lambda n: True)]
    judging = {"metrics": ["fine"], "rubrics": {"fine": "Is it fine?"}, "judge": Scripted("j", mark, (1, 1))}
    report = analyse(grid(store, members, ["single", "vote"], questions(6), **judging), metric="fine")
    assert [(row[1].value, row[-1]) for row in table(report, "arms")] == [(1, 5)] * 2
    assert "The judge gave no mark to 1 of 12" in as_text(report)


def test_few_references_are_said_to_be_few(store):
    data = [row if n < 10 else row | {"answer": None} for n, row in enumerate(questions(50))]
    rows, report = ran(store, strong_and_weak(lambda n: False), "vote", data)
    assert "50 questions, compared on 10" in as_text(report)
    assert "Only 10 of 50 questions have a reference" in as_text(report)
    assert "70.0% (7 of 10), leaving out 40 with no reference" in printed(rows)


def marking(change):
    @method
    async def marked(d):
        """A vote whose verdict is then changed."""
        return change(int(d.question.id[1:]), d.verdict(await d.open()))

    return marked


def test_declining_is_neither_wrong_nor_no_answer(store):
    wary = marking(lambda n, v: v if v.confidence == 1 else replace(v, status="abstained", answer=None))
    rows, report = ran(store, strong_and_weak(lambda n: False), wary, questions(20))
    assert table(report, "arms")[0][2:6] == [20, 0, 0, 6]
    assert set(scores(report).values()) == {1}
    assert "declined to answer 6 of 20 times" in as_text(report)
    assert rows.summary.beside["strong"] == (Share(14, 14), Share(14, 14), False)


def test_rows_picked_as_unsure_are_scored_apart(store):
    picked = marking(lambda n, v: replace(v, details={"picked_as": "unsure" if n >= 6 else "random"}))
    rows, report = ran(store, strong_and_weak(lambda n: False), picked, questions(10))
    assert (rows.summary.accuracy, rows.summary.unsure_accuracy) == (Share(6, 6), Share(1, 4))
    assert scores(report)["marked"] == 1
    assert "4 rows picked for review as unsure are left out. 1 of them were right." in as_text(report)
    with History(store) as history:  # as `show` and the page's Runs have it
        assert history.progress(rows.summary.run)[:3] == (10, 6, 6)


def test_a_planted_seat_is_no_member(store):
    members = [member(name, lambda n: n % 10 > 0) for name in "abc"]
    rows, report = ran(store, members, find_method("debate")(planted=True), questions(20))
    assert table(report, "agreement") == [["debate", 0.9, 0, 0.1, 0.1]]
    assert [row[4] for row in table(report, "rounds")][:2] == [0.9, 0.9]
    assert (list(rows.summary.member_accuracy), rows.summary.unanimous.value) == (list("abc"), 1)


@pytest.mark.parametrize("how", ["vote", "debate"])
def test_with_swap_members_and_panel_are_scored_alike(store, how):
    rows, report = judged(store, [judge(name, lambda n: n % 5 < 3) for name in "abc"], how)
    assert set(scores(report).values()) == {0.6}
    assert {gap for _, _, gap, _ in findings(report)} == {0}
    assert {share.value for share in rows.summary.member_accuracy.values()} == {rows.summary.accuracy.value} == {0.6}
    assert table(report, "agreement")[0][1:3] == [0.6, 0]
    assert table(report, "members")[0][2] == 2, "a member's calls are those of both orders"


def test_with_swap_a_failure_in_one_order_is_left_out_and_raises_no_confidence(store):
    flaky = judge("c", lambda n: True, fails=lambda n, is_swapped: is_swapped and n % 4 == 0)
    rows, report = judged(store, [judge("a", lambda n: True), judge("b", lambda n: True), flaky])
    assert [row["confidence"] for row in rows[:2]] == [5 / 6, 1]
    assert rows.summary.member_accuracy["c"] == Share(15, 15)
    assert (set(scores(report).values()), report.sections[0].shared.sum()) == ({1}, 15)


def test_a_failure_in_one_order_is_not_blamed_on_the_order(store):
    sees = judge("sees", lambda n: True, fails=lambda n, is_swapped: is_swapped and n < 4)
    rows, _ = judged(store, [sees, judge("blind", lambda n: False), judge("also", lambda n: True)])
    assert rows.summary.order_changed == Share(0, 16)


def test_members_that_a_cascade_seldom_asks_are_set_beside_the_panel_on_their_own_questions(store):
    cheap = [member("a", lambda n: n % 4 > 0), member("b", lambda n: True)]
    rows, _ = ran(store, [*cheap, member("dear", lambda n: n % 8, error=7, price=(9, 9))], "cascade", questions(16))
    assert rows.summary.beside["a"] == (Share(12, 16), Share(14, 16), False)
    assert rows.summary.beside["dear"] == (Share(2, 4), Share(2, 4), True)


@pytest.mark.parametrize("seed", range(12))
def test_summary_and_report_agree_under_any_outage(store, seed):
    dice = random.Random(seed)

    def some(share):
        return {n for n in range(40) if dice.random() < share}

    known, down = ({name: some(dice.choice(shares)) for name in "abcd"} for shares in ([0.5, 0.8], [0, 0.2, 0.3, 0.6]))
    members = [member(name, known[name].__contains__, fails=down[name].__contains__) for name in known]
    blank = some(0.2)
    data = [row | {"answer": None} if n in blank else row for n, row in enumerate(questions(40))]
    rows, report = ran(store, members, "vote", data)
    together = {name: pair for name, pair in rows.summary.beside.items() if not pair.apart}
    shared = {n for n, row in enumerate(rows) if row["status"] != "failed"} - blank
    shared = shared.difference(*(down[name] for name in together))
    wanted = {name: len(known[name] & shared) / len(shared) for name in together}
    wanted["vote"] = sum(rows[n]["correct"] for n in shared) / len(shared)
    assert scores(report) == pytest.approx(wanted)
    for name, pair in together.items():
        assert (pair.member.value, pair.panel.value, pair.panel.of) == (wanted[name], wanted["vote"], len(shared))


def test_no_side_may_cost_the_others_most_of_their_questions():
    answered = {frozenset("pab"): 30, frozenset("pa"): 30, frozenset("pc"): 40}
    assert comparable(answered, "p", "cbad") == {"p", "a", "b"}
    assert comparable({}, "p", "a") == set()
