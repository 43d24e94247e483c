"""The one way to a model: store, budget and retries happen here."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from folkmoot.core import Completion, Model, ModelError, Request, Usage
from folkmoot.core.text import well_formed
from folkmoot.engine.budget import Allowance, Budget, BudgetWithin
from folkmoot.engine.retries import Health, Outage
from folkmoot.engine.seat import Seat
from folkmoot.engine.wait import LeftOutError, Wait
from folkmoot.engine.watch import Watch
from folkmoot.models.delays import QUEUED, current_delay
from folkmoot.store import Store


@dataclass(slots=True)
class Call:
    model: Model
    request: Request
    key: bytes  # the hash of the call's address, the request and the model's identity
    priority: int
    is_repair: bool = False
    stored_only: bool = False  # not worth paying for, as no verdict can come of it
    dearest: str = ""  # for a rehearsal
    on_start: Callable[[], None] | None = None
    on_text: Callable[[str], None] | None = None
    wait: Wait = field(default_factory=Wait)


class Caller(Protocol):
    def working(self, seats: Sequence[Seat]) -> int:
        """Return how many of these members may still be called."""
        ...

    async def call(self, call: Call) -> Completion:
        """Return the reply, or raise ModelError once there is no hope of one."""
        ...


class LiveCaller:
    """The caller of one job."""

    def __init__(
        self, store: Store, budget: float | None, shared: Budget | None = None, outages: dict[int, Outage] | None = None
    ) -> None:
        self._store = store
        self._is_allowance = isinstance(budget, Allowance)
        spent = 0.0 if self._is_allowance else store.spent_before
        self._budget = None if budget is None else Budget(budget, spent)
        if shared:
            self._budget = BudgetWithin(shared, math.inf if budget is None else budget, spent)
        self.wasted = Usage()  # attempts that failed, but may have been billed
        self._health: dict[int, Health] = {}
        self._stopped: set[int] = set()
        self._outages = outages  # of a server
        self._in_flight: dict[bytes, asyncio.Event | None] = {}  # with an event once an equal call waits for it
        self._borrowed: set[bytes] = set()
        self._watch = Watch(self._health)

    def working(self, seats: Sequence[Seat]) -> int:
        return sum(id(seat.model) not in self._stopped for seat in seats) if self._stopped else len(seats)

    async def call(self, call: Call) -> Completion:
        if call.model.recorded:
            return await self._attempt(call)
        # An equal call in flight will leave its reply in the store.
        while call.key in self._in_flight:
            twin = self._in_flight[call.key] = self._in_flight[call.key] or asyncio.Event()
            await twin.wait()
        self._in_flight[call.key] = None
        try:
            if stored := await self._store.get(call.key):
                if stored.run != self._store.run.id:
                    self._borrow(call.key, stored.completion)
                return stored.completion
            completion = await self._watched(call)
            await self._store.put(call.key, call.model.name, completion)
            return completion
        finally:
            if awaited := self._in_flight.pop(call.key):
                awaited.set()

    def _borrow(self, key: bytes, completion: Completion) -> None:
        """Count a call that another run paid for, as part of what this job has cost."""
        if self._budget and not self._is_allowance and key not in self._borrowed:
            self._borrowed.add(key)
            self._budget.spent += completion.cost_usd or 0.0

    async def _watched(self, call: Call) -> Completion:
        """Persist with a call, while the watch tells of its silences and may drop it."""
        health, wait = self._health_of(call.model), call.wait
        if health.is_left_out:
            wait.leave_out()
        if wait.dropped:
            raise wait.dropped
        self._watch.add(wait, health)
        token = current_delay.set(wait)
        try:
            return await self._persist(call, health)
        except asyncio.CancelledError:
            wait.raise_if_dropped()
            raise
        finally:
            current_delay.reset(token)
            self._watch.remove(wait)
            if health.stopped:
                self._stopped.add(id(call.model))

    async def _persist(self, call: Call, health: Health) -> Completion:
        attempts = billed = 0
        while True:
            if health.stopped:
                raise ModelError(health.stopped, "fatal")
            if call.stored_only:
                raise ModelError("Not asked, as too few members are left to decide.", "fatal")
            began = time.monotonic()
            try:
                completion = await self._attempt(call)
            except ModelError as error:
                attempts, billed = attempts + 1, billed + error.billed
                if error.billed and call.model.paid:
                    self.wasted.add(Usage(calls=1, cost_usd=error.cost_usd))
                if isinstance(error, LeftOutError):
                    self._store.paid.add(error.usage(call.model))
                    raise
                pause = health.wait_before_retry(error, began, attempts, billed)
                if pause is None:
                    raise
                call.wait.retry = f"retrying, attempt {attempts + 1}: {error}"
                call.wait.tell()
                await asyncio.sleep(pause)
            else:
                health.answered(began, completion.seconds)
                return completion

    async def _attempt(self, call: Call) -> Completion:
        model, health = call.model, self._health_of(call.model)
        if self._budget is None or (self._is_allowance and model.recorded):
            return await self._send(call)
        listed = 0.0 if self._is_allowance and not model.paid else model.worst_cost(call.request) or 0.0
        worst = max(listed, health.dearest_surprise)
        call.wait.held = QUEUED  # until the budget has room, and the store has noted that
        await self._budget.reserve(worst, call.priority)
        # Should the process die now, the provider may still charge. An estimate stands in on disk until
        # the real one is known; the worst case would let one crash eat the whole budget.
        stand_in = self._budget.stand_in(worst, call.request.max_tokens) if model.paid else 0.0
        if stand_in:
            self._store.unrecorded_usd += stand_in
        cost, unrecorded = 0.0, stand_in
        try:
            if stand_in and not self._is_allowance:
                await self._store.flush_spending()
            completion = await self._send(call)
        except ModelError as error:
            unrecorded = error.cost_usd or (worst if error.billed else 0.0)
            if isinstance(error, LeftOutError):
                self._budget.write_off(unrecorded)
            raise
        else:
            cost, unrecorded = (0.0, worst) if completion.cost_usd is None else (completion.cost_usd, 0.0)
            if cost > worst:
                health.dearest_surprise = cost
            if cost:
                self._budget.note_cost(cost)
            return completion
        finally:
            if unrecorded != stand_in:
                self._store.unrecorded_usd += unrecorded - stand_in
            self._budget.settle(worst, cost + unrecorded)

    async def _send(self, call: Call) -> Completion:
        if self._store.broken:
            raise self._store.broken
        wait = call.wait
        wait.held, wait.sent_at = "", time.monotonic()
        if not wait.retry:
            wait.since = wait.sent_at
        if call.on_start:
            call.on_start()
        if wait.retry:  # after the start, which a listener takes to mean that it is writing
            wait.tell()
        try:
            completion = await call.model.complete(call.request, call.on_text)
        except asyncio.CancelledError:
            wait.raise_if_dropped()
            raise
        finally:
            wait.sent_at = None
        return completion if completion.text.isascii() else replace(completion, text=well_formed(completion.text))

    def _health_of(self, model: Model) -> Health:
        if id(model) not in self._health:
            outage = Outage() if self._outages is None else self._outages.setdefault(id(model), Outage())
            self._health[id(model)] = Health(model.name, outage, is_served=self._outages is not None)
        return self._health[id(model)]
