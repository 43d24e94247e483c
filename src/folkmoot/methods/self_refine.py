"""Self-Refine: one model is its own critic."""

from folkmoot import parts
from folkmoot.core import Verdict
from folkmoot.engine import Discussion, Seat, assistant, method, user

_CRITICISE = "Is your answer above right? Name each mistake or gap in it, or say that there is none."
_MARKER = "Needs changes"
_FINDING = parts.a_signal(_MARKER, ["yes", "no"], "the word yes or the word no")


@method
async def self_refine(
    d: Discussion,
    *,
    rounds: parts.RoundsOption = 3,
    style: parts.StyleOption = parts.rebut,
    stop: parts.StopOption = parts.never,
    persona: parts.PersonaOption = None,
) -> Verdict:
    """The first member answers, criticises its answer and rewrites it, until it finds nothing to mend.

    Source: "Self-Refine: Iterative Refinement with Self-Feedback", arXiv 2303.17651.
    """
    author = d.seats[0]
    d = parts.arrange(d.alone(author), rounds, stop, None, persona)

    async def refine(r: Discussion, seat: Seat) -> None:
        draft = assistant(talk.latest[seat.index].text)
        critique = await r.ask(seat, _CRITICISE, step="critique", history=[draft], expect=_FINDING, bare=True)
        if critique.value == "no" or critique.error:
            talk.end("nothing to mend")
            return
        faults = critique.text.rpartition(f"{_MARKER}:")[0].strip()  # small models would copy that line
        history = [draft, user(_CRITICISE), assistant(faults or critique.text)]
        await r.ask(seat, parts.instruct(style, r, seat, [critique]), step="rewrite", history=history)

    talk = await d.open()
    async for r in d.rounds(talk, rounds, stop=stop):
        await r.respond(refine)
    drafts = talk.said_by(author.index)
    return d.verdict([draft for draft in drafts if draft.answer is not None] or drafts, stop=talk.stop)
