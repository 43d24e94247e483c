"""Topologies: whom the member in each place reads. It always sees its own reply as well."""

from collections.abc import Callable, Iterable
from random import Random
from typing import TypeAlias

from folkmoot.core import Catalog, InputError, Reply
from folkmoot.engine import Discussion, Seat

Topology: TypeAlias = Callable[[int, int, Random], Iterable[int]]

TOPOLOGIES = Catalog[Topology]("topology", "topologies", takes=("seat", "n", "dice"))


@TOPOLOGIES.add
def memory(seat: int, n: int, dice: Random) -> Iterable[int]:
    """A bus: everyone reads everyone."""
    return (other for other in range(n) if other != seat)


@TOPOLOGIES.add
def report(seat: int, n: int, dice: Random) -> Iterable[int]:
    """A star: the first member reads everyone, and the rest read only the first."""
    return range(1, n) if seat == 0 else [0]


@TOPOLOGIES.add
def relay(seat: int, n: int, dice: Random) -> Iterable[int]:
    """A ring: each member reads the next."""
    return [(seat + 1) % n]


@TOPOLOGIES.add
def debate(seat: int, n: int, dice: Random) -> Iterable[int]:
    """A binary tree: each member reads its sibling and its children, never its parent."""
    sibling = seat + 1 if seat % 2 else seat - 1
    return (other for other in (sibling, 2 * seat + 1, 2 * seat + 2) if 0 <= other < n)


def peers_of(r: Discussion, seat: Seat, topology: Topology | str = memory, fanout: int | None = None) -> list[Reply]:
    """Return the latest reply of each other member that this one reads in the round `r`. A planted one sits last."""
    # Not from `r.seats`: whom a member reads must not depend on how soon another's call fails in this round.
    talk = r.talk
    if topology is memory and fanout is None:  # the usual case, in which seeding the dice would be most of the work
        return talk.others(seat)
    place = [other for other in talk.latest if other not in talk.retired].index(seat.index)
    row = talk.others(seat)
    row.insert(place, talk.latest[seat.index])
    return [row[other] for other in read_by(TOPOLOGIES.get(topology), place, len(row), r.dice("peers", place), fanout)]


def read_by(topology: Topology, seat: int, n: int, dice: Random, fanout: int | None = None) -> list[int]:
    """Return the other places that this one reads: with a `fanout`, no more than that many, drawn by chance."""
    places = set(topology(seat, n, dice)) - {seat}
    if strange := places.difference(range(n)):
        name = TOPOLOGIES.name_of(topology)
        raise InputError(f"The topology {name} gave the place {strange.pop()!r}. Have it give only 0 to {n - 1}.")
    return sorted(places) if fanout is None or len(places) <= fanout else sorted(dice.sample(sorted(places), fanout))
