"""When to try a failed call again, and when to give up on a model for the rest of a job."""

import asyncio
import logging
import math
import random
import time
from dataclasses import dataclass, field

from folkmoot.core import Model, ModelError
from folkmoot.engine.wait import Wait
from folkmoot.models.delays import LONGEST_WAIT_FOR_LIMIT

_ATTEMPTS = 10
_ATTEMPTS_IF_BILLED = 4
_ATTEMPTS_IF_NEVER_REACHED = 6
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 30.0
_FAILED_CALLS_IN_A_ROW = 10
_LONGEST_FAILING = 600.0  # seconds; a gateway can take minutes over each failure
_OUTAGE_SECONDS = 60.0
_TRIAL_SHARE, _SHORTEST_TRIAL = 0.1, 1.0  # of the time-out; seconds
_SECONDS_BETWEEN_WARNINGS = 60.0

log = logging.getLogger("folkmoot")


@dataclass
class Outage:
    """What all of a runtime's jobs know of one model."""

    model: Model
    until: float = 0.0  # its retries ran out, so till then it gets one attempt for each call
    silence: str = ""  # the time-out that it has not answered since
    skipped_until: float = 0.0
    waits: set[Wait] = field(default_factory=set)
    newest_answered: float = -math.inf  # when that call was sent
    log_silence_at: float = 0.0
    log_retry_at: float = 0.0

    @property
    def is_skipped(self) -> bool:
        """A silent model rests, and is then tried by one job at a time, so that the others do not wait for it."""
        if not self.silence or any(wait.spoke_at > self.skipped_until for wait in self.waits):
            return False
        return bool(self.waits) or time.monotonic() < self.skipped_until

    def begin_silence(self, why: str, seconds: float) -> None:
        """No call waits for the model any longer."""
        self.silence, self.skipped_until = why, time.monotonic() + min(seconds, _OUTAGE_SECONDS)
        for wait in self.waits:
            if wait.task is not asyncio.current_task():
                wait.drop(ModelError(why, "fatal", billed=wait.may_be_billed))


@dataclass(eq=False)
class Health:
    """How one model has fared in a job."""

    outage: Outage
    is_served: bool  # then the job is one of a server's requests, which do not each wait for a silent model
    is_one_question: bool
    stopped: str | None = None  # the reason why it gets no more calls
    is_left_out: bool = False  # by the user
    answered_at: float = -math.inf
    slowest: float = 0.0  # seconds, of its answers
    trial: tuple[str, float] | None = None  # the time-out of a lone call, and how long the next may be silent
    failing_since: float = math.inf
    failed_in_a_row: int = 0
    highest_surprise: float = 0.0  # the highest cost that has passed its call's worst case, as a wrong price may
    needs_room: bool = False  # it ran into a brief call's low cap, as a model that thinks first will

    def __post_init__(self) -> None:
        self.name = self.outage.model.name
        self.was_down = self.is_one_question and time.monotonic() < self.outage.until
        if self.is_served and self.outage.is_skipped:
            self.stopped = f"Not asked, as it has been silent since an earlier request. {self.outage.silence}"

    def answered(self, sent_at: float, seconds: float | None) -> None:
        self.slowest, self.trial = max(self.slowest, seconds or 0.0), None
        self.answered_at, self.failing_since, self.failed_in_a_row = time.monotonic(), math.inf, 0
        self.was_down, outage = False, self.outage
        outage.until, outage.silence, outage.newest_answered = 0.0, "", max(outage.newest_answered, sent_at)

    def wait_before_retry(self, error: ModelError, sent_at: float, attempts: int, billed: int) -> float | None:
        """Return the seconds to wait after a failed attempt, or None if the call has failed for good."""
        now, has_answered = time.monotonic(), self.answered_at > -math.inf
        never_reached = error.fault == "unreachable" and not has_answered
        may_pass = error.fault in ("transient", "unreachable")
        if may_pass:
            self.failing_since = min(self.failing_since, now)
        is_worn_out = may_pass and attempts > 1 and now - self.failing_since >= _LONGEST_FAILING
        if (
            may_pass
            and not (self.was_down or is_worn_out)
            and attempts < (_ATTEMPTS_IF_NEVER_REACHED if never_reached else _ATTEMPTS)
            and billed < _ATTEMPTS_IF_BILLED
            and (error.retry_after or 0) <= LONGEST_WAIT_FOR_LIMIT
        ):
            if now >= self.outage.log_retry_at:
                self.outage.log_retry_at = now + _SECONDS_BETWEEN_WARNINGS
                log.warning("Retrying %s: %s", self.name, error)
            backoff = min(_FIRST_WAIT * 2.0 ** (attempts - 1), _LONGEST_WAIT) * random.uniform(0.5, 1)
            return max(backoff, error.retry_after or 0)
        if may_pass:
            self.outage.until = now + _OUTAGE_SECONDS
        # A refusal is about one question, unless the model has refused every one.
        if error.fault != "overflow" and not (error.fault == "refused" and has_answered):
            self.failed_in_a_row += 1
        if error.fault == "timeout":
            self._note_timeout(str(error), sent_at, now)
        if error.fault == "fatal" or never_reached or is_worn_out or self.failed_in_a_row >= _FAILED_CALLS_IN_A_ROW:
            self._stop(str(error))
        return None

    def check_trial(self, wait: Wait, now: float) -> None:
        if self.trial and wait.may_be_billed and now - wait.heard_at > self.trial[1]:
            self._stop_as_silent(*self.trial)

    def _note_timeout(self, why: str, sent_at: float, now: float) -> None:
        """Tell a silent model from one call that hangs. With no other call to judge by, the next one decides."""
        waits, halfway = self.outage.waits, (sent_at + now) / 2
        if self.outage.newest_answered > sent_at or any(max(w.spoke_at, w.thought_at) > halfway for w in waits):
            return
        if self.is_served or self.trial or any(wait.may_be_billed and wait.since < halfway for wait in waits):
            self._stop_as_silent(why, now - sent_at)
        else:
            self.trial = why, max(_TRIAL_SHARE * (now - sent_at), 2 * self.slowest, _SHORTEST_TRIAL)

    def _stop_as_silent(self, why: str, seconds: float) -> None:
        self.trial = None
        self.outage.begin_silence(why, seconds)
        self._stop(why)

    def _stop(self, why: str) -> None:
        if not self.stopped:
            self.stopped = why
            log.warning("%s gets no more calls: %s", self.name, why)
