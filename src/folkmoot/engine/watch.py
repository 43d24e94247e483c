"""Saying who is silent. One timer serves all of a job's calls, so a call that is answered soon costs none."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import partial
from typing import NamedTuple

from folkmoot.engine.retries import Health
from folkmoot.engine.wait import Wait
from folkmoot.models.delays import QUEUED

SILENT_SECONDS = 5.0
_TICK_SECONDS = 0.5
_USUAL_SECONDS = 10.0  # many a reply takes this long, so the log does not warn of it yet

log = logging.getLogger("folkmoot")


class Silence(NamedTuple):
    """A model that has answered none of a job's calls for a while."""

    model: str
    text: str
    leave_out: Callable[[], None] | None  # for the rest of the job, if others are left; only from within the listener


on_silences: ContextVar[Callable[[list[Silence]], None] | None] = ContextVar("on_silences", default=None)
"""A display that hears at every tick who is silent, in place of the log."""


class Watch:
    def __init__(self, healths: Mapping[int, Health]) -> None:
        self._healths = healths  # by the id of the model
        self._waits: dict[Wait, Health] = {}
        self._is_ticking = False

    def add(self, wait: Wait, health: Health) -> None:
        wait.task, wait.since = asyncio.current_task(), time.monotonic()
        self._waits[wait] = health
        health.outage.waits.add(wait)
        if not self._is_ticking:
            self._is_ticking = True
            asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)

    def remove(self, wait: Wait) -> None:
        wait.task = None
        self._waits.pop(wait).outage.waits.remove(wait)

    def _tick(self) -> None:
        self._is_ticking, now = bool(self._waits), time.monotonic()
        if self._waits:
            asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)
        for wait, health in self._waits.items():
            health.check_trial(wait, now)
            if now - max(wait.since, wait.told_at) >= SILENT_SECONDS:
                try:
                    wait.tell()
                except Exception as error:  # a listener's error belongs to the discussion, as with any other event
                    wait.drop(error)
        silent = self._silent(now)
        if display := on_silences.get():
            display([Silence(h.name, wait.describe(now), self._offer(h, silent)) for h, wait in silent.items()])
            return
        for health, wait in silent.items():
            if now >= health.outage.log_silence_at:
                seconds = now - wait.since
                health.outage.log_silence_at = now + max(seconds, _USUAL_SECONDS)
                level = logging.INFO if seconds < _USUAL_SECONDS else logging.WARNING
                log.log(level, "Waiting for %s: %s", health.name, wait.describe(now))

    def _silent(self, now: float) -> dict[Health, Wait]:
        """Return the longest wait of each model that has said nothing for a while, in any call."""
        lately = now - SILENT_SECONDS
        writing = {health for wait, health in self._waits.items() if wait.spoke_at > lately}
        longest: dict[Health, Wait] = {}
        for wait, health in self._waits.items():
            if max(wait.since, health.answered_at) <= lately and wait.held != QUEUED and health not in writing:
                longest.setdefault(health, wait)
        return longest

    def _offer(self, health: Health, silent: dict[Health, Wait]) -> Callable[[], None] | None:
        seated = (self._healths.get(id(seat.model)) for seat in silent[health].seats)
        can_decide = any(h is None or not (h in silent or h.stopped or h.is_left_out) for h in seated)
        return partial(self._leave_out, health) if can_decide else None

    def _leave_out(self, health: Health) -> None:
        health.is_left_out = True
        for wait, its_health in self._waits.items():
            if its_health is health:
                wait.leave_out()
