"""What talk did to the members' answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from folkmoot.core import Answer, Reply
from folkmoot.core.account import is_member
from folkmoot.runs.marks import Marks
from folkmoot.runs.swap import across_orders, orders
from folkmoot.store import Result

_Positions: TypeAlias = dict[int, Answer | None]


class Round(NamedTuple):
    """Where one talk stood at the end of a round, or many: their counts summed, and their shares averaged."""

    talking: float
    lead_right: float
    members_right: float
    to_right: float
    to_wrong: float


class First(NamedTuple):
    """A member's first answer."""

    member: str
    wrong: bool
    camp: int | None  # the same for answers that are alike; None for one that could not be read


class Course(NamedTuple):
    """How one discussion went. It holds no answers, so that many questions share one."""

    rounds: tuple[Round | None, ...] = ()  # None before anyone has spoken
    firsts: tuple[First, ...] = ()
    right: bool = False  # the verdict
    wrong_at_start: bool = False  # all agreed, and all were wrong
    wrong_at_end: bool = False

    @property
    def any_right(self) -> bool:
        return not all(first.wrong for first in self.firsts)

    @property
    def lost(self) -> bool:
        return self.any_right and not self.right


class Pair(NamedTuple):
    members: tuple[str, str]
    both_wrong: float
    by_chance: float  # how often both would be wrong if their errors were unrelated
    same_answer: float  # of the times that both were wrong
    correlation: float


def turned_by_talk(result: Result, marks: Marks) -> int:
    """Return 1 if the answer that led at first is wrong and the verdict after talk right, -1 if the reverse, or 0."""
    if not (result.verdict.rounds or any(reply.heard for reply in result.verdict.transcript)):
        return 0
    leads = (lead for positions, lead in _standings(_stated(result), marks) if positions)
    return bool(result.correct) - marks.is_right(next(leads, result.verdict.answer))


def course_of(result: Result, marks: Marks) -> Course:
    stated = _stated(result)
    names = {reply.seat: reply.member for replies in stated for reply in replies}
    if not names:
        return Course(right=bool(result.correct))
    rounds: list[Round | None] = []
    first: _Positions = {}
    before: _Positions = {}
    for positions, lead in _standings(stated, marks):
        right = {seat: marks.is_right(answer) for seat, answer in positions.items()}
        moves = [right[seat] - marks.is_right(held) for seat, held in before.items()]
        if right:
            share = sum(right.values()) / len(right)
            rounds.append(Round(1, marks.is_right(lead), share, moves.count(1), moves.count(-1)))
        else:
            rounds.append(None)
        first, before = positions | first, positions
    camp_of = {seat: number for number, camp in enumerate(marks.camps(first)) for seat in camp.seats}
    firsts = tuple(First(names[seat], not marks.is_right(first[seat]), camp_of.get(seat)) for seat in sorted(first))
    return Course(tuple(rounds), firsts, bool(result.correct), _all_wrong(first, marks), _all_wrong(before, marks))


@dataclass
class TalkCounts:
    members: Sequence[str]
    courses: dict[Course, int]  # how many discussions took each
    weights: dict[Course, float]  # the same in questions, as each counts once however many of its repeats do

    @property
    def has_peers(self) -> bool:
        return any(len(course.firsts) > 1 for course in self.courses)

    def share(self, holds: Callable[[Course], bool]) -> float:
        return sum(weight for course, weight in self.weights.items() if holds(course)) / sum(self.weights.values())

    def rounds(self) -> dict[int, Round]:
        """Return each round in which anyone spoke. A talk that has ended keeps its last answers."""
        found, questions = {}, sum(self.weights.values())
        for number in range(max((len(course.rounds) for course in self.courses), default=0)):
            sums = np.zeros(len(Round._fields))
            for course, times in self.courses.items():
                if course.rounds and (stand := course.rounds[: number + 1][-1]):
                    ended = stand._replace(talking=0, to_right=0, to_wrong=0)
                    weight = self.weights[course]
                    scale = Round(times, weight, weight, times, times)
                    sums += np.multiply(stand if number < len(course.rounds) else ended, scale)
            if (totals := Round(*(sums / Round(1, questions, questions, 1, 1)).tolist())).talking:
                found[number] = totals
        return found

    def pairs(self) -> list[Pair]:
        """Return the pairs of members whose first answers were ever wrong together, the most alike first."""
        places = {member: place for place, member in enumerate(self.members)}
        times = np.array([self.weights[course] for course in self.courses])
        asked, wrong, camp = np.zeros((3, len(self.members), len(times)))
        for column, course in enumerate(self.courses):
            for first in course.firsts:
                if (row := places.get(first.member)) is not None:
                    asked[row, column], wrong[row, column] = 1, first.wrong
                    camp[row, column] = np.nan if first.camp is None else first.camp
        found = []
        for a, b in combinations(range(len(self.members)), 2):
            if together := (wrong[a] * wrong[b]) @ times:
                both_asked = asked[a] * asked[b] * times
                both, x, y = np.array([together, wrong[a] @ both_asked, wrong[b] @ both_asked]) / both_asked.sum()
                spread = (x * (1 - x) * y * (1 - y)) ** 0.5
                correlation = (both - x * y) / spread if spread else 0.0
                alike = (wrong[a] * wrong[b] * (camp[a] == camp[b])) @ times
                found.append(Pair((self.members[a], self.members[b]), both, x * y, alike / together, correlation))
        return sorted(found, key=lambda pair: -pair.correlation)


def _stated(result: Result) -> list[list[Reply]]:
    """Return the replies in which members gave an answer, for each order of a pair."""
    return [
        [reply for reply in replies if reply.states_answer and not reply.error and is_member(reply.member)]
        for replies in orders(result.question, result.verdict)
    ]


def _standings(stated: Sequence[Sequence[Reply]], marks: Marks) -> Iterator[tuple[_Positions, Answer | None]]:
    """Yield each seat's answer and the leading one at the end of each round, given the replies of each order."""
    histories: list[list[_Positions]] = [[] for _ in stated]
    in_turn = [sorted(replies, key=lambda reply: reply.turn) for replies in stated]
    for number in range(1 + max((reply.round for replies in stated for reply in replies), default=-1)):
        for history, replies in zip(histories, in_turn, strict=True):
            history.append((history[-1] if history else {}) | {r.seat: r.answer for r in replies if r.round == number})
        now = [history[-1] for history in histories]
        held = {seat: [each[seat] for each in now if seat in each] for positions in now for seat in positions}
        lead = across_orders([marks.lead(history) for history in histories], [a for p in now for a in p.values()])
        yield {seat: across_orders(answers, answers) for seat, answers in held.items()}, lead


def _all_wrong(positions: _Positions, marks: Marks) -> bool:
    if len(positions) < 2 or any(map(marks.is_right, positions.values())):
        return False
    return [len(camp.seats) for camp in marks.camps(positions)] == [len(positions)]
