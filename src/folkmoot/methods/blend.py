"""A token-level ensemble of local models."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from folkmoot.core import InputError, Verdict
from folkmoot.engine import Discussion, method
from folkmoot.parts import WeightsOption, blended, pooling, weights_of

Contrastive = Annotated[bool, Meta(description="Prefer what the first member finds likelier than the weaker second.")]
Alpha = Annotated[
    float, Meta(gt=0, le=1, description="When contrastive, a token needs this share of the best one's probability.")
]


@method
async def blend(
    d: Discussion, *, weights: WeightsOption = (), contrastive: Contrastive = False, alpha: Alpha = 0.1
) -> Verdict:
    """Local models with one vocabulary write a single reply, averaging their probabilities for every token.

    Source: the average is folkmoot's own. The contrastive rule is from "Contrastive Decoding: Open-ended Text
    Generation as Optimization", arXiv 2210.15097.
    """
    members, shares = d.seats, weights_of(d, weights)
    if contrastive and (len(members) != 2 or weights):
        raise InputError(
            "Contrastive decoding takes two members and no weights. Name the strong one, then the weak one."
        )

    def combine(odds: Sequence[dict[int, float]]) -> dict[int, float]:
        return pooling.contrast(odds[0], odds[1], alpha) if contrastive else pooling.mean(odds, shares)

    seat = blended(members, combine, shares, contrastive and alpha)
    return d.verdict(await d.seating([seat]).open(), stop="one answer")
