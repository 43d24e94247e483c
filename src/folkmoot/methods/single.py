"""One model alone: the baseline that every panel must beat."""

from folkmoot.core import Verdict
from folkmoot.engine import Discussion, method


@method
async def single(d: Discussion) -> Verdict:
    """The first member answers alone, reasoning first.

    Source: "Chain-of-Thought Prompting Elicits Reasoning in Large Language Models", arXiv 2201.11903.
    """
    return d.verdict([await d.opening(d.seats[0])], stop="one answer")
