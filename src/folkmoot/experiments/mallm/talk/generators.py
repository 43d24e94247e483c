"""Response generators: what a panelist is told to do with the current draft. Any style will serve as one."""

from folkmoot.engine import Discussion, Seat
from folkmoot.parts.styles import STYLES

GENERATORS = STYLES.renamed("response generator", STYLES.built_in)

_IMPROVE = "Check the current draft. If it is wrong or could be better, say why and give a better solution."


@GENERATORS.add
def simple(d: Discussion, seat: Seat) -> str:
    """Agree, or disagree and give a better solution. The task and the persona are in the system message."""
    return _IMPROVE


@GENERATORS.add
def freetext(d: Discussion, seat: Seat) -> str:
    """Like simple, with the task and the persona in the user message."""
    return _IMPROVE


@GENERATORS.add
def critical(d: Discussion, seat: Seat) -> str:
    """Look for weak spots and offer a distinct solution."""
    return (
        "Name the specific weak spots of the current draft, and offer a different solution from your own point of "
        "view. Accept the draft only if nothing in it can be bettered."
    )


@GENERATORS.add
def reasoning(d: Discussion, seat: Seat) -> str:
    """Work on the reasoning and give no solution. Each panelist answers in a closing call."""
    return (
        "Work briefly and critically on the key steps of the reasoning, and respond to the other members if any have "
        "spoken. Do not give a solution yet. Agree if enough is now known to answer, and disagree if it is not."
    )


@GENERATORS.add
def splitfreetext(d: Discussion, seat: Seat) -> str:
    """Like freetext, in two calls: first the stance, then the solution."""
    return "Check the current draft, and say whether you agree with it. Do not give a solution yet."
