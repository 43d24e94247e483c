"""What a fitted panel will likely cost. A rehearsal cannot tell when it stops, but fitting measured that."""

from collections.abc import Iterable, Iterator, Sequence

from folkmoot.core import Question, Verdict
from folkmoot.engine import Discussion, Estimate, Forecast, Method, Seat, forecast, size_in_tokens
from folkmoot.engine.forecast import one_call
from folkmoot.fitting import Policy, conditions
from folkmoot.fitting.fitted import policy_of, seats_of


async def foresee(seats: Sequence[Seat], method: Method, questions: Iterable[Question]) -> Forecast:
    """Return the forecast of any method. Consent and --dry-run both come from here."""
    policy = policy_of(method)
    if policy is None:
        return await forecast(seats, method, questions)
    specimens: list[Question] = []
    total_size = 0

    def measured() -> Iterator[Question]:
        nonlocal total_size
        for question in questions:
            specimens[:] = specimens or [question]
            total_size += size_in_tokens(question)
            yield question

    whole = await forecast(seats, method, measured())
    one = await _one_question(policy, seats_of(seats, policy), specimens[0], total_size / whole.questions)
    whole.likely, whole.fitted = Estimate(), True
    whole.likely.add(one, whole.questions)
    return whole


async def _one_question(policy: Policy, seats: Sequence[Seat], specimen: Question, size: float) -> Estimate:
    """Ask each member as often as in fitting, for replies of the length that accounts for what was spent there."""
    shares = list(policy.outlook.asked)
    if policy.talks:  # counted as one more call each; the cost is as measured
        shares = [share and share + policy.talks.share for share in shares]

    def estimate(sent: float, said: float) -> Estimate:
        total = Estimate()
        for seat, share in zip(seats, shares, strict=True):
            total.add(one_call(seat.model, sent, said), share)
        return total

    def spent(sent: float, said: float) -> float:
        total = estimate(sent, said)
        return total.cost_usd if in_dollars else total.input_tokens + total.output_tokens

    async def opening(d: Discussion) -> Verdict:
        return d.verdict(await d.open())

    usual = (await forecast(seats[:1], opening, [specimen])).likely
    frame, in_dollars = usual.input_tokens - size_in_tokens(specimen), policy.outlook.unit == "usd"
    now = conditions.of_question(specimen) | conditions.of_members(seats)
    changed = conditions.changed(policy, now | (conditions.of_prices(seats) if in_dollars else {}))
    if {"brief", "members", "prices"} & set(changed) or not spent(0, 1):
        return estimate(frame + size, usual.output_tokens)
    size_then = conditions.recorded(policy).get("size", "")
    sent_then, cost_then = frame + (int(size_then) if size_then.isdecimal() else size), policy.outlook.cost.value
    said = max((cost_then - spent(sent_then, 0)) / spent(0, 1), 1)
    # Where replies are very short, prompts may have been counted as too long, or been cached.
    return estimate((frame + size) * (cost_then - spent(0, said)) / (spent(sent_then, 0) or cost_then), said)
