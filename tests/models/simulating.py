"""Our limiter in front of a server's, on a clock that skips every wait."""

import asyncio
import random
import selectors
from typing import NamedTuple

from folkmoot.core import ModelError
from folkmoot.models.rate_limit import Limiter


class _Skipping(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout + 1e-6
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self, start):
        super().__init__(clock := _Skipping())
        clock.now = start
        self.time = lambda: clock.now


def on_skipping_clock(work, start=0.0):
    with asyncio.Runner(loop_factory=lambda: _Loop(start)) as runner:
        return runner.run(work())


def too_fast(retry_after=None):
    return ModelError("HTTP 429: slow down", "transient", retry_after=retry_after)


class Outcome(NamedTuple):
    seconds: float  # until the last call got in
    refused: float  # the share of all calls
    tokens: int


def simulate(limiters, calls, latency, *, seed=0, own_limits=False, jitter=0.004):
    """Have `calls` accepted, by callers that retry. `limiters` is one for all models, or one for each."""
    dice = random.Random(seed)
    by_model = limiters if isinstance(limiters, dict) else dict.fromkeys("abc", limiters)
    models, tasks = list(by_model), iter(range(calls))
    admitted, refusals = [], []

    async def attempt(limiter, model, tokens):
        """Return the seconds to wait before another attempt, or None if this one got in."""
        ticket = await limiter.enter(model, tokens, own_limits)
        await asyncio.sleep(0.005 + dice.uniform(0, jitter))
        now = asyncio.get_running_loop().time()
        gets_in, headers = by_model[model].admit(now, tokens)
        (admitted if gets_in else refusals).append((now, tokens))
        await asyncio.sleep(0.005 + gets_in * latency * dice.uniform(0.5, 1.5))
        retry_after = float(headers["retry-after"]) if "retry-after" in headers else None
        ticket.lane.heard(ticket, headers)
        try:
            limiter.answered(ticket) if gets_in else ticket.lane.refused(ticket, too_fast(retry_after))
        finally:
            limiter.leave(ticket)
        return None if gets_in else retry_after or 0.25

    async def caller(limiter):
        for number in tasks:
            tokens = dice.randint(100, 900)
            while wait := await attempt(limiter, models[number % len(models)], tokens):
                await asyncio.sleep(wait)

    async def everyone():
        limiter = Limiter(64)
        await asyncio.gather(*(caller(limiter) for _ in range(192)))

    on_skipping_clock(everyone, start := dice.uniform(0, 60))
    return Outcome(admitted[-1][0] - start, len(refusals) / (calls + len(refusals)), sum(t for _, t in admitted))
