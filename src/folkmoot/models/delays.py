"""How a model says why the present call brings no words yet, so that whoever waits can be told."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

QUEUED = "waiting for its turn"  # behind our own calls, so it says nothing against the model
LONGEST_WAIT_FOR_LIMIT = 300.0  # seconds, whether a server asks for them or refuses throughout


@dataclass(slots=True, eq=False)
class Delay:
    held: str = ""  # why the call is held back
    since: float = field(default_factory=time.monotonic)  # when it last got any further
    thought_at: float = -math.inf


current_delay: ContextVar[Delay] = ContextVar("delay")


def note_thinking() -> None:
    """Report a piece of reasoning that a server streams apart from the reply."""
    if delay := current_delay.get(None):
        delay.thought_at = time.monotonic()


@contextmanager
def held_back(why: str) -> Iterator[None]:
    delay = current_delay.get(None) or Delay()
    delay.held = why
    yield  # after an exception it stays held, which shows that the call was never sent
    delay.held = ""
    if why == QUEUED:
        delay.since = time.monotonic()
