"""Keeping to rate limits: in simulation, and then on real sockets."""

import asyncio
import random

import pytest
from limiters import SIGNALS, Bucket, Fixed, Limited, Limiter, Sliding
from models.simulating import on_skipping_clock, simulate, too_fast

import folkmoot as fm
from folkmoot.models import Connections, rate_limit

CALLS = 3000


class Random:
    """Refuses a share of calls, whatever their rate."""

    def __init__(self, share, seed=0):
        self._share, self._dice = share, random.Random(seed)

    def admit(self, now, tokens):
        return (False, {"retry-after": "1"}) if self._dice.random() < self._share else (True, {})


class Lifted(Limiter):
    """A limit of ten calls a second, which ends after 300 calls."""

    def __init__(self):
        super().__init__(Bucket(10, 1), "retry-after")
        self._calls = 0

    def admit(self, now, tokens):
        self._calls += 1
        return super().admit(now, tokens) if self._calls < 300 else (True, {})


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize(
    ("kind", "calls", "seconds"),
    [(Bucket, 2, 1), (Bucket, 50, 1), (Bucket, 5, 0.1), (Bucket, 600, 60), (Sliding, 60, 60), (Sliding, 500, 60)],
)
def test_holds_the_allowed_rate_with_few_refusals(kind, calls, seconds, signal):
    outcome = simulate(Limiter(kind(calls, seconds), signal), CALLS, latency=0.2)
    assert (CALLS - calls) / outcome.seconds >= 0.85 * calls / seconds
    # A window that tells nothing has to be tried again and again.
    assert outcome.refused < (0.15 if kind is Sliding and signal == "nothing" else 0.06)


@pytest.mark.parametrize("kind", [Bucket, Fixed])
def test_holds_a_stated_limit_on_tokens(kind):
    tokens = kind(200_000, 60)
    outcome = simulate(Limiter(kind(5000, 60), "six headers", tokens), CALLS, latency=1)
    assert (outcome.tokens - tokens.limit) / outcome.seconds >= 0.9 * tokens.rate
    assert outcome.refused < 0.02


@pytest.mark.parametrize("own_limits", [False, True])
def test_models_with_limits_of_their_own_each_get_theirs(own_limits):
    limiters = {name: Limiter(Bucket(600 + n, 60), "six headers") for n, name in enumerate("abc")}
    outcome = simulate(limiters, 2 * CALLS, latency=0.2, own_limits=own_limits)
    assert (2 * CALLS - 1800) / outcome.seconds >= 0.9 * 30
    assert outcome.refused < 0.02


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("share", [0.03, 0.1, 0.2])
@pytest.mark.parametrize("latency", [0.2, 5])
def test_random_refusals_do_not_slow_it_much(latency, share, seed):
    clean = simulate(Random(0), CALLS, latency)
    assert simulate(Random(share, seed), CALLS, latency).seconds < clean.seconds / 0.75 + 4  # the last retries


def test_recovers_when_the_limit_is_lifted():
    assert simulate(Lifted(), 10_000, latency=0.05).seconds < 120


def test_three_calls_start_at_once_even_under_a_limit():
    async def after_a_rest():
        ours, clock = rate_limit.Limiter(64), asyncio.get_running_loop().time
        for number in range(60):
            ticket = await ours.enter("a", own_limits=False)
            await asyncio.sleep(0.1)
            if number in (20, 59):
                ticket.lane.refused(ticket, too_fast(1.0))
            ours.leave(ticket)
        await asyncio.sleep(2)
        began = clock()
        for _ in range(3):
            await ours.enter("a", own_limits=False)
        return clock() - began

    assert on_skipping_clock(after_a_rest) == 0


class Says:
    """Gives every call the same reply."""

    def __init__(self, gets_in, headers):
        self.reply, self.times = (gets_in, headers), []

    def admit(self, now, tokens):
        self.times.append(now)
        return self.reply


@pytest.mark.parametrize(("headers", "most"), [({}, 330), ({"retry-after": "30"}, 370), ({"retry-after": "3600"}, 1)])
def test_a_server_that_refuses_for_ever_is_given_up_on(headers, most, caplog):
    server = Says(False, headers)
    with pytest.raises(fm.ModelError, match="slow down") as caught:
        simulate({"a": server}, 500, latency=0.2)
    assert caught.value.fault == "fatal" and server.times[-1] - server.times[0] < most
    assert ("Waiting for a rate limit" in caplog.text) == (most > 1)


@pytest.mark.parametrize("unit", ["requests", "tokens"])
def test_a_stated_limit_that_is_not_enforced_costs_no_time(unit):
    headers = {f"x-ratelimit-{name}-{unit}": v for name, v in {"limit": "60", "remaining": "0", "reset": "60s"}.items()}
    assert simulate(Says(True, headers), 500, 0.2) == simulate(Says(True, {}), 500, 0.2)


def test_one_models_limit_does_not_hold_up_another():
    async def second_model():
        ours, clock = rate_limit.Limiter(64), asyncio.get_running_loop().time
        ticket = await ours.enter("a", own_limits=True)
        limiter = Limiter(Sliding(1, 30), "six headers")
        ticket.lane.heard(ticket, limiter.admit(clock())[1])
        ticket.lane.refused(ticket, too_fast())
        ours.leave(ticket)
        held_up = asyncio.ensure_future(ours.enter("a", own_limits=True))
        await asyncio.sleep(1)
        await ours.enter("b", own_limits=True)
        second = clock()
        await held_up
        return second, clock()

    second, first = on_skipping_clock(second_model)
    assert second < 2 and first > 30


def stated(limit="60", remaining="59", reset="1s"):
    headers = {"limit": limit, "remaining": remaining, "reset": reset}
    return rate_limit.read_stated(
        {f"x-ratelimit-{name}-requests": value for name, value in headers.items()}, "requests"
    )


@pytest.mark.parametrize(
    ("text", "seconds"), [("12ms", 0.012), ("1.5s", 1.5), ("6m0s", 360), ("1h2m3s", 3723), ("7", 7)]
)
def test_a_reset_is_read_as_providers_write_it(text, seconds):
    assert stated(reset=text).reset == pytest.approx(seconds)


@pytest.mark.parametrize(
    "odd",
    [{"limit": "0"}, {"limit": "nan"}, {"remaining": "-1"}, {"remaining": "61"}, {"reset": ""}, {"reset": "soon"}],
)
def test_headers_that_make_no_sense_are_passed_over(odd):
    assert stated(**odd) is None


def test_what_was_learned_outlives_the_sockets_and_the_loop():
    connections = Connections()

    async def calls(refused):
        limiter, clock = connections.limiter("http://a.test", 1), asyncio.get_running_loop().time

        async def call():
            ticket = await limiter.enter("a")
            await asyncio.sleep(0.1)
            if refused:
                ticket.lane.refused(ticket, too_fast(20))
            limiter.leave(ticket)

        await asyncio.gather(call(), call())
        await connections.close()
        return clock()

    ended = on_skipping_clock(lambda: calls(refused=True))
    assert on_skipping_clock(lambda: calls(refused=False), start=ended) >= ended + 20


def test_a_stated_limit_is_kept_on_real_sockets():
    with Limited(Limiter(Bucket(100, 1), "six headers"), agree=1) as server:
        rows = [{"question": f"What is {n} + 7?", "answer": n + 7} for n in range(100)]
        result = fm.Panel([server.spec(name) for name in "abc"], "vote").run(rows)
    assert [row["answer"] for row in result] == [str(n + 7) for n in range(100)]
    assert len(server.admitted) == 300 and server.refused < 20
