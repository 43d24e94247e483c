"""Let calls through to a server within its concurrency and its rate limits.

The rate rises by a step with each call. Once refusals have come thick enough to show a limit, it falls at each one.
From the first refusal on, the limits that the server states in `x-ratelimit-*` headers are kept too. Until then they
are only read: gateways pass on limits that are stale, or that nobody enforces.
"""

import asyncio
import logging
import math
import re
import time
from collections import deque
from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from datetime import datetime
from typing import NamedTuple

from folkmoot.core import ModelError
from folkmoot.models.delays import LONGEST_WAIT_FOR_LIMIT, QUEUED, held_back

_FIRST_RATE = 200.0  # calls a second
_FIRST_BURST, _BURST = 16, 3  # calls that may start at once, before and after a refusal
_FREE_GROWTH, _CALLS_NEAR_LIMIT = 0.01, 300  # with each call, unless one of the last so many was refused
_LEAST_STEP, _FIRST_STEP = 0.001, 0.01  # shares of the rate; the more calls it was measured on, the smaller the step
_DECREASE, _DEEPEST_CUT = 0.96, 0.3  # of the rate, at a refusal; one measured on a few calls may be far off
_MOST_STRAYS, _RECENT_CALLS = 0.5, 20  # a rate that keeps rising past a limit soon has more than this share refused
_FEWEST_CALLS = 3  # on which the best rate is measured
_FUTILE = 0.4  # refusals that go on below this share of the best rate are not caused by our speed
_LONGEST_GAP = 10.0  # seconds between calls to a server that refuses them all
_SPARE = 0.05  # of a stated limit, for what we cannot foresee
_LONGEST_PAUSE = 65.0  # a limit for the day is not waited for in silence: the server's refusal tells the user
_SECONDS_UNTIL_WARNING = 10.0
_DURATION = re.compile(r"(?:(\d+)h)?(?:(\d+)m(?!s))?(?:([\d.]+)(ms|s)?)?")

log = logging.getLogger("folkmoot")


class Stated(NamedTuple):
    limit: float
    left: float
    reset: float  # seconds until all of it is back


def read_stated(headers: Mapping[str, str], unit: str) -> Stated | None:
    """Return what a reply says of its limit on requests or tokens, if it makes sense."""
    try:
        limit, left = float(headers[f"x-ratelimit-limit-{unit}"]), float(headers[f"x-ratelimit-remaining-{unit}"])
        text = headers[f"x-ratelimit-reset-{unit}"]
        if found := _DURATION.fullmatch(text):
            hours, minutes, seconds, unit = found.groups("0")
            reset = int(hours) * 3600 + int(minutes) * 60 + float(seconds) / (1000 if unit == "ms" else 1)
        else:
            reset = datetime.fromisoformat(text).timestamp() - time.time()
    except (KeyError, ValueError, OverflowError):
        return None
    makes_sense = text and 1 <= limit < math.inf and 0 <= left <= limit and 0 <= reset < math.inf
    return Stated(limit, left, reset) if makes_sense else None


class Ticket(NamedTuple):
    """A call that has been let through."""

    lane: "Lane"
    time: float
    number: int  # among the calls at its rate
    requests: int  # sent in its lane so far, its own included
    tokens: int


class Rate:
    """How fast a server may be called, going by its refusals."""

    def __init__(self) -> None:
        self._sent = 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._rate, self._burst, self._step = _FIRST_RATE, _FIRST_BURST, 0.0
        self._due = -math.inf  # when the next call would start if none came in bursts
        self._best = 0.0  # the highest rate that got through
        self._sent_before_slowing, self._refusals = self._sent, 0
        self._gap, self._is_closed = 0.0, False
        self._share_refused = 0.0  # of the recent calls
        self._slowed_by = self._sent, -math.inf  # the number and time of that call

    def opens_at(self) -> float:
        return self._due - (self._burst - 0.99) / self._rate

    def send(self, now: float) -> int:
        """Return the call's number."""
        if now > self._due + _LONGEST_PAUSE:  # after a rest, old refusals say nothing
            self._start_afresh()
        if self._due > now:  # a rate that is not used says nothing of a higher one
            is_near_limit = self._step and self._sent - self._sent_before_slowing < _CALLS_NEAR_LIMIT
            self._rate += self._step if is_near_limit else self._rate * _FREE_GROWTH
        self._due = max(self._due, now) + 1 / self._rate
        if self._is_closed:  # one call tries first, with time to hear of its refusal
            self._due, self._is_closed = now + min(self._gap, 1) + (_BURST - 1) / self._rate, False
        self._sent += 1
        self._share_refused *= 1 - 1 / _RECENT_CALLS
        return self._sent

    def slow_down(self, refused: Ticket, now: float, is_spent: bool) -> None:
        """A busy server refuses a few calls at any rate, so they count only once a limit has shown."""
        self._share_refused += 1 / _RECENT_CALLS
        if not (self._step or is_spent or self._share_refused > _MOST_STRAYS):
            return
        self._refusals += 1
        if refused.number <= self._sent_before_slowing:  # it was already on its way
            return
        number, time = self._slowed_by
        taken, seconds = refused.number - number - self._refusals, refused.time - time + 1e-3
        if taken > 0:
            # A limiter has nothing left when it refuses, so what it took between two refusals is a rate that it allows.
            allowed = min(max(taken - 1, 0.5) / seconds, self._rate)
            self._rate = min(max(allowed, _DEEPEST_CUT * self._rate), _DECREASE * self._rate)
            self._best = max(self._best, allowed if taken >= _FEWEST_CALLS else 0)
            if self._rate < _FUTILE * self._best:
                self._start_afresh()
                return
            self._slowed_by, self._refusals = (refused.number, refused.time), 0
        self._burst, self._step = _BURST, self._rate * max(_LEAST_STEP, _FIRST_STEP / max(taken, 1))
        self._is_closed = taken <= 0 and self._gap > 0
        self._gap = min(2 * self._gap if self._is_closed else 1 / self._rate, _LONGEST_GAP)
        self._due = now + self._gap + (_BURST - 1) / self._rate
        self._sent_before_slowing = self._sent


class Lane:
    """The calls of one model under one key, and what the server has said of their limits."""

    def __init__(self, rate: Rate) -> None:
        self.rate = rate
        self.queue = asyncio.Lock()
        self.under_way = 0
        self.failure = -math.inf, ""  # when it was last given up on, and why
        self._last = self._read = Ticket(self, -math.inf, 0, 0, 0)  # the newest call, and the newest to bring limits
        self._stated: dict[str, Stated] = {}
        self._paused_until = self._refused_at = -math.inf
        self.refusing_since = math.inf
        self.is_limited = self._is_told = False

    def wait(self, now: float, tokens: int) -> float:
        """Return the seconds until the next call may start; none or less means now."""
        opens = max(self._paused_until, self.rate.opens_at())
        for unit, (limit, left, reset) in self._stated.items() if self.is_limited else ():
            wanted = getattr(self._last, unit) - getattr(self._read, unit) + (tokens if unit == "tokens" else 1)
            if left < limit and (short := wanted - left + _SPARE * limit) > 0:
                refilled = self._read.time + short * reset / (limit - left)
                opens = max(opens, refilled) if refilled - now <= _LONGEST_PAUSE else opens
        return opens - now

    def send(self, now: float, tokens: int) -> Ticket:
        self.under_way += 1
        self._last = Ticket(self, now, self.rate.send(now), self._last.requests + 1, self._last.tokens + tokens)
        return self._last

    def heard(self, ticket: Ticket, headers: Mapping[str, str]) -> None:
        """Take in the headers of any reply, a refusal included."""
        states_limits = "x-ratelimit-limit-requests" in headers or "x-ratelimit-limit-tokens" in headers
        if states_limits and ticket.requests > self._read.requests:
            self._read = ticket
            self._stated = {unit: said for unit in ("requests", "tokens") if (said := read_stated(headers, unit))}

    def refused(self, ticket: Ticket, error: ModelError) -> None:
        """Slow down. If there is no end to the refusals, this call and those that wait fail for good."""
        now, retry_after = asyncio.get_running_loop().time(), error.retry_after or 0
        self.is_limited = True
        # A call that is still under way may be what the server is busy with.
        is_new = self.under_way > 1 or now - self._refused_at > LONGEST_WAIT_FOR_LIMIT + _LONGEST_PAUSE
        self.refusing_since, self._refused_at = now if is_new else min(self.refusing_since, now), now
        if max(now - self.refusing_since, retry_after) > LONGEST_WAIT_FOR_LIMIT:
            self.failure = now, str(error)
            raise ModelError(str(error), "fatal")
        if now - self.refusing_since > _SECONDS_UNTIL_WARNING and not self._is_told:
            self._is_told = True
            log.warning("Waiting for a rate limit, for up to %d minutes: %s", LONGEST_WAIT_FOR_LIMIT // 60, error)
        # Retry-After comes in whole seconds, so a short one holds only for the call that got it.
        if 2 < retry_after <= _LONGEST_PAUSE:
            self._paused_until = max(self._paused_until, now + retry_after)
        self.rate.slow_down(ticket, now, any(left <= _SPARE * limit for limit, left, _ in self._stated.values()))


class Limiter:
    """Between `enter` and `leave` a call holds one of a server's places. One model's limit holds up no other."""

    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._places = asyncio.Semaphore(concurrency)
        self._rate = Rate()
        self._lanes: dict[Hashable, Lane] = {}
        self._served: deque[tuple[float, float]] = deque(maxlen=4 * concurrency)  # when sent, and when answered

    async def enter(self, caller: Hashable, tokens: int = 0, own_limits: bool = False) -> Ticket:
        """Without `own_limits`, a refusal of one model slows the server's others too."""
        if caller not in self._lanes:
            self._lanes[caller] = Lane(Rate() if own_limits else self._rate)
        lane, clock = self._lanes[caller], asyncio.get_running_loop().time
        arrived = clock()
        with held_back(QUEUED) if self._places.locked() else nullcontext():
            await self._places.acquire()
        if lane.queue.locked() or lane.wait(clock(), tokens) > 0:
            self._places.release()
            with held_back("waiting for a rate limit" if lane.is_limited else QUEUED):
                await self._queue_up(lane, tokens, arrived)
        return lane.send(clock(), tokens)

    async def _queue_up(self, lane: Lane, tokens: int, arrived: float) -> None:
        """Wait until the lane is open and a place is free, both at once."""
        clock = asyncio.get_running_loop().time
        async with lane.queue:
            while lane.failure[0] < arrived:
                await asyncio.sleep(min(lane.wait(clock(), tokens), 1))  # an answer may shorten the wait
                await self._places.acquire()
                if lane.wait(clock(), tokens) <= 0:
                    return
                self._places.release()
        raise ModelError(lane.failure[1], "fatal")

    def leave(self, ticket: Ticket) -> None:
        ticket.lane.under_way -= 1
        self._places.release()

    def answered(self, ticket: Ticket) -> None:
        ticket.lane.refusing_since = math.inf
        self._served.append((ticket.time, asyncio.get_running_loop().time()))

    def moved_up_at(self, ticket: Ticket) -> float:
        """Return when the server last answered a call that was ahead of this one."""
        return max((answered for sent, answered in self._served if sent <= ticket.time), default=ticket.time)

    def leave_loop(self) -> None:
        """Drop what is bound to this event loop, and keep the rates."""
        self._places = asyncio.Semaphore(self._concurrency)
        for lane in self._lanes.values():
            lane.queue = asyncio.Lock()
