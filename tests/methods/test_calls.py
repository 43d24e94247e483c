"""What every method costs, and that it copes with every kind of member and answer."""

import pytest
from methods.scripts import ask, dead, member, members, stubborn

import folkmoot as fm
from folkmoot.testing import StandIn

JUDGE, HIERARCHY = fm.gossip(variant="judge"), fm.gossip(variant="hierarchy")
WORST = [
    (fm.single, lambda n: 1),
    (fm.vote, lambda n: n),
    (fm.cascade, lambda n: n),
    (fm.debate, lambda n: n * (1 + 2)),
    (fm.debate(planted=True), lambda n: n * (1 + 2) + 2),
    (fm.debate(moderator="chair"), lambda n: n + 2 * n * 2),
    (fm.debate(moderator="dissenter"), lambda n: n * (1 + 2)),
    (fm.exchange, lambda n: n * (1 + 5)),
    (fm.exchange(topology="debate", rounds=2), lambda n: n * (1 + 2)),
    (fm.brainstorm, lambda n: n * (1 + 5)),
    (fm.brainstorm(elaborate=True), lambda n: n + 2 * n * 5),
    (fm.gossip, lambda n: n * (1 + 3)),
    (JUDGE, lambda n: n + 3 + (3 - 1) * (n - 1)),
    (HIERARCHY, lambda n: n + 3 * {3: 3, 4: 4 + 2, 10: 10 + 4 + 2}[n]),
    (fm.roundtable, lambda n: n + 2 * n * 2 + 1),
    (fm.mixture, lambda n: 2 * n + 1),
    (fm.mixture(layers=3), lambda n: 3 * n + 1),
    (fm.self_refine, lambda n: 1 + 2 * 3),
]
METHODS = [method for method, _ in WORST] + [fm.self_consistency]
TALKING = [fm.debate, fm.exchange, fm.brainstorm, fm.gossip, JUDGE, HIERARCHY, fm.roundtable, fm.mixture]
ESSAYS = [f"{word} " * 20 for word in ("red", "green", "blue")]


@pytest.mark.parametrize("n", [3, 4, 10])
@pytest.mark.parametrize(("method", "formula"), WORST, ids=lambda v: str(v).partition(" at 0x")[0])
def test_members_who_never_agree_cost_the_formula_and_the_forecast(method, formula, n):
    forecast = fm.Panel(stubborn(n), method).forecast_ask("What is 9 + 9?", answer_type="number")
    assert ask(stubborn(n), method).calls == forecast.worst.calls == formula(n)


@pytest.mark.parametrize(
    "method", [m for m in TALKING if m is not fm.mixture], ids=lambda v: str(v).partition(" at 0x")[0]
)
def test_members_who_agree_at_once_answer_once(method):
    verdict = ask(members(18, "18.0", 18), method(persona="expert"))
    assert (verdict.calls, verdict.answer, verdict.stop, verdict.confidence) == (3, "18", "unanimous", 1)


@pytest.mark.parametrize(
    ("method", "calls"), [(fm.debate, 6), (fm.exchange, 6), (fm.brainstorm, 6), (fm.gossip, 6), (fm.roundtable, 9)]
)
def test_talk_ends_with_the_round_in_which_they_come_to_agree(method, calls):
    verdict = ask(members(18, [20, 18], [19, 18]), method)
    assert (verdict.calls, verdict.answer, verdict.rounds) == (calls, "18", 1)


def test_methods_share_round_0_through_the_store(tmp_path):
    models = stubborn(3)
    for method in [*TALKING, fm.vote, fm.single, fm.cascade, fm.self_refine]:
        fm.Panel(models, method, store=tmp_path / "s.db", seed=0).ask("What is 9 + 9?", answer_type="number")
    assert [sum(r.messages == m.requests[0].messages for r in m.requests) for m in models] == [1, 1, 1]


@pytest.mark.parametrize("method", METHODS, ids=lambda v: str(v).partition(" at 0x")[0])
def test_unreadable_members_give_no_answer(method):
    verdict = ask(members(None, None, None), method)
    assert (verdict.status, verdict.answer) == ("no_answer", None)


@pytest.mark.parametrize("method", [*TALKING, fm.vote, fm.cascade], ids=lambda v: str(v).partition(" at 0x")[0])
def test_a_dead_member_is_left_out(method):
    verdict = ask([dead(), *members(18, 18, [20, 18])], method)
    assert (verdict.answer, list(verdict.failures)) == ("18", ["dead"])


@pytest.mark.parametrize("moderator", [None, "chair"])
@pytest.mark.parametrize("method", TALKING, ids=lambda v: str(v).partition(" at 0x")[0])
def test_a_member_that_dies_during_the_talk_is_left_out(method, moderator):
    def once(request):
        if len(frail.requests) > 1:
            raise fm.ModelError("Out of credit.", "fatal")
        return "Final answer: 7"

    frail = fm.testing.Scripted("frail", once)
    verdict = ask([frail, *stubborn(3)], method(moderator=moderator))
    assert verdict.status == "answered" and list(verdict.failures) == ["frail"]
    assert verdict.answer != "7" and ("7", ["frail"]) in [(lost.answer, lost.members) for lost in verdict.dissent]


@pytest.mark.parametrize("n", [1, 2])
@pytest.mark.parametrize("method", METHODS, ids=lambda v: str(v).partition(" at 0x")[0])
def test_one_or_two_members_work_or_are_refused_before_any_call(method, n):
    models = stubborn(n)
    if method is JUDGE:
        with pytest.raises(fm.InputError, match="3 members or more"):
            ask(models, method)
        assert not any(model.requests for model in models)
    else:
        assert ask(models, method).answer == ("101" if method is fm.cascade and n == 2 else "100")


@pytest.mark.parametrize("method", METHODS, ids=lambda v: str(v).partition(" at 0x")[0])
def test_long_text_gets_an_answer_within_the_forecast(method):
    verdict = ask(members(*ESSAYS), method, answer_type="text")
    assert verdict.answer in [essay.strip() for essay in ESSAYS]
    assert verdict.calls <= fm.Panel(members(*ESSAYS), method).forecast_ask("Why?").worst.calls


def test_debate_on_long_text_is_one_revision_and_a_ballot():
    verdict = ask(members(*ESSAYS), fm.debate, answer_type="text")
    assert (verdict.calls, verdict.rounds, verdict.confidence_kind) == (9, 1, "votes")


@pytest.mark.parametrize("method", METHODS, ids=lambda v: str(v).partition(" at 0x")[0])
def test_labels_and_fields(method):
    labelled = members("red, blue", "blue, red", ["red", "red, blue"])
    assert ask(labelled, method, answer_type="labels", choices=["red", "green", "blue"]).answer == ["red", "blue"]
    filled = members("age = 3; pet = cat", "age = 3; pet = cat", ["age = 3; pet = dog", "age = 3; pet = cat"])
    assert ask(filled, method, fields={"age": "number", "pet": "text"}).answer == {"age": "3", "pet": "cat"}


@pytest.mark.parametrize(
    "method", [m for m in METHODS if "planted" not in m.chosen], ids=lambda v: str(v).partition(" at 0x")[0]
)
def test_replayed_members_answer_once(method, tmp_path):
    (tmp_path / "replies").mkdir()
    for name, answer in (("a", 18), ("b", 20), ("c", 18)):
        (tmp_path / f"replies/{name}.jsonl").write_text(f'{{"id": "1", "text": "Final answer: {answer}"}}')
    question = fm.Question("What is 9 + 9?", id="1", answer_type="number")
    verdict = fm.Panel(f"replay/*@{tmp_path}", method, store=":memory:").ask(question)
    assert verdict.answer == "18" and verdict.calls <= 3
    mixed = fm.Panel([f"replay/*@{tmp_path}", member("live", 18)], method, store=":memory:").ask(question)
    assert mixed.answer == "18"
    assert all(reply.step == "opening" for reply in mixed.transcript if reply.member != "live")


@pytest.mark.parametrize("method", TALKING, ids=lambda v: str(v).partition(" at 0x")[0])
def test_every_part_at_once_over_the_wire(method):
    parts = {"topology": "relay", "style": "rebut", "stop": "stuck", "decision": "ranked_voting", "persona": "pupils"}
    with StandIn(agree=0) as server:
        models = [f"{name}@{server.url}" for name in "abcd"]
        panel = fm.Panel(models, method(**parts, moderator="chair", planted=True), store=":memory:", seed=0)
        verdict = panel.ask("What is 9 + 9?", answer_type="number")
    assert verdict.status == "answered" and not verdict.failures and "planted" in verdict.details


def test_an_option_that_means_nothing_to_a_method_is_an_error_that_lists_its_own():
    with pytest.raises(fm.InputError, match="Choose from: rounds, style, stop, persona"):
        fm.self_refine(topology="relay")
    with pytest.raises(fm.InputError, match="Choose from: layers, topology"):
        fm.mixture(rounds=2)
    with pytest.raises(fm.InputError, match="Did you mean 'relay'"):
        fm.debate(topology="rely")
