"""Sharing work among targets that can each do all of it, so that one that fails or freezes holds up nothing."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from folkmoot.core import ModelError

Target = TypeVar("Target")
Result = TypeVar("Result")

_FIRST_REST, _LONGEST_REST = 0.5, 30.0
# The faults that may be one replica's own. A time-out is never tried again, and of the rest the mildest has most hope.
_TO_RAISE_FIRST = ("timeout", "transient", "unreachable", "fatal")
# A call is overdue after so many times the slowest recent one.
_OVERDUE_FACTOR, _RECENT_CALLS = 3, 32
_LEAST_PATIENCE, _FIRST_PATIENCE, _CHECK_SECONDS = 2.0, 10.0, 0.5

log = logging.getLogger("folkmoot")


@dataclass(eq=False)
class _Replica(Generic[Target]):
    name: str
    target: Target
    busy: int = 0
    last_call: int = 0
    rest: float = 0.0  # seconds for which it is skipped; none while it answers
    failed_at: float = 0.0
    answered_at: float = -math.inf
    reported: bool = False

    def is_resting(self, now: float) -> bool:
        """After its rest it is tried with one call at a time, so that a dead one holds up no more."""
        return bool(self.rest) and (self.busy > 0 or now < self.failed_at + self.rest)

    def can_take_over(self, since: float) -> bool:
        return not self.rest and (not self.busy or self.answered_at > since)

    def note_failure(self, error: ModelError, began: float) -> None:
        if began < self.failed_at:  # calls that were under way together are one failure
            return
        self.rest, self.failed_at = min(2 * self.rest or _FIRST_REST, _LONGEST_REST), time.monotonic()
        if not self.reported and (error.fault != "transient" or self.rest > _FIRST_REST):
            self.reported = True
            log.warning("Skipping %s until it answers again: %s", self.name, error)

    def note_silence(self, began: float) -> None:
        self.note_failure(ModelError(f"It was silent for {time.monotonic() - began:.0f} s.", "timeout"), began)

    def release(self, _: object) -> None:
        self.busy -= 1


class Rotation(Generic[Target]):
    """Work goes to the least busy of some named targets, and on to another if that one fails or is overdue."""

    def __init__(self, targets: Iterable[tuple[str, Target]]) -> None:
        self._replicas = [_Replica(name, target) for name, target in targets]
        self._calls = 0
        self._durations: deque[float] = deque(maxlen=_RECENT_CALLS)

    def __len__(self) -> int:
        return len(self._replicas)

    async def call(
        self,
        work: Callable[[Target], Coroutine[Any, Any, Result]],
        may_repeat: Callable[[ModelError], bool] = lambda _: True,
        *,
        is_paid: bool = False,
        heard_at: Callable[[], float] = lambda: -math.inf,
    ) -> Result:
        """Try each target at most once. Overdue work goes to a second one as well, and the first result wins.

        Work that `is_paid` is never under way twice. It fails instead, so that the caller counts it and asks again.
        """
        untried, errors = list(self._replicas), list[ModelError]()
        running: dict[asyncio.Task[Result], tuple[_Replica[Target], float]] = {}
        replica, began = _next(untried, errors), 0.0
        try:
            while replica or running:
                if replica:
                    untried.remove(replica)
                    began = time.monotonic()
                    running[self._start(replica, work)] = replica, began
                done, _ = await asyncio.wait(running, timeout=_CHECK_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    tried, tried_at = running.pop(task)
                    try:
                        result = task.result()
                    except ModelError as error:
                        errors.append(_own_failure(error, tried, tried_at, untried))
                        if not may_repeat(error):
                            raise errors[-1] from None
                    else:
                        self._note_result(tried, tried_at, running.values())
                        return result
                if not running:
                    replica = _next(untried, errors)
                    continue
                replica = _spare(untried, began) if self._is_overdue(max(began, heard_at())) else None
                if replica and is_paid:
                    self._give_up_if_frozen(*next(iter(running.values())), replica)
                    replica = None
        finally:
            if running:
                for task in running:
                    task.cancel()
                await asyncio.gather(*running, return_exceptions=True)
        raise min(errors, key=lambda error: _TO_RAISE_FIRST.index(error.fault))

    def _start(
        self, replica: _Replica[Target], work: Callable[[Target], Coroutine[Any, Any, Result]]
    ) -> asyncio.Task[Result]:
        replica.last_call = self._calls = self._calls + 1
        replica.busy += 1
        task = asyncio.create_task(work(replica.target))
        task.add_done_callback(replica.release)
        return task

    def _note_result(
        self, winner: _Replica[Target], began: float, overtaken: Iterable[tuple[_Replica[Target], float]]
    ) -> None:
        winner.rest, winner.reported, winner.answered_at = 0.0, False, time.monotonic()
        self._durations.append(winner.answered_at - began)
        for replica, since in overtaken:
            if since < began and replica.answered_at < began:
                replica.note_silence(since)

    def _is_overdue(self, since: float) -> bool:
        patience = _OVERDUE_FACTOR * max(self._durations) if self._durations else _FIRST_PATIENCE
        return time.monotonic() - since > max(patience, _LEAST_PATIENCE)

    def _give_up_if_frozen(self, replica: _Replica[Target], began: float, spare: _Replica[Target]) -> None:
        """It wastes money, so it takes a replica that answers nothing while another does."""
        if self._is_overdue(replica.answered_at) and spare.answered_at > began:
            replica.note_silence(began)
            raise ModelError(f"{replica.name} is silent, while {spare.name} answers.", "transient", billed=True)


def _own_failure(
    error: ModelError, replica: _Replica[Target], began: float, untried: list[_Replica[Target]]
) -> ModelError:
    """Hold an error against a replica, and return what it means for the member. Raise one that is the request's."""
    if error.fault not in _TO_RAISE_FIRST:
        raise error
    replica.note_failure(error, began)
    if error.fault == "timeout" and _spare(untried, began):
        return ModelError(str(error), "transient", billed=error.billed)
    return error


def _spare(untried: list[_Replica[Target]], since: float) -> _Replica[Target] | None:
    able = (replica for replica in untried if replica.can_take_over(since))
    return min(able, key=lambda replica: (replica.answered_at <= since, replica.busy), default=None)


def _next(untried: list[_Replica[Target]], errors: list[ModelError]) -> _Replica[Target] | None:
    now, faults = time.monotonic(), {error.fault for error in errors}
    awake = [replica for replica in untried if not replica.is_resting(now)]
    # One that is only overloaded is a better hope than those known to be down.
    if "timeout" in faults or (not awake and "transient" in faults):
        return None
    return min(awake or untried, key=lambda r: (0 if awake else r.rest, r.busy, r.last_call), default=None)
