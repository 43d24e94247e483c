"""Exchange-of-Thought."""

from folkmoot import parts
from folkmoot.core import Reply, Verdict
from folkmoot.engine import Discussion, Seat, Talk, method

_ON_CONFIDENCE = (
    "A member's confidence is how steadily it has kept to one answer. "
    "Under 0.5 suggests an error, and a high value proves nothing."
)


@method
async def exchange(
    d: Discussion,
    *,
    rounds: parts.RoundsOption = 5,
    topology: parts.TopologyOption = parts.memory,
    fanout: parts.FanoutOption = None,
    style: parts.StyleOption = parts.rework,
    stop: parts.StopOption = parts.unanimous,
    decision: parts.DecisionOption = parts.plurality,
    persona: parts.PersonaOption = parts.pupils,
    moderator: parts.ModeratorOption = None,
    chair: parts.ChairOption = 0,
    planted: parts.PlantedOption = False,
) -> Verdict:
    """Members pass solutions along a bus, star, ring or tree, each marked with its author's confidence.

    Source: "Exchange-of-Thought: Enhancing Large Language Model Capabilities through Cross-Model Communication",
    arXiv 2312.01823. Panels of other sizes than three, and the tie rule, are folkmoot's.
    """
    d = parts.arrange(d, rounds, stop, decision, persona, moderator, chair, planted)

    async def solve_again(r: Discussion, seat: Seat) -> Reply:
        peers = parts.peers_of(r, seat, topology, fanout)
        if talk.round < 2:
            return await parts.answer_again(r, seat, style, peers)
        captions = {peer.seat: f"confidence {_confidence(talk, peer.seat):.2f}" for peer in peers}
        return await parts.answer_again(r, seat, style, peers, preface=_ON_CONFIDENCE, captions=captions)

    talk = await d.open()
    async for r in d.rounds(talk, rounds, stop=stop):
        await r.respond(solve_again)
    return await parts.decide(d, talk, decision)


def _confidence(talk: Talk, seat: int) -> float:
    """The share of a member's answers so far that are its most frequent one. An unreadable one only lowers it."""
    said = talk.said_by(seat)
    camps = Talk.of(talk.form, [dict(enumerate(said))]).camps
    return len(camps[0].seats) / len(said) if camps else 0.0
