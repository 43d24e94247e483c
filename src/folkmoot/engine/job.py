"""Putting questions to seated members under one store, budget and seed."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from folkmoot.core import Event, FolkmootError, Question, Verdict
from folkmoot.engine.budget import OverBudgetError
from folkmoot.engine.caller import Caller
from folkmoot.engine.discussion import Discussion
from folkmoot.engine.seat import Seat
from folkmoot.engine.state import State, digest
from folkmoot.engine.verdicts import NoQuorumError, account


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
