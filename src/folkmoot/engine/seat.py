"""A member's place in a discussion."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from msgspec import json

from folkmoot.core import Model


@dataclass(frozen=True)
class Seat:
    """A member's place in a discussion. A model that is named twice has two."""

    model: Model
    identity: str  # what the store knows the model by
    max_tokens: int
    persona: str = ""
    params: dict[str, object] = field(default_factory=dict)
    index: int = 0
    name: str = ""  # unique in the discussion
    sample: int = 0  # this seat gives the k-th sample of its model with its settings

    @cached_property
    def settings(self) -> bytes:
        return json.encode((self.identity, self.max_tokens, self.persona, self.params), order="sorted")


def take_seats(wanted: Sequence[Seat], table: list[Seat]) -> list[Seat]:
    """Return a distinct seat for each one wanted, adding to `table` those that it lacks.

    The k-th seat with given settings is always sample k, whatever else is at the table, so that panels and
    methods that open alike make the same calls.
    """
    present = {(seat.settings, seat.sample): seat for seat in table}
    names = Counter(seat.model.name for seat in table)
    alone = Counter(seat.model.name for seat in [*table, *wanted])
    samples: Counter[bytes] = Counter()
    taken = []
    for like in wanted:
        settings, model = like.settings, like.model.name
        seat = present.get((settings, samples[settings]))
        if seat is None:
            names[model] += 1
            name = model if alone[model] == 1 else f"{model}#{names[model]}"
            seat = replace(like, index=len(table), name=name, sample=samples[settings])
            table.append(seat)
        samples[settings] += 1
        taken.append(seat)
    return taken


def another_sample(like: Seat, table: list[Seat]) -> Seat:
    """Add a seat for one more draw from a member. Its `sample` is negative, so that `take_seats` passes it by."""
    model = like.model.name
    last = next((seat.name for seat in reversed(table) if seat.name.rpartition("#")[0] == model), "#1")
    number = int(last.rpartition("#")[2]) + 1
    table.append(replace(like, index=len(table), name=f"{model}#{number}", sample=-number))
    return table[-1]
