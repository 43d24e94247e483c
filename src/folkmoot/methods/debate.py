"""Multi-agent debate, the default."""

from folkmoot import parts
from folkmoot.core import Reply, Verdict
from folkmoot.engine import Discussion, Seat, assistant, method


@method
async def debate(
    d: Discussion,
    *,
    rounds: parts.RoundsOption = None,
    topology: parts.TopologyOption = parts.memory,
    fanout: parts.FanoutOption = None,
    style: parts.StyleOption = parts.reconsider,
    stop: parts.StopOption = parts.unanimous,
    decision: parts.DecisionOption = parts.plurality,
    persona: parts.PersonaOption = None,
    moderator: parts.ModeratorOption = None,
    chair: parts.ChairOption = 0,
    planted: parts.PlantedOption = False,
) -> Verdict:
    """All answer alone; unless they agree, they read each other and answer again.

    Source: "Improving Factuality and Reasoning in Language Models through Multiagent Debate", arXiv 2305.14325.
    The early stop is folkmoot's.
    """
    d = parts.arrange(d, rounds, stop, decision, persona, moderator, chair, planted)

    async def reconsider(r: Discussion, seat: Seat) -> Reply:
        peers = parts.peers_of(r, seat, topology, fanout)
        own = assistant(talk.latest[seat.index].text)
        return await r.ask(seat, parts.instruct(style, r, seat, peers), peers=peers, history=[own])

    talk = await d.open()
    async for r in d.rounds(talk, rounds, stop=stop):
        await r.respond(reconsider)
    return await parts.decide(d, talk, decision)
