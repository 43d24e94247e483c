"""Self-Refine: one model is its own critic."""

from typing import Annotated

from folkmoot.core import Reply, Verdict
from folkmoot.engine import Discussion, Seat, assistant, method, user
from folkmoot.engine.method import Without
from folkmoot.parts.floor import Floor, Rules
from folkmoot.parts.signals import a_signal
from folkmoot.parts.stops import never
from folkmoot.parts.styles import rebut

Alone = Annotated[Rules, Without(["topology", "fanout", "decision", "moderator", "chair", "planted"])]

RULES = Rules(rounds=3, style=rebut, stop=never)

_CRITICISE = "Is your answer above right? Name each mistake or gap in it, or say that there is none."
_MARKER = "Needs changes"
_FINDING = a_signal(_MARKER, ["yes", "no"], "the word yes or the word no")


@method
async def self_refine(d: Discussion, *, rules: Alone = RULES) -> Verdict:
    """The first member answers, criticises its answer and rewrites it, until it finds nothing to mend.

    Source: "Self-Refine: Iterative Refinement with Self-Feedback", arXiv 2303.17651.
    """
    floor = await rules.open(d.alone(d.seats[0]))

    async def refine(floor: Floor, seat: Seat) -> Reply:
        draft = assistant(floor.talk.latest[seat.index].text)
        critique = await floor.d.ask(seat, _CRITICISE, step="critique", history=[draft], expect=_FINDING, bare=True)
        if critique.value == "no" or critique.error:
            floor.end("nothing to mend")
            return critique
        faults = critique.text.rpartition(f"{_MARKER}:")[0].strip()  # small models would copy that line
        history = [draft, user(_CRITICISE), assistant(faults or critique.text)]
        return await floor.d.ask(seat, floor.task(seat, [critique]), step="rewrite", history=history)

    await floor.rounds(lambda round: round.hear(refine))
    drafts = floor.talk.said_by(floor.chair)
    return d.verdict([draft for draft in drafts if draft.answer is not None] or drafts, stop=floor.talk.stop)
