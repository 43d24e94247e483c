"""How long a discussion would take with the models to itself: the longest chain of calls that wait on each other."""

import asyncio
import math
from collections.abc import Awaitable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from folkmoot.core import Reply
from folkmoot.engine.talk import Talk

Result = TypeVar("Result")


@dataclass
class Branch:
    """A line of work, and the time that it has reached."""

    now: float = 0.0
    held: list[tuple[Talk, Reply]] | None = None  # replies that enter their talk once the other branches end


class Clock:
    """It runs on each call's own latency, so queues add nothing and stored calls count in full."""

    def __init__(self) -> None:
        self._trunk = Branch()
        self._branch = ContextVar("branch", default=self._trunk)

    @property
    def branch(self) -> Branch:
        return self._branch.get()

    @property
    def seconds(self) -> float | None:
        """None if some call was not timed."""
        return round(self._trunk.now, 4) if math.isfinite(self._trunk.now) else None

    def count(self, began: float, took: float | None) -> None:
        branch = self._branch.get()
        branch.now = math.inf if took is None else max(branch.now, began + took)

    async def side_by_side(
        self, work: Iterable[Awaitable[Result]]
    ) -> tuple[list[Result | BaseException], list[tuple[Talk, Reply]]]:
        """Await every piece, each on a branch of its own, and move on to the time of the slowest.

        Return their results, and the replies that they hold.
        """
        parent, branches, tasks = self.branch, [], []
        for piece in work:
            branches.append(Branch(parent.now, []))
            token = self._branch.set(branches[-1])
            tasks.append(asyncio.ensure_future(piece))
            self._branch.reset(token)
        try:
            results = await asyncio.gather(*tasks, return_exceptions=True)
            return results, [said for branch in branches for said in branch.held or ()]
        finally:
            parent.now = max([branch.now for branch in (parent, *branches)])
