"""What an experiment will cost, with the round 0 that arms share counted once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from folkmoot.core import InputError, Question, Verdict
from folkmoot.datasets import Dataset
from folkmoot.engine import OPENING, Discussion, Forecast, forecast
from folkmoot.fitting.fitted import policy_of
from folkmoot.fitting.forecast import foresee
from folkmoot.runs import SeatedArm

_MOST_SPECIMENS = 200
_FEW_TOKENS = 8

_Opening = tuple[bytes, int]  # a model with its settings, and which of its samples


async def forecast_arms(
    groups: Mapping[Dataset, Sequence[SeatedArm]], matched: Sequence[SeatedArm], repeats: int
) -> tuple[Forecast, Forecast]:
    """Return the forecast of the whole, and the part of it that goes to sampling the best members of `matched`."""
    whole, added = Forecast(), Forecast()
    for dataset, group in groups.items():
        questions, opened = _specimens(dataset), set[_Opening]()
        weight = len(dataset) * repeats / len(questions)
        # Arms of one panel are likely to have one best member, whose samples they share.
        dearest: dict[tuple[bytes, ...], Forecast] = {}
        for arm in group:
            alone, shared = await _forecast_arm(arm, questions, opened)
            whole.add(alone, weight)
            whole.add(shared, -weight)
            if arm in matched:
                panel = tuple(seat.settings for seat in arm.seats)
                dearest[panel] = max(alone, dearest.get(panel, alone), key=_size)
        for alone in dearest.values():
            added.add(alone, weight)
    whole.add(added)
    whole.questions = sum(map(len, groups))
    return whole, added


async def check_arm(name: str, arm: SeatedArm, dataset: Dataset) -> None:
    """Rehearse the arm quickly, on very short replies, to find options that do not go with its panel."""
    seats = [replace(seat, max_tokens=_FEW_TOKENS) for seat in arm.seats]
    try:
        await forecast(seats, arm.method, [next(iter(dataset)).question])
    except InputError as error:
        if error.__cause__ is None:  # else a user's method has tripped over pretend replies, and may yet work
            raise InputError(f"In the arm {name}: {error}") from None


async def _forecast_arm(arm: SeatedArm, questions: list[Question], opened: set[_Opening]) -> tuple[Forecast, Forecast]:
    """Return what the arm would cost alone, and how much of that the arms before it have paid for."""
    if policy_of(arm.method):  # its cost is known from fitting, but not by call
        return await foresee(arm.seats, arm.method, questions), Forecast()
    always = {seat.index for seat in arm.seats}

    async def watched(d: Discussion) -> Verdict:
        try:
            return await arm.method(d)
        finally:
            always.intersection_update(reply.seat for reply in d.transcript if reply.step == OPENING)

    alone = await forecast(arm.seats, watched, questions)
    openings = {(seat.settings, seat.sample): seat for seat in arm.seats if seat.index in always}
    again = [seat for opening, seat in openings.items() if opening in opened]
    opened.update(openings)

    async def open_again(d: Discussion) -> Verdict:
        return d.verdict(await d.among(again).open())

    return alone, await forecast(arm.seats, open_again, questions) if again else Forecast()


def _specimens(dataset: Dataset) -> list[Question]:
    return [item.question for item in islice(dataset, 0, None, math.ceil(len(dataset) / _MOST_SPECIMENS))]


def _size(cost: Forecast) -> tuple[float, float]:
    return cost.worst.at_stake_usd, cost.worst.output_tokens
