"""Pooling and blending."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from methods.scripts import ask, dead, member

import folkmoot as fm
from folkmoot.core import Token
from folkmoot.testing import Scripted
from folkmoot.voting import pooling

CHOICES = {"choices": ["x", "y", "z"]}


def believer(name, odds):
    top = {text: math.log(p) for text, p in odds.items()}
    said = max(top, key=top.get)
    tokens = (Token("A", 0, {"A": 0}), Token("\nFinal answer:", 0), Token(said, top[said], top))
    return Scripted(name, lambda request: fm.Completion(f"Final answer: {said}", tokens=tokens * request.logprobs))


def believers():
    lukewarm = {" A": 0.3, "A": 0.18, " B": 0.32, " The": 0.2}
    return [believer("a", lukewarm), believer("b", lukewarm), believer("c", {" B": 0.99, " A": 0.01})]


def test_one_sure_member_outweighs_two_lukewarm_ones():
    verdict = ask(believers(), fm.pool, **CHOICES)
    assert (verdict.answer, verdict.calls, verdict.confidence_kind) == ("B", 3, "pooled probability")
    assert verdict.confidence == pytest.approx((0.4 + 0.4 + 0.99) / 3, abs=1e-3)
    assert 0 < verdict.details["probabilities"]["C"] < 1e-3
    assert ask(believers(), fm.pool(weights=[5, 5, 1]), **CHOICES).answer == "A"
    for_b, for_a = (0.4 * 0.4 * 0.99) ** (1 / 3), (0.6 * 0.6 * 0.01) ** (1 / 3)
    logs = ask(believers(), fm.pool(average="logs"), **CHOICES)
    assert logs.confidence == pytest.approx(for_b / (for_a + for_b), abs=1e-3)


def test_a_member_without_probabilities_is_one_hard_vote():
    verdict = ask([dead(), Scripted("plain", "C"), believers()[0]], fm.pool(weights=[9, 1, 1]), **CHOICES)
    assert (verdict.answer, verdict.confidence) == ("C", pytest.approx(1 / 11, abs=1e-3))  # the dead weigh too
    assert verdict.notes == ["plain gave no log-probabilities, so it counts as one hard vote."]


def test_pooling_named_choices_and_yes_or_no():
    named = fm.Question("Which?", answer_type="choice", choices=("spam", "ham"), named=True)
    assert fm.Panel(believers(), fm.pool, store=":memory:").ask(named).answer == "ham"
    verdict = ask([believer("a", {" No": 0.4, " yes": 0.3, "Yes": 0.3})], fm.pool, answer_type="boolean")
    assert (verdict.answer, verdict.confidence) == ("yes", pytest.approx(0.6))


@given(st.lists(st.tuples(st.floats(0.01, 0.99), st.floats(0.1, 9)), min_size=1, max_size=6), st.randoms())
def test_an_average_does_not_depend_on_the_members_order(views, dice):
    def pooled(average, views):
        return average([{"A": p, "B": 1 - p} for p, _ in views], [weight for _, weight in views])

    for average in (pooling.mean, pooling.mean_of_logs):
        assert pooled(average, views) == pooled(average, dice.sample(views, len(views)))
        assert min(views)[0] - 1e-9 <= pooled(average, views)["A"] <= max(views)[0] + 1e-9


class Speller(fm.Model):
    """After any prompt it gives one digit with these odds, and ends."""

    def __init__(self, name, odds, vocabulary="digits"):
        self.name, self.odds, self.words, self.requests = name, odds, vocabulary, []

    async def vocabulary(self):
        return self.words

    async def render(self, messages):
        return [-1] if messages[-1]["role"] == "assistant" else [0]

    async def next_tokens(self, ids, top):
        self.requests.append(ids)
        return {digit: math.log(p) for digit, p in self.odds.items()} if ids == [-1] else {0: 0.0}

    async def end_tokens(self):
        return frozenset({0})

    async def decode(self, ids):
        return "".join(map(str, ids))


@pytest.mark.parametrize(
    ("options", "answer"),
    [({}, "2"), ({"weights": [9, 1]}, "1"), ({"contrastive": True}, "1"), ({"contrastive": True, "alpha": 0.01}, "4")],
)
def test_a_blend_picks_each_token_from_all_its_members(options, answer):
    strong, weak = Speller("s", {1: 0.55, 2: 0.41, 4: 0.04}), Speller("w", {3: 0.5, 2: 0.4, 1: 0.099, 4: 0.001})
    verdict = ask([strong, weak], fm.blend(**options))
    assert (verdict.answer, verdict.calls, verdict.transcript[0].member) == (answer, 1, "s+w")


@pytest.mark.parametrize(
    ("models", "method", "options", "message"),
    [
        ([Speller("a", {}), Speller("b", {}, "letters")], fm.blend, {}, "a and b have different vocabularies"),
        ([Speller("a", {}), member("hosted", 1)], fm.blend, {}, "hosted does not run here"),
        ([Speller("a", {})], fm.blend(contrastive=True), {}, "two members"),
        ([member("a", 1)], fm.pool, {}, "yes-or-no"),
        ([member("a", 1)], fm.pool, {"answer_type": "labels", **CHOICES}, "yes-or-no"),
        ([member("a", 1)], fm.pool(weights=[1, 2]), CHOICES, "2 weights for 1"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(models, method, options, message):
    with pytest.raises(fm.InputError, match=message):
        ask(models, method, **options)
    assert not any(model.requests for model in models)


def test_a_dry_run_refuses_a_blend_of_served_models(standin):
    with pytest.raises(fm.InputError, match="a does not run here"):
        fm.Panel([f"a@{standin.url}"] * 2, fm.blend).forecast_ask("Why?")


def test_a_blend_reads_a_value_that_begins_on_a_new_line():
    class Spacious(Speller):
        async def next_tokens(self, ids, top):
            return {ord("\n7\nmore"[len(ids) - 1]): 0.0} if ids[0] == -1 else {0: 0.0}

        async def decode(self, ids):
            return "".join(map(chr, ids))

    verdict = ask([Spacious("a", {}), Spacious("b", {})], fm.blend)
    assert (verdict.reply, verdict.calls) == ("Final answer: 7", 1)
