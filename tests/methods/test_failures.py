"""No failure, spent budget or deadline makes a verdict look surer."""

import asyncio
import random
import re

import pytest
from methods.scripts import ask, dead, members

import folkmoot as fm
from folkmoot.server import Service
from folkmoot.testing import Scripted

BALLOTS = ["simple_voting", "approval_voting", "cumulative_voting", "ranked_voting", "consensus_voting"]
METHODS = [
    *(fm.vote, fm.debate, fm.exchange, fm.brainstorm, fm.gossip, fm.roundtable, fm.mixture, fm.cascade, fm.pool),
    *(fm.self_consistency, fm.adaptive, fm.single, fm.self_refine, fm.review),
    *(fm.gossip(variant="judge"), fm.gossip(variant="hierarchy"), fm.debate(moderator="dissenter", stop="majority")),
    *(fm.vote(decision=decision) for decision in [*BALLOTS, "judge", "aggregate"]),
    *(fm.mallm(max_turns=2, decision_protocol=p) for p in ("majority_consensus", "simple_voting", "judge")),
]
CHOICES = {"choices": ["red", "green", "blue"]}


class Steady(Scripted):
    """Whatever it hears, it holds and votes for one answer. From call `breaks_at` on, it fails or else stalls."""

    def __init__(self, name, answer, breaks_at=None, stalls=False):
        super().__init__(name, self.say, price=(0, 1000))
        self.answer, self.breaks_at, self.stalls, self.asked = answer, breaks_at, stalls, 0

    def worst_cost(self, request):
        return 0.05

    async def complete(self, request, on_text=None):
        self.asked += 1
        if self.breaks_at is not None and self.asked > self.breaks_at:
            if self.stalls:
                await asyncio.Event().wait()
            raise fm.ModelError("HTTP 402: no credit.", "fatal")
        return await super().complete(request, on_text)

    def say(self, request):
        last = request.messages[-1]["content"]
        if findings := re.findall(r"Finding (\d+): (\w)", last):
            return "\n".join(f"Finding {n}: {'agree' if f == self.answer else 'disagree'}" for n, f in findings)
        if "Review this" in last:
            return f"- {self.answer} is wrong."
        if own := re.search(rf"Candidate (\d+):\nFinal answer: {self.answer}", last):
            marker = request.ending.marker
            return f'Points: {{"{own[1]}": 10}}' if marker == "Points" else f"{marker}: {own[1]}"
        return f"Final answer: {self.answer}"


def decide(models, method, budget=100, deadline=None):
    panel = fm.Panel(models, method, store=":memory:", seed=0, budget=budget)
    if deadline is None:
        return panel.ask("Which?", **({} if method is fm.review else CHOICES))

    async def serve():
        async with Service(panel, deadline=deadline) as service:
            return await service.discuss(fm.Question("Which?", answer_type="choice", choices=("red", "green", "blue")))

    return asyncio.run(serve())


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_a_fault_never_raises_confidence(method):
    dice, compared = random.Random(repr(method)), 0
    for case in range(14):
        answers = dice.choices("AAABC", k=dice.randint(3, 5))
        sound = decide([Steady(f"m{n}", answer) for n, answer in enumerate(answers)], method)
        fault = "deadline" if case == 0 and method is not fm.review else dice.choice(["failure", "failure", "budget"])
        breaks = {} if fault == "budget" else {dice.randrange(len(answers)): dice.randrange(3) for _ in range(2)}
        models = [Steady(f"m{n}", a, breaks.get(n), fault == "deadline") for n, a in enumerate(answers)]
        limit = {"budget": {"budget": 0.05 + dice.random() * sound.cost_usd}, "deadline": {"deadline": 0.1}}
        verdict = decide(models, method, **limit.get(fault, {}))
        story = answers, fault, breaks
        if verdict.answer is None:
            assert verdict.confidence is None, story
            continue
        if (verdict.answer, verdict.confidence_kind) == (sound.answer, sound.confidence_kind):
            compared += 1
            assert verdict.confidence <= sound.confidence + 1e-9, story
        if verdict.confidence_kind == "agreement":
            asked = [model for model in models if model.asked]
            assert verdict.confidence <= sum(m.answer == verdict.answer for m in asked) / len(asked) + 1e-9, story
        if verdict.failures:
            assert verdict.stop not in ("unanimous", "consensus", "majority"), story
    assert compared


def frail(name, *replies):
    """It gives these replies, and then has no credit."""

    def reply(request):
        if len(model.requests) > len(replies):
            raise fm.ModelError("HTTP 402: no credit.", "fatal")
        return f"Final answer: {replies[len(model.requests) - 1]}"

    model = Scripted(name, reply)
    return model


def dissent(verdict):
    return [(lost.answer, lost.members) for lost in verdict.dissent]


def test_a_dissenter_that_fails_still_dissents():
    verdict = ask([*members(42, 42), frail("c", 41)], "debate")
    assert (verdict.answer, verdict.confidence, verdict.stop) == ("42", 2 / 3, "those left agree")
    assert dissent(verdict) == [("41", ["c"])] and verdict.calls == 5


def test_a_backer_that_fails_no_longer_backs():
    verdict = ask([frail("a", 42), *members(42, [41, 42])], "debate")
    assert (verdict.answer, verdict.confidence, verdict.dissent) == ("42", 2 / 3, [])


def test_a_failure_counts_against_each_field_and_label():
    fields = ask([*members(*["n = 1; ok = yes"] * 2), dead()], "vote", fields=["n:number", "ok:boolean"])
    assert [fields.confidence, *(field.confidence for field in fields.fields.values())] == [2 / 3] * 3
    labels = ask([*members("red, blue", "red, blue"), dead()], "vote", answer_type="labels", **CHOICES)
    assert (labels.answer, labels.confidence) == (["red", "blue"], 2 / 3)


def test_a_member_that_failed_before_a_ballot_counts_in_it():
    verdict = decide(
        [*(Steady(n, a) for n, a in zip("abc", "AAB", strict=True)), Steady("d", "B", 0)],
        fm.vote(decision="simple_voting"),
    )
    assert (verdict.confidence, verdict.confidence_kind) == (2 / 4, "votes")


def test_a_member_that_the_user_leaves_out_counts_as_failed():
    def down(request):
        raise fm.ModelError("No connection.", "unreachable", retry_after=60)

    panel = fm.Panel([*members(42, 42), Scripted("c", down)], store=":memory:")
    verdict = panel.ask("How many?", on_event=lambda event: event.leave_out and event.leave_out())
    assert (verdict.confidence, verdict.stop, list(verdict.failures)) == (2 / 3, "those left agree", ["c"])


@pytest.mark.parametrize(
    ("scripts", "calls", "confidence", "dissenters"),
    [
        ((42, 42, 41), 2, 2 / 3, []),  # the dissenter never spoke
        ((42, 42, 41), 3, 2 / 3, ["m2"]),  # round 0 stands
        (([41, 42], 42, 42), 4, 2 / 3, []),  # the others might have moved too
        ((42, [41, 42], 42), 5, 2 / 3, []),
        (([42, 43], 42, 41), 4, 1 / 3, ["m0", "m2"]),  # it was heard to leave
    ],
)
def test_a_round_that_the_budget_breaks_off_is_no_unanimity(scripts, calls, confidence, dissenters):
    class Dear(Scripted):
        def worst_cost(self, request):
            return 1.0

    def dear(name, script):
        said = iter(script if isinstance(script, list) else [script] * 3)
        return Dear(name, lambda _: fm.Completion(f"Final answer: {next(said)}", 1, 1, 1.0), price=(1, 1))

    models = [dear(f"m{n}", script) for n, script in enumerate(scripts)]
    verdict = fm.Panel(models, store=":memory:", budget=calls + 0.5).ask("How many?", answer_type="number")
    assert (verdict.status, verdict.calls, verdict.answer, verdict.confidence) == (
        "over_budget",
        calls,
        "42",
        confidence,
    )
    assert sorted(member for lost in verdict.dissent for member in lost.members) == dissenters
    assert verdict.details["silent"] == ["m2"] * (calls == 2)


@pytest.mark.parametrize("method", [fm.self_consistency, fm.adaptive], ids=repr)
def test_samples_of_one_member_are_not_called_agreement(method):
    verdict = ask(members(42, 41, 40), method)
    assert (verdict.answer, verdict.confidence, verdict.confidence_kind) == ("42", 1, "samples")
