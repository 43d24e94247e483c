"""A ceiling on the bill. A call stands in the store's ledger at its worst case until its real cost is known."""

import asyncio
import heapq
import logging
import math
import secrets
import time
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from folkmoot.core import dollars
from folkmoot.store import Disk, Entry

# A crash loses what is in flight. Three of them, and a last call that does not fit, then leave half for answers.
SHARE_IN_FLIGHT = 1 / 8
_POST_SECONDS = 1.0
_SLOW_TICKS = 10  # calls are held back for this many before the user is told why


class Limit(NamedTuple):
    """The most that a job may spend, over all of its starts."""

    usd: float = math.inf
    unasked: bool = False  # the user did not set it, so it counts only real money that was spent without their word


UNASKED = Limit(1.0, unasked=True)


class OverBudgetError(Exception):
    """The worst case of a call does not fit in what is left."""

    def __init__(self, amount: float, daily: bool = False) -> None:
        budget = "daily budget" if daily else "budget"
        super().__init__(
            f"A call that might cost {dollars(amount)} did not fit in what was left of the {budget}. "
            f"Raise --{budget.replace(' ', '-')} (`{budget.replace(' ', '_')}=` in Python), "
            "or lower the output cap, max_tokens."
        )


def today() -> str:
    return time.strftime("%Y-%m-%d", time.gmtime())


class Budget:
    """A limit on one account of the ledger, which other processes may draw on too.

    A `daily` one starts again at midnight UTC. `share` is how much of the limit may be in flight at once.
    """

    def __init__(
        self, disk: Disk, account: str, limit: float, *, daily: bool = False, share: float = SHARE_IN_FLIGHT
    ) -> None:
        self.disk, self.limit, self.daily = disk, limit, daily
        self.unbilled = 0.0  # counts toward the limit, but stays out of the ledger: replays, and other jobs' calls
        self.lost = 0.0  # the part of this holder's spending that is worst cases, as the real costs were never told
        self.refused = 0.0  # the worst case that ended a job's spending
        self._account, self._most_in_flight = account, share * limit
        self._own = Entry(account, secrets.token_hex(8))
        self._in_flight = 0
        self._group: object = None  # that all the calls in flight belong to
        self._waiting: list[tuple[int, int, float, object, asyncio.Future[None]]] = []
        self._arrivals, self._slow_ticks = count(), count(1)
        self._timer: asyncio.TimerHandle | None = None

    @property
    def spent(self) -> float:
        """By all processes, as last read from the ledger."""
        entry = self._entry()
        return entry.spent_usd + entry.others[0] + self.unbilled

    async def read_spent(self) -> float:
        self.post()
        await self.disk.commit()
        return self.spent

    def post(self) -> None:
        """Have the next commit write this holder's row, and read the others."""
        self.disk.batch.ledger[self._own.holder] = self._entry()

    def has_room(self, amount: float = 0.0) -> bool:
        entry = self._entry()
        return entry.spent_usd + entry.held_usd + sum(entry.others) + self.unbilled + amount <= self.limit

    async def hold(self, amount: float, priority: int, group: object) -> None:
        """Wait until `amount` fits beside the calls in flight. The lowest priority number goes first."""
        if not (self._waiting or self.refused) and self._take(amount, group):
            return
        granted = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._arrivals), amount, group, granted))
        self._admit()
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled() and granted.exception() is None:
                self.settle(amount, 0.0)
            self._admit()
            raise

    def settle(self, held: float, cost: float | None) -> None:
        """Swap a call's worst case for its cost. One that nobody knows stays at the worst case."""
        entry = self._entry()
        if cost is None:
            cost = held
            self.lost += held
        entry.spent_usd += cost
        if held:
            self._in_flight -= 1
            entry.held_usd = entry.held_usd - held if self._in_flight else 0.0
        self.post()
        self._admit()

    def _entry(self) -> Entry:
        if self.daily and self._own.account != (account := f"{self._account} {today()}"):
            self._own, self.lost = Entry(account, self._own.holder, held_usd=self._own.held_usd), 0.0
        return self._own

    def _take(self, amount: float, group: object) -> bool:
        is_alone = not self._in_flight or (group is not None and group is self._group)
        if not (self.has_room(amount) and (is_alone or self._own.held_usd + amount <= self._most_in_flight)):
            return False
        self._in_flight, self._group = self._in_flight + 1, group if is_alone else None
        self._own.held_usd += amount
        self._tick_later()
        return True

    def _admit(self) -> None:
        while self._waiting:
            _, _, amount, group, granted = self._waiting[0]
            if granted.cancelled():
                pass
            elif self.refused or self.spent + amount > self.limit:
                granted.set_exception(OverBudgetError(self.refused or amount, self.daily))
                # Cheaper members must not go on opening questions that the panel can no longer finish.
                # But one request that is too expensive does not shut a server's other clients out.
                self.refused = 0.0 if self.daily else self.refused or amount
                self.post()
            elif self._take(amount, group):
                granted.set_result(None)
            else:
                self._tick_later()
                return
            heapq.heappop(self._waiting)

    def _tick_later(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_POST_SECONDS, self._tick)

    def _tick(self) -> None:
        """Show other processes that this one lives, and see whether their calls have returned."""
        self._timer = None
        self._admit()
        if self._waiting and self._in_flight and next(self._slow_ticks) == _SLOW_TICKS:
            logging.getLogger("folkmoot").warning(
                "The budget holds calls back: the next might cost %s, and only %s may be in flight. "
                "To go faster, raise the budget or lower the output cap, max_tokens.",
                dollars(self._waiting[0][2]),
                dollars(min(self._most_in_flight, self.limit - self.spent)),
            )
        if self._in_flight or self._waiting:
            self.post()
            self.disk.commit_soon()
            self._tick_later()


async def reserve(budgets: Sequence[Budget], amount: float, priority: int, group: object = None) -> None:
    """Return once `amount` stands in the ledger, within every budget. Each must then be told to `settle` it.

    The calls of a `group` may be in flight together whatever their share, while there are no others.
    """
    while True:
        holding: list[Budget] = []
        try:
            for budget in budgets:
                await budget.hold(amount, priority, group)
                holding.append(budget)
            for budget in budgets:
                budget.post()
            if all(budget.limit == math.inf for budget in budgets):
                budgets[0].disk.commit_soon()
            else:
                await budgets[0].disk.commit()
            # The commit has read what other processes hold. If one of them was first, step back and wait.
            if all(budget.has_room() for budget in budgets):
                holding = []
                return
        finally:
            for budget in holding:
                budget.settle(amount, 0.0)
