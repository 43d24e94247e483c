"""What is refused before any money is spent."""

import math
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path

from folkmoot.core import InputError, Question, Request, dollars
from folkmoot.engine import Forecast, Seat, size_in_tokens
from folkmoot.engine.budget import UNASKED, Limit
from folkmoot.store import History, Run

_SMALL_JOB_USD = 0.2
_ROOM_TO_ANSWER = 256
_SMALLEST_WINDOW = 2048

Confirm = Callable[[Forecast], bool]


def check_budget(budget: float | None) -> None:
    if budget is not None and not (isinstance(budget, int | float) and budget >= 0):
        raise InputError(f"The budget is {budget!r}. Give a number of dollars, 0 or more.")


def check_prices(seats: Sequence[Seat], budget: float) -> None:
    unpriced = next((seat.model.name for seat in seats if seat.model.price is None), None)
    if unpriced and budget != math.inf:
        cure = f"Give it with --price {unpriced}=IN,OUT (`price=` in Python), in dollars per million tokens."
        raise InputError(f"A budget cannot be kept, as the price of {unpriced} is unknown. {cure}")


async def agree_limit(
    seats: Sequence[Seat], budget: float | None, foresee: Callable[[], Awaitable[Forecast]], confirm: Confirm | None
) -> Limit:
    """Return the most that the job may spend. It never passes $1 without the user's budget or consent."""
    if budget is not None:
        check_prices(seats, budget)
        return Limit(budget)
    if not any(seat.model.paid for seat in seats):
        return UNASKED  # a server of unknown price may still state what it charges
    forecast = await foresee()
    paid = [seat for seat in seats if seat.model.paid]
    one_round = sum(seat.model.worst_cost(Request(messages=(), max_tokens=seat.max_tokens)) or 0 for seat in paid)
    if forecast.questions:  # a rehearsal knows nothing of thinking that no cap bounds
        forecast.worst.at_stake_usd = max(forecast.worst.at_stake_usd, one_round)
    # The worst case is often fifty times the likely one. A job of a few cents is held to $1, not interrupted.
    is_small = forecast.likely.cost_usd <= _SMALL_JOB_USD and one_round <= UNASKED.usd - 2 * _SMALL_JOB_USD
    if forecast.worst.at_stake_usd <= UNASKED.usd or (is_small and not forecast.unpriced):
        return UNASKED
    if confirm is None:
        raise InputError(f"{describe_stake(forecast)} Set a ceiling with --budget USD (`budget=` in Python).")
    if not confirm(forecast):
        raise InputError("Stopped, with nothing spent. --budget USD (`budget=` in Python) sets a ceiling.")
    return Limit()


def still_to_do(whole: Forecast, store: Path, run: Run) -> Forecast:
    """Return the share of a run's forecast that its earlier starts have left."""
    with History(store) as history:
        finished = history.settled(run.id)
    rest = Forecast()
    rest.add(whole, 1 - finished / run.questions)
    return rest


def describe_stake(forecast: Forecast) -> str:
    likely, worst = (dollars(estimate.at_stake_usd) for estimate in (forecast.likely, forecast.worst))
    guess = f", taking the unknown price of {', '.join(forecast.unpriced)} to be high" if forecast.unpriced else ""
    return f"This will likely cost {likely}, and may cost up to {worst}{guess}."


async def check_context(seats: Sequence[Seat], questions: Iterable[Question]) -> None:
    """Refuse a question that some member cannot read whole."""
    if (longest := max(questions, key=size_in_tokens, default=None)) is None:
        return
    size = size_in_tokens(longest) + _ROOM_TO_ANSWER
    for model in {id(seat.model): seat.model for seat in seats}.values():
        window = model.context_tokens or (await model.ask_context_tokens() if size > _SMALLEST_WINDOW else None)
        if window and size > window:
            which = f"Question {longest.id}" if longest.id else "The question"
            raise InputError(
                f"{which} takes about {size:,} tokens with its context, but {model.name} reads only {window:,}. "
                "Shorten it, or name a model with a longer context."
            )
