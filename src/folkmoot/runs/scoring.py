"""Whether an answer is right, and whether it counts."""

from folkmoot.answers import is_correct, same_answer, type_of
from folkmoot.core import Answer, Item, Verdict
from folkmoot.engine.comparing import on_algebra_thread
from folkmoot.store import Compared, Result
from folkmoot.store import is_hard_pick as is_hard_pick

UNFINISHED = ("failed", "over_budget")


def is_finished(verdict: Verdict) -> bool:
    """A discussion that an outage or the budget broke off says nothing of how good its panel is."""
    return verdict.status not in UNFINISHED


def is_comparable(verdict: Verdict) -> bool:
    """Whether the panel gave its answer, so that others' can be set beside it. To decline is not to be wrong."""
    return is_finished(verdict) and verdict.status != "abstained" and not is_hard_pick(verdict)


def is_void(verdict: Verdict) -> bool:
    """Whether it was broken off before there was anything to score."""
    return verdict.answer is None and not is_finished(verdict)


def is_right(known: Item | Result, answer: Answer | None) -> bool:
    """Say whether the answer matches any accepted reference. A missing answer, or reference, matches nothing."""
    if known.reference is None:
        return False
    return any(
        is_correct(known.question, answer, each) for each in (known.reference, *(known.gold.references or ())[1:])
    )


async def compare_members(item: Item, verdict: Verdict) -> tuple[Compared, ...]:
    """Judge each distinct mathematical answer for a later report, while the discussion's algebra is still cached."""
    if not type_of(item.question).slow_to_compare:
        return ()

    def compare() -> tuple[Compared, ...]:
        found: list[Compared] = []
        for answer in dict.fromkeys(r.answer for r in verdict.transcript if isinstance(r.answer, str)):
            firsts = (each.answer for each in found if each.same_as is None)
            same_as = next((first for first in firsts if same_answer(item.question, first, answer)), None)
            found.append(Compared(answer, is_right(item, answer), same_as))
        return tuple(found)

    return await on_algebra_thread(compare)
