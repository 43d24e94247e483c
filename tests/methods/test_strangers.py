"""Methods and parts as someone writes them who has not read the source."""

import ast
import asyncio
import functools
import inspect
import os
import random
import subprocess
import sys
import tracemalloc
from importlib import import_module
from itertools import count
from pathlib import Path

import pytest
from methods.scripts import ask, dead, members, shown, stubborn

import folkmoot as fm
from folkmoot import engine, parts
from folkmoot.methods import find_method, saved_form
from folkmoot.testing import Scripted


async def in_a_loop(d):
    return d.verdict([await d.ask(d.seats[0]) for _ in range(5)])


async def under_labels(d):
    return d.verdict([await d.within(f"sample {i}").ask(d.seats[0], step=f"s{i}") for i in range(5)])


async def gathered(d):
    return d.verdict(await asyncio.gather(*(d.ask(d.seats[0], "Solve it.") for _ in range(5))))


async def in_any_order(d):
    async def sample(i):
        await asyncio.sleep(random.random() / 100)
        return await d.within(f"sample {i}").ask(d.seats[0])

    return d.verdict(await d.together(sample, range(5)))


@pytest.mark.parametrize("method", [in_a_loop, under_labels, gathered, in_any_order])
def test_five_samples_are_five_votes_and_are_paid_for_once(method, tmp_path):
    (model,) = members([1, 2, 1, 3, 1])
    for _ in range(2):
        verdict = fm.Panel([model], method, store=tmp_path / "s.db", seed=0).ask("How many?", answer_type="number")
        assert (verdict.answer, verdict.confidence, verdict.confidence_kind) == ("1", 0.6, "samples")
        assert (verdict.calls, verdict.rounds, verdict.changes, len(model.requests)) == (5, 0, [], 5)


def test_samples_of_several_steps_do_not_depend_on_which_is_quicker(tmp_path):
    async def chains(d):
        async def chain(_):
            draft = await d.ask(d.seats[0], expect=fm.PROSE)
            await asyncio.sleep(random.random() / 100)
            hint = await d.ask(d.seats[0], "Give a hint.", expect=fm.PROSE)
            return await d.ask(d.seats[0], f"Answer, given {draft.text} and {hint.text}")

        return d.verdict(await d.together(chain, range(5)))

    numbers = count()
    model = Scripted("m", lambda _: f"Final answer: {next(numbers)}")
    for _ in range(3):
        fm.Panel([model], chains, store=tmp_path / "s.db", seed=0).ask("How many?", answer_type="number")
    assert len(model.requests) == 15


@pytest.mark.parametrize("task", ["Think again.", ""])
def test_a_second_answer_is_never_round_0(task):
    async def twice(d):
        await d.open()
        return d.verdict(await d.together(lambda seat: d.ask(seat, task)))

    verdict = ask(members([1, 18], [2, 18]), twice)
    assert verdict.answers == [{"m0": "1", "m1": "2"}, {"m0": "18", "m1": "18"}]
    assert (verdict.rounds, len(verdict.changes)) == (1, 2)
    rows = fm.Panel(members([1, 18], [2, 18]), twice, store=":memory:").run(
        [{"question": "What is 9 + 9?", "answer": "18"}], answer_type="number"
    )
    assert [share.count for share in (rows.summary.accuracy, *rows.summary.member_accuracy.values())] == [1, 0, 0]


def test_a_loop_of_ones_own_over_members_that_repeat_themselves_adds_no_member():
    async def by_hand(d):
        replies = list((await d.open()).latest.values())
        for _ in range(3):
            replies = await d.together(functools.partial(d.ask, task="Again.", peers=replies))
        return d.verdict(replies)

    verdict = ask([Scripted(name, "Final answer: 1") for name in "ab"], by_hand)
    assert verdict.answers == [{"a": "1", "b": "1"}] * 4


async def with_respond(r, speak):
    await r.respond(speak)


async def with_together(r, speak):
    await r.together(lambda seat: speak(r, seat))


async def with_gather(r, speak):
    await asyncio.gather(*(speak(r, seat) for seat in r.seats))


@pytest.mark.parametrize("at_once", [with_respond, with_together, with_gather])
def test_answers_enter_the_talk_by_themselves_once_all_are_in(at_once):
    async def mine(d):
        async def speak(r, seat):
            await r.ask(seat, "Again.", peers=talk.others(seat))

        talk = await d.open()
        async for r in d.rounds(talk, 2):
            await at_once(r, speak)
        return d.verdict(talk)

    verdict = ask(models := members([1, 2, 3], [4, 5, 3]), mine)
    assert (verdict.answer, verdict.confidence, verdict.rounds, verdict.stop) == ("3", 1, 2, "round limit")
    assert [shown(models[1], call) for call in (1, 2)] == [{(0, 0)}, {(0, 1)}]


def test_asking_past_the_round_is_refused():
    async def mine(d):
        talk = await d.open()
        async for _ in d.rounds(talk, 2):
            await d.together(lambda seat: d.ask(seat, "Again.", peers=talk.others(seat)))
        return d.verdict(talk)

    with pytest.raises(fm.InputError, match=r"r\.ask"):
        ask(stubborn(2), mine)


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **options):
        return function(*args, **options)

    return wrapper


@pytest.mark.parametrize("wrap", [logged, functools.partial, lambda part: functools.partial(logged(part))])
@pytest.mark.parametrize(
    ("method", "option", "part"),
    [
        (fm.debate(rounds=4), "stop", parts.consistent),
        (fm.debate(moderator="dissenter"), "stop", parts.never),
        (fm.gossip(variant="judge", stop="never"), "decision", parts.plurality),
    ],
)
def test_a_wrapped_part_behaves_as_the_part(wrap, method, option, part):
    def outcome(part):
        verdict = ask(members(1, [2, 3, 1], [4, 1, 5, 4], [6, 1, 7, 8]), method(**{option: part}))
        return verdict.answer, verdict.answers, verdict.stop, verdict.reply, verdict.calls

    assert outcome(wrap(part)) == outcome(part)


def test_a_stop_rule_changes_nothing():
    async def mine(d):
        talk = await d.open()
        async for r in d.rounds(talk, 1):
            await r.together(r.ask)
        assert parts.consistent(talk) and not talk.retired
        return d.verdict(talk)

    assert ask(stubborn(3), mine).rounds == 1


async def nth(d, *, seat: int = 0):
    return d.verdict([await d.opening(d.seats[seat])])


class Nth:
    def __init__(self, seat):
        self.seat = seat

    async def __call__(self, d):
        return await nth(d, seat=self.seat)


def test_a_partial_or_an_object_is_a_method():
    assert ask(members(1, 2), functools.partial(nth, seat=1)).answer == "2"
    assert ask(members(1, 2), Nth(1)).answer == "2"
    assert ask(stubborn(2), functools.partial(fm.debate, rounds=1)).calls == 4
    assert ask(stubborn(2), fm.method(logged(fm.debate(rounds=1)))(stop="never")).calls == 4


SCRIPT = """
import functools, folkmoot as fm
from folkmoot import parts

def after(n):
    return lambda talk: talk.round >= n
def past(talk, n):
    return talk.round >= n
class Past:
    def __init__(self, n):
        self.n, self.words, self.mark = n, {"a", "b", "c"}, object()
    def __call__(self, talk):
        return talk.round >= self.n
    def test(self, talk):
        return self(talk)
async def mine(d, n):
    pass

for n in (0, 3):
    for stop in (after(n), functools.partial(past, n=n), Past(n), Past(n).test, lambda talk: talk.round >= n):
        print(fm.debate(stop=stop).sources())
    print(fm.method(functools.partial(mine, n=n)).sources())
for stop in (lambda talk: True, lambda talk: False, functools.wraps(parts.never)(lambda talk: True), parts.never):
    print(fm.debate(stop=stop).sources())
"""


def python(folder, script, **env):
    (folder / "script.py").write_text(script, encoding="utf-8")
    command = [sys.executable, "script.py"]
    return subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True, check=True).stdout


def test_fingerprints_tell_functions_apart_and_are_the_same_in_every_process(tmp_path):
    first, second = (python(tmp_path, SCRIPT, PYTHONHASHSEED=seed).splitlines() for seed in "12")
    assert first == second and len(set(first)) == len(first) == 16 and first[-1] == "{}"


def test_a_script_with_no_main_guard_is_not_run_again_nor_saved(tmp_path):
    script = """
import folkmoot as fm
print("ran")
def stop(talk):
    return True
print(fm.debate(stop="./script.py:stop").chosen["stop"] is stop)
try:
    fm.Panel(["openai/a", "openai/b"], fm.debate(stop=stop)).save("./panel.toml")
except fm.InputError as error:
    print("cannot be saved" in str(error))
"""
    assert python(tmp_path, script, OPENAI_API_KEY="unused").split() == ["ran", "True", "True"]
    assert not (tmp_path / "panel.toml").exists()


@pytest.mark.parametrize(
    "method",
    [
        fm.debate(stop=lambda talk: True),
        fm.debate(stop=logged(parts.majority)),
        fm.debate(stop=functools.partial(parts.majority)),
        fm.method(functools.partial(nth, seat=1)),
        fm.method(Nth(1)),
    ],
)
def test_what_could_not_be_loaded_again_is_not_saved(method):
    with pytest.raises(fm.InputError, match="cannot be saved"):
        saved_form(method)


def test_a_closure_that_was_found_by_name_is_saved_by_that_name(tmp_path):
    (tmp_path / "rules.py").write_text("def after(n):\n    return lambda talk: talk.round >= n\n\nsoon = after(1)\n")
    method = fm.debate(stop=f"{tmp_path}/rules.py:soon", decision=parts.judge)
    name, options = saved_form(method)
    assert find_method(name)(**options).chosen == method.chosen


def test_a_signature_shows_the_options():
    options = inspect.signature(fm.debate(rounds=4)).parameters
    assert list(options)[1:] == list(fm.debate.options) and options["rounds"].default == 4
    assert (options["chair"].annotation, options["stop"].default) == (int, parts.unanimous)


def test_built_in_methods_import_only_public_names():
    public = [{name: getattr(module, name) for name in module.__all__} for module in (fm, engine, parts)]
    for file in Path(fm.__file__).with_name("methods").glob("[a-z]*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            where = f"{file.name}:{getattr(node, 'lineno', 0)}"
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") != "self":
                assert node.attr == "_replace" or not node.attr.startswith(("_", "recorded")), where
                assert getattr(node.value, "id", "") != "parts" or node.attr in parts.__all__, where
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("folkmoot."):
                for name in (alias.name for alias in node.names if not node.module.startswith("folkmoot.methods")):
                    thing = getattr(import_module(node.module), name)
                    assert any(names.get(name) is thing for names in public), f"{where} {name}"


def test_a_long_context_is_not_copied_for_every_call_that_waits():
    class Slow(fm.Model):
        name = "slow"

        async def complete(self, request, on_text=None):
            await asyncio.sleep(0.01)
            return fm.Completion("Final answer: 1")

    context = "word " * 2_000_000
    tracemalloc.start()
    try:
        panel = fm.Panel([Slow()], fm.vote, store=":memory:")
        rows = panel.run([f"How many {n}?" for n in range(24)], context=context, answer_type="number")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [row["answer"] for row in rows] == ["1"] * 24 and peak < 12 * len(context)


def test_repeated_samples_and_drawn_seats_have_names_of_their_own():
    async def both(d):
        repeated = [await d.ask(d.seats[0]) for _ in range(3)]
        drawn = await d.sampling(d.seats[0], 6).open()
        return d.verdict([*repeated, *drawn.latest.values()])

    transcript = ask(members(1, 2), both).transcript
    assert len({reply.member for reply in transcript}) == len({reply.seat for reply in transcript})


def test_members_asked_the_bare_question_are_the_baseline():
    async def mine(d):
        return d.verdict(await asyncio.gather(*map(d.ask, d.seats)))

    rows = fm.Panel(members(18, 18, 2), mine, store=":memory:").run(
        [{"question": "What is 9 + 9?", "answer": "18"}], answer_type="number"
    )
    assert {name: share.count for name, share in rows.summary.member_accuracy.items()} == {"m0": 1, "m1": 1, "m2": 0}


def test_answers_to_different_prompts_each_have_a_vote():
    async def mine(d):
        return d.verdict([await d.ask(d.seats[0], way) for way in ("Use algebra.", "Use a table.", "Guess.")])

    verdict = ask(members([1, 1, 2]), mine)
    assert (verdict.answer, verdict.confidence, verdict.confidence_kind) == ("1", 2 / 3, "samples")
    assert (verdict.rounds, verdict.changes) == (0, [])


def test_a_verdict_on_a_talk_that_missed_the_answers_is_refused():
    async def mine(d):
        talk = await d.open()
        for _ in range(2):
            await d.together(lambda seat: d.ask(seat, "Again.", peers=talk.others(seat)))
        return d.verdict(talk)

    with pytest.raises(fm.InputError, match=r"d\.rounds"):
        ask(members([1, 18], [2, 18]), mine)


def test_a_second_loop_goes_on_from_the_first():
    async def mine(d):
        talk = await d.open()
        async for r in d.rounds(talk, 1):
            await r.together(lambda seat, r=r: r.ask(seat, "Criticise.", peers=talk.others(seat), expect=fm.PROSE))
        async for r in d.rounds(talk, 3):
            await r.together(lambda seat, r=r: r.ask(seat, "Again.", peers=talk.latest.values()))
            break
        return d.verdict(talk)

    verdict = ask(members([1, 18], [2, 18]), mine)
    assert (verdict.answer, verdict.rounds, verdict.stop) == ("18", 2, "decided")


def test_a_winner_may_be_a_number_and_a_nested_verdict_knows_its_rounds():
    async def mine(d):
        return d.verdict(await d.open(), (await fm.debate(d)).rounds)

    verdict = ask(members(1, 2), mine)
    assert (verdict.answer, verdict.confidence) == ("2", 0.5)


def test_a_failed_reply_is_not_shown_as_a_peer():
    async def mine(d):
        replies = await d.together(d.opening)
        return d.verdict(await d.together(lambda seat: d.ask(seat, "Again.", peers=replies)))

    assert set(ask([*members(1, 2), dead()], mine).transcript[-1].heard) == {0, 1}


def test_an_async_stop_rule_and_a_lone_reply_are_refused():
    async def never(talk):
        return False

    async def stops(d):
        async for _ in d.rounds(await d.open(), 1, stop=never):
            pass

    async def lone(d):
        return d.verdict(await d.ask(d.seats[0]))

    for method, cure in ((stops, "plain function"), (lone, "list of replies")):
        with pytest.raises(fm.InputError, match=cure):
            ask(stubborn(2), method)


async def by_gather(d):
    return d.verdict(await asyncio.gather(*map(d.opening, d.seats)))


async def by_task_group(d):
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(d.opening(seat)) for seat in d.seats]
    return d.verdict(task.result() for task in tasks)


@pytest.mark.parametrize(("method", "calls"), [(by_gather, 1), (by_task_group, 0)])
def test_a_budget_ends_members_that_asyncio_runs(method, calls):
    class Slow(fm.Model):
        name, price = "slow", fm.Price(0, 0)

        async def complete(self, request, on_text=None):
            await asyncio.sleep(0.1)
            return fm.Completion("Final answer: 1")

    dear = Scripted("dear", "1", price=(1e6, 1e6))
    panel = fm.Panel([Slow(), dear], method, store=":memory:", budget=1)
    verdict = panel.ask("How many?", answer_type="number")
    assert (verdict.status, verdict.calls) == ("over_budget", calls)
