"""A fitted panel in words, and its frontier in characters."""

import math
from collections.abc import Iterator
from contextlib import suppress

from folkmoot.cli.terminal import percent
from folkmoot.core import InputError, count, dollars, short_name
from folkmoot.core.text import columns, one_line
from folkmoot.fitting.conditions import remarks
from folkmoot.fitting.guarantee import bar_for
from folkmoot.fitting.policy import Outlook, Point, Policy
from folkmoot.panel import FittedPanel, Summary

_WIDTH, _HEIGHT = 60, 12
_ERROR_RATES = (0.01, 0.02, 0.05, 0.1, 0.2)
_WIDE_RANGE = 0.12
_MARKS = "abcdefghijklmnpqrstuvwxyz"


def describe_panel(panel: FittedPanel, fitting: Summary) -> str:
    policy = panel.policy
    spent = ("Fitting", f"{dollars(fitting.usage.cost_usd)} for {count(fitting.usage.calls, 'call')}")
    notes = [("Note", note) for note in [*remarks(policy), *fitting.notes]]
    facts = [*_plan(policy), *_forecast(policy), *(_declines(panel) if policy.calibrated else ()), spent, *notes]
    plot = [_plot(policy.outlook)] if policy.calibrated else []
    return "\n\n".join([*plot, columns(_singles(policy)), columns(facts)])


def _cost(outlook: Outlook, amount: float) -> str:
    return dollars(amount * 1000) if outlook.unit == "usd" else f"{amount:,.0f}"


def _unit(outlook: Outlook) -> str:
    return "for 1,000 questions" if outlook.unit == "usd" else "tokens a question"


def _plan(policy: Policy) -> Iterator[tuple[str, str]]:
    names, asked = [short_name(name) for name in policy.members], policy.outlook.asked
    for number, step in enumerate(policy.steps, 1):
        stop = f"; stop if one answer leads by {100 * step.stop_at:.1f} points" if step.stop_at else ""
        who = ", ".join(names[member] for member in step.ask)
        yield f"Step {number}", f"on {asked[step.ask[0]]:.0%} of questions, ask {who}{stop}"
    if policy.route:
        yield "Routes", ", ".join(f"{share:.0%} to {name}" for name, share in zip(names, asked, strict=True) if share)
    if policy.talks:
        yield "Last", f"on {policy.talks.share:.0%} of questions, {policy.talks.method}"
    if policy.spares:
        yield "Spare", f"{', '.join(names[member] for member in policy.spares)}, for a member that is down"


def _forecast(policy: Policy) -> Iterator[tuple[str, str]]:
    outlook, best = policy.outlook, policy.outlook.singles[0]
    cost, accuracy, gain = outlook.cost, outlook.accuracy, outlook.gain
    span = f"{_cost(outlook, cost.low)} to {_cost(outlook, cost.high)}"
    yield "Cost", f"{_cost(outlook, cost.value)} {_unit(outlook)} ({span})"
    if accuracy is None or gain is None:
        yield "Accuracy", "not known: with no references, members were weighed by how they agree"
        return
    yield "Accuracy", f"{percent(accuracy.value)} ({percent(accuracy.low)} to {percent(accuracy.high)})"
    points = f"{gain.value * 100:+.1f} points ({gain.low * 100:+.1f} to {gain.high * 100:+.1f})"
    yield "Against", f"the best member: {points}, at {cost.value / best.cost:.2f}x the cost of {short_name(best.name)}"
    yield "Ranges", f"95%, for {outlook.questions:,} new questions, from as many that were held out in turn"
    if (width := accuracy.high - accuracy.low) > _WIDE_RANGE:
        needed = round(outlook.questions * (width / 0.1) ** 2, -1)
        yield "Ranges", f"are wide: about {needed:,.0f} questions would bring them to 5 points either way"


def _declines(panel: FittedPanel) -> Iterator[tuple[str, str]]:
    policy, declined = panel.policy, {}
    for rate in _ERROR_RATES:
        with suppress(InputError):
            declined[rate] = 1 - bar_for(policy, rate).answered / policy.outlook.questions
    shares = ", ".join(f"{share:.0%} at {rate:g}" for rate, share in declined.items())
    yield "Declines", f"with --max-error: {shares or 'all, at any rate up to 0.2'}"
    for rate in declined:
        if labels := panel.seldom_given(rate):
            yield "Seldom given", f"at {rate:g}: {labels}"


def _singles(policy: Policy) -> Iterator[tuple[str, ...]]:
    outlook = policy.outlook
    yield "", "alone", "accuracy" if policy.calibrated else "sides with the rest", _unit(outlook)
    for at, point in enumerate(outlook.singles):
        mark = _mark(at) if policy.calibrated else ""
        yield mark, one_line(short_name(point.name), 48), percent(point.accuracy), _cost(outlook, point.cost)


def _mark(rank: int) -> str:
    return _MARKS[rank] if rank < len(_MARKS) else "+"


def _plot(outlook: Outlook) -> str:
    assert outlook.accuracy
    own = Point(outlook.cost.value, outlook.accuracy.value)
    singles = [(point, _mark(at)) for at, point in enumerate(outlook.singles)]
    marks = [*((point, "o") for point in outlook.frontier), *reversed(singles), (own, "@")]
    costs, accuracies = [point.cost for point, _ in marks], [point.accuracy for point, _ in marks]
    low, rise, reach = min(accuracies), max(accuracies) - min(accuracies), math.log(max(costs) / min(costs))
    grid = [[" "] * _WIDTH for _ in range(_HEIGHT)]
    for point, mark in marks:
        row = round((point.accuracy - low) / (rise or 1) * (_HEIGHT - 1))
        grid[row][round(math.log(point.cost / min(costs)) / (reach or 1) * (_WIDTH - 1))] = mark
    lines = [f"{percent(low + rise * row / (_HEIGHT - 1)):>6} |{''.join(grid[row])}".rstrip() for row in range(_HEIGHT)]
    ends = _cost(outlook, min(costs)), _cost(outlook, max(costs))
    axis = f"{_unit(outlook)}, log scale".center(_WIDTH - len("".join(ends))).join(ends)
    legend = "@ this panel   o other fitted panels   a, b, ... one model alone"
    return "\n".join([legend, *reversed(lines), f"{'':6} +{'-' * _WIDTH}", f"{'':8}{axis}"])
