"""What --max-error, a forecast and a review file may claim."""

import json
import logging
import random
from pathlib import Path

import pytest
from fitting.simulated import case_of, cases, mean, member, panel, team
from fitting.test_command import read, write
from fitting.test_fit import down
from msgspec.structs import replace

import folkmoot as fm
from folkmoot.cli.fit_summary import describe_panel
from folkmoot.fitting.policy import Step, Talks
from folkmoot.fitting.review import Review
from folkmoot.panel import Summary
from folkmoot.testing import Scripted

ASKING = {"question": "Case 0{n}?", "instruction": "Be exact.", "context": "Some rules.", "answer_type": "number"}
KNOWN, NEW = ([{"n": n, "answer": n} for n in numbers] for numbers in (range(400), range(5000, 5040)))
LABELS = ["billing", "delivery", "legal"]


@pytest.fixture(scope="module")
def best():
    return panel(team()).fit(KNOWN, goal="best", **ASKING)


def guarded(fitted, members=None, **settings):
    return panel(members or fitted.members, fitted.method, max_error=0.1, **settings)


def test_asked_as_in_fitting_the_assurance_stands(best, caplog):
    with caplog.at_level(logging.INFO, "folkmoot"):
        summary = guarded(best).run(NEW, **ASKING).summary
    assert "95% assurance" in caplog.text and not summary.unassured and not summary.notes
    assert "Be exact" not in " ".join(best.policy.notes)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"instruction": "Guess."}, "the instruction"),
        ({"instruction": ""}, "the instruction"),
        ({"brief": True}, "--brief"),
        ({"question": "Is Case 0{n} odd?"}, "the --question template"),
        ({"context": "Other rules."}, "the shared --context"),
        ({"persona": "You are hasty."}, "a member's persona or request fields"),
        ({"params": {"max_tokens": 50}}, "a member's persona or request fields"),
    ],
)
def test_asked_otherwise_it_is_withdrawn(best, caplog, change, named):
    of_member = change.keys() <= {"persona", "params"}
    members = [replace(each, **change) for each in best.members] if of_member else None
    with caplog.at_level(logging.INFO, "folkmoot"):
        summary = guarded(best, members).run(NEW, **ASKING | ({} if of_member else change)).summary
    assert "95% assurance" not in caplog.text and "no error rate is assured" in caplog.text
    assert summary.unassured == f"Not as in fitting: {named}."
    assert [count for note, count in summary.notes.items() if "not calibrated" in note] == [len(NEW)]


def test_one_question_is_calibrated_only_if_asked_as_in_fitting(best):
    assert best.ask("Case 07?", answer_type="number", instruction="Be exact.").confidence_kind == "calibrated"
    assert best.ask("Case 07?", answer_type="number").confidence_kind == "estimated"


def test_a_panel_from_the_first_release_decides_as_it_did(caplog):
    """Both files were written by that release, on the members of `team`."""
    folder = Path(__file__).parent / "first_release"
    saved, members = fm.Panel.load(folder / "panel.json"), team()
    with caplog.at_level(logging.INFO, "folkmoot"):
        rows = panel(members, saved.method, max_error=0.1).run(cases(5000, 40))
    assert [[row["answer"], row["confidence"]] for row in rows] == json.loads((folder / "answers.json").read_text())
    assert "does not say how members were asked" in caplog.text and "95% assurance" not in caplog.text


@pytest.mark.parametrize("seat", range(4))
def test_a_failure_leaves_no_more_confidence_than_dissent_would(best, seat):
    together = replace(best.policy, steps=[Step([0, 1, 2, 3])])

    def ask(reply):
        members = [
            Scripted(name, reply if at == seat else "Final answer: 7") for at, name in enumerate(together.members)
        ]
        asking = {"answer_type": "number", "instruction": "Be exact."}
        return panel(members, best.method(policy=together), quorum=1).ask("Case 07?", **asking)

    failed, dissented = ask(down), ask("Final answer: 8")
    assert failed.answer == dissented.answer == "7" and failed.confidence <= dissented.confidence + 0.01
    assert failed.confidence_kind == "estimated" and "counts against the answer" in failed.notes[0]


def test_talk_with_a_member_down_does_not_borrow_the_confidence_of_talk_with_all():
    fitted = panel([member(name, 0.5) for name in "abc"]).fit(cases(0, 100), goal="best")
    policy = replace(fitted.policy, talks=Talks("vote", below=0.8, accuracy=0.99, share=0.3))
    members = [Scripted("a", "Final answer: 1"), Scripted("b", "Final answer: 2"), Scripted("c", down)]
    assert panel(members, fitted.method(policy=policy), quorum=1).ask("Case 1?", answer_type="number").confidence < 0.7


def test_an_outage_in_fitting_is_not_shown_as_a_gain_over_the_best_member():
    star = member("star", 9)

    def flaky(request):
        if case_of(request) % 4 == 0:
            raise fm.ModelError("too long", "refused")
        return star._reply(request)

    outlook = panel([Scripted("star", flaky, (1, 1)), *team()[:3]]).fit(cases(0, 200), goal="best").policy.outlook
    assert (outlook.singles[0].name, outlook.singles[0].accuracy) == ("star", 1) and outlook.gain.value <= 0


def test_labels_that_the_bar_shuts_out_are_named():
    def labeller(name):
        def reply(request):
            case = case_of(request)
            guessed = random.Random(f"{name} {case}").random() < 0.9
            # All are sure of billing. The other two they can hardly tell apart.
            label = random.Random(f"{case} {name}").choice(LABELS[1:]) if case % 4 < 2 and guessed else truth(case)
            return f"Final answer: {label}"

        return Scripted(name, reply, (1, 1))

    def truth(case):
        return ["delivery", "legal", "billing", "billing"][case % 4]

    rows = [{"question": f"Case {n}?", "answer": truth(n)} for n in range(500)]
    choices = dict.fromkeys(LABELS, "")
    fitted = panel([labeller(name) for name in "abc"]).fit(rows[:400], goal="best", choices=choices)
    said = describe_panel(fitted, Summary("", fm.core.Form(), 0))
    (line,) = (line for line in said.splitlines() if "at 0.02: " in line)
    assert "delivery (never, 100 due)" in line and "legal (never, 100 due)" in line and "billing" not in line
    strict = panel(fitted.members, fitted.method, max_error=0.02)
    named = strict.run(rows[400:], choices=choices).summary.seldom_given
    assert "delivery (never, 25 due)" in named and "legal (never, 25 due)" in named and "billing" not in named
    unscored = strict.run([{"question": row["question"]} for row in rows[400:]], choices=choices).summary.seldom_given
    assert "legal (never" in unscored and "delivery (never" in unscored and "billing" not in unscored


@pytest.mark.parametrize("method", [None, "router"])
@pytest.mark.parametrize("padding", [0, 2000])
def test_consent_the_dry_run_and_the_bill_agree(method, padding):
    fitted = panel([member(name, 1.4, 3000 * n) for n, name in enumerate("abc", 1)]).fit(cases(0, 300), method=method)
    new = [row | {"question": row["question"] + " Go on." * padding} for row in cases(5000, 200)]
    asked = []
    fitted = fitted.replace(budget=None, confirm=lambda forecast: asked.append(forecast.likely) or True)
    dry, rows = fitted.forecast_run(new), fitted.run(new)
    assert asked == [dry.likely] and "as often as in fitting" in dry.assumptions
    assert dry.likely.cost_usd == pytest.approx(rows.summary.usage.cost_usd, rel=0.15)
    assert dry.likely.calls == pytest.approx(rows.summary.usage.calls, rel=0.15)


def test_new_prices_reach_the_forecast(best):
    dearer = panel([member(model.name, 1, 100 * model.price.input) for model in team()], best.method)
    assert dearer.forecast_run(NEW, **ASKING).likely.cost_usd > 90 * best.forecast_run(NEW, **ASKING).likely.cost_usd


@pytest.mark.parametrize(("brief", "tokens"), [(True, 16), (False, 400)])
def test_a_forecast_states_the_reply_length_that_it_assumes(brief, tokens):
    forecast = panel(team(), "vote").forecast_run(cases(0, 5), brief=brief)
    assert f"replies of {tokens} tokens" in forecast.assumptions and forecast.likely.output_tokens == 20 * tokens


def test_a_review_file_is_scored_on_its_random_rows_and_shows_no_drift(tmp_path, caplog):
    fitted, file = panel(team()).fit(cases(0, 400)), tmp_path / "check.csv"
    fitted.run(cases(1000, 600, references=False), answer_type="number", review=file)
    fitted.run(file)
    assert "No answer in check.csv was corrected" in caplog.text
    write(file, [row | {"answer": int(row["question"][5:-1])} for row in read(file)])
    rows = fitted.run(file)
    drawn, unsure = ([row for row in rows if row["picked_as"] == kind] for kind in ("random", "unsure"))
    assert (rows.summary.accuracy.of, rows.summary.accuracy.value) == (100, mean(drawn, "correct"))
    assert rows.summary.unsure_accuracy.value == mean(unsure, "correct") < mean(drawn, "correct") - 0.05
    assert not rows.summary.drift


def test_a_run_with_a_review_resumes_and_leaves_corrections_where_they_are(tmp_path):
    review, new = Review(tmp_path / "check.csv", 20, 20), cases(0, 60)
    members = [member(name, 1, 1000) for name in "abc"]

    def run(**settings):
        return panel(members, "vote", store=tmp_path / "store.db", concurrency=1, **settings).run(new, review=review)

    assert run(budget=0.001).summary.unfinished
    assert not run().summary.unfinished and len(read(review.file)) == 40
    whole = review.file.read_bytes()
    assert run(budget=0.001, seed=1).summary.unfinished and review.file.read_bytes() == whole
    write(review.file, [row | {"answer": "corrected"} for row in read(review.file)])
    corrected = review.file.read_bytes()
    run(), run()
    assert review.file.read_bytes() == corrected and (tmp_path / "check-2.csv").read_bytes() == whole
    assert sorted(path.name for path in tmp_path.glob("check*")) == ["check-2.csv", "check.csv"]
