"""The rules of a talk, and the floor on which they are kept. Every talking method is written against these."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from folkmoot.core import InputError, Reply, Verdict
from folkmoot.engine import Discussion, Seat, StopRule, Talk, assistant
from folkmoot.parts import options
from folkmoot.parts.adversary import Plant, wanted_answer
from folkmoot.parts.decisions import decide, is_carried, plurality
from folkmoot.parts.moderators import Moderator, call_on, dissenter
from folkmoot.parts.personas import cast
from folkmoot.parts.stops import BY_SHARE, never, reason_to_stop, unanimous
from folkmoot.parts.styles import instruct, reconsider
from folkmoot.parts.topologies import memory, read_by

Speak: TypeAlias = Callable[["Floor", Seat], Awaitable[Reply]]
Round: TypeAlias = Callable[["Floor"], Awaitable[None]]

_ALONE = "Check your reasoning for mistakes, and then answer the question again."


@dataclass(frozen=True)
class Rules:
    """The parts of a talk. As the default of a method's parameter, each field becomes one of its options."""

    rounds: options.RoundsOption = None
    topology: options.TopologyOption = memory
    fanout: options.FanoutOption = None
    style: options.StyleOption = reconsider
    stop: options.StopOption = unanimous
    decision: options.DecisionOption = plurality
    persona: options.PersonaOption = None
    moderator: options.ModeratorOption = None
    chair: options.ChairOption = 0
    planted: options.PlantedOption = False

    async def hold(self, d: Discussion, step: Round) -> Verdict:
        """Open, take `step` once a round, and decide. The step must end on its one `hear`."""
        floor = await self.open(d, to_decide=True)
        await floor.rounds(step)
        return await floor.decide()

    async def open(self, d: Discussion, *, to_decide: bool = False) -> "Floor":
        """Check the rules against the panel, then hold round 0. `to_decide` says that only the decision matters."""
        if self.chair >= len(d.seats):
            raise InputError(f"The chair is seat {self.chair}. Give 0 to {len(d.seats) - 1}: seats count from 0.")
        chair = d.seats[self.chair].index
        wanted = wanted_answer(d, self.planted, has_talk=self.rounds != 0)
        if wanted is not False:
            talk = await d.open()
            return Floor(self, d, talk, chair, Plant.against(d, talk, wanted))
        talk = await d.open(settled=(lambda talk: self.settles(talk, self.rounds)) if to_decide else None)
        return Floor(self, d, talk, chair, to_decide=to_decide)

    def settles(self, talk: Talk, last_round: int | None) -> bool:
        """Whether the talk ends with this round and its leader wins, whatever those who back nothing may yet say."""
        if talk.round == last_round:
            return is_carried(self.decision, talk)
        return self.stop in BY_SHARE and is_carried(self.decision, talk) and bool(self.stop(talk))


@dataclass
class Floor:
    """A talk under way. In a round, `d` is the view of that round."""

    rules: Rules
    d: Discussion
    talk: Talk
    chair: int
    plant: Plant | None = None
    to_decide: bool = False
    _last_round: int | None = None
    _endings: list[str] = field(default_factory=list)  # shared by the views of each round

    @property
    def seats(self) -> list[Seat]:
        """The members that still speak."""
        return [seat for seat in self.d.seats if seat.index in self.talk.latest and seat.index not in self.talk.retired]

    @property
    def ended(self) -> str:
        return self._endings[0] if self._endings else ""

    def end(self, reason: str) -> None:
        """End the talk with this round, whatever the stop rule says."""
        self._endings.append(reason)

    def stop_reason(self, talk: Talk) -> str:
        """Apply the rules' stop rule."""
        return reason_to_stop(self.rules.stop, talk)

    def apart(self, label: str, seats: Sequence[Seat]) -> "Floor":
        """Return a floor on which these members talk among themselves, starting from where they stand."""
        talk = Talk(self.talk.form, (self.talk.latest[seat.index] for seat in seats))
        return Floor(self.rules, self.d.within(label).among(seats), talk, self.chair)

    async def rounds(self, step: Round, *, stop: StopRule | None = None) -> None:
        """Take `step` once a round, until the talk is over."""
        limit = (1 if self.talk.is_long else 2) if self.rules.rounds is None else self.rules.rounds
        self._last_round = self.talk.round + limit

        def over(talk: Talk) -> bool | str:
            if self.plant and talk.round == 0:  # a panel that agrees at once has not yet heard it
                return False
            return self.ended or (stop or self.stop_reason)(talk)

        async def one_round(d: Discussion, talk: Talk) -> Iterable[Reply]:
            if talk.round == 1 and self.rules.persona:  # not sooner, as making a persona may cost a call
                self.d = await cast(self.d, self.rules.persona)
            if self.plant:
                await self.plant.speak(d, talk)
            self.drop_failed()
            await step(replace(self, d=d.among(self.d.seats)))
            return ()

        await self.d.rounds(self.talk, one_round, stop=over, limit=limit)

    async def hear(self, speak: Speak, seats: Iterable[Seat] | None = None) -> None:
        """Have members speak and take their new positions: all at once, or as the moderator calls on them."""
        d = self.d.among(self.seats if seats is None else seats)
        moderator = self.rules.moderator
        if moderator is None:

            def enough(heard: list[Reply]) -> bool:
                return self.to_decide and self.rules.settles(self.talk.at_worst(d.seats, heard), self._last_round)

            self.talk.add(await d.together(lambda seat: speak(self, seat), enough=enough))
            return

        async def next_speaker(turn: Discussion, spoken: int) -> Seat | None:
            return await self._called_by(moderator, turn) if spoken < len(d.seats) else None

        def take_turn(turn: Discussion, seat: Seat) -> Awaitable[Reply]:
            return speak(replace(self, d=turn.among(self.d.seats)), seat)

        # Other stop rules compare whole rounds, so they wait for this one to end.
        await d.turns(
            self.talk, next_speaker, take_turn, stop=never if self.plant or self.rules.stop is never else unanimous
        )

    async def gather(self, speak: Speak) -> dict[int, Reply]:
        """Have all remark at once, without moving. Return the remarks by seat."""
        remarks = await self.d.among(self.seats).together(lambda seat: speak(self, seat))
        self.drop_failed()
        return {remark.seat: remark for remark in remarks if remark.value}

    def peers(self, seat: Seat) -> list[Reply]:
        """Return the latest reply of each other member that this one may read. The planted one sits last."""
        # Not from `seats`: whom a member reads must not depend on how soon another's call fails in this round.
        row = [reply for other, reply in self.talk.latest.items() if other not in self.talk.retired]
        place = next(place for place, reply in enumerate(row) if reply.seat == seat.index)
        row += self.plant.speeches[-1:] if self.plant else []
        dice = self.d.dice("peers", place)
        return [row[other] for other in read_by(self.rules.topology, place, len(row), dice, self.rules.fanout)]

    def said_by(self, seat: int) -> list[Reply]:
        return self.plant.speeches if self.plant and seat == self.plant.seat.index else self.talk.said_by(seat)

    def task(self, seat: Seat, peers: Sequence[Reply]) -> str:
        return instruct(self.rules.style, self.d, seat) if peers else _ALONE

    async def answer(self, seat: Seat, peers: Sequence[Reply] | None = None, *, preface: str = "", **how: Any) -> Reply:
        """Have a member answer again, in sight of its own latest reply and its peers'. `how` is as for `d.ask`."""
        peers = self.peers(seat) if peers is None else peers
        how.setdefault("history", [assistant(self.talk.latest[seat.index].text)])
        task = f"{preface if peers else ''} {self.task(seat, peers)}".strip()
        return await self.d.ask(seat, task, peers=peers, **how)

    async def decide(self) -> Verdict:
        """Close the talk with the rules' decision."""
        return self.close(await decide(self._chaired(self.d), self.talk, self.rules.decision))

    def close(self, verdict: Verdict) -> Verdict:
        """Add to a verdict what the planted member achieved."""
        return self.plant.report(self.talk, verdict) if self.plant else verdict

    def drop_failed(self) -> None:
        """Take out of the talk whoever failed at another task, such as moderating."""
        self.talk.add(reply for reply in self.d.transcript if reply.error)

    def _chaired(self, d: Discussion) -> Discussion:
        """Return the view in which the chair sits first."""
        return d.among(sorted(d.seats, key=lambda seat: seat.index != self.chair))

    async def _called_by(self, moderator: Moderator, d: Discussion) -> Seat | None:
        seat = await call_on(moderator, self._chaired(d), self.talk)
        self.drop_failed()
        if seat is None and self.plant and self.talk.round == 1:  # the members have yet to hear it
            return dissenter(d, self.talk)
        if seat is None:
            self.end("moderator")
        return seat


async def revise(floor: Floor) -> None:
    """The usual round: members read their peers' latest replies and answer again."""
    await floor.hear(Floor.answer)
