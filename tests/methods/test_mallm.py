"""MALLM's talk: what it costs, who sees what, and when it ends."""

import json
import subprocess
import sys

import pytest
from methods.panelists import agreeing, dead, discuss, garbled, member, prompts, record, restless, stubborn, tags_seen

import folkmoot as fm
from folkmoot.core import Field
from folkmoot.testing import Scripted, StandIn

PARADIGMS = ["memory", "relay", "report", "debate", "collective_refinement"]


def test_three_who_agree_cost_six_calls():
    verdict = discuss(agreeing())
    assert (verdict.answer, verdict.calls, verdict.confidence, verdict.stop) == ("4", 6, 1, "consensus")
    assert (verdict.details["decided"], verdict.details["turns"]) == (True, 1)
    assert verdict.input_tokens > 0 < verdict.output_tokens


def test_three_who_never_agree_cost_33_and_the_newest_draft_stands():
    verdict = discuss(stubborn())
    assert (verdict.answer, verdict.calls, verdict.stop, verdict.details["decided"]) == ("3", 33, "turn limit", False)
    assert [(d.answer, d.members) for d in verdict.dissent] == [("1", ["a"]), ("2", ["b"])]


def test_at_the_limit_the_best_supported_draft_beats_the_newest():
    verdict = discuss([member("a", [1]), member("b", [1]), member("c", [2])], max_turns=2)
    assert (verdict.answer, verdict.confidence, verdict.tie) == ("1", 2 / 3, False)


@pytest.mark.parametrize(("paradigm", "messages"), list(zip(PARADIGMS, [4, 4, 4, 1 + 3 * 3, 4], strict=True)))
@pytest.mark.parametrize(("persona", "made"), [("expert", 4), ("ipip", 4), ("nopersona", 0), ("mock", 0)])
def test_calls_are_personas_and_messages(paradigm, messages, persona, made):
    verdict = discuss(stubborn(4), discussion_paradigm=paradigm, agent_generator=persona, max_turns=2, debate_rounds=3)
    assert verdict.calls == made + 2 * messages
    assert len(verdict.details["messages"]) == 2 * messages


@pytest.mark.parametrize(
    ("paradigm", "seen"),
    [
        ("memory", [["", "a1 b1 c1"], ["a1", "a1 b1 c1 a2"], ["a1 b1", "a1 b1 c1 a2 b2"]]),
        ("relay", [["", "a1 c1"], ["a1", "a1 b1 a2"], ["b1", "b1 c1 b2"]]),
        ("report", [["", "a1 b1 c1"], ["a1", "a1 b1 a2"], ["a1", "a1 c1 a2"]]),
        ("collective_refinement", [["", "a1 b1 c1"]] * 3),
    ],
)
def test_each_member_sees_just_what_its_paradigm_allows(paradigm, seen):
    members = restless()
    discuss(members, discussion_paradigm=paradigm, max_turns=2)
    assert [tags_seen(one) for one in members] == seen


def test_debate_is_a_ring_whose_hub_hears_only_the_last_pass():
    a, b, c, d = members = restless(4)
    discuss(members, discussion_paradigm="debate", max_turns=2)
    assert tags_seen(a) == ["", "a1 b2 c2 d2"]
    assert tags_seen(b)[:2] == ["a1", "a1 b1 d1"]
    assert tags_seen(c)[:2] == ["a1 b1", "a1 b1 c1 b2"]
    assert tags_seen(d)[:2] == ["a1 c1", "a1 c1 d1 c2"]
    assert not any("Final answer: 20" in prompt for prompt in prompts(d))  # nor b's drafts


def test_collective_refinement_shows_only_the_turn_before_and_asks_no_stance():
    members = restless()
    discuss(members, discussion_paradigm="collective_refinement", response_generator="reasoning", max_turns=3)
    assert tags_seen(members[0])[2] == "a2 b2 c2"
    assert "AGREE" not in "".join(prompts(members[0]))


@pytest.mark.parametrize(("window", "seen"), [(0, "a4"), (1, "a3 b3 a4"), (2, "a2 b2 a3 b3 a4")])
def test_history_is_limited_to_the_window_and_the_draft_outlives_it(window, seen):
    a, b = restless(2)
    discuss([a, b], visible_turns_in_memory=window, max_turns=4)
    assert tags_seen(b)[3] == seen
    assert "current draft, by Member 2 (Role of b):\nFinal answer: 203" in prompts(a)[3]


def test_own_messages_are_in_the_assistant_role():
    a, b = restless(2)
    discuss([a, b], max_turns=2)
    roles = [(m["role"], "<a1>" in m["content"], "<b1>" in m["content"]) for m in a.requests[-1].messages[2:]]
    assert roles == [("assistant", True, False), ("user", False, True)]


@pytest.mark.parametrize("paradigm", PARADIGMS)
def test_independent_drafts_see_nothing(paradigm):
    first, always = restless(), restless()
    discuss(first, discussion_paradigm=paradigm, all_agents_generate_first_draft=True, max_turns=2)
    discuss(always, discussion_paradigm=paradigm, all_agents_generate_draft=True, max_turns=2, debate_rounds=1)
    for one in first:
        assert "draft" not in prompts(one)[0]
        assert [bool(seen) for seen in tags_seen(one)[:2]] == [False, True]
    assert [tags_seen(one) for one in always] == [["", ""]] * 3


@pytest.mark.parametrize(
    ("protocol", "needed"),
    [
        ("majority_consensus", [2, 2, 3, 3]),
        ("supermajority_consensus", [2, 2, 3, 4]),
        ("unanimity_consensus", [2, 3, 4, 5]),
        ("hybrid_consensus", [2, 3, 4, 5]),
    ],
)
def test_consensus_ends_the_turn_at_the_message_that_reaches_it(protocol, needed):
    calls = [discuss(agreeing(n), decision_protocol=protocol, agent_generator="none").calls for n in (2, 3, 4, 5)]
    assert calls == needed


@pytest.mark.parametrize(("n", "turns", "decided"), [(3, 10, False), (4, 5, True), (5, 5, True)])
def test_hybrid_consensus_eases_in_turn_five(n, turns, decided):
    details = discuss([*agreeing(n - 1), member("z", [9])]).details
    assert (details["turns"], details["decided"]) == (turns, decided)


@pytest.mark.parametrize(
    ("said", "agreement", "position"),
    [
        ("[AGREE]", True, "4"),
        ("[AGREE] Nobody could disagree, as 2 is half of it.", True, "4"),
        ("[AGREE] at first, but no. [DISAGREE]\nFinal answer: 5", False, "5"),
        ("I do not agree.\nFinal answer: 5", False, "5"),
        ("I do not agree.", False, None),
        ("I agree with the draft.", True, "4"),
        ("[AGREE]\nFinal answer: 5", False, "5"),
        ("[DISAGREE] The steps are poor.\nFinal answer: 4", False, "4"),
        ("Final answer: 4.0", True, "4"),
        ("Final answer: 5", False, "5"),
        ("Hmm.", None, None),
    ],
)
def test_stance_is_read_by_tag_then_wording_then_answer(said, agreement, position):
    verdict = discuss([member("a", [4]), Scripted("b", said)], agent_generator="none", max_turns=1)
    assert (verdict.details["messages"][1]["agreement"], verdict.answers[1]["b"]) == (agreement, position)


def test_in_relay_an_agreeing_message_carries_the_draft_on():
    c = Scripted("c", "[AGREE]")
    verdict = discuss(
        [member("a", [4]), Scripted("b", "[AGREE]"), c], discussion_paradigm="relay", agent_generator="none"
    )
    assert (verdict.calls, verdict.confidence, verdict.reply) == (3, 1, "<a1>\nFinal answer: 4")
    assert tags_seen(c) == [""]


def test_in_report_agreement_goes_to_the_draft_that_the_speaker_saw():
    members = [member("a", [1]), member("b", [2]), Scripted("c", "[AGREE]")]
    verdict = discuss(members, discussion_paradigm="report", agent_generator="none", max_turns=1)
    assert verdict.answers[1] == {"a": "1", "b": "2", "c": "1"}


def test_answers_and_changes_follow_positions_by_turn():
    verdict = discuss([member("a", [1, 2]), member("b", [2]), member("c", [2])])
    assert verdict.answers == [{}, {"a": "1", "b": "2", "c": "2"}, {"a": "2"}]
    assert [(c.member, c.round, c.before, c.after, c.toward) for c in verdict.changes] == [
        ("a", 2, "1", "2", ["b", "c"])
    ]


@pytest.mark.parametrize(("paradigm", "messages"), list(zip(PARADIGMS, [3, 3, 3, 5, 3], strict=True)))
@pytest.mark.parametrize("protocol", ["majority_consensus", "simple_voting"])
def test_skipping_decisions_runs_every_turn_in_full(paradigm, messages, protocol):
    options = {"discussion_paradigm": paradigm, "decision_protocol": protocol, "max_turns": 4}
    verdict = discuss(agreeing(), skip_decision_making=True, **options)
    assert (verdict.calls, verdict.answer, verdict.details["decided"]) == (3 + 4 * messages, "4", True)


def test_moderators_are_extra_speak_first_and_neither_support_nor_vote():
    members = stubborn(votes_for=2)
    verdict = discuss(members, num_neutral_agents=1, decision_protocol="simple_voting", vote_turn=1)
    found = record(verdict)
    assert verdict.calls == 3 + 4 + 3
    assert [(m.seat, m.contribution) for m in found.messages] == [(3, "draft"), *((s, "improve") for s in range(3))]
    assert [agent.neutral for agent in found.personas] == [True, False, False, False]
    assert [vote["seat"] for vote in found.decisions[0].variants["anonymous"]["votes"]] == [0, 1, 2]
    assert list(verdict.answers[1]) == ["a", "b", "c"]
    assert discuss(agreeing(), num_neutral_agents=2, decision_protocol="majority_consensus").calls == 3 + 2 + 2


@pytest.mark.parametrize(("generator", "role"), [("simple", "system"), ("critical", "system"), ("freetext", "user")])
def test_generators_place_the_task_and_the_persona(generator, role):
    members = agreeing()
    discuss(
        members, fm.Question(text="2 + 2?", instruction="Add up.", answer_type="number"), response_generator=generator
    )
    for words in ("Add up.", "Knows sums."):
        assert [m["role"] for m in members[1].requests[-1].messages if words in m["content"]] == [role]


def test_splitfreetext_adds_a_call_for_each_improvement_of_a_draft():
    members = stubborn()
    verdict = discuss(members, response_generator="splitfreetext", max_turns=2)
    assert verdict.calls == 3 + 6 + 5
    assert "You disagreed" in prompts(members[1])[0]
    assert [len(message.replies) for message in record(verdict).messages] == [1, 2, 2, 2, 2, 2]


def test_reasoning_shows_no_draft_and_closes_with_one_answer_each():
    members = [member("a", [1]), member("b", [2]), member("c", [2])]
    verdict = discuss(members, response_generator="reasoning")
    assert (verdict.calls, verdict.answer, verdict.stop) == (3 + 3 + 3, "2", "consensus")
    assert "Final answer" not in prompts(members[2], "Stance")[0]
    voted = discuss(stubborn(votes_for=2), response_generator="reasoning", decision_protocol="simple_voting")
    assert (voted.calls, voted.answer) == (3 + 9 + 3 + 3, "2")


def test_chain_of_thought_can_be_left_out():
    for asked in (True, False):
        members = stubborn()
        discuss(members, use_chain_of_thought=asked, max_turns=2)
        assert {"step by step" in prompt for prompt in prompts(members[0])} == {asked}


def test_personas_are_made_in_sight_of_those_so_far_and_a_members_own_costs_nothing():
    a, b, c = agreeing()
    verdict = discuss([a, fm.Member(b, persona="You are a judge."), c])
    assert verdict.calls == 2 + 3
    assert "Role of a: Knows sums." in prompts(c, "Persona")[0]
    assert [p.description for p in record(verdict).personas] == ["Knows sums.", "You are a judge.", "Knows sums."]


def test_a_list_of_generators_sets_the_size_and_code_writes_out_the_traits():
    verdict = discuss(agreeing(), agent_generators_list=["ipip", "nopersona"], num_agents=5)
    first, second = record(verdict).personas
    assert "extremely outgoing" in first.description
    assert (second.persona, verdict.calls) == ("Participant 2", 1 + 2)


@pytest.mark.parametrize("persona", ["expert", "ipip"])
def test_a_persona_with_a_missing_field_gets_one_repair_and_then_a_plain_one(persona):
    verdict = discuss(
        [Scripted("a", ['{"role": "Cook"}'] * 2 + ["Final answer: 4"])], agent_generator=persona, num_agents=1
    )
    assert (verdict.calls, verdict.answer, record(verdict).personas[0].persona) == (3, "4", "Participant 1")
    assert "no readable persona" in verdict.notes[0]


def test_members_keep_their_own_models_and_settings_and_nothing_else_is_demanded():
    a, b = agreeing(2)
    verdict = discuss([fm.Member(a, params={"temperature": 0.2}), b], num_agents=3)
    assert [agent.model for agent in record(verdict).personas] == ["a", "b", "a"]
    assert {(json.dumps(r.params), r.logprobs) for r in a.requests} == {('{"temperature": 0.2}', False)}
    assert {(json.dumps(r.params), r.logprobs) for r in b.requests} == {("{}", False)}


def test_one_model_sits_three_times_unless_told_otherwise():
    assert len(discuss(agreeing(1)).answers[1]) == 3
    alone = restless(1)
    verdict = discuss(alone, num_agents=1, decision_protocol="simple_voting")
    assert (verdict.answer, verdict.calls, tags_seen(alone[0])) == ("103", 1 + 3, ["", "a1", "a1 a2"])


@pytest.mark.parametrize("paradigm", PARADIGMS)
@pytest.mark.parametrize("persona", ["expert", "none"])
@pytest.mark.parametrize("place", range(3))
def test_a_dead_member_is_left_out(paradigm, persona, place):
    members = agreeing(2)
    members.insert(place, dead("x"))
    verdict = discuss(members, discussion_paradigm=paradigm, agent_generator=persona)
    assert (verdict.answer, verdict.confidence, list(verdict.failures)) == ("4", 2 / 3, ["x"])
    assert verdict.stop == "enough of those left agree"


@pytest.mark.parametrize("paradigm", PARADIGMS)
@pytest.mark.parametrize("alive", [0, 1])
def test_without_a_quorum_it_fails(paradigm, alive):
    assert discuss([dead("x"), dead("y"), *agreeing(alive)], discussion_paradigm=paradigm).status == "failed"


@pytest.mark.parametrize("members", [garbled(), [Scripted("a", "")]])
def test_unreadable_and_empty_replies_give_no_answer(members):
    verdict = discuss(members, max_turns=2)
    assert (verdict.status, verdict.details["decided"], verdict.calls) == ("no_answer", False, 2 * (3 + 6))


def test_fields():
    fields = (Field(name="x", answer_type="number"), Field(name="y", answer_type="boolean"))
    members = [member("a", ["x = 1; y = no", "x = 1; y = yes"]), member("b", ["x = 1; y = yes"])]
    verdict = discuss(members, fm.Question(text="Which?", answer_type="fields", fields=fields))
    assert (verdict.answer, verdict.calls, verdict.fields["y"].confidence) == ({"x": "1", "y": "yes"}, 2 + 3, 1)


def test_a_long_draft_wins_by_agreement_and_is_recorded_once():
    poem = "the sea is wide and grey and cold " * 5 + "today"
    members = [member("a", [poem]), Scripted("b", "[AGREE]"), Scripted("c", "[AGREE] It is fine.\nFinal answer: Same")]
    verdict = discuss(members, fm.Question(text="Write a poem."), agent_generator="none")
    assert (verdict.answer, verdict.calls, verdict.confidence) == (poem, 3, 1)
    assert json.dumps(verdict.details).count(poem) == 1


def test_users_parts_take_the_place_of_ours():
    async def pirate(d, seat):
        return "You are a pirate."

    members = restless()
    verdict = discuss(
        members,
        agent_generator=pirate,
        response_generator=lambda d, seat: "Doubt everything.",
        discussion_paradigm=lambda seat, n, dice: [0],
        decision_protocol=lambda d, talk: min(int(reply.answer) for reply in talk.latest.values()),
        vote_turn=1,
    )
    assert (verdict.answer, verdict.calls, tags_seen(members[2])) == ("101", 3, ["a1"])
    assert "pirate" in prompts(members[2])[0] and "Doubt everything." in prompts(members[2])[0]


@pytest.mark.parametrize(
    "options", [{"agent_generators_list": ["expert", "wizard"]}, {"judge_model_name": "z"}, {"max_turns": 0}]
)
def test_bad_options_are_refused_before_any_call(options):
    members = agreeing()
    with pytest.raises(fm.InputError):
        discuss(members, **options)
    assert not any(one.requests for one in members)


PROTOCOLS = ["hybrid_consensus", "simple_voting", "approval_voting", "cumulative_voting", "ranked_voting", "judge"]


def _needs_no_repair(url, protocol, **options):
    members = [f"{name}@{url}" for name in "abc"]
    verdict = discuss(members, "What is 20 + 22?", decision_protocol=protocol, **options)
    assert (verdict.details["decided"], {reply.calls for reply in verdict.transcript}) == (True, {1})
    return verdict


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_over_the_wire(protocol):
    with StandIn(agree=0) as server:
        options = {"all_agents_generate_first_draft": True, "vote_turn": 1, "agent_generator": "ipip"}
        verdict = _needs_no_repair(server.url, protocol, **options)
    assert (verdict.answer, len(set(verdict.answers[1].values()))) == ("42", 3)


def test_against_an_outside_stand_in(shared):
    command = [sys.executable, shared / "tools" / "standin.py", "--agree", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            for protocol in PROTOCOLS:
                assert _needs_no_repair(url, protocol, all_agents_generate_first_draft=True, vote_turn=1).answer
        finally:
            server.terminate()
