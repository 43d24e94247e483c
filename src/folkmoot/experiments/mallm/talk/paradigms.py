"""Paradigms: who speaks when in one turn, and who receives each message. Any topology will serve as one."""

import random
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from folkmoot.parts import topologies
from folkmoot.parts.topologies import TOPOLOGIES, Topology, read_by

PARADIGMS = TOPOLOGIES.renamed("paradigm", {})


@dataclass(frozen=True)
class Slot:
    """One message of a turn. Places count from 0, moderators first."""

    place: int
    act: Literal["draft", "improve", "refine"]
    audience: frozenset[int]
    at_once: bool = False  # spoken with the others so marked, in sight of the turn before only
    alone: bool = False  # in sight of nothing


@PARADIGMS.add
def memory(seat: int, n: int, dice: random.Random) -> Iterable[int]:
    """All speak in order, and everyone receives every message."""
    return topologies.memory(seat, n, dice)


@PARADIGMS.add
def relay(seat: int, n: int, dice: random.Random) -> Iterable[int]:
    """All speak in order, each to the next."""
    return [other for other in range(n) if seat in topologies.relay(other, n, dice)]


@PARADIGMS.add
def report(seat: int, n: int, dice: random.Random) -> Iterable[int]:
    """The first drafts for everyone, and the rest answer it alone."""
    return topologies.report(seat, n, dice)


@PARADIGMS.add
def debate(seat: int, n: int, dice: random.Random) -> Iterable[int]:
    """The first drafts for everyone; the rest debate it in a ring, and it hears their last pass."""
    return [0, *(other + 1 for other in relay(seat - 1, n - 1, dice))] if seat else range(n)


@PARADIGMS.add
def collective_refinement(seat: int, n: int, dice: random.Random) -> Iterable[int]:
    """All speak at once, and improve their own solutions in the light of the turn before."""
    return topologies.memory(seat, n, dice)


def plan(paradigm: Topology, n: int, moderators: int, passes: int, alone: bool, dice: random.Random) -> list[Slot]:
    """Return the messages of one turn. With `alone`, everyone's first is written in sight of nothing."""
    reads = [{place, *read_by(paradigm, place, n, dice)} for place in range(n)]
    drafters = max(moderators, paradigm in (report, debate))
    at_once = paradigm is collective_refinement
    one_pass = [
        Slot(
            place,
            "draft" if place < drafters else "refine" if at_once else "improve",
            frozenset(other for other in range(n) if place in reads[other]),
            at_once,
        )
        for place in range(n)
    ]
    slots = one_pass
    if paradigm is debate:
        unheard_by_hub = [replace(slot, audience=slot.audience - {0}) for slot in one_pass[1:]]
        slots = [*one_pass[:1], *unheard_by_hub * (passes - 1), *one_pass[1:]]
    return [replace(slot, at_once=True, alone=True) for slot in slots[:n]] + slots[n:] if alone else slots
