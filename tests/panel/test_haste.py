import asyncio
import random
import re

import pytest

import folkmoot as fm
from folkmoot.core import dollars
from folkmoot.engine import stragglers
from folkmoot.server import Service
from folkmoot.testing import Scripted, StandIn

FOR_EVER, A_WHILE = 3600, 0.7


class Member(Scripted):
    """It gives its answers in turn, and takes `seconds` over each from call number `slow_from` on."""

    def __init__(self, name, *answers, seconds=0, slow_from=0):
        def reply(request):
            last = request.messages[-1]["content"]
            answer = answers[min(len(self.requests), len(answers)) - 1]
            if "Vote:" in last:
                candidates = dict(re.findall(r"Candidate (\d+):\nFinal answer: (\d+)", last))
                return f"Vote: {min(candidates, key=lambda number: abs(int(candidates[number]) - answer))}"
            return f"Final answer: {answer}"

        super().__init__(name, reply)
        self.seconds, self.slow_from = seconds, slow_from

    async def complete(self, request, on_text=None):
        await asyncio.sleep(self.seconds if len(self.requests) >= self.slow_from else 0)
        return await super().complete(request, on_text)


def ask(members, method, **settings):
    panel = fm.Panel(members, method, store=":memory:", **{"wait_for_all": False} | settings)
    return panel.ask("How many?", answer_type="number")


def is_left_behind(verdict):
    return any("not waited for" in note for note in verdict.failures.values())


@pytest.mark.parametrize("method", [fm.vote, fm.debate(rounds=0), fm.debate(stop="supermajority")])
def test_a_majority_does_not_wait_for_a_member_that_never_answers(method):
    with StandIn(agree=1, delay={"c": FOR_EVER}) as server:
        verdict = ask([server.spec(name) for name in "abc"], method)
    assert (verdict.status, verdict.calls, list(verdict.failures)) == ("answered", 3, ["c"])
    assert verdict.confidence == pytest.approx(2 / 3) and is_left_behind(verdict)


def test_a_member_left_behind_in_the_last_round_keeps_its_dissent():
    verdict = ask([Member("a", 1), Member("b", 2, 1), Member("c", 3, seconds=FOR_EVER, slow_from=2)], "debate")
    assert (verdict.answer, verdict.calls, [d.members for d in verdict.dissent]) == ("1", 9, [["c"]])


def test_a_ballot_does_not_wait_once_its_leader_cannot_be_caught():
    members = [Member("a", 1), Member("b", 2, 1), Member("c", 3, seconds=FOR_EVER, slow_from=1)]
    verdict = ask(members, fm.vote(decision="simple_voting"))
    assert (verdict.answer, verdict.confidence_kind) == ("1", "votes")
    assert verdict.confidence == pytest.approx(2 / 3) and is_left_behind(verdict)


def test_debate_waits_for_a_slow_member_that_may_talk_the_others_round():
    members = [Member("a", 1, 3), Member("b", 1, 3), Member("c", 3, seconds=A_WHILE)]
    assert ask(members, "debate").answer == "3"


@pytest.mark.parametrize("settings", [{}, {"wait_for_all": False, "quorum": 3}])
def test_the_default_and_a_full_quorum_wait_for_everyone(settings):
    members = [Member("a", 1), Member("b", 1), Member("c", 3, seconds=A_WHILE)]
    verdict = fm.Panel(members, "vote", store=":memory:", **settings).ask("How many?")
    assert [dissent.members for dissent in verdict.dissent] == [["c"]]


def test_a_run_waits_for_everyone():
    members = [Member("a", 1), Member("b", 1), Member("c", 3, seconds=A_WHILE)]
    panel = fm.Panel(members, "vote", store=":memory:", wait_for_all=False)
    assert panel.run([{"question": "How many?", "answer": "1"}])[0]["dissent"] == "c: 3"


def test_cancelling_a_question_is_not_mistaken_for_leaving_a_member_behind():
    async def cancel():
        members = [Member("a", 1), Member("b", 1), Member("c", 1, seconds=FOR_EVER)]
        panel = fm.Panel(members, "vote", store=":memory:", wait_for_all=False)
        replies = asyncio.Semaphore(0)
        task = asyncio.create_task(panel.ask_async("?", on_event=lambda e: e.kind == "reply" and replies.release()))
        await replies.acquire()
        await replies.acquire()
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())


def test_haste_never_changes_the_answer(monkeypatch):
    monkeypatch.setattr(stragglers, "_LEAST_GRACE_SECONDS", 0)
    dice, hastened = random.Random(0), 0
    for _ in range(80):
        method = dice.choice([fm.debate, fm.gossip, fm.brainstorm, fm.exchange])(
            rounds=dice.randrange(3),
            stop=dice.choice(["unanimous", "majority", "supermajority", "hybrid", "stalled", "consistent"]),
            decision=dice.choice(["plurality", "plurality", "simple_voting"]),
        )
        scripts = [(dice.choices([1, 1, 3, 8], k=4), dice.choice([0, 0, 0.02])) for _ in range(dice.randint(2, 5))]

        def members(patient, scripts=scripts):
            return [Member(f"m{n}", *said, seconds=0 if patient else s) for n, (said, s) in enumerate(scripts)]

        hasty = ask(members(False), method)
        assert hasty.answer == ask(members(True), method, wait_for_all=True).answer, (method, scripts)
        hastened += is_left_behind(hasty)
    assert hastened


def test_a_member_that_is_down_does_not_pass_for_slow():
    def down(request):
        raise fm.ModelError("No connection.", "unreachable", retry_after=60)

    verdict = ask([Member("a", 1), Member("b", 1), Scripted("c", down)], "vote")
    assert verdict.answer == "1" and "No connection." in verdict.failures["c"]


def test_the_cost_does_not_hide_a_call_that_was_left_behind(tmp_path):
    async def serve(server):
        members = [fm.Member(server.spec(name), price=(0, 1000), params={"max_tokens": 100}) for name in "abc"]
        async with Service(fm.Panel(members, "vote", store=tmp_path / "store.db", wait_for_all=False)) as service:
            return await service.discuss(fm.Question("What is 1 + 7?")), service.day.spent

    with StandIn(agree=1, delay={"c": FOR_EVER}) as server:
        verdict, spent = asyncio.run(serve(server))
        known = server.stats["completion_tokens"] / 1000
    assert (verdict.calls, verdict.cost_usd) == (3, None) and f"at least {dollars(known)}" in verdict.notes[0]
    assert spent == pytest.approx(known + 0.1)  # the day's budget counts it at its worst


def test_a_server_waits_again_before_calls_left_behind_use_up_its_day(tmp_path):
    async def serve(server):
        members = [fm.Member(server.spec(name), price=(1, 10)) for name in "abc"]
        panel = fm.Panel(members, "vote", store=tmp_path / "store.db", wait_for_all=False)
        async with Service(panel, daily_budget=1) as service:
            verdicts = [await service.discuss(fm.Question(f"What is {n} + 7?")) for n in range(4)]
            return verdicts, service.day.spent

    with StandIn(agree=1, delay={"c": A_WHILE}) as server:
        verdicts, spent = asyncio.run(serve(server))
    assert [is_left_behind(verdict) for verdict in verdicts] == [True, True, False, False] and spent < 0.2
