"""Paradigms: who speaks when in one turn, and who receives each message. Any topology will serve as one."""

import random
from collections.abc import Iterable
from dataclasses import dataclass, replace

from msgspec import structs

from folkmoot.core import Answer, Reply
from folkmoot.engine import Discussion, Seat, StopRule, Talk, declare, declared
from folkmoot.experiments.mallm.talk.generators import ResponseGenerator
from folkmoot.experiments.mallm.talk.memory import Act, Memory, Post
from folkmoot.parts import TOPOLOGIES, Moderator, Plant, Topology, call_on, read_by
from folkmoot.parts import memory as all_to_all
from folkmoot.parts import relay as ring
from folkmoot.parts import report as star

PARADIGMS = TOPOLOGIES.renamed("paradigm", {})


@PARADIGMS.add
def memory(seat: int, n: int, dice: random.Random) -> Iterable[int]:
    """All speak in order, and everyone receives every message."""
    return all_to_all(seat, n, dice)


@PARADIGMS.add
def relay(seat: int, n: int, dice: random.Random) -> Iterable[int]:
    """All speak in order, each to the next."""
    return [other for other in range(n) if seat in ring(other, n, dice)]


@PARADIGMS.add
@declare(first_drafts=True)
def report(seat: int, n: int, dice: random.Random) -> Iterable[int]:
    """The first drafts for everyone, and the rest answer it alone."""
    return star(seat, n, dice)


@PARADIGMS.add
@declare(first_drafts=True, in_passes=True)
def debate(seat: int, n: int, dice: random.Random) -> Iterable[int]:
    """The first drafts for everyone; the rest debate it in a ring, and it hears their last pass."""
    return [0, *(other + 1 for other in relay(seat - 1, n - 1, dice))] if seat else range(n)


@PARADIGMS.add
@declare(all_at_once=True)
def collective_refinement(seat: int, n: int, dice: random.Random) -> Iterable[int]:
    """All speak at once, and improve their own solutions in the light of the turn before."""
    return all_to_all(seat, n, dice)


@dataclass(frozen=True)
class _Slot:
    """A message that is due."""

    seat: Seat
    act: Act
    audience: frozenset[int]


@dataclass
class DiscussionParadigm:
    """Holds the turns of one discussion. The first is never moderated, and a planted member speaks only after it."""

    memory: Memory
    generator: ResponseGenerator
    topology: Topology
    passes: int
    consensus: StopRule | None  # cuts a turn short
    moderator: Moderator | str | None
    planted: Answer | bool
    plant: Plant | None = None
    adjourned: bool = False  # by the moderator

    async def hear_plant(self, d: Discussion) -> None:
        """The planted member closes the turn before by putting its answer to everyone as the newest draft."""
        talk, everyone = self.memory.talk, frozenset(self.memory.numbers)
        plant = self.plant = self.plant or Plant.against(d.among(self.memory.panelists), talk, self.planted)
        spoken = len(plant.speeches)
        await plant.speak(d, talk)
        for speech in plant.speeches[spoken:]:
            self.memory.add(Post(d.round - 1, plant.seat, "draft", [speech], everyone, proposal=plant.answer))

    async def hold_turn(self, d: Discussion, *, alone: bool) -> None:
        """With `alone`, everyone's first message is written at once, in sight of nothing."""
        support, self.adjourned = self.generator.support, False
        self.memory.ready.begin_round()
        self.memory.drop_failed(d)
        seats = [seat for seat in d.among(self.memory.seats).seats if seat.index not in support.retired]
        slots = self._plan(d, seats)
        together = len(seats) if alone or declared(self.topology, "all_at_once") else 0
        taken: list[_Slot] = []

        async def speak(view: Discussion, slot: _Slot, at_once: bool) -> Post:
            post = Post(d.round, slot.seat, slot.act, [], slot.audience)
            return await self.generator.speak(view, post, alone=alone, at_once=at_once)

        async def next_speaker(view: Discussion, _: int) -> Seat | None:
            if slot := await self._next_slot(view, slots[together:], taken):
                taken.append(slot)
            return slot.seat if slot else None

        async def speak_in_order(view: Discussion, _: Seat) -> Reply:
            return self._enter(await speak(view, taken[-1], at_once=False))

        posts = await d.together(lambda slot: speak(d, slot, at_once=True), slots[:together])
        support.add([self._enter(post) for post in posts])
        in_full = alone or declared(self.topology, "in_passes") or self.planted is not False
        await d.turns(support, next_speaker, speak_in_order, stop=None if in_full else self.consensus)

    def _plan(self, d: Discussion, seats: list[Seat]) -> list[_Slot]:
        dice, places = d.dice("paradigm"), range(len(seats))
        reads = [{place, *read_by(self.topology, place, len(seats), dice)} for place in places]
        audiences = [frozenset(seats[other].index for other in places if place in reads[other]) for place in places]
        drafters = len(d.among(self.memory.moderators).seats) or bool(declared(self.topology, "first_drafts"))
        slots = [_Slot(seats[place], "draft" if place < drafters else "improve", audiences[place]) for place in places]
        if not declared(self.topology, "in_passes"):
            return slots
        unheard_by_hub = [replace(slot, audience=slot.audience - {seats[0].index}) for slot in slots[1:]]
        return [*slots[:1], *unheard_by_hub * (self.passes - 1), *slots[1:]]

    async def _next_slot(self, d: Discussion, planned: list[_Slot], taken: list[_Slot]) -> _Slot | None:
        """Return the paradigm's next message, or that of the panelist whom the moderator calls on in its place."""
        due = planned[len(taken)] if len(taken) < len(planned) else None
        if due is None or self.moderator is None or d.round == 1 or due.act == "draft":
            return due
        d = d.among(seat for seat in self.memory.seats if any(s.seat == seat and s.act != "draft" for s in planned))
        if not d.seats:
            return None
        talk = self.memory.talk
        if self.generator.withholds_solutions:  # there are no positions yet, only what each has said
            talk = Talk(talk.form, (structs.replace(said, answer=None) for said in self.memory.ready.latest.values()))
        seat = await call_on(self.moderator, d, talk)
        self.memory.drop_failed(d)
        if seat is None:
            self.adjourned = not (self.plant and d.round == 2)  # the members must first hear the planted one
            return None if self.adjourned else due
        own = [slot for slot in planned if slot.seat == seat]
        return own[min(sum(slot in own for slot in taken), len(own) - 1)]

    def _enter(self, post: Post) -> Reply:
        """Put a message into memory, and return the reply that says where its author now stands."""
        self.memory.add(post)
        counts = post.seat.index in self.memory.talk.latest  # a moderator's draft is no support
        position = structs.replace(post.as_position(), states_answer=counts)
        if position.error:
            self.memory.talk.add([position])
        elif self.generator.withholds_solutions:
            return structs.replace(position, answer="yes" if post.agreement or post.draft else None)
        return position
