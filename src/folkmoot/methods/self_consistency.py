"""Self-consistency: one model's samples, counted."""

from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from folkmoot.core import Verdict
from folkmoot.engine import Discussion, Talk, method
from folkmoot.parts import DecisionOption, decide, plurality, type_of

Samples = Annotated[int, Meta(ge=1, le=1000, description="The most samples to draw.")]
Temperature = Annotated[float, Meta(ge=0, description="Used unless the member has a temperature of its own.")]


@method
async def self_consistency(
    d: Discussion, *, samples: Samples = 5, temperature: Temperature = 0.7, decision: DecisionOption = plurality
) -> Verdict:
    """The first member answers several times, and its most frequent answer wins.

    Source: "Self-Consistency Improves Chain of Thought Reasoning in Language Models", arXiv 2203.11171.
    Stopping once the leader cannot be caught is folkmoot's.
    """
    member = d.seats[0]
    d = d.sampling(replace(member, params={"temperature": temperature, **member.params}), samples)
    waiting, talk = d.seats, Talk(d.question)
    while waiting and (needed := _could_settle(talk, len(waiting))):
        talk.add((await d.among(waiting[:needed]).open()).latest.values())
        waiting = waiting[needed:]
    talk.stop = "the leader cannot be caught" if waiting else "all samples drawn"
    return await decide(d.among(seat for seat in d.seats if seat.index in talk.latest), talk, decision)


def _could_settle(talk: Talk, left: int) -> int:
    """Return the fewest further samples that could put the leader out of reach."""
    leader, rival = standing(talk)
    return max(0, (rival + left - leader) // 2 + 1)


def standing(talk: Talk) -> tuple[int, int]:
    """Return how many samples back the leader, and how many its nearest rival."""
    if type_of(talk.form).shape is not str:  # decided part by part, so the weakest part counts
        leader = round(talk.lead.share * len(talk.latest))
        return leader, len(talk.latest) - leader
    leader, *rivals = [len(camp.seats) for camp in talk.camps] + [0, 0]
    return leader, max(rivals)
