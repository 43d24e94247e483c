"""Not waiting for a slow member whose reply cannot change the answer."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from folkmoot.core import Reply
from folkmoot.engine.seat import Seat
from folkmoot.engine.state import State

_WHY = "It was not waited for, as it could no longer change the answer."
_LEAST_GRACE_SECONDS = 0.25

Enough: TypeAlias = Callable[[list[Reply]], bool]
"""Says whether the replies so far settle the matter, whatever the other members say."""
_Speak: TypeAlias = Callable[[Seat], Awaitable[object]]


def hastened(speak: _Speak, enough: Enough, state: State, quorum: int) -> _Speak:
    """Once there are enough replies, the rest get as long again, and are then left out like members that failed."""
    loop = asyncio.get_running_loop()
    began, heard, speaking = loop.time(), list[Reply](), set[int]()

    def leave_behind() -> None:
        for seat in speaking:
            state.leave_out(seat, _WHY)

    async def hear(seat: Seat) -> object:
        speaking.add(seat.index)
        try:
            reply = await speak(seat)
        finally:
            speaking.remove(seat.index)
        if isinstance(reply, Reply):
            heard.append(reply)
        if sum(not one.error for one in heard) >= quorum and enough(heard):
            loop.call_later(max(loop.time() - began, _LEAST_GRACE_SECONDS), leave_behind)
        return reply

    return hear
