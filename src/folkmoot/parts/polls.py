"""Put numbered candidates to the members, and count their ballots."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

from folkmoot.answers import read_approval, read_pick, read_points, read_ranking
from folkmoot.core import Ending, Message, Reply, unknown
from folkmoot.engine import Discussion, Expect, Seat, headed
from folkmoot.voting.ballots import MOST_RANKED, Count, approvals, borda, count

POINTS = 10
ONE_ORDER = ContextVar("one_order", default=False)  # as in 0.1, and only to read the ballots that it stored


@dataclass(frozen=True)
class Kind:
    """One kind of ballot. `n` is the number of candidates, and a vote names them from 1."""

    marker: str
    instruction: str
    grammar: Callable[[int], str]
    read: Callable[[str, int], Any]
    points: Callable[[Any, int], Mapping[int, int]]  # of a vote, given the number of members
    most: Callable[[int], int] = lambda members: 1  # what one ballot can give one candidate


class Poll(NamedTuple):
    counted: Count
    votes: dict[int, dict[int, int] | None]  # by seat, the points for each candidate; None for a spoilt ballot
    share: float  # the leader's part of the most that it could have got, had nobody failed
    orders: dict[int, list[int]]  # by seat, the candidates as it was shown them

    @property
    def is_void(self) -> bool:
        return not any(self.counted.scores)


async def poll(
    d: Discussion,
    candidates: Sequence[str],
    kind: str = "simple",
    *,
    step: str = "vote",
    barred: Mapping[int, int] | None = None,
    history: Callable[[Seat], Sequence[Message]] | None = None,
    preface: str = "",
    dearest: int | None = None,
    to_decide: bool = False,
) -> Poll:
    """Have every member vote on the candidates, each in an order of its own.

    `barred` gives, by seat, the one that it is not shown. `dearest` is one whose win leads to further calls.
    `to_decide` says that only the winner matters.
    """
    if kind not in KINDS:
        raise unknown("kind of ballot", kind, KINDS)
    rules, members = KINDS[kind], max(len(d.seats), len(candidates))
    votes: dict[int, dict[int, int] | None] = {}
    orders = {
        seat: [index for index in order if index != (barred or {}).get(seat)]
        for seat, order in own_orders(d, len(candidates)).items()
    }
    if ONE_ORDER.get():
        for order in orders.values():
            order.sort()
            d.dice(*order).shuffle(order)

    async def vote(seat: Seat) -> Reply:
        order = orders[seat.index]
        shown = (headed(f"Candidate {number}", candidates[index]) for number, index in enumerate(order, 1))
        task = "\n\n".join([*filter(None, [preface]), *shown, "Which candidate answers the question best?"])
        ending = Ending(rules.marker, rules.grammar(len(order)))
        dear = "" if dearest is None else f"{rules.marker}: {order.index(dearest) + 1}"
        expect = Expect(lambda text: rules.read(text, len(order)), rules.instruction, ending, dearest=dear)
        reply = await d.ask(seat, task, step=step, history=history(seat) if history else (), expect=expect, bare=True)
        if not reply.error:
            given = None if reply.value is None else rules.points(reply.value, members)
            votes[seat.index] = None if given is None else {order[int(n) - 1]: p for n, p in given.items()}
        return reply

    def is_won(heard: list[Reply]) -> bool:
        first, second, *_ = sorted(count(filter(None, votes.values()), len(candidates)).scores, reverse=True)
        return first - second > rules.most(members) * (voters - len(heard))

    voters, failed_before = len(d.seats), len(d.failed)
    await d.together(vote, enough=is_won if to_decide else None)
    counted = count(filter(None, votes.values()), len(candidates))
    share = max(counted.scores) / (rules.most(members) * max(voters + failed_before, 1))
    return Poll(counted, dict(sorted(votes.items())), share, orders)


def own_orders(d: Discussion, items: int) -> dict[int, list[int]]:
    """Return, by seat, the order in which to show some items.

    A shuffled order is rotated from one member to the next, so that the items take turns in each place. A liking for
    the first place then cancels out, where independent shuffles would leave that to luck.
    """
    orders = {}
    for place, seat in enumerate(sorted(seat.index for seat in d.seats)):
        cycle, shift = divmod(place, items)
        order = d.dice("order", cycle).sample(range(items), items)
        orders[seat] = order[shift:] + order[:shift]
    return orders


def _one_of(n: int) -> str:
    return "(" + " | ".join(f'"{number}"' for number in range(1, n + 1)) + ")"


def _several_of(n: int, most: int) -> str:
    return _one_of(n) + (f' (", " {_one_of(n)}){{0,{most - 1}}}' if most > 1 else "")


def _shares_of(n: int) -> str:
    """A grammar cannot add up, so it offers the splits between one or two candidates."""

    def share(points: int) -> str:
        return rf'"\"" {_one_of(n)} "\": {points}"'

    splits = (f'{share(points)} ", " {share(POINTS - points)}' for points in range(1, POINTS))
    return f'"{{" ({" | ".join([share(POINTS), *splits])}) "}}"'


def _read_all_points(text: str, n: int) -> dict[str, int] | None:
    shares = read_points(text, n)
    # Keys are strings, as they will be when the transcript is read back from the store.
    return {str(c): points for c, points in shares.items()} if shares and sum(shares.values()) == POINTS else None


_CLOSE = "Give one short reason, then end with a line that has"
KINDS = {
    "simple": Kind(
        "Vote",
        f"{_CLOSE} `Vote:` and that candidate's number.",
        _one_of,
        read_pick,
        lambda pick, _: approvals([pick]),
    ),
    "approval": Kind(
        "Approve",
        f"You may vote for one or more. {_CLOSE} `Approve:` and the numbers of all the candidates that you accept, "
        "separated by commas.",
        lambda n: _several_of(n, n),
        read_approval,
        lambda approved, _: approvals(approved),
    ),
    "cumulative": Kind(
        "Points",
        f"To vote, share exactly {POINTS} points among the candidates, the most to the best. {_CLOSE} `Points:` and a "
        "JSON object from each candidate's number, in quotes, to its whole number of points.",
        _shares_of,
        _read_all_points,
        lambda shares, _: shares,
        lambda _: POINTS,
    ),
    "ranked": Kind(
        "Ranking",
        f"{_CLOSE} `Ranking:` and the numbers of up to {MOST_RANKED} candidates, best first, separated by commas.",
        lambda n: _several_of(n, min(n, MOST_RANKED)),
        read_ranking,
        borda,
        lambda members: min(MOST_RANKED, members),
    ),
}
