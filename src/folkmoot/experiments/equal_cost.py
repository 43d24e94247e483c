"""The arm that every panel must beat: its best member, sampled again and again for the same spend."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from msgspec.structs import replace

from folkmoot.core import Usage
from folkmoot.engine import OPENING, Seat, take_seats
from folkmoot.methods import find_method
from folkmoot.runs import SeatedArm
from folkmoot.runs.members import MOST_MEMBERS
from folkmoot.runs.outcomes import Arm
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

    def __init__(self, arms: Sequence[Arm], seated: Sequence[SeatedArm], matched: Sequence[SeatedArm]) -> None:
        self.matched = matched
        self._seated = seated
        self.arms = [*arms, *(_planned(arms[each.index]) for each in matched)]  # `seat` completes the added ones
        self._spends: defaultdict[int, _Spend] = defaultdict(_Spend)
        self._alone: defaultdict[tuple[str, bytes], _Spend] = defaultdict(_Spend)
        self._right: defaultdict[tuple[object, ...], Scoreboard] = defaultdict(Scoreboard)

    def note(self, result: Result) -> None:
        if not self.matched or result.arm >= len(self._seated) or not is_finished(result.verdict):
            return
        seated = self._seated[result.arm]
        self._spends[seated.index].add(result.verdict)
        if seated.method.name != "vote":
            return
        right = defaultdict(list)
        for reply in result.verdict.transcript:
            if reply.step == OPENING and not reply.error:
                seat = seated.seats[reply.seat]
                self._alone[self.arms[seated.index].dataset, seat.settings].add(reply)
                right[_side(seat)].append(is_right(result, reply.answer))
        if result.reference is not None:
            self._right[self._lineup(seated)].add(right, {side: fmean(marks) for side, marks in right.items()})

    def seat(self) -> list[SeatedArm]:
        """Return an added arm for each matched one."""
        added = []
        for index, seated in enumerate(self.matched, len(self._seated)):
            best, arm = self._best(seated), self.arms[index]
            samples = _samples(self._spends[seated.index], self._alone[arm.dataset, best.settings])
            method = find_method(METHOD)(samples=samples)
            models = {best.model.name: best.identity}
            self.arms[index] = replace(arm, members=list(models), models=models, options=method.settings())
            added.append(SeatedArm(take_seats([best], []), method, seed=seated.seed, index=index))
        return added

    def _lineup(self, seated: SeatedArm) -> tuple[object, ...]:
        return self.arms[seated.index].dataset, *(seat.settings for seat in seated.seats)

    def _best(self, seated: SeatedArm) -> Seat:
        """Rank the members as the report does: on the questions that they all answered."""
        board = self._right[self._lineup(seated)]
        ranked = comparable(board.answered, map(_side, seated.seats))
        return max(
            seated.seats, key=lambda seat: board.share(_side(seat), ranked).count if _side(seat) in ranked else -1
        )


def _side(seat: Seat) -> str:
    """Seats with the same settings are samples of one member."""
    return seat.settings.decode()


def _planned(arm: Arm) -> Arm:
    name = f"{METHOD} at the spend of {arm.name}"
    return replace(arm, name=name, factors={}, members=[], models={}, method=METHOD, options={}, same_spend_as=arm.name)


def _samples(arm: _Spend, member: _Spend) -> int:
    """Match dollars; for a member that is free or has no price, tokens; where none are reported, calls."""
    for spent, each in zip(arm.means(), member.means(), strict=True):
        if spent is not None and each:
            return min(max(round(spent / each), 1), MOST_MEMBERS)
    return 1
