"""A vote with no talk."""

from folkmoot.core import Verdict
from folkmoot.engine import Discussion, method
from folkmoot.parts import DecisionOption, arrange, decide, never, plurality


@method
async def vote(d: Discussion, *, decision: DecisionOption = plurality) -> Verdict:
    """All answer alone, and the answer with most backers wins. It shows what talking adds."""
    d = arrange(d, 0, never, decision)
    return await decide(d, await d.open(), decision)
