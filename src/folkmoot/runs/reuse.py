"""Going over a settled question again without a new call."""

from collections.abc import Sequence
from dataclasses import dataclass

from folkmoot.core import Completion, ModelError, Verdict
from folkmoot.engine import Seat
from folkmoot.engine.caller import Call, Caller


@dataclass
class StoredOnly:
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


def still_stands(verdict: Verdict, seats: Sequence[Seat]) -> bool:
    """An equal-cost arm seats whoever is best by today's references, who may not be the one that answered."""
    models = tuple(seat.model.name for seat in seats)
    return verdict.stop != "deadline" and any(reply.member.startswith(models) for reply in verdict.transcript)
