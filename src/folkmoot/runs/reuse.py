"""Going over a settled question again without a new call."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from folkmoot.core import Completion, ModelError, Verdict
from folkmoot.engine import Seat
from folkmoot.engine.caller import Call, Caller
from folkmoot.parts.polls import ONE_ORDER


@dataclass
class _StoredOnly:
    """A caller that gives only the replies that the store has."""

    caller: Caller
    missed: bool = False

    def working(self, seats: Sequence[Seat]) -> int:
        return len(seats)

    async def call(self, call: Call) -> Completion:
        call.stored_only = True
        try:
            return await self.caller.call(call)
        except ModelError:
            self.missed = True
            raise


async def reread(talk: Callable[..., Awaitable[Verdict]], caller: Caller, *, one_order: bool = False) -> Verdict | None:
    """Return the verdict of `talk(caller=...)` if the store has every reply that it needs."""
    stored, token = _StoredOnly(caller), ONE_ORDER.set(one_order)
    try:
        verdict = await talk(caller=stored)
    except Exception:
        if stored.missed:  # a user's method may not expect all members to fail
            return None
        raise
    finally:
        ONE_ORDER.reset(token)
    return None if stored.missed else verdict
