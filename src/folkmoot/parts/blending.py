"""Several local models in one seat."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from folkmoot.engine import Seat, digest


def blended(
    seats: Sequence[Seat], combine: Callable[[Sequence[dict[int, float]]], dict[int, float]], *recipe: object
) -> Seat:
    """Return a seat that writes from its models' combined odds for each token. The cache knows it by `recipe`."""
    from folkmoot.models.blend import Blend

    return replace(
        seats[0],
        model=Blend([seat.model for seat in seats], combine),
        identity=f"blend/{digest([seat.identity for seat in seats], *recipe).hex()}",
        max_tokens=min(seat.max_tokens for seat in seats),
    )
