"""Putting questions to seated members under one store, budget and seed."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from folkmoot.core import Event, FolkmootError, Question, Verdict
from folkmoot.engine.budget import Limit, OverBudgetError
from folkmoot.engine.caller import Caller, LiveCaller
from folkmoot.engine.discussion import Discussion
from folkmoot.engine.hosting import Hosting
from folkmoot.engine.seat import Seat
from folkmoot.engine.state import State, digest
from folkmoot.engine.verdicts import NoQuorumError, account
from folkmoot.models import connections
from folkmoot.store import FreshStore, Run, Store

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# How far finished questions may run ahead of a slow one, which bounds the memory that keeping their order takes.
_MOST_AHEAD = 2048


@dataclass(frozen=True)
class Job:
    caller: Caller
    seed: int = 0
    quorum: int | None = None
    deadline: float | None = None  # seconds for each question

    async def discuss(
        self,
        seats: Sequence[Seat],
        method: Callable[[Discussion], Awaitable[Verdict]],
        question: Question,
        *,
        repeat: int = 0,
        priority: int = 0,
        on_event: Callable[[Event], None] | None = None,
        in_haste: bool = False,
    ) -> Verdict:
        """Run a method on one question. Failing members, a spent budget and the deadline give a verdict too.

        `in_haste` lets it leave slow members behind, so that the verdict's confidence depends on timing.
        """
        began = time.perf_counter()
        # A question is known by its content, so moving or renaming a row costs nothing.
        address = digest(self.seed, replace(question, id=""), repeat)
        state = State(self.caller, list(seats), address, priority, self.quorum, on_event, in_haste)
        discussion = Discussion.begin(question, state)
        clock = asyncio.timeout(self.deadline)
        try:
            async with clock:
                verdict = await method(discussion)
            if not isinstance(verdict, Verdict):
                raise FolkmootError(f"The method returned {verdict!r}. End it with `return d.verdict(...)`.")
            if not state.has_quorum():
                raise NoQuorumError
        except NoQuorumError:
            verdict = Verdict(status="failed", stop="too few members left")
        except OverBudgetError as error:
            discussion.note(str(error))
            verdict = discussion.best_so_far(state.needed_of(len(seats)))
            verdict.status, verdict.stop = "over_budget", "budget"
        except TimeoutError:
            if not clock.expired():
                raise
            discussion.note(f"The deadline of {self.deadline:g} s ended the talk.")
            verdict = discussion.best_so_far(1)
            verdict.stop = "deadline"
        account(verdict, question, state)
        verdict.id, verdict.question, verdict.seconds = question.id, question.text, time.perf_counter() - began
        return verdict


@asynccontextmanager
async def open_job(
    path: Path,
    run: Run,
    *,
    budget: Limit | None,
    seed: int,
    quorum: int | None = None,
    hosting: Hosting | None = None,
    fresh: bool = False,
) -> AsyncIterator[tuple[Job, Store]]:
    """`fresh` says that the seed was drawn for this job."""
    store = (FreshStore if fresh else Store)(hosting.disk if hosting else path, run)
    if hosting is None:
        shared, deadline, outages = None, None, None
    else:
        shared, deadline, outages = hosting.shared_budget, hosting.deadline, hosting.outages
    async with store, connections():
        caller = LiveCaller(store, budget or Limit(), {} if outages is None else outages, shared)
        yield Job(caller, seed, quorum, deadline), store
    caller.warn_of_waste()


async def in_order(
    tasks: Iterable[Task], work: Callable[[int, Task], Awaitable[Outcome]], use: Callable[[Outcome], None], at_once: int
) -> None:
    """Work on `at_once` tasks at a time, and use their outcomes in the tasks' order."""
    started: deque[asyncio.Future[Outcome]] = deque()
    running = 0
    changed = asyncio.Event()
    failures: list[BaseException] = []

    def finished(future: asyncio.Future[Outcome]) -> None:
        nonlocal running
        running -= 1
        if not future.cancelled() and (error := future.exception()):
            failures.append(error)
        changed.set()

    async def advance() -> None:
        await changed.wait()
        changed.clear()
        if failures:
            raise failures[0]
        while started and started[0].done():
            use(started.popleft().result())

    try:
        for position, task in enumerate(tasks):
            while running >= at_once or len(started) >= at_once + _MOST_AHEAD:
                await advance()
            started.append(asyncio.ensure_future(work(position, task)))
            started[-1].add_done_callback(finished)
            running += 1
        while started:
            await advance()
    except Exception:
        # What is in flight is paid for, so it must reach the store, which has space set aside for a full disk.
        await asyncio.gather(*started, return_exceptions=True)
        raise
    finally:
        for future in started:
            future.cancel()
        await asyncio.gather(*started, return_exceptions=True)
