"""One member, picked from the question alone."""

from folkmoot.core import InputError, Verdict
from folkmoot.engine import Discussion, method
from folkmoot.fitting.features import words_of
from folkmoot.fitting.fitted import Learned, MaxError, close, lowest_confidence, seats_of


@method
async def router(d: Discussion, *, policy: Learned = None, max_error: MaxError = None) -> Verdict:
    """One member answers, picked from the question's words. `folkmoot fit --method router` learns whom to pick.

    The next best is asked only if that one gives no answer.
    Source: "RouteLLM: Learning to Route LLMs with Preference Data", arXiv 2406.18665, here by ridge regression.
    """
    from folkmoot.fitting.routing import ranking

    if policy is None or policy.route is None:
        raise InputError("A router must be fitted. Run `folkmoot fit DATA --method router`, and give it as --panel.")
    seats, bar = seats_of(d.seats, policy), lowest_confidence(d, policy, max_error)
    replies, most = [], 1.0
    for member, chance in ranking(policy.route, words_of(d.question)):
        replies.append(await d.opening(seats[member]))
        if replies[-1].error:  # whoever stands in must not make the verdict look surer
            most = min(most, chance)
        if replies[-1].answer is not None:
            verdict = d.verdict(replies, confidence=policy.confidence(min(chance, most)), stop="routed")
            return close(d, policy, seats, verdict, bar)
    return d.verdict(replies, stop="no member left to ask")
