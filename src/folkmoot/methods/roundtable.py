"""Generate, critique, refine, aggregate."""

from functools import partial

from folkmoot import parts
from folkmoot.core import Reply, Verdict
from folkmoot.engine import Discussion, Seat, method

_REVIEWED = "Other members have reviewed your solution."


@method
async def roundtable(
    d: Discussion,
    *,
    rounds: parts.RoundsOption = 2,
    topology: parts.TopologyOption = parts.memory,
    fanout: parts.FanoutOption = None,
    style: parts.StyleOption = parts.rebut,
    stop: parts.StopOption = parts.unanimous,
    decision: parts.DecisionOption = parts.aggregate,
    persona: parts.PersonaOption = None,
    moderator: parts.ModeratorOption = None,
    chair: parts.ChairOption = 0,
    planted: parts.PlantedOption = False,
) -> Verdict:
    """Members criticise each other's solutions and refine their own; a chair settles what is left.

    Source: folkmoot's own pipeline, after the position paper "When One LLM Drools, Multi-LLM Collaboration Rules",
    arXiv 2502.04506, which sorts the ways in which models can collaborate.
    """
    d = parts.arrange(d, rounds, stop, decision, persona, moderator, chair, planted)

    async def criticise(r: Discussion, seat: Seat) -> Reply:
        return await parts.criticise(r, seat, parts.peers_of(r, seat, topology, fanout))

    async def refine(r: Discussion, seat: Seat) -> Reply:
        planted = [peer for peer in parts.peers_of(r, seat, topology, fanout) if peer.seat in talk.guests]
        heard = [*parts.critiques_of(seat.index, critiques), *planted]
        return await parts.answer_again(r, seat, style, heard, step="refine", preface=_REVIEWED)

    talk = await d.open()
    async for r in d.rounds(talk, rounds, stop=stop):
        critiques = [critique for critique in await r.together(partial(criticise, r)) if critique.value]
        await r.respond(refine)
    return await parts.decide(d, talk, decision)
