"""Moderators: who speaks next? One returns a member of `d.seats`, or None to end the talk."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from folkmoot.core import Catalog, InputError
from folkmoot.engine import Discussion, Ending, Expect, Hook, Seat, Speak, StopRule, Talk
from folkmoot.parts.awaiting import maybe_await

Moderator: TypeAlias = Callable[[Discussion, Talk], Seat | Awaitable[Seat | None] | None]

MODERATORS = Catalog[Moderator]("moderator", "moderators", takes=("d", "talk"), awaited=True)

_MODERATE = (
    "You moderate this discussion, so do not answer the question. Say in one sentence which member should speak "
    "next: one who has an objection to meet or a mistake to mend. If more talk would change nothing, end it."
)


@dataclass
class Chair(Hook):
    """Seats one member first, where decisions look for the one that presides, and has a moderator call on members."""

    seat: int
    moderator: Moderator | str | None = None
    stop: StopRule | None = None  # cuts a round short

    def before_decision(self, d: Discussion) -> Discussion:
        return d.among(sorted(d.seats, key=lambda seat: seat.index != self.seat))

    async def respond(self, r: Discussion, speak: Speak) -> bool:
        talk, moderator = r.talk, self.moderator
        if moderator is None:
            return False

        async def next_speaker(turn: Discussion, spoken: int) -> Seat | None:
            if spoken >= len(r.seats):
                return None
            seat = await call_on(moderator, self.before_decision(turn), talk)
            if seat is None and talk.guests and talk.round == 1:  # the members have yet to hear the planted one
                return dissenter(turn, talk)
            if seat is None:
                talk.end("moderator")
            return seat

        await r.turns(talk, next_speaker, speak, stop=None if talk.guests else self.stop)
        return True


async def call_on(moderator: Moderator | str, d: Discussion, talk: Talk) -> Seat | None:
    """Run a plain or async moderator."""
    moderator, offered = MODERATORS.get(moderator), d.seats
    seat: Seat | None = await maybe_await(moderator(d, talk))
    if seat is not None and seat not in offered:
        name = MODERATORS.name_of(moderator)
        raise InputError(f"The moderator {name} returned {seat!r}. Return one of d.seats, or None to end the talk.")
    return seat


@MODERATORS.add
async def chair(d: Discussion, talk: Talk) -> Seat | None:
    """The chair's model reads the latest replies and names the next speaker, or ends the talk. One call a turn."""
    seats = {seat.index: seat for seat in d.seats}
    numbers = [str(number) for number in range(1, len(seats) + 1)]
    expect = a_signal("Next", [*numbers, "end"], "that member's number, or the word end")
    last = _last_speaker(d, talk)
    reply = await d.ask(
        replace(presiding(d), persona=""),
        _MODERATE,
        step="moderator",
        peers=[talk.latest[index] for index in seats],
        captions={} if last is None else {last: "has just spoken, and cannot be next"},
        expect=expect,
    )
    if reply.value == "end":
        return None
    named = reply.heard[int(reply.value) - 1] if reply.value else last
    return dissenter(d, talk) if named is None or named == last else seats[named]


@MODERATORS.add
def dissenter(d: Discussion, talk: Talk) -> Seat | None:
    """Whoever differs from the leading answer and has waited longest, but nobody twice running. It costs no call."""
    leading = talk.camps[0].seats if talk.camps else []
    last, live = _last_speaker(d, talk), d.live

    def place_in_line(seat: Seat) -> tuple[bool, bool, bool, int, int]:
        reply = talk.latest[seat.index]
        return seat not in live, seat.index == last, seat.index in leading, reply.round, reply.turn

    return min(d.seats, key=place_in_line, default=None)


def a_signal(marker: str, words: Sequence[str], meaning: str) -> Expect:
    """Expect a reply to end on the marker and one of these lower-case words or numbers."""
    line = re.compile(
        rf"{re.escape(marker)}[*_]*:\W*(?:member\s*)?({'|'.join(map(re.escape, words))})\b", re.IGNORECASE
    )

    def read(text: str) -> str | None:
        found = line.findall(text)
        return found[-1].lower() if found else None

    instruction = f'End with a line that starts with "{marker}:" and then gives only {meaning}.'
    return Expect(read, instruction, Ending(marker, " | ".join(map(json.dumps, words))))


def presiding(d: Discussion) -> Seat:
    """Return the member that acts for the panel: the first that can respond to what it is shown, if any can."""
    return (d.live or d.seats)[0]


def _last_speaker(d: Discussion, talk: Talk) -> int | None:
    last = max(talk.latest.values(), key=lambda reply: (reply.round, reply.turn))
    return last.seat if last.turn else None
