"""Exchange-of-Thought."""

from folkmoot import voting
from folkmoot.core import Reply, Verdict
from folkmoot.engine import Discussion, Seat, method
from folkmoot.parts.floor import Floor, Rules
from folkmoot.parts.personas import pupils
from folkmoot.parts.styles import rework

_ON_CONFIDENCE = (
    "A member's confidence is how steadily it has kept to one answer. "
    "Under 0.5 suggests an error, and a high value proves nothing."
)


RULES = Rules(rounds=5, style=rework, persona=pupils)


@method
async def exchange(d: Discussion, *, rules: Rules = RULES) -> Verdict:
    """Members pass solutions along a bus, star, ring or tree, each marked with its author's confidence.

    Source: "Exchange-of-Thought: Enhancing Large Language Model Capabilities through Cross-Model Communication",
    arXiv 2312.01823. Panels of other sizes than three, and the tie rule, are folkmoot's.
    """
    return await rules.hold(d, lambda round: round.hear(_solve_again))


async def _solve_again(floor: Floor, seat: Seat) -> Reply:
    if floor.talk.round < 2:
        return await floor.answer(seat)
    peers = floor.peers(seat)
    captions = {peer.seat: f"confidence {_confidence(floor, peer.seat):.2f}" for peer in peers}
    return await floor.answer(seat, peers, preface=_ON_CONFIDENCE, captions=captions)


def _confidence(floor: Floor, seat: int) -> float:
    """The share of a member's answers so far that are its most frequent one. An unreadable one only lowers it."""
    answers = [reply.answer for reply in floor.said_by(seat)]
    camps = voting.camps(floor.talk.form, [dict(enumerate(answers))])
    return len(camps[0].seats) / len(answers) if camps else 0.0
