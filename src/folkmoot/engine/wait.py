"""The wait for one call: how it is going, and how it is ended early."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from folkmoot.core import Model, ModelError, Usage
from folkmoot.engine.seat import Seat
from folkmoot.models.delays import Delay

ON_REQUEST = "Left out on request, before it had answered."
_THINKING_PAUSE = 5.0  # seconds


class LeftOutError(ModelError):
    """The user chose to go on without a member."""

    def usage(self, model: Model) -> Usage:
        """A call that had been sent counts, though nobody knows its size."""
        if not self.billed:
            return Usage()
        return Usage(calls=1, input_tokens=None, output_tokens=None, cost_usd=None if model.paid else 0.0)


@dataclass(slots=True, eq=False)
class Wait(Delay):
    seats: Sequence[Seat] = ()  # all of its discussion
    on_news: Callable[[str], None] | None = None
    task: "asyncio.Task[Any] | None" = None  # while the call is under way
    sent_at: float | None = None  # during an attempt
    spoke_at: float = -math.inf
    told_at: float = -math.inf
    retry: str = ""  # why it is being tried again
    dropped: Exception | None = None

    @property
    def may_be_billed(self) -> bool:
        return self.sent_at is not None and not self.held

    @property
    def heard_at(self) -> float:
        return max(self.since, self.thought_at)

    def describe(self, now: float) -> str:
        if now - self.thought_at < _THINKING_PAUSE:
            return f"thinking for {_duration(now - self.since)}"
        return self.retry or self.held or f"silent for {_duration(now - self.heard_at)}"

    def begin_attempt(self, on_start: Callable[[], None] | None) -> None:
        self.held, self.sent_at = "", time.monotonic()
        if not self.retry:
            self.since = self.sent_at
        if on_start:
            on_start()
        if self.retry:  # after the start, which a listener takes to mean that it is writing
            self.tell()

    def hear(self) -> None:
        self.since = self.spoke_at = time.monotonic()
        self.retry = ""

    def tell(self) -> None:
        if self.on_news:
            self.told_at = time.monotonic()
            self.on_news(self.describe(self.told_at))

    def drop(self, error: Exception) -> None:
        """Have the call fail with this, now or as soon as it begins."""
        if self.dropped is None:
            self.dropped = error
            if self.task:
                self.task.cancel()

    def leave_out(self, why: str = ON_REQUEST) -> None:
        if self.retry:  # it is failing, and must not pass for slow
            why = f"{why} It was {self.retry}"
        self.drop(LeftOutError(why, "refused", billed=self.may_be_billed))

    def raise_if_dropped(self) -> None:
        """On a cancellation, raise the error that it stands for, unless the task was cancelled from outside too."""
        if self.dropped and self.task:
            task, self.task = self.task, None
            if not task.uncancel():
                raise self.dropped from None


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds // 60:.0f} min"
