"""Self-consistency that stops as soon as the leader is safe."""

from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from folkmoot.core import Verdict
from folkmoot.engine import Discussion, Talk, method
from folkmoot.methods.self_consistency import Temperature, standing
from folkmoot.parts import plurality

Samples = Annotated[int, Meta(ge=1, le=200, description="The size of the vote to match.")]
Price = Annotated[float, Meta(gt=0, lt=1, description="How far a sample must cut the risk of missing the full vote.")]


@method
async def adaptive(
    d: Discussion, *, samples: Samples = 40, price: Price = 0.01, temperature: Temperature = 0.7
) -> Verdict:
    """The first member answers again and again, until more samples are unlikely to change the vote.

    It needs no fitting. The idea is that of Adaptive-Consistency (Aggarwal et al., 2023); the rule is folkmoot's.
    """
    from folkmoot.methods.adaptive_stopping import stopping_table

    stops, member = stopping_table(samples, price), d.seats[0]
    d = d.sampling(replace(member, params={"temperature": temperature, **member.params}), samples)
    seats, talk, drawn = d.seats, Talk(d.question), 0
    while True:
        leader, rival = standing(talk)
        rival = min(leader, rival)
        # As many are drawn at once as it would take to stop if they all backed the leader.
        needed = next(more for more in range(samples + 1) if stops[drawn + more, leader + more, rival])
        if not needed:
            break
        talk.add((await d.among(seats[drawn : drawn + needed]).open()).latest.values())
        drawn += needed
    talk.stop = "the leader is safe" if drawn < samples else "all samples drawn"
    return await plurality(d.among(seats[:drawn]), talk)
