"""The arm that every panel must beat: its best member, sampled again and again for the same spend."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from msgspec.structs import replace

from folkmoot.core import Usage
from folkmoot.engine import OPENING, Seat, take_seats
from folkmoot.experiments.entries import Lane
from folkmoot.experiments.records import Arm
from folkmoot.methods import find_method
from folkmoot.runs.members import MOST_MEMBERS
from folkmoot.runs.scoring import is_finished, is_right
from folkmoot.stats.pairing import Scoreboard, comparable
from folkmoot.store import Result

METHOD = "self-consistency"


@dataclass
class _Spend:
    """The totals of an arm, or of a member answering alone."""

    usage: Usage = field(default_factory=Usage)
    questions: int = 0

    def add(self, usage: Usage) -> None:
        self.usage.add(usage)
        self.questions += 1

    def means(self) -> tuple[float | None, ...]:
        """Dollars, tokens and calls for one question, where they are known."""
        usage = self.usage
        tokens = None if usage.input_tokens is None else usage.input_tokens + (usage.output_tokens or 0)
        return tuple(total and total / self.questions for total in (usage.cost_usd, tokens, usage.calls))


class Matcher:
    """Watches the arms run, and then seats the best member of each `matched` one."""

    def __init__(self, lanes: Sequence[Lane], matched: Sequence[Lane]) -> None:
        self.matched = matched
        self._lanes = lanes
        self._arms: defaultdict[int, _Spend] = defaultdict(_Spend)
        self._alone: defaultdict[tuple[str, bytes], _Spend] = defaultdict(_Spend)
        self._right: defaultdict[tuple[object, ...], Scoreboard] = defaultdict(Scoreboard)

    def note(self, lane: Lane, result: Result) -> None:
        if not self.matched or not is_finished(result.verdict):
            return
        self._arms[lane.index].add(result.verdict)
        if lane.method.name != "vote":
            return
        right = defaultdict(list)
        for reply in result.verdict.transcript:
            if reply.step == OPENING and not reply.error:
                seat = lane.seats[reply.seat]
                self._alone[lane.arm.dataset, seat.settings].add(reply)
                right[_side(seat)].append(is_right(result, reply.answer))
        if result.reference is not None:
            self._right[_lineup(lane)].add(right, {side: fmean(marks) for side, marks in right.items()})

    def arms(self) -> list[Arm]:
        """Return all the arms, the added ones as far as they are known before anything has run."""
        return [*(lane.arm for lane in self._lanes), *self._planned()]

    def _planned(self) -> list[Arm]:
        return [
            replace(
                lane.arm,
                name=f"{METHOD} at the spend of {lane.arm.name}",
                factors={},
                members=[],
                models={},
                method=METHOD,
                options={},
                same_spend_as=lane.arm.name,
            )
            for lane in self.matched
        ]

    def lanes(self) -> list[Lane]:
        added = []
        for index, (lane, arm) in enumerate(zip(self.matched, self._planned(), strict=True), len(self._lanes)):
            best = self._best(lane)
            samples = _samples(self._arms[lane.index], self._alone[arm.dataset, best.settings])
            method = find_method(METHOD)(samples=samples)
            models = {best.model.name: best.identity}
            settled = replace(arm, members=list(models), models=models, options=method.settings())
            added.append(Lane(index, settled, lane.dataset, take_seats([best], []), method))
        return added

    def _best(self, lane: Lane) -> Seat:
        """Rank the members as the report does: on the questions that they all answered."""
        board = self._right[_lineup(lane)]
        ranked = comparable(board.answered, map(_side, lane.seats))
        return max(lane.seats, key=lambda seat: board.share(_side(seat), ranked).count if _side(seat) in ranked else -1)


def _side(seat: Seat) -> str:
    """Seats with the same settings are samples of one member."""
    return seat.settings.decode()


def _lineup(lane: Lane) -> tuple[object, ...]:
    return lane.arm.dataset, *(seat.settings for seat in lane.seats)


def _samples(arm: _Spend, member: _Spend) -> int:
    """Match dollars; for a member that is free or has no price, tokens; where none are reported, calls."""
    for spent, each in zip(arm.means(), member.means(), strict=True):
        if spent is not None and each:
            return min(max(round(spent / each), 1), MOST_MEMBERS)
    return 1
