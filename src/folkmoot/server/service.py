"""What the operator allowed, and the one call that discusses a question within it."""

import asyncio
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any, Self, TypeVar

from folkmoot.answers import type_of
from folkmoot.core import Event, FolkmootError, Form, InputError, Question, Verdict, unknown
from folkmoot.engine import Method, Seat, take_seats
from folkmoot.engine.budget import UNASKED, Budget
from folkmoot.fitting.fitted import policy_of
from folkmoot.fitting.guarantee import bar_for
from folkmoot.methods import METHODS, find_method
from folkmoot.panel import Panel
from folkmoot.panel.questions import checked
from folkmoot.runs import Runtime, SeatedArm, ask
from folkmoot.runs.consent import check_budget, check_prices
from folkmoot.store import History

Found = TypeVar("Found")

DEFAULT_PANEL = "folkmoot"
DAILY_USD = 10.0
QUEUE_LENGTH = 1000
MOST_MEMBERS = 16
MOST_ROUNDS = 10
_CAP = "max_tokens"
_LOCK_SECONDS = 5.0  # that a request waits for another process's lock on the store; what it wrote is kept till later
_NEED_FITTING = ("fitted", "router")  # they work only as a fitted panel's own method


class BusyError(FolkmootError):
    """The queue is full, or the server is stopping."""


class Service:
    """An async context manager. A request picks from `panels`, `members` and `methods` by name, and that is all.

    default: the panel that answers unless another is named. Its store, and its budget for each request, serve all.
    others: more panels, by name.
    methods: the methods that a request may name; by default the built-in ones.
    daily_budget: dollars for each day (UTC). Where a member is paid, $10 by default, and $1 for each request.
    queue: the most requests under way at once.
    kind: what its runs are listed as in the store.
    """

    def __init__(
        self,
        default: Panel,
        others: Mapping[str, Panel] | None = None,
        *,
        methods: Sequence[str] | None = None,
        daily_budget: float | None = None,
        queue: int = QUEUE_LENGTH,
        deadline: float | None = None,
        kind: str = "serve",
    ) -> None:
        check_budget(daily_budget)
        self.panels = {DEFAULT_PANEL: default, **(others or {})}
        for panel in self.panels.values():
            _check_max_error(panel.method)
        if methods is None:
            methods = [name for name in METHODS.built_in if name not in _NEED_FITTING]
        self.methods: dict[str, Method] = {m.name: m for m in (*map(find_method, methods), default.method)}
        self.seats: dict[str, list[Seat]] = {}  # by panel
        self.members: dict[str, Seat] = {}  # of all panels
        self.store = default.store
        self.runtime = Runtime(
            default.store, concurrency=default.runtime.concurrency, ray=default.runtime.ray, lock_seconds=_LOCK_SECONDS
        )
        self.queue, self.deadline, self.kind = queue, deadline, kind
        self.under_way: set[asyncio.Task[Any]] = set()
        self.on_verdict: list[Callable[[Verdict], None]] = []
        self.stopping = False
        self._daily_budget = daily_budget

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self.disk = await stack.enter_async_context(self.runtime.open_store())
            await stack.enter_async_context(self.runtime)
            for name, panel in self.panels.items():
                self.seats[name] = await self.runtime.seats(panel.members)
                if (budget := self.budget_of(name)) is not None:
                    check_prices(self.seats[name], budget)
            self.members = _by_name([seat for seats in self.seats.values() for seat in seats])
            limit = self._daily_budget
            if limit is None:
                limit = DAILY_USD if any(seat.model.paid for seat in self.members.values()) else math.inf
            check_prices([seat for seat in self.members.values() if seat.model.paid], limit)
            self.day = self.runtime.daily_budget = Budget(self.disk, self.kind, limit, daily=True)
            await self.day.read_spent()
            self._opened = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop(0)
        await self._opened.aclose()

    async def stop(self, grace: float) -> None:
        """Refuse new questions, give those under way `grace` seconds, and cancel the rest."""
        self.stopping = True
        if self.under_way and grace:
            await asyncio.wait(self.under_way, timeout=grace)
        for task in self.under_way:
            task.cancel()
        await asyncio.gather(*self.under_way, return_exceptions=True)

    def check_room(self) -> None:
        if self.stopping:
            raise BusyError("The server is stopping. Try again shortly.")
        if len(self.under_way) >= self.queue:
            raise BusyError(f"The queue is full, with {self.queue} requests under way. Try again shortly.")

    def panel(self, name: str) -> Panel:
        if name not in self.panels:
            raise unknown("panel", name[:100], self.panels)
        return self.panels[name]

    def seats_of(self, panel: str, members: Sequence[str] | None = None) -> list[Seat]:
        """Return a panel's seats, or those of the members that a request names in their place."""
        self.panel(panel)
        return self.seats[panel] if members is None else self._chosen(members)

    def usual_answer_type(self, panel: str, method: str | None = None) -> str:
        """Return what to ask for unless a request says. A fitted panel's confidence holds only for its own type."""
        policy = policy_of(self._method(self.panel(panel).method, method, None))
        kind = type_of(Form(answer_type=(name := policy.answer_type if policy else "text")))
        return name if kind.name == name and kind.shape is str and not kind.takes_choices else "text"

    def budget_of(self, panel: str, seats: Sequence[Seat] = ()) -> float | None:
        """Return the most that one request to this panel may spend."""
        given = [self.panels[name].budget for name in (panel, DEFAULT_PANEL)]
        usual = UNASKED.usd if any(seat.model.paid for seat in seats or self.seats[panel]) else None
        return min((budget for budget in given if budget is not None), default=usual)

    async def discuss(
        self,
        question: Question,
        panel: str = DEFAULT_PANEL,
        *,
        members: Sequence[str] | None = None,
        method: str | None = None,
        rounds: int | None = None,
        params: Mapping[str, Any] | None = None,
        seed: int | None = None,
        keep: bool = True,
        on_event: Callable[[Event], None] | None = None,
        on_named: Callable[[str], None] | None = None,
    ) -> Verdict:
        """Put a question to a panel, whose members, method and rounds may be swapped for other allowed ones.

        The verdict is kept in the store under its id, which `on_named` hears at the start; without `keep`, no text is.
        Cancelling the call stops the spending. `params` are request fields; the operator's own win.
        """
        self.check_room()
        usual, seats = self.panel(panel), self.seats_of(panel, members)
        if params:
            seats = take_seats([_with_params(seat, params) for seat in seats], [])
        # Those who cannot see an image refuse it, and the rest decide.
        quorum = 1 if has_images(question) else usual.quorum if members is None else None
        seed = self.panels[DEFAULT_PANEL].seed if seed is None else seed
        task = asyncio.create_task(
            ask(
                self.runtime,
                SeatedArm(seats, self._method(usual.method, method, rounds), quorum, seed),
                checked(question),
                budget=self.budget_of(panel, seats),
                kind=self.kind,
                deadline=self.deadline,
                keep=keep,
                wait_for_all=usual.wait_for_all,
                on_event=on_event,
                on_named=on_named,
            )
        )
        self.under_way.add(task)
        try:
            verdict = await task
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and not caller.cancelling():
                raise BusyError("The server stopped before the discussion ended. Try again shortly.") from None
            raise
        finally:
            self.under_way.discard(task)
        for listener in self.on_verdict:
            listener(verdict)
        return verdict

    async def read(self, look: Callable[[History], Found]) -> Found:
        """Run `look` on a thread, once every verdict given so far is in the store."""

        def read() -> Found:
            with History(self.store, _LOCK_SECONDS) as history:
                return look(history)

        await self.runtime.flush()
        return await asyncio.to_thread(read)

    def _chosen(self, names: Sequence[str]) -> list[Seat]:
        if not 0 < len(names) <= MOST_MEMBERS:
            raise InputError(f"A request may name 1 to {MOST_MEMBERS} members, not {len(names):,}.")
        if strangers := [name for name in names if name not in self.members]:
            raise unknown("member", strangers[0][:100], self.members)
        return take_seats([self.members[name] for name in names], [])

    def _method(self, usual: Method, name: str | None, rounds: int | None) -> Method:
        if name is not None and name != usual.name and name not in self.methods:
            raise unknown("method", name[:100], self.methods)
        method = usual if name is None or name == usual.name else self.methods[name]
        if rounds is None:
            return method
        if not 0 <= rounds <= MOST_ROUNDS:
            raise InputError(f"A request may ask for 0 to {MOST_ROUNDS} rounds, not {rounds}.")
        return method(rounds=rounds)


def has_images(question: Question) -> bool:
    return bool(question.images) or any(turn.attachments for turn in question.turns)


def _check_max_error(method: Method) -> None:
    """A rate that cannot be met is the operator's to hear of, at the start, and not every client's."""
    if (policy := policy_of(method)) and (max_error := method.chosen.get("max_error")):
        bar_for(policy, max_error)


def _by_name(seats: Sequence[Seat]) -> dict[str, Seat]:
    """Name each distinct member once."""
    return {seat.name: seat for seat in take_seats(list({seat.settings: seat for seat in seats}.values()), [])}


def _with_params(seat: Seat, params: Mapping[str, Any]) -> Seat:
    fields = {name: value for name, value in params.items() if name != _CAP}
    return replace(seat, params=fields | seat.params, max_tokens=min(seat.max_tokens, params.get(_CAP, math.inf)))
