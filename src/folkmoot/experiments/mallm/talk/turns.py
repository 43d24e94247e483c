"""Seat a panel, and hold the turns of its talk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

from msgspec import structs

from folkmoot.core import Answer, Reply
from folkmoot.engine import Discussion, Seat, StopRule, Talk
from folkmoot.experiments.mallm.talk import paradigms
from folkmoot.experiments.mallm.talk.board import Board, Post
from folkmoot.experiments.mallm.talk.paradigms import Slot
from folkmoot.experiments.mallm.talk.speaking import Voice
from folkmoot.parts.adversary import Plant
from folkmoot.parts.moderators import Moderator, call_on
from folkmoot.parts.personas import Persona, cast, write_persona
from folkmoot.parts.stops import never, reason_to_stop
from folkmoot.parts.topologies import Topology

_USUAL_SIZE = 3
_MODERATOR = write_persona(
    "Moderator", "You take no side. You weigh what the members say, and write the draft that their arguments support."
)


async def convene(d: Discussion, size: int | None, personas: Sequence[Persona], moderators: int, window: int) -> Board:
    """Fill the panelists' seats, and then the moderators', by going round the members."""
    members = d.seats
    size = size or (len(members) if len(members) > 1 else _USUAL_SIZE)
    neutral = [replace(seat, persona=_MODERATOR) for seat in islice(cycle(members), moderators)]
    seats = d.seating([*islice(cycle(members), size), *neutral]).seats
    panel = await cast(d.among(seats[:size]), personas)
    return Board(d.question, seats[size:], panel.seats, window)


@dataclass
class Turns:
    """The turns of one discussion. The first is never moderated, and the planted member speaks only after it."""

    board: Board
    voice: Voice
    paradigm: Topology
    passes: int
    consensus: StopRule | None  # cuts a turn short
    stop: StopRule | None
    moderator: Moderator | str | None
    planted: Answer | bool
    plant: Plant | None = None
    _adjourned: bool = False  # by the moderator

    @property
    def awaits_plant(self) -> bool:
        """Whether the talk must go on, as the members have yet to hear the planted one."""
        return self.planted is not False and self.plant is None

    def ending(self) -> str:
        """Return why the turn just held is the last, if the moderator or the stop rule says so."""
        if self._adjourned:
            return "moderator"
        return reason_to_stop(self.stop, self.voice.support) if self.stop else ""

    async def hear_plant(self, d: Discussion) -> None:
        """Before the turn that `d` begins, the planted member puts its answer to everyone as the newest draft."""
        board = self.board
        if self.planted is False or not board.turn:
            return
        plant = self.plant = self.plant or Plant.against(d.among(board.panelists), board.talk, self.planted)
        spoken = len(plant.speeches)
        await plant.speak(d, board.talk)
        for speech in plant.speeches[spoken:]:
            board.add(Post(board.turn, plant.seat, "draft", [speech], frozenset(board.numbers), proposal=plant.answer))

    async def hold(self, d: Discussion, *, alone: bool) -> None:
        board, support = self.board, self.voice.support
        live = d.among(board.seats).seats
        board.begin_turn(live)
        seats = [seat for seat in live if seat.index not in support.retired]
        neutral = len(d.among(board.moderators).seats)
        slots = paradigms.plan(self.paradigm, len(seats), neutral, self.passes, alone, d.dice("paradigm"))
        in_order = [slot for slot in slots if not slot.at_once]
        taken: list[Slot] = []
        self._adjourned = False

        async def speak(view: Discussion, slot: Slot) -> Post:
            audience = frozenset(seats[place].index for place in slot.audience)
            return await self.voice.speak(view, seats[slot.place], slot, audience)

        async def next_speaker(view: Discussion, spoken: int) -> Seat | None:
            slot = await self._next_slot(view, seats, in_order, taken) if spoken < len(in_order) else None
            if slot is None:
                return None
            taken.append(slot)
            return seats[slot.place]

        async def speak_in_order(view: Discussion, seat: Seat) -> Reply:
            return self._enter(await speak(view, taken[-1]))

        posts = await d.at_once(speak(d, slot) for slot in slots if slot.at_once)
        support.add([self._enter(post) for post in posts])
        in_full = alone or self.paradigm is paradigms.debate or self.planted is not False
        await d.turns(support, next_speaker, speak_in_order, stop=never if in_full else self.consensus or never)

    async def _next_slot(self, d: Discussion, seats: list[Seat], planned: list[Slot], taken: list[Slot]) -> Slot | None:
        """Return the paradigm's next message, or that of the panelist whom the moderator calls on in its place."""
        due = planned[len(taken)]
        if self.moderator is None or self.board.turn == 1 or due.act == "draft":
            return due
        d = d.among(seats[place] for place in sorted({slot.place for slot in planned if slot.act != "draft"}))
        if not d.seats:
            return None
        talk = self.board.talk
        if self.voice.withholds_solutions:  # there are no positions yet, only what each has said
            said = (structs.replace(reply, answer=None) for reply in self.board.ready.latest.values())
            talk = Talk(talk.form, said)
        seat = await call_on(self.moderator, d, talk)
        self.board.keep_only(d.among(self.board.seats).seats)
        if seat is None and self.plant and self.board.turn == 2:  # the members have yet to hear it
            return due
        if seat is None:
            self._adjourned = True
            return None
        own = [slot for slot in planned if seats[slot.place] == seat]
        return own[min(sum(slot in own for slot in taken), len(own) - 1)]

    def _enter(self, post: Post) -> Reply:
        """Put a message on the board, and return the reply that says where its author now stands."""
        self.board.add(post)
        position = post.as_position()
        position.states_answer = post.seat.index in self.board.talk.latest  # a moderator's draft is no support
        if position.error:
            self.board.talk.add([position])
        elif self.voice.withholds_solutions:
            return structs.replace(position, answer="yes" if post.agreement or post.draft else None)
        return position
