"""Let calls through to one endpoint in their order of arrival, within its concurrency, stated limits and pace."""

import asyncio
import logging
import math
from collections import deque
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from folkmoot.core import ModelError
from folkmoot.models.delays import QUEUED, held_back
from folkmoot.models.pace import LONGEST_PAUSE, Pace, Sending
from folkmoot.models.quota import Quota

_SILENCE, _PATIENCE = 10.0, 300.0  # seconds of nothing but refusals, until the user is told and until we give up

log = logging.getLogger("folkmoot")


class Ticket(NamedTuple):
    sending: Sending
    lane: "_Lane"
    quota: Quota
    number: int  # among the calls under that quota


@dataclass
class _Lane:
    """The calls of one model under one key. Its limit holds up no other lane."""

    quota: Quota = field(default_factory=Quota)
    waiting: deque[tuple[int, asyncio.Future[Ticket]]] = field(default_factory=deque)
    under_way: int = 0
    first_refusal: float = math.inf  # since it last took a call
    last_refusal: float = -math.inf
    is_told: bool = False

    def first_arrival(self) -> float:
        while self.waiting and self.waiting[0][1].cancelled():
            self.waiting.popleft()
        return self.waiting[0][0] if self.waiting else math.inf


class Gate:
    """Between `enter` and `leave` a call holds one of `concurrency` places."""

    def __init__(self, concurrency: int) -> None:
        self._free = concurrency
        self._pace = Pace()
        self._lanes: dict[Hashable, _Lane] = {}
        self._common: Quota | None = Quota()
        self._loop = asyncio.get_running_loop()
        self._arrivals = count()
        self._served: deque[tuple[float, float]] = deque(maxlen=4 * concurrency)  # when sent, and when answered
        self._timer: asyncio.TimerHandle | None = None

    async def enter(self, caller: Hashable, own_limits: bool) -> Ticket:
        """Without `own_limits`, a server's models count as one until it states different limits for them."""
        if own_limits:
            self._common = None
        lane = self._lanes.get(caller) or self._lanes.setdefault(caller, _Lane())
        # Whenever a call is waiting, either no place is free or the timer is set.
        if self._free and not self._timer and self._wait(lane, now := self._loop.time()) <= 0:
            return self._send(lane, now)
        turn: asyncio.Future[Ticket] = self._loop.create_future()
        lane.waiting.append((next(self._arrivals), turn))
        if len(lane.waiting) == 1 or not self._timer:
            self._admit()
        try:
            with held_back("waiting for a rate limit" if self._free else QUEUED):
                return await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled() and not turn.exception():
                self.leave(turn.result())
            raise

    def leave(self, ticket: Ticket) -> None:
        self._free += 1
        ticket.lane.under_way -= 1
        self._admit()

    def heard(self, ticket: Ticket, headers: Mapping[str, str]) -> None:
        """Report the headers of any reply, a refusal included."""
        states_limits = "x-ratelimit-limit-requests" in headers or "x-ratelimit-limit-tokens" in headers
        if states_limits and not ticket.quota.hear(ticket.number, ticket.sending.time, self._loop.time(), headers):
            self._common = None

    def taken(self, ticket: Ticket) -> None:
        """Report that the server answered this call."""
        ticket.lane.first_refusal = math.inf
        self._served.append((ticket.sending.time, self._loop.time()))

    def moved_up_at(self, ticket: Ticket) -> float:
        """Return when the server last answered a call that was ahead of this one."""
        sent_at = ticket.sending.time
        return max((answered for sent, answered in self._served if sent <= sent_at), default=sent_at)

    def refused(self, ticket: Ticket, error: ModelError) -> None:
        """Report that this call came too fast. If there is no end to that, it and its lane's queue fail for good."""
        now, lane = self._loop.time(), ticket.lane
        if not ticket.quota.explains(ticket.number):
            self._pace.refuse(ticket.sending, now, error.retry_after)
        # A call that is still under way may be what the server is busy with.
        is_new = lane.under_way > 1 or now - lane.last_refusal > _PATIENCE + LONGEST_PAUSE
        lane.first_refusal, lane.last_refusal = now if is_new else min(lane.first_refusal, now), now
        if max(now - lane.first_refusal, error.retry_after or 0) > _PATIENCE:
            for _, turn in lane.waiting:
                if not turn.done():
                    turn.set_exception(ModelError(str(error), "fatal"))
            lane.waiting.clear()
            raise ModelError(str(error), "fatal")
        if now - lane.first_refusal > _SILENCE and not lane.is_told:
            lane.is_told = True
            log.warning("Waiting for a rate limit, for up to %d minutes: %s", _PATIENCE // 60, error)

    def _wait(self, lane: _Lane, now: float) -> float:
        stated = (self._common or lane.quota).opens_at() - now
        # A limit for the day is not waited for in silence: the server's refusal tells the user.
        return max(self._pace.wait(now), stated if stated <= LONGEST_PAUSE else 0)

    def _send(self, lane: _Lane, now: float) -> Ticket:
        self._free -= 1
        lane.under_way += 1
        quota = self._common or lane.quota
        return Ticket(self._pace.send(now), lane, quota, quota.send(now))

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while self._free:
            now, soonest = self._loop.time(), math.inf
            for lane in sorted(self._lanes.values(), key=_Lane.first_arrival):
                if lane.waiting and (soonest := min(soonest, self._wait(lane, now))) <= 0:
                    lane.waiting.popleft()[1].set_result(self._send(lane, now))
                    break
            else:
                if soonest < math.inf:
                    self._timer = self._loop.call_later(soonest, self._admit)
                return
