"""What all views of one question's discussion share."""

import asyncio
from collections import Counter
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from hashlib import blake2b

from msgspec import json, to_builtins
from msgspec.structs import force_setattr

from folkmoot.core import Event, FolkmootError, Message, Question, Reply
from folkmoot.engine.caller import Caller
from folkmoot.engine.latency import Clock
from folkmoot.engine.seat import Seat, another_sample
from folkmoot.engine.wait import ON_REQUEST, Wait


def digest(*parts: object) -> bytes:
    hashed = [_with_plain_images(part) if type(part) is Question and part.images else part for part in parts]
    return blake2b(json.encode(hashed, order="deterministic"), digest_size=16).digest()


def _with_plain_images(question: Question) -> Question:
    """Stored keys rest on images as dicts, whose fields are sorted, as a struct's are not."""
    plain = copy(question)
    force_setattr(plain, "images", to_builtins(question.images))
    return plain


class NoQuorumError(Exception):
    """Too many members have failed for the rest to decide."""


@dataclass
class State:
    caller: Caller
    question: Question
    seats: list[Seat]
    address: bytes  # the seed, the question and the repeat
    priority: int = 0
    quorum: int | None = None
    on_event: Callable[[Event], None] | None = None
    wait_for_all: bool = True
    transcript: list[Reply] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set
    clock: Clock = field(default_factory=Clock)

    # Who counts in the verdict.
    guests: set[int] = field(default_factory=set)  # seats that speak, but never count
    samples: set[int] = field(default_factory=set)  # seats that are draws from one member
    excused: set[int] = field(default_factory=set)  # seats that the method will never ask
    left_out: dict[int, str] = field(default_factory=dict)  # seats that are not waited for, with the reason
    cut_short: list[Reply] = field(default_factory=list)  # asked for, but stopped by the budget or the deadline

    # What has been asked.
    openings: dict[object, tuple[Reply, asyncio.Event, float]] = field(default_factory=dict)  # with when each began
    asked: Counter[object] = field(default_factory=Counter)  # how often each request was made under each label
    answered: dict[int, int] = field(default_factory=dict)  # by seat, the last round in which it was asked to answer
    sampled: dict[object, int] = field(default_factory=dict)  # the round in which each request was first made
    blind: list[Reply] = field(default_factory=list)  # answers outside any round, by members that were shown nothing
    informed: list[Reply] = field(default_factory=list)  # the other answers outside any round
    long_message: Message | None = None  # the latest that holds a long context
    waits: dict[int, tuple[int, Wait]] = field(default_factory=dict)  # by the id of each reply under way, with its seat

    def needed_of(self, members: int) -> int:
        usual = members // 2 + 1 if self.quorum is None else min(self.quorum, members)
        # Whoever leaves a member out wants the rest to decide, however few they are.
        return min(usual, max(members - len(self.left_out), 1))

    def has_quorum(self) -> bool:
        """Only those who were asked count, as a method need not ask everyone."""
        if not self.failures:
            return True
        asked = len({reply.seat for reply in self.transcript})
        return asked - len(self.failures) >= self.needed_of(asked)

    def seat_apart(self, reply: Reply, seat: Seat) -> None:
        """Make a reply one more sample of its member, with a vote of its own."""
        twin = another_sample(seat, self.seats)
        self.samples.update((seat.index, twin.index))
        reply.seat, reply.member = twin.index, twin.name

    def leave_out(self, seat: int, why: str = ON_REQUEST) -> None:
        """Have a member's calls, under way or yet to come, end as failed replies."""
        self.left_out.setdefault(seat, why)
        for its_seat, wait in self.waits.values():
            if its_seat == seat:
                wait.leave_out(why)

    def emit(self, event: Event) -> None:
        try:
            if self.on_event:
                self.on_event(event)
        except OSError as error:  # it must not pass for a broken connection to the model, and be paid for again
            raise FolkmootError(f"Progress could not be shown: {error}.") from error
