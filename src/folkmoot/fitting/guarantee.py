"""The confidence above which a stated error rate holds.

Source: "Learn then Test: Calibrating Predictive Algorithms to Achieve Risk Control", arXiv 2110.01052. Bars are
tested in a sequence that is fixed without their errors, up to the first that fails, so one level covers them all.
"""

import math
from collections.abc import Sequence
from functools import cache

from folkmoot.core import InputError
from folkmoot.fitting.conditions import recorded
from folkmoot.fitting.policy import Cut, Policy

ASSURANCE = 0.95


def bar_for(policy: Policy, max_error: float) -> Cut:
    """Return the lowest bar that is shown to keep errors among the answers within `max_error`."""
    if not policy.calibrated:
        raise InputError("An error rate needs a panel that was fitted on references. Add them, and fit again.")
    cuts = tuple(policy.cuts)
    if found := _lowest_passing(cuts, max_error):
        return found
    possible = next((rate for rate in range(1, 100) if rate > 100 * max_error and _lowest_passing(cuts, rate / 100)), 0)
    fewest = math.ceil(math.log(1 - ASSURANCE) / math.log(1 - max_error))
    raise InputError(
        f"The {policy.outlook.questions:,} fitting questions do not show an error rate within {max_error:g} at any "
        f"confidence (that takes {fewest:,} sure answers without an error, or more with some), so all would be "
        f"declined. {f'Give --max-error {possible / 100:g}, or fit' if possible else 'Fit'} on more questions"
        f"{'' if policy.goal == 'best' else ' or with --goal best'}."
    )


def describe_guarantee(policy: Policy, max_error: float, change: str = "") -> str:
    """`change` says how members are asked otherwise than in fitting, which leaves a bar but no assurance."""
    cut = bar_for(policy, max_error)
    bar = f"Answering only at a confidence of {cut.confidence:.1%} or more"
    if change:
        return f"{change} {bar}, but no error rate is assured. Ask as in fitting, or fit again."
    if not recorded(policy):
        return (
            f"{bar}. This panel's file does not say how members were asked in fitting, so the error rate holds only "
            "if the instruction, template and --brief are the same. Fit again to have that checked."
        )
    return (
        f"{bar}. With about {ASSURANCE:.0%} assurance, "
        f"at most {100 * max_error:g}% of such answers are wrong in the long run, if no member is down and the "
        f"questions are like those of fitting. There, {cut.wrong:,} of {cut.answered:,} were wrong, and "
        f"{1 - cut.answered / policy.outlook.questions:.0%} were declined."
    )


@cache
def _lowest_passing(cuts: Sequence[Cut], rate: float) -> Cut | None:
    # The surest few answers are too few to prove anything, so start where the confidences promise most proof.
    def promise(at: int) -> float:
        return (rate * cuts[at].answered - cuts[at].foreseen - 1) / math.sqrt(cuts[at].answered)

    passed = None
    for cut in cuts[max(range(len(cuts)), key=promise, default=0) :]:
        if _at_most(cut.wrong, cut.answered, rate) > 1 - ASSURANCE:
            break
        passed = cut
    return passed


def _at_most(wrong: int, answered: int, rate: float) -> float:
    """Return the binomial probability of so few errors."""
    ways = (math.lgamma(answered + 1) - math.lgamma(k + 1) - math.lgamma(answered - k + 1) for k in range(wrong + 1))
    return sum(math.exp(way + k * math.log(rate) + (answered - k) * math.log1p(-rate)) for k, way in enumerate(ways))
