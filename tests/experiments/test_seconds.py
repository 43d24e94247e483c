"""An arm's seconds are its critical path, whatever it queued behind and whoever paid for its calls."""

import folkmoot as fm
from folkmoot.core import Completion
from folkmoot.testing import Scripted, StandIn


def timed(name, answer, seconds):
    return Scripted(name, lambda _: Completion(f"Final answer: {answer}", 1, 1, 0.0, seconds=seconds))


def ask(members, method, **options):
    return fm.Panel(members, method=method, seed=1, **options).ask("How many?", answer_type="number")


def test_calls_at_once_count_once_and_rounds_add_up():
    members = [timed("a", 1, 2), timed("b", 2, 5), timed("c", 3, 1)]
    assert ask(members, fm.vote()).model_seconds == 5
    verdict = ask(members, fm.debate(rounds=1))
    assert [reply.seconds for reply in verdict.transcript] == [2, 5, 1] * 2
    assert verdict.model_seconds == 10
    assert len(members[0].requests) == 2  # the debate's first round came from the store


def test_chains_side_by_side_do_not_wait_for_each_other():
    @fm.method
    async def chains(d):
        async def chain(seat, length):
            return [await d.ask(seat, "Again.", step=f"try {n}") for n in range(length)][-1]

        return d.verdict(await d.together(lambda pair: chain(*pair), zip(d.seats, (3, 1), strict=False)))

    assert ask([timed("a", 1, 2), timed("b", 1, 5)], chains).model_seconds == 6


def test_a_call_that_was_not_timed_leaves_the_time_unknown():
    assert ask([timed("a", 1, 2), timed("b", 1, None)], fm.vote()).model_seconds is None


def test_time_in_a_queue_is_not_a_call_s_own():
    with StandIn(delay={"*": 0.05}) as server:
        verdict = ask([server.spec("a")] * 6, fm.vote(), concurrency=1)
    own = [reply.seconds for reply in verdict.transcript]
    assert min(own) >= 0.05
    assert sum(own) <= verdict.seconds  # one at a time, so they cannot overlap
    assert verdict.model_seconds == max(own)
