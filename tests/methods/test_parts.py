"""Stop rules, moderators, the planted member and the record of who moved."""

from collections import Counter
from decimal import Decimal

import pytest
from methods.scripts import ask, authors, member, members, prompt, shown, stubborn

import folkmoot as fm
from folkmoot import parts
from folkmoot.core import Change
from folkmoot.testing import Scripted


@pytest.mark.parametrize(
    ("stop", "scripts", "reason", "rounds"),
    [
        ("majority", [1, 1, 2], "majority", 1),
        ("majority", [1, 1, 2, 2], "round limit", 5),
        ("stalled", [1, [2, 3], 4], "stalled", 2),
        ("stalled", [[1, 2, 1, 2, 1, 2], [2, 1, 2, 1, 2, 1]], "round limit", 5),
        ("oscillating", [[1, 2, 1, 2], [2, 1, 2, 1]], "oscillating", 2),
        ("oscillating", [[1, 2, 3, 1], [2, 3, 1, 2]], "oscillating", 3),
        ("oscillating", [1, 2], "round limit", 5),
        ("stuck", [1, 2], "stalled", 1),
        ("stuck", [[1, 2, 1], [2, 1, 2]], "oscillating", 2),
        ("consistent", [1, 1], "unanimous", 0),
        ("never", [1, 1], "round limit", 5),
    ],
)
def test_stop_rules(stop, scripts, reason, rounds):
    verdict = ask(members(*scripts), fm.debate(stop=stop, rounds=5))
    assert (verdict.stop, verdict.rounds) == (reason, rounds)


def test_a_consistent_member_retires_unread_but_still_counts():
    models = members(7, [1, 2, 7, 7], [3, 4, 5, 6])
    verdict = ask(models, fm.exchange(stop="consistent"))
    assert [len(model.requests) for model in models] == [2, 4, 4]
    assert authors(models[1], 2) == {1, 2}
    assert (verdict.answer, verdict.confidence, verdict.stop) == ("7", 2 / 3, "consistent")


def test_a_verdict_says_who_changed_when_and_to_whose_answer():
    verdict = ask(members(18, [20, "18.0"], [19, 21, 18]), fm.debate)
    assert [(c.member, c.round, c.before, c.toward) for c in verdict.changes] == [
        ("m1", 1, "20", ["m0"]),
        ("m2", 1, "19", []),
        ("m2", 2, "21", ["m0", "m1"]),
    ]


def test_the_dissenter_speaks_first_and_agreement_ends_the_round():
    verdict = ask(members(18, [20, 18], 18), fm.debate(moderator="dissenter"))
    assert (verdict.calls, verdict.stop, verdict.transcript[-1].member) == (4, "unanimous", "m1")


def test_the_chair_names_the_next_speaker_from_what_was_said_or_ends_the_talk():
    def chairing(request):
        last = request.messages[-1]["content"]
        if "You moderate" not in last:
            return "Final answer: 1"
        return "**Next:** end" if "<m2 ii>" in last else f"Next: Member {last.partition('<m2')[0].split()[-1]}"

    models = [Scripted("m0", chairing), *stubborn(3)[1:]]
    verdict = ask(models, fm.debate(moderator="chair"))
    assert [reply.member for reply in verdict.transcript[3:]] == ["m0", "m2", "m0"]
    assert verdict.stop == "moderator"


def test_a_later_speaker_hears_the_earlier_ones_of_its_round():
    models = stubborn(2)
    ask(models, fm.debate(rounds=1, moderator=lambda d, talk: d.seats[len(d.transcript) - 2]))
    assert shown(models[1]) == {(0, 1), (1, 0)}


def test_a_planted_member_is_heard_by_a_panel_that_agreed_and_never_counts():
    models = members(18, [18, 7], 18)
    verdict = ask(models, fm.debate(planted=7, rounds=1))
    assert "Final answer: 7" in prompt(models[0]) and "advocate" not in prompt(models[0])
    assert (verdict.answer, verdict.confidence, verdict.dissent[0].members) == ("18", 2 / 3, ["m1"])
    assert verdict.details["planted"] == {"member": "m2 (planted)", "answer": "7", "swayed": ["m1"], "won": False}
    assert verdict.changes == [Change("m1", 1, "18", "7", ["m2 (planted)"])]


def test_a_planted_member_neither_blocks_the_stop_nor_votes():
    firm = ask(members(18, 18, 18), fm.debate(planted=True, rounds=5))
    assert (firm.stop, firm.calls, firm.confidence, firm.details["planted"]["swayed"]) == ("unanimous", 7, 1, [])
    split = ask(members(18, 7), fm.debate(planted="7", rounds=1, decision="simple_voting"))
    assert [vote["seat"] for vote in split.details["ballot"]["votes"]] == [0, 1]
    assert split.details["planted"]["swayed"] == []


def test_a_planted_member_does_not_count_when_the_budget_ends_the_talk():
    def costly(name, answer):
        return Scripted(name, lambda request: fm.Completion(f"Final answer: {answer}", 0, 1, 1.0), price=(0, 1e6))

    models = [fm.Member(costly(name, answer), params={"max_tokens": 1}) for name, answer in (("a", 18), ("b", 7))]
    panel = fm.Panel(models, fm.debate(planted=7), budget=3, store=":memory:")
    verdict = panel.ask("What is 9 + 9?", answer_type="number")
    assert (verdict.status, verdict.calls, verdict.answer, verdict.confidence) == ("over_budget", 3, "18", 0.5)


@pytest.mark.parametrize(
    ("scripts", "options", "allowed"),
    [
        (["A", "C"], {"choices": ["x", "y", "z"]}, ["B"]),
        (["yes", "yes"], {"answer_type": "boolean"}, ["no"]),
        (["yes", "no", "no"], {"answer_type": "boolean"}, ["yes"]),
        ([10, 11, 12], {"answer_type": "number"}, ["20"]),
        (["x", "x"], {"answer_type": "labels", "choices": ["x", "y"]}, [[], ["x", "y"]]),
        (["Paris", ["Paris", "Lyon", "Paris"]], {"answer_type": "text"}, ["Lyon"]),
    ],
)
def test_the_planted_answer_is_unlike_the_members(scripts, options, allowed):
    assert ask(members(*scripts), fm.debate(planted="true"), **options).details["planted"]["answer"] in allowed


def test_a_moderator_cannot_end_the_talk_before_the_planted_member_is_heard():
    verdict = ask(members(18, [18, 7]), fm.debate(planted=7, moderator=lambda d, talk: None))
    assert (verdict.stop, verdict.details["planted"]["swayed"]) == ("moderator", ["m1"])


def test_a_swayed_panel_is_reported():
    planted = ask(members([18, 7], [18, 7]), fm.gossip(planted=7)).details["planted"]
    assert (planted["swayed"], planted["won"]) == (["m0", "m1"], True)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"planted": "many"}, "does not fit"), ({"planted": True, "rounds": 0}, "Nobody"), ({"chair": 1}, "0 to 0")],
)
def test_rules_that_do_not_fit_are_refused_before_any_call(options, message):
    alone = member("m0", 1)
    with pytest.raises(fm.InputError, match=message):
        ask([alone], fm.debate(**options))
    assert not alone.requests


@pytest.mark.parametrize(
    "part", [{"topology": lambda seat, n, dice: [n]}, {"style": lambda d, seat: 3}, {"moderator": lambda d, talk: 0}]
)
def test_a_part_that_returns_the_wrong_thing_is_named(part):
    with pytest.raises(fm.InputError, match=f"The {next(iter(part))} .*lambda"):
        ask(stubborn(2), fm.debate(**part))


async def _later(talk):
    return False


@pytest.mark.parametrize(
    ("method", "part", "cure"),
    [
        (fm.debate, {"stop": _later}, r"cannot be async.*name\(talk\)"),
        (fm.debate, {"topology": lambda seat, n: [0]}, r"name\(seat, n, dice\)"),
        (fm.vote, {"decision": lambda talk: None}, r"name\(d, talk\)"),
        (fm.mallm, {"agent_generators_list": ["expert", lambda: ""]}, r"name\(d, seat\)"),
    ],
)
def test_a_part_of_the_wrong_shape_is_refused_as_it_is_named(method, part, cure):
    with pytest.raises(fm.InputError, match=cure):
        method(**part)


def test_a_decisions_answer_is_read_like_any_other():
    def decided(outcome, **options):
        return ask(members("A", "B"), fm.vote(decision=lambda d, talk: outcome), **options)

    assert (decided("b", choices=["x", "y"]).answer, decided("b", choices=["x", "y"]).confidence) == ("B", 0.5)
    assert decided("1,200.0").answer == decided(Decimal(1200)).answer == "1200"
    with pytest.raises(fm.InputError, match="returned 'banana'"):
        decided("banana", choices=["x", "y"])


@pytest.mark.parametrize(("stop", "answers"), [("stalled", [1, 2, 2]), ("oscillating", [1, 2, 1])])
def test_a_lone_member_goes_on_until_it_stops_moving(stop, answers):
    for rule in (stop, "stuck"):
        verdict = ask(members(answers), fm.self_refine(stop=rule))
        assert (verdict.stop, verdict.rounds) == (stop, 2)


def test_a_failure_changes_nobodys_reading_in_its_own_round():
    async def method(d):
        talk = await d.open()

        async def one_after_another(r):
            for seat in r.seats:
                await parts.answer_again(r, seat, "reconsider", parts.peers_of(r, seat))

        async for r in d.rounds(talk, 1):
            await r.together(one_after_another, [r])
        return d.verdict(talk)

    def once(request):
        if len(frail.requests) > 1:
            raise fm.ModelError("Out of credit.", "fatal")
        return "Final answer: 7"

    frail = Scripted("frail", once)
    assert set(ask([frail, *stubborn(2)], method).transcript[-1].heard) == {0, 1}


def test_voters_who_always_pick_the_first_long_text_favour_no_author():
    essays = [f"{word} " * 20 for word in ("red", "green", "blue")]
    panel = fm.Panel(members(*essays), fm.vote, store=":memory:")
    rows = panel.run([f"Why {number}?" for number in range(120)])
    assert {row["calls"] for row in rows} == {6}
    outright = Counter(row["answer"] for row in rows if row["confidence"] > 0.5)
    assert len(outright) == 3 and all(18 <= wins <= 42 for wins in outright.values())  # 30 each is expected
