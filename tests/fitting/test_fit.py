import random

import pytest
from fitting.simulated import case_of, cases, knows, mean, member, panel, team
from msgspec.structs import replace

import folkmoot as fm
from folkmoot.core import prompt_text
from folkmoot.fitting.policy import Step
from folkmoot.testing import Scripted

NEW = cases(5000, 500)


@pytest.fixture(scope="module")
def cheap():
    return panel(team()).fit(cases(0, 600))


@pytest.fixture(scope="module")
def best_rows(cheap):
    return cheap.for_goal("best").run(NEW)


@pytest.fixture(scope="module")
def alone():
    return panel(team()[-1], "single").run(NEW)


def test_cheap_matches_the_best_member_for_less_and_as_forecast(cheap, alone):
    rows, outlook = cheap.run(NEW), cheap.policy.outlook
    assert mean(rows, "correct") > mean(alone, "correct") - 0.02
    assert mean(rows, "cost_usd") < 0.4 * mean(alone, "cost_usd")
    assert outlook.accuracy.low < mean(rows, "correct")
    assert mean(rows, "cost_usd") == pytest.approx(outlook.cost.value, rel=0.25)
    assert not rows.summary.drift


def test_best_beats_the_best_member_and_is_calibrated(cheap, best_rows, alone):
    forecast = cheap.for_goal("best").policy.outlook.accuracy
    assert forecast.low < mean(best_rows, "correct") < forecast.high
    assert mean(best_rows, "correct") > mean(alone, "correct") + 0.02
    ranked = sorted(best_rows, key=lambda row: row["confidence"])
    for part in (ranked[:100], ranked[100:]):
        assert mean(part, "confidence") == pytest.approx(mean(part, "correct"), abs=0.1)
    assert mean(ranked[:100], "correct") < 0.8 < mean(ranked[100:], "correct")


def test_a_run_does_just_what_fitting_simulated(cheap):
    for fitted in (cheap, cheap.for_goal("best")):
        assert mean(fitted.run(cases(0, 600)), "calls") == pytest.approx(sum(fitted.policy.outlook.asked), abs=0.01)


def test_a_cost_is_kept_or_said_to_be_out_of_reach(cheap):
    goal = cheap.policy.outlook.cost.value * 2
    assert mean(cheap.for_goal(goal).run(NEW), "cost_usd") < 1.15 * goal
    assert "Nothing is as cheap" in cheap.for_goal(1e-12).policy.notes[-1]


def test_max_error_holds_and_counts_what_it_declines(cheap):
    best = cheap.for_goal("best")
    rows = panel(best.members, best.method, max_error=0.05).run(NEW)
    answered = [row for row in rows if row["status"] == "answered"]
    assert 250 < len(answered) < 500 and mean(answered, "correct") >= 0.95
    assert {(row["status"], row["answer"]) for row in rows if row not in answered} == {("abstained", None)}
    assert rows.summary.declined.count == 500 - len(answered)
    with pytest.raises(fm.InputError, match="all would be declined"):
        panel(best.members, best.method, max_error=0.0001).run(NEW)


def test_fitting_questions_that_return_as_unsure_stay_in_the_forecast():
    known = cases(0, 100)
    unsure = [row | {"picked_as": "unsure"} for row in known[:30] + cases(100, 20)]
    unchecked = cases(100, 20, references=False)
    assert panel(team()).fit(known + unchecked, also=[unsure]).policy.outlook.questions == 100


def test_harder_questions_are_reported_as_drift(cheap):
    assert "Fit again" in cheap.run(cases(100_000, 150)).summary.drift


def test_the_worst_case_forecast_counts_every_step(cheap):
    best = cheap.for_goal("best")
    assert best.forecast_run(NEW).worst.calls == 4 * len(NEW)


def test_one_model_that_nothing_beats_answers_alone_and_has_a_spare():
    star = member("star", 9)
    fitted = panel([member("x", -1, 2), star, member("y", 0, 3)]).fit(cases(0, 150))
    assert "No panel beats star" in fitted.policy.notes[-1]
    assert mean(fitted.run(NEW[:30]), "calls") == 1
    star._reply = down
    verdict = fitted.ask("Case 7?", answer_type="number")
    assert verdict.status == "answered" and list(verdict.failures) == ["star"] and verdict.confidence < 0.9


def down(request):
    raise fm.ModelError("gone", "fatal")


def test_a_dead_or_unpriced_candidate_does_not_stop_fitting():
    fitted = panel([*team()[:2], member("unpriced", 2, None), Scripted("dead", down)]).fit(cases(0, 100))
    assert "dead" not in fitted.policy.members and fitted.policy.outlook.unit == "tokens"
    assert "left out" in " ".join(fitted.policy.notes)


def test_copies_of_one_member_do_not_outvote_independent_ones():
    members = [*(member(f"copy{n}", 0.8, like="one") for n in range(4)), *(member(name, 1.2) for name in "pqr")]
    rows = panel(members).fit(cases(0, 300), goal="best").run(NEW[:300])
    assert mean(rows, "correct") > mean(panel(members, "vote").run(NEW[:300]), "correct") + 0.08


def test_with_no_references_it_beats_a_vote_and_claims_no_accuracy():
    members = [member("good", 3), member("fine", 2.5), *(member(name, -1.2) for name in "uvwxy")]
    fitted = panel(members).fit(cases(0, 300, references=False))
    assert fitted.policy.outlook.accuracy is None
    assert fitted.ask("Case 3?", answer_type="number").confidence_kind == "estimated"
    assert mean(fitted.run(NEW[:300]), "correct") > mean(panel(members, "vote").run(NEW[:300]), "correct") + 0.03
    with pytest.raises(fm.InputError, match="references"):
        panel(fitted.members, fitted.method, max_error=0.1).run(NEW)


def test_each_field_and_label_gets_its_own_expert_and_confidence():
    def expert(name, on_number, on_tags):
        def reply(request):
            case = case_of(request)
            tags = ["red", "blue"][(case + (not knows(f"{name} tags", on_tags, case))) % 2]
            number = case if knows(name, on_number, case) else -1 - len(name)
            return f'{{"number": {number}, "tags": ["{tags}"]}}'

        return Scripted(name, reply, (1, 1))

    rows = [{"question": f"Case {n}?", "number": n, "tags": ["red", "blue"][n % 2]} for n in range(350)]
    fields = [fm.core.Field(name="number", answer_type="number")]
    fields.append(fm.core.Field(name="tags", answer_type="labels", choices=("red", "blue"), named=True))
    fitted = panel([expert("n", 6, 0), expert("tt", 0, 2), expert("xxx", -1, 0)]).fit(
        rows[:200], fields=fields, goal="best"
    )
    table = fitted.run(rows[200:], fields=fields)
    for name, least in (("number", 0.97), ("tags", 0.72)):
        accuracy = table.summary.field_accuracy[name].value
        assert accuracy > least and mean(table, f"{name}_confidence") == pytest.approx(accuracy, abs=0.09)
    with pytest.raises(fm.InputError, match="other fields"):
        fitted.ask("Case 1?")


def test_a_router_sends_each_topic_to_its_specialist():
    def specialist(topic):
        return Scripted(topic, lambda r: f"Final answer: {case_of(r) * (topic in prompt_text(r.messages))}", (1, 1))

    rows = [
        {"question": f"Case {n} of {random.Random(n).choice(['tort', 'optics'])}?", "answer": n} for n in range(1, 200)
    ]
    table = (
        panel([specialist("tort"), specialist("optics")]).fit(rows[:120], method="router", goal="best").run(rows[120:])
    )
    assert mean(table, "correct") == mean(table, "calls") == 1


@pytest.mark.parametrize("helps", [True, False])
def test_a_discussion_is_the_last_step_only_if_it_helps(helps):
    def talker(name):
        first = member(name, 0.5)._reply
        return Scripted(name, lambda r: f"Final answer: {case_of(r) * helps}" if _hears(r) else first(r), (1, 1))

    fitted = panel([talker(name) for name in "abc"]).fit(cases(1, 150), goal="best", method="debate")
    assert (fitted.policy.talks is not None) == helps
    assert (mean(fitted.run(NEW[:100]), "correct") > 0.9) == helps


def _hears(request):
    return prompt_text(request.messages).count("Final answer") > 2


def test_one_model_is_sampled_until_the_leader_is_safe():
    model = member("only", 0.8)
    full = panel([model] * 40, "vote").run(NEW[:100])
    early = panel(model, "adaptive").run(NEW[:100])
    assert mean(early, "calls") < 12 and mean(early, "correct") >= mean(full, "correct") - 0.06
    fitted = panel(model).fit(cases(0, 200)).run(NEW[:100])
    assert 2 <= mean(fitted, "calls") < 7
    assert mean(fitted, "correct") > mean(panel(model, "single").run(NEW[:100]), "correct") + 0.08


def test_fitting_shares_its_calls_with_other_methods(tmp_path):
    members = team()
    panel(members, "vote", store=tmp_path / "store.db").run(cases(0, 60))
    panel(members, store=tmp_path / "store.db").fit(cases(0, 60))
    assert [len(model.requests) for model in members] == [60] * 4


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (cases(0, 20), {}, "needs 50.*add 30"),
        (cases(0, 20) * 5, {}, "20 distinct"),
        (cases(0, 60), {"goal": "fast"}, "Give cheap, best"),
        (cases(0, 60), {"goal": -1}, "Give cheap, best"),
        (cases(0, 60), {"out": "panel.toml"}, "JSON"),
        (cases(0, 60), {"samples": 3}, "one model"),
        (cases(0, 60, references=False), {"method": "debate"}, "needs references"),
    ],
)
def test_bad_input_is_refused_before_any_call(data, options, message):
    members = team()
    with pytest.raises(fm.InputError, match=message):
        panel(members).fit(data, **options)
    assert not any(model.requests for model in members)


def test_fitting_needs_consent_and_keeps_to_a_budget():
    members = team()
    with pytest.raises(fm.InputError, match="--budget"):
        panel(members, budget=None).fit(cases(0, 100))
    with pytest.raises(fm.FolkmootError, match="budget ran out"):
        panel(members, budget=0.01).fit(cases(0, 100))
    assert not members[-1].requests


def test_the_worst_case_goes_past_a_first_member_that_is_nearly_always_trusted():
    fitted = panel([member("first", 3.5), member("second", 3.5, 2)]).fit(cases(0, 100))
    steps = [Step([0], 0.01), Step([1])]
    policy = replace(fitted.for_goal("best").policy, steps=steps, spares=[])
    assert (
        panel([member(name, 1) for name in policy.members], fitted.method(policy=policy))
        .forecast_run(NEW[:1])
        .worst.calls
        == 2
    )


def test_it_learns_that_an_answer_found_in_the_question_is_right():
    def telling(rows):
        return [row | {"question": f"Case {row['answer']}?"} for row in rows]

    plain = panel(team()[:3]).fit(cases(0, 300), goal="best").run(NEW)
    told = panel(team()[:3]).fit(telling(cases(0, 300)), goal="best").run(telling(NEW))
    assert mean(told, "correct") > mean(plain, "correct") + 0.03


def test_with_no_references_unreadable_members_vouch_for_nobody():
    members = [member("a", 1), *(Scripted(name, "Hard to say.", (1, 1)) for name in "bc")]
    with pytest.raises(fm.FolkmootError, match="no readable answer"):
        panel(members).fit(cases(0, 60, references=False), answer_type="number")
