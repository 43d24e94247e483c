"""Verdicts and forecasts in words."""

from collections.abc import Sequence
from textwrap import indent

import msgspec

from folkmoot.cli.terminal import say, say_json
from folkmoot.core import Reply, Verdict, count, dollars
from folkmoot.core.account import Account, account_of, ballot_keys, shown, step_title
from folkmoot.core.text import columns, one_line
from folkmoot.engine import Estimate, Forecast


def print_verdict(verdict: Verdict, as_json: bool = False) -> None:
    if as_json:
        say_json(msgspec.to_builtins(verdict))
        return
    account = account_of(verdict)
    if account.reasoning:
        say(f"{account.reasoning}\n")
    _print_outcome(account)


def print_transcript(verdict: Verdict, members: Sequence[str] = ()) -> None:
    say(verdict.question, "bold")
    keys = ballot_keys(verdict)
    for reply in verdict.transcript:
        say(f"\n{one_line(reply.member)}, {one_line(step_title(reply).lower())}", "bold")
        if id(reply) in keys:
            say(f"  ({keys[id(reply)]})", "dim")
        say(indent(f"failed: {reply.error}" if reply.error else reply.text.strip("\n"), "  "))
    say()
    _print_outcome(account_of(verdict, members))


def print_forecast(forecast: Forecast, budget: float | None, as_json: bool = False) -> None:
    if as_json:
        say_json(msgspec.to_builtins(forecast))
        return

    def row(name: str, case: Estimate) -> list[str]:
        cost = "unknown" if forecast.unpriced else dollars(case.cost_usd)
        return [name, *(f"{n:,.0f}" for n in (case.calls, case.input_tokens, case.output_tokens)), cost]

    say(f"{count(forecast.questions, 'question')}. Nothing was spent.")
    head = ["", "calls", "tokens in", "tokens out", "cost"]
    say(columns([head, row("likely", forecast.likely), row("worst case", forecast.worst)]))
    say(f"Likely: {forecast.assumptions}.")
    say("Worst case: no agreement, and every reply runs to its cap and then needs a repair request.")
    if forecast.unpriced:
        say(f"No price is known for {', '.join(forecast.unpriced)}. --price MODEL=IN,OUT gives one.")
    elif budget is not None and budget < forecast.worst.cost_usd:
        say(f"Spending would stop at the budget of {dollars(budget)}.")


def gist(reply: Reply) -> str:
    if reply.error:
        return one_line(f"failed: {reply.error}", 200)
    if reply.states_answer:
        return "no readable answer" if reply.answer is None else one_line(shown(reply.answer), 70)
    return one_line(f"picks {reply.value}" if type(reply.value) is int else reply.text, 70)


def _print_outcome(account: Account) -> None:
    if account.status:
        say(account.status, "bold")
    if account.answer is not None:
        say(f"Answer: {account.answer}" if account.is_short else account.answer, "bold" if account.is_short else "")
    say(f"\n{columns(account.facts())}")
