"""The one way to a model: store, budget and retries happen here."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from folkmoot.core import Completion, Model, ModelError, Price, Request, Usage, dollars
from folkmoot.core.model import DEFAULT_MAX_TOKENS
from folkmoot.core.text import well_formed
from folkmoot.engine.budget import SHARE_IN_FLIGHT, Budget, Limit, OverBudgetError, reserve
from folkmoot.engine.retries import Health, Outage
from folkmoot.engine.seat import Seat
from folkmoot.engine.wait import LeftOutError, Wait
from folkmoot.engine.watch import Watch
from folkmoot.models.delays import QUEUED, current_delay
from folkmoot.store import Store

UNKNOWN_PRICE = Price(15, 75)  # what a paid model of unknown price is taken to cost
BRIEF_MAX_TOKENS = 1024
_UNASKED_SHARE = 1 / 2  # in flight; an eighth of a dollar would have large models answer one at a time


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
    brief: bool = False  # the member was asked to give no reasoning


class Caller(Protocol):
    def working(self, seats: Sequence[Seat]) -> int:
        """Return how many of these members may still be called."""
        ...

    async def call(self, call: Call) -> Completion:
        """Return the reply, or raise ModelError once there is no hope of one."""
        ...


class LiveCaller:
    """The caller of one job. `outages`, by the id of the model, and a server's `day` outlive it."""

    def __init__(self, store: Store, limit: Limit, outages: dict[int, Outage], day: Budget | None = None) -> None:
        self._store, self._outages, self._day = store, outages, day
        self._is_set = limit.usd < math.inf and not limit.unasked
        self._budgets = [Budget(store.disk, f"run {store.run.id}", limit.usd if self._is_set else math.inf)]
        if limit.unasked:
            self._budgets.insert(0, Budget(store.disk, f"unasked {store.run.id}", limit.usd, share=_UNASKED_SHARE))
        if day:
            self._budgets.append(day)
        self._is_one_question = store.run.questions == 1
        self._wasted = Usage()  # attempts that failed, but may have been billed
        self._health: dict[int, Health] = {}
        self._in_flight: dict[bytes, asyncio.Event | None] = {}  # with an event once an equal call waits for it
        self._borrowed: set[bytes] = set()
        self._watch = Watch(self._health)

    @property
    def may_leave_behind(self) -> bool:
        """A call that is left behind counts at its worst case, which would soon use up a server's day."""
        return self._day is None or self._day.lost < SHARE_IN_FLIGHT * self._day.limit

    def warn_of_waste(self) -> None:
        if self._wasted.calls:
            warning = "The provider may also bill %d failed attempts (%s), which the costs shown leave out."
            logging.getLogger("folkmoot").warning(warning, self._wasted.calls, dollars(self._wasted.cost_usd))

    def working(self, seats: Sequence[Seat]) -> int:
        stopped = {model for model, health in self._health.items() if health.stopped}
        return sum(id(seat.model) not in stopped for seat in seats) if stopped else len(seats)

    async def call(self, call: Call) -> Completion:
        if call.model.recorded:
            return await self._attempt(call, call.request, self._health_of(call.model))
        # An equal call in flight will leave its reply in the store.
        while call.key in self._in_flight:
            twin = self._in_flight[call.key] = self._in_flight[call.key] or asyncio.Event()
            await twin.wait()
        self._in_flight[call.key] = None
        try:
            if stored := await self._store.get(call.key):
                if self._is_set and stored.run != self._store.run.id and call.key not in self._borrowed:
                    self._borrowed.add(call.key)
                    self._budgets[0].unbilled += stored.completion.cost_usd or 0.0
                return stored.completion
            completion = await self._with_retries(call)
            await self._store.put(call.key, call.model.name, completion)
            return completion
        finally:
            if awaited := self._in_flight.pop(call.key):
                awaited.set()

    async def _with_retries(self, call: Call) -> Completion:
        """Try until there is no hope, while the watch tells of the call's silences and may drop it."""
        model, wait, health = call.model, call.wait, self._health_of(call.model)
        if health.is_left_out:
            wait.leave_out()
        if wait.dropped:
            raise wait.dropped
        self._watch.add(wait, health)
        token = current_delay.set(wait)
        attempts = billed = 0
        cut_short: Completion | None = None
        try:
            while True:
                if health.stopped or call.stored_only:
                    raise ModelError(health.stopped or "Not asked, as too few members are left to decide.", "fatal")
                began, request = time.monotonic(), call.request if health.needs_room else _fitted(call)
                try:
                    completion = await self._attempt(call, request, health)
                except LeftOutError as error:
                    self._store.paid.add(error.usage(model))
                    raise
                except ModelError as error:
                    if error.fault == "refused" and request is not call.request:  # perhaps for its low cap
                        health.needs_room = True
                        continue
                    attempts, billed = attempts + 1, billed + error.billed
                    pause = health.wait_before_retry(error, began, attempts, billed)
                    if pause is None:
                        raise
                    wait.retry = f"retrying, attempt {attempts + 1}: {error}"
                    wait.tell()
                    await asyncio.sleep(pause)
                    continue
                health.answered(began, completion.seconds)
                if not completion.cut_off or request is call.request:
                    earlier, cut_short = cut_short, None
                    return _with_cost_of(earlier, completion) if earlier else completion
                health.needs_room, cut_short = True, completion
        except asyncio.CancelledError:
            wait.raise_if_dropped()
            raise
        finally:
            if cut_short:  # no whole reply followed, to carry its cost
                self._store.paid.add_call(cut_short)
            current_delay.reset(token)
            self._watch.remove(wait)

    async def _attempt(self, call: Call, request: Request, health: Health) -> Completion:
        """Send a request once, with its worst case in the ledger."""
        model, wait = call.model, call.wait
        if self._store.disk.broken:
            raise self._store.disk.broken
        if refused := self._budgets[0].refused:
            raise OverBudgetError(refused)
        if worst := max(self._worst_cost(model, request), health.highest_surprise):
            wait.held = QUEUED
            await reserve(self._budgets, worst, call.priority, self if self._is_one_question else None)
        cost: float | None = 0.0
        try:
            wait.begin_attempt(call.on_start)
            cost = None  # not known, from here until the provider says
            try:
                completion = await model.complete(request, call.on_text)
            except asyncio.CancelledError:
                cost = None if wait.may_be_billed else 0.0
                wait.raise_if_dropped()
                raise
            cost = completion.cost_usd
        except ModelError as error:
            cost = error.cost_usd or (None if error.billed else 0.0)
            if error.billed and model.paid:
                self._wasted.add(Usage(calls=1, cost_usd=error.cost_usd))
            raise
        finally:
            wait.sent_at = None
            if worst or cost:
                self._settle(model, health, worst, cost)
        return completion if completion.text.isascii() else replace(completion, text=well_formed(completion.text))

    def _worst_cost(self, model: Model, request: Request) -> float:
        if not (model.paid or self._is_set):  # a price that nobody bills counts only toward the user's own budget
            return 0.0
        worst = model.worst_cost(request)
        if worst is None and model.paid:
            return UNKNOWN_PRICE.of(request.most_input_tokens, request.max_tokens)
        return worst or 0.0

    def _settle(self, model: Model, health: Health, worst: float, cost: float | None) -> None:
        if cost is not None and cost > worst:
            health.highest_surprise = cost
        if model.recorded:  # it is never stored, so each start of the job counts it anew
            self._budgets[0].unbilled += cost if cost and self._is_set else 0.0
            cost = 0.0
        for budget in self._budgets:
            budget.settle(worst, cost)

    def _health_of(self, model: Model) -> Health:
        if id(model) not in self._health:
            outage = self._outages.setdefault(id(model), Outage(model))
            self._health[id(model)] = Health(outage, self._day is not None, self._is_one_question)
        return self._health[id(model)]


def _fitted(call: Call) -> Request:
    """Give a brief call a low cap, so that it holds less of a budget, unless the user set a cap or asked for thinking.

    Its key stays that of the full cap. A reply that the low one cuts off is asked for again, so none is kept.
    """
    request = call.request
    if not (call.brief and call.model.paid and request.max_tokens == DEFAULT_MAX_TOKENS):
        return request
    is_thinking = any("reason" in name or "think" in name for name in request.params)
    return request if is_thinking else replace(request, max_tokens=BRIEF_MAX_TOKENS)


def _with_cost_of(earlier: Completion, completion: Completion) -> Completion:
    both = Usage()
    both.add_call(earlier)
    both.add_call(completion)
    return replace(completion, input_tokens=both.input_tokens, output_tokens=both.output_tokens, cost_usd=both.cost_usd)
