"""What an experiment will cost, with the round 0 that arms share counted once."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from folkmoot.core import InputError, Question, Verdict
from folkmoot.datasets import Dataset
from folkmoot.engine import OPENING, Discussion, Forecast, forecast
from folkmoot.experiments.entries import Lane, by_dataset
from folkmoot.fitting.fitted import policy_of
from folkmoot.fitting.forecast import foresee

_MOST_SPECIMENS = 200
_FEW_TOKENS = 8

_Opening = tuple[bytes, int]  # a model with its settings, and which of its samples


async def forecast_lanes(lanes: Sequence[Lane], matched: Sequence[Lane]) -> tuple[Forecast, Forecast]:
    """Return the forecast of the whole, and the part of it that goes to sampling the best members of `matched`."""
    whole, added = Forecast(), Forecast()
    for dataset, group in by_dataset(lanes):
        questions, opened = _specimens(dataset), set[_Opening]()
        weight = len(dataset) * group[0].arm.repeats / len(questions)
        # Arms of one panel are likely to have one best member, whose samples they share.
        dearest: dict[tuple[bytes, ...], Forecast] = {}
        for lane in group:
            alone, shared = await _forecast_lane(lane, questions, opened)
            whole.add(alone, weight)
            whole.add(shared, -weight)
            if lane in matched:
                panel = tuple(seat.settings for seat in lane.seats)
                dearest[panel] = max(alone, dearest.get(panel, alone), key=_size)
        for alone in dearest.values():
            added.add(alone, weight)
    whole.add(added)
    whole.questions = sum(len(dataset) for dataset, _ in by_dataset(lanes))
    return whole, added


async def check_lane(lane: Lane) -> None:
    """Rehearse the arm quickly, on very short replies, to find options that do not go with its panel."""
    seats = [replace(seat, max_tokens=_FEW_TOKENS) for seat in lane.seats]
    try:
        await forecast(seats, lane.method, [next(iter(lane.dataset)).question])
    except InputError as error:
        if error.__cause__ is None:  # else a user's method has tripped over pretend replies, and may yet work
            raise InputError(f"In the arm {lane.arm.name}: {error}") from None


async def _forecast_lane(lane: Lane, questions: list[Question], opened: set[_Opening]) -> tuple[Forecast, Forecast]:
    """Return what the lane would cost alone, and how much of that the lanes before it have paid for."""
    if policy_of(lane.method):  # its cost is known from fitting, but not by call
        return await foresee(lane.seats, lane.method, questions), Forecast()
    always = {seat.index for seat in lane.seats}

    async def watched(d: Discussion) -> Verdict:
        try:
            return await lane.method(d)
        finally:
            always.intersection_update(reply.seat for reply in d.transcript if reply.step == OPENING)

    alone = await forecast(lane.seats, watched, questions)
    openings = {(seat.settings, seat.sample): seat for seat in lane.seats if seat.index in always}
    again = [seat for opening, seat in openings.items() if opening in opened]
    opened.update(openings)

    async def open_again(d: Discussion) -> Verdict:
        return d.verdict(await d.among(again).open())

    return alone, await forecast(lane.seats, open_again, questions) if again else Forecast()


def _specimens(dataset: Dataset) -> list[Question]:
    return [item.question for item in islice(dataset, 0, None, math.ceil(len(dataset) / _MOST_SPECIMENS))]


def _size(cost: Forecast) -> tuple[float, float]:
    return cost.worst.at_stake_usd, cost.worst.output_tokens
