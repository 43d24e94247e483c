import asyncio

import pytest
from aiohttp import web

import folkmoot as fm
from folkmoot.testing import Scripted

LONG = "This is a long explanation, number {}, which goes on for a good many words so that no two will ever match."


def says(name, *answers):
    return Scripted(name, [f"Because.\nFinal answer: {answer}" for answer in answers])


def broken(name, fault="fatal"):
    def fail(request):
        raise fm.ModelError("No credit left.", fault)

    return Scripted(name, fail)


def ask(members, method=None, **options):
    return fm.Panel(members, method, store=":memory:").ask("How many?", **{"answer_type": "number", **options})


def prompt(request):
    return "\n".join(message["content"] for message in request.messages)


def test_members_who_agree_cost_one_call_each():
    verdict = ask([says("a", "18"), says("b", "18.0"), says("c", "$18")])
    assert (verdict.answer, verdict.confidence, verdict.calls, verdict.stop) == ("18", 1, 3, "unanimous")
    assert verdict.dissent == [] and verdict.rounds == 0


def test_members_who_differ_read_each_other_and_the_verdict_says_who_moved():
    a, b, c = says("a", 1), says("b", 2, 1), says("c", 3, 1)
    verdict = ask([a, b, c])
    assert verdict.answers == [{"a": "1", "b": "2", "c": "3"}, {"a": "1", "b": "1", "c": "1"}]
    assert [(x.member, x.round, x.before, x.toward) for x in verdict.changes] == [
        ("b", 1, "2", ["a"]),
        ("c", 1, "3", ["a"]),
    ]
    first, second = b.requests
    assert second.messages[0] == first.messages[0], "a prompt grows at its end"
    assert "Final answer: 1" in second.messages[-1]["content"] and "Final answer: 3" in second.messages[-1]["content"]


def test_lasting_dissent_is_reported_after_the_last_round():
    verdict = ask([says("a", 1), says("b", 2), says("c", 2)], fm.debate(rounds=3))
    assert (verdict.answer, verdict.calls, verdict.stop) == ("2", 12, "round limit")
    assert verdict.confidence == pytest.approx(2 / 3)
    assert [(d.answer, d.members) for d in verdict.dissent] == [("1", ["a"])]


def test_a_tie_goes_to_the_answer_that_had_more_backers_before():
    verdict = ask([says("a", 1, 1), says("b", 2, 2), says("c", 2, 3)], fm.debate(rounds=1))
    assert (verdict.answer, verdict.tie) == ("2", True)


def test_single_and_vote_do_not_talk():
    assert ask([says("a", 1), says("b", 2), says("c", 2)], "single").answers == [{"a": "1"}]
    verdict = ask([says("a", 1), says("b", 2), says("c", 2)], "vote")
    assert (verdict.answer, verdict.calls) == ("2", 3)


def test_an_unreadable_reply_gets_one_repair_request():
    mended = Scripted("a", ["Hard to say.", "Final answer: 4"])
    verdict = ask([mended], "single")
    assert (verdict.answer, verdict.calls, mended.requests[1].ending.alone) == ("4", 2, True)
    verdict = ask([Scripted("a", "Hard to say.")], "single")
    assert (verdict.status, verdict.answer, verdict.confidence, verdict.calls) == ("no_answer", None, None, 2)


def test_an_unreadable_member_and_a_dead_one_back_nothing():
    assert ask([says("a", 1), says("b", 1), Scripted("c", "Hmm.")], "vote").confidence == pytest.approx(2 / 3)
    verdict = ask([says("a", 1), says("b", 1), broken("c")])
    assert (verdict.confidence, verdict.calls, verdict.failures) == (2 / 3, 2, {"c": "No credit left."})


def test_too_few_members_give_no_answer_unless_the_quorum_allows():
    members = [says("a", 1), broken("b"), broken("c")]
    assert (ask(members).status, ask(members).answer) == ("failed", None)
    assert fm.Panel(members, quorum=1).ask("How many?").answer == "1"


def test_long_answers_get_one_revision_and_a_ballot_without_their_authors():
    def member(number):
        def reply(request):
            last = request.messages[-1]["content"]
            if "Candidate 1" not in last:
                return f"Final answer: {LONG.format(number)}"
            assert LONG.format(number) not in last
            return "Vote: 2" if f"Candidate 2:\nFinal answer: {LONG.format(3)}" in last else "Vote: 1"

        return Scripted(f"m{number}", reply)

    verdict = ask([member(1), member(2), member(3)], answer_type="text")
    assert (verdict.answer, verdict.calls, verdict.confidence_kind) == (LONG.format(3), 9, "votes")


def test_a_long_answer_that_most_hold_wins_with_no_ballot():
    verdict = ask(
        [says("a", LONG.format(1)), says("b", LONG.format(2)), says("c", LONG.format(2))], "vote", answer_type="text"
    )
    assert (verdict.answer, verdict.calls) == (LONG.format(2), 3)


def test_seats_of_one_model_are_separate_samples_with_their_own_seeds():
    model = says("m", 1)
    verdict = ask([model, model, model])
    assert list(verdict.answers[0]) == ["m#1", "m#2", "m#3"]
    assert len({request.seed for request in model.requests}) == 3


def test_ask_is_fresh_without_a_seed_and_methods_share_round_0_with_one():
    model = says("m", 1)
    for _ in range(2):
        fm.Panel([model]).ask("How many?")
    assert len(model.requests) == 2
    for method in ("single", "vote", "debate"):
        fm.Panel([says("other", 1), model][:: -1 if method == "single" else 1], method, seed=1).ask("How many?")
    assert len(model.requests) == 3


def test_members_differ_in_persona_and_request_fields(standin):
    members = [
        fm.Member(standin.spec("a"), "You are a judge.", {"temperature": 0.2, "max_tokens": 99}),
        standin.spec("b"),
    ]
    ask(members, "vote")
    sent = {request.body["model"]: request.body for request in standin.requests}
    assert sent["a"]["messages"][0] == {"role": "system", "content": "You are a judge."}
    assert (sent["a"]["temperature"], sent["a"]["max_tokens"]) == (0.2, 99)
    assert "temperature" not in sent["b"] and sent["b"]["messages"][0]["role"] == "user"


def test_a_full_context_drops_talk_but_never_the_question():
    def small(request):
        if len(prompt(request)) > 1500:
            raise fm.ModelError("Too long.", "overflow")
        return "Final answer: 1"

    tight = Scripted("tight", small)
    verdict = ask([tight, Scripted("wordy", "word " * 1000 + "\nFinal answer: 2")], fm.debate(rounds=1))
    assert not verdict.failures and "How many?" in prompt(tight.requests[-1])
    assert "Final answer: 2" in prompt(tight.requests[-1])
    assert any("tight" in note for note in verdict.notes)


def test_a_context_too_long_for_one_member_is_refused_before_any_call():
    roomy, small = says("roomy", 1), says("small", 1)
    small.context_tokens = 4096
    with pytest.raises(fm.InputError, match="small reads only 4,096"):
        ask([roomy, small], context="word " * 5000)
    assert not roomy.requests


def test_a_follow_up_carries_the_earlier_turns():
    model = says("m", "Paris", "The Seine", "777 km")
    panel = fm.Panel([model])
    first = panel.ask("Capital of France?", context="An atlas.")
    panel.ask("Its river?", follows=first)
    panel.ask("How long is it?", follows="")
    turns = [message["content"] for message in model.requests[-1].messages]
    assert [len(turns), "An atlas." in turns[0], "Paris" in turns[1], "Seine" in turns[3]] == [5, True, True, True]


def test_a_users_method_is_a_plain_function_with_options():
    @fm.method
    async def second_opinion(d: fm.Discussion, *, task: str = "Check this.") -> fm.Verdict:
        first = await d.ask(d.seats[0])
        return d.verdict([await d.ask(d.seats[1], task, peers=[first])])

    checker = says("b", 2)
    verdict = ask([says("a", 1), checker], second_opinion(task="Find the flaw."))
    assert verdict.answers == [{"a": "1"}, {"b": "2"}] and verdict.answer == "2"
    assert "Find the flaw." in prompt(checker.requests[0]) and "Final answer: 1" in prompt(checker.requests[0])
    with pytest.raises(fm.InputError, match="Choose from: task"):
        second_opinion(tusk="x")


def test_ask_works_inside_a_running_loop_and_shows_as_text_in_a_notebook(standin):
    panel = fm.Panel([standin.spec("a"), says("b", "<script>alert(1)</script>")])

    async def cell():
        return panel.ask("What is 1 + 1?"), await panel.ask_async("What is 1 + 1?")

    blocking, awaited = asyncio.run(cell())
    assert blocking.status == awaited.status == "answered"
    assert "<script>" not in blocking._repr_html_() and "&lt;script&gt;" in blocking._repr_html_()


def test_events_stream_each_reply(standin):
    events = []
    verdict = fm.Panel([standin.spec("a")]).ask("What is 1 + 1?", on_event=events.append)
    assert [events[0].kind, events[-1].kind] == ["start", "reply"]
    assert "".join(event.text for event in events) == verdict.reply


@pytest.mark.parametrize(
    ("cut", "calls"),
    [("So she has 6 eggs. Next we must", 2), ("It is 1234. Final answer: 12", 2), ("Final answer: 1234\nTo sum", 1)],
)
def test_a_reply_cut_off_before_its_answer_ended_is_repaired(cut, calls):
    model = Scripted("m", lambda request: "1234" if request.ending.alone else fm.Completion(cut, cut_off=True))
    verdict = ask([model])
    assert (verdict.answer, verdict.calls) == ("1234", calls)


def test_half_a_character_does_not_fail_a_member(standin):
    body = rb'{"choices": [{"message": {"content": "Nice \ud83d\nFinal answer: 4"}, "finish_reason": "stop"}]}'
    standin.reply = lambda model, request: web.Response(body=body)
    verdict = ask([standin.spec("a"), Scripted("b", "Nice \ud83d\nFinal answer: 4")])
    assert (verdict.confidence, verdict.calls, verdict.failures) == (1, 2, {})


@pytest.mark.parametrize("params", [{"api_key": "sk-1"}, {"temperature": float("nan")}, {"max_tokens": "many"}])
def test_unfit_request_fields_are_refused(params):
    with pytest.raises(fm.InputError):
        fm.Panel([fm.Member(says("m", 1), params=params)])
