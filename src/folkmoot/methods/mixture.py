"""Mixture-of-Agents."""

from typing import Annotated

from msgspec import Meta

from folkmoot import parts
from folkmoot.core import Reply, Verdict
from folkmoot.engine import Discussion, Seat, method

Layers = Annotated[int, Meta(ge=1, le=parts.MOST_ROUNDS, description="Layers of proposers before the aggregator.")]


@method
async def mixture(
    d: Discussion,
    *,
    layers: Layers = 2,
    topology: parts.TopologyOption = parts.memory,
    fanout: parts.FanoutOption = None,
    style: parts.StyleOption = parts.synthesize,
    stop: parts.StopOption = parts.never,
    decision: parts.DecisionOption = parts.synthesis,
    persona: parts.PersonaOption = None,
    moderator: parts.ModeratorOption = None,
    chair: parts.ChairOption = 0,
    planted: parts.PlantedOption = False,
) -> Verdict:
    """Each layer of members rewrites the replies of the layer before, and the chair writes the last synthesis.

    Source: "Mixture-of-Agents Enhances Large Language Model Capabilities", arXiv 2406.04692.
    """
    d = parts.arrange(d, layers - 1, stop, decision, persona, moderator, chair, planted)

    async def propose(r: Discussion, seat: Seat) -> Reply:
        # A proposer's own last reply is just one more of the layer before.
        layer = [talk.latest[seat.index], *parts.peers_of(r, seat, topology, fanout)]
        return await r.ask(seat, parts.instruct(style, r, seat, layer), peers=layer)

    talk = await d.open()
    async for r in d.rounds(talk, layers - 1, stop=stop):
        await r.respond(propose)
    return await parts.decide(d, talk, decision)
