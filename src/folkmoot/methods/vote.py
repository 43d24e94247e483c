"""A vote with no talk."""

from functools import partial

from folkmoot.core import Verdict
from folkmoot.engine import Discussion, method
from folkmoot.parts import DecisionOption, decide, is_carried, plurality


@method
async def vote(d: Discussion, *, decision: DecisionOption = plurality) -> Verdict:
    """All answer alone, and the answer with most backers wins. It shows what talking adds."""
    return await decide(d, await d.open(settled=partial(is_carried, decision)), decision)
