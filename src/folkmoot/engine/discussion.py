"""What a method works with."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, TypeVar

from msgspec import structs

from folkmoot.core import Answer, Form, Message, Question, Reply, Verdict
from folkmoot.engine.budget import OverBudgetError
from folkmoot.engine.expect import Expect, an_answer, idle_tools
from folkmoot.engine.prompt import Prompt, quote
from folkmoot.engine.roll import Roll
from folkmoot.engine.seat import Seat, take_seats
from folkmoot.engine.state import Speech, State, digest
from folkmoot.engine.stragglers import Enough, hastened
from folkmoot.engine.talk import Talk, as_it_stood
from folkmoot.engine.verdicts import NoQuorumError, conclude

OPENING = "opening"

Result = TypeVar("Result")

StopRule: TypeAlias = Callable[[Talk], bool | str]
"""Says whether the talk is over. The verdict's `stop` is the string returned, or else the function's name."""

Step: TypeAlias = Callable[["Discussion", Talk], Awaitable[Iterable[Reply]]]
"""One round of talk."""


@dataclass(frozen=True)
class Discussion:
    """One question before a panel. `within`, `among` and `seating` give views of it, so that methods nest."""

    question: Question
    _state: State
    _seats: Sequence[Seat]
    _answer: Expect
    round: int = 0
    _turn: int = 0
    _path: str = ""
    _settled: Mapping[str, Any] = field(default_factory=dict)
    _roll: Roll = field(default_factory=Roll)

    @classmethod
    def begin(cls, question: Question, state: State) -> "Discussion":
        return cls(question, state, tuple(state.seats), an_answer(question))

    @property
    def seats(self) -> list[Seat]:
        """The members that have not failed, in the user's order."""
        return [seat for seat in self._seats if seat.index not in self._state.failures]

    @property
    def failed(self) -> list[Seat]:
        """The members of the whole panel that have failed. They back nothing, but every share must count them."""
        return [self._state.seats[seat] for seat in sorted(self._state.failures.keys() - self._roll.guests)]

    @property
    def transcript(self) -> Sequence[Reply]:
        return self._state.transcript

    @property
    def has_quorum(self) -> bool:
        """Whether enough of those asked so far have answered for a verdict to stand."""
        return self._state.has_quorum()

    def note(self, text: str) -> None:
        """Have the verdict say this."""
        self._state.notes[text] = None

    def dice(self, *label: object) -> random.Random:
        """Return chance that is the same whenever this seed, question, step and label come round again."""
        return random.Random(digest(self._state.address, self._path, label))

    def within(self, label: str, *, round: int | None = None) -> "Discussion":
        """Return a view whose steps are labelled apart from all others."""
        return replace(self, _path=f"{self._path}{label}/", round=self.round if round is None else round)

    def later(self, label: str, *, round: int | None = None) -> "Discussion":
        """Like `within`, for replies that come after all that has been said in their round."""
        view = self.within(label, round=round)
        return replace(view, _turn=1 + max((r.turn for r in self.transcript if r.round == view.round), default=0))

    def among(self, seats: Iterable[Seat]) -> "Discussion":
        """Return a view in which only these members sit."""
        return replace(self, _seats=tuple(seats))

    def seating(self, seats: Sequence[Seat]) -> "Discussion":
        """Like `among`, but a seat that is repeated, or has new settings, becomes a member of its own."""
        return self.among(take_seats(seats, self._state.seats))

    def sampling(self, seat: Seat, samples: int) -> "Discussion":
        """Return a view whose seats are draws from one member. A verdict's confidence then says so."""
        view = self.seating([seat] * samples)
        self._roll.samples.update(seat.index for seat in view._seats)
        return view

    def alone(self, seat: Seat) -> "Discussion":
        """Return a view for a method that asks no other member, so that a verdict broken off does not count them."""
        self._roll.excused.update(other.index for other in self._seats if other.index != seat.index)
        return self.among([seat])

    def guest(self, like: Seat, role: str) -> Seat:
        """Return a new seat, named for its role, that can be asked but never counts in a verdict."""
        table = self._state.seats
        table.append(replace(like, index=len(table), name=f"{like.model.name} ({role})"))
        self._roll.guests.add(table[-1].index)
        return table[-1]

    def about(self, question: Question) -> "Discussion":
        """Return a view on another question, whose calls count toward this verdict."""
        return replace(self, question=question, _answer=an_answer(question), _settled={})

    async def ask(
        self,
        seat: Seat,
        task: str = "",
        *,
        step: str = "answer",
        peers: Sequence[Reply] = (),
        captions: Mapping[int, str] | None = None,
        history: Sequence[Message] = (),
        expect: Expect | None = None,
        params: Mapping[str, Any] | None = None,
        logprobs: bool = False,
        bare: bool = False,
    ) -> Reply:
        """Ask one member. With only a seat, this is its round 0: the question, answered alone.

        The member sees the question, its `history` of dialogue, the replies of `peers` (anonymous and shuffled,
        each under its caption) and the `task`. It answers the question, unless something else is `expect`ed.
        The member's own request fields win over `params`. A failure comes back as a reply with an `error`.
        A history follows on from round 0's request for an answer, or with `bare` from the question alone.
        """
        opening = not (task or peers or history or expect or params or logprobs)
        label = OPENING if opening else self._path + step
        if len(peers) > 1:
            peers = self.dice(step, seat.settings, seat.sample).sample(peers, len(peers))
        reply = Reply(seat=seat.index, member=seat.name, step=label, round=0 if opening else self.round)
        if not opening:
            reply.turn, reply.heard = self._turn, tuple(peer.seat for peer in peers)
            reply.states_answer = expect is None or expect.states_answer
            if peers and not self.round:
                reply.round = max(peer.round for peer in peers) + 1
            if seat.model.recorded:
                self.note("A replayed model says the same whatever it is asked, so it cannot revise or vote.")
                return await self.ask(seat) if reply.states_answer else reply
        expect = expect or self._expected_answer(opening)
        quotes = [quote(self.question, peer, captions) for peer in peers]
        first_close = "" if bare else self._answer.instruction
        prompt = Prompt(self.question, seat.persona, first_close, history, quotes, task, expect.instruction)
        fields = {**params, **seat.params} if params else seat.params
        if self.question.chat:
            fields = {**fields, **(expect.params or idle_tools(self.question))}
        try:
            return await self._state.fill(reply, Speech(seat, label, prompt, expect, fields, logprobs))
        except (asyncio.CancelledError, OverBudgetError):
            self._roll.cut_short.append(reply)
            raise

    async def together(self, speak: Callable[[Seat], Awaitable[Reply]], *, enough: Enough | None = None) -> list[Reply]:
        """Have every member speak at once. If the user will not wait for all, slow ones are left out after `enough`."""
        if enough and self._state.in_haste:
            quorum = self._state.needed_of(len(self._seats))

            def settles(heard: list[Reply]) -> bool:
                return sum(not reply.error for reply in heard) >= quorum and enough(heard)

            speak = hastened(speak, settles, self._state)
        return await self.at_once(map(speak, self.seats))

    async def at_once(self, work: Iterable[Awaitable[Result]], *, more_to_ask: bool = False) -> list[Result]:
        """Await pieces of work that do not depend on each other. With `more_to_ask`, the quorum can wait."""
        # If one is stopped, say by the budget, the others are paid for already and must reach the store.
        results = await self._state.clock.side_by_side(list(work))
        for result in results:
            if isinstance(result, BaseException):
                raise result
        if not (more_to_ask or self.has_quorum):
            raise NoQuorumError
        return [result for result in results if not isinstance(result, BaseException)]

    async def open(self, *, settled: Callable[[Talk], bool] | None = None) -> Talk:
        """Round 0: all answer at once and alone. It is the same in every method, so methods share its calls.

        `settled` is like `enough`, for a talk in which those who have yet to answer back nothing.
        """
        seats = self.seats
        enough = (lambda heard: settled(Talk(self.question).at_worst(seats, heard))) if settled else None
        return Talk(self.question, await self.together(self.ask, enough=enough))

    async def rounds(self, talk: Talk, step: Step, *, stop: StopRule, limit: int) -> None:
        """Add rounds to the talk until `stop` holds or `limit` of them have passed."""
        first = max((reply.round for reply in talk.latest.values()), default=self.round) + 1
        for number in range(first, first + limit):
            if talk.latest and _stops(talk, stop):
                return
            if all(seat.model.recorded for seat in self.seats) and talk.latest:
                talk.stop = "replayed members cannot revise"
                return
            view = replace(self.within(f"round {number}", round=number), _settled=_settled_fields(talk))
            talk.begin_round()
            talk.add(await step(view, talk))
        if not _stops(talk, stop):
            talk.stop = "round limit"

    async def turns(
        self,
        talk: Talk,
        next_speaker: Callable[["Discussion", int], Awaitable[Seat | None]],
        speak: Callable[["Discussion", Seat], Awaitable[Reply]],
        *,
        stop: StopRule,
    ) -> None:
        """Have members speak one by one within the present round, until none is named or `stop` holds.

        `next_speaker` is told how many have spoken so far.
        """
        spoken = 0
        while True:
            view = replace(self.within(f"turn {spoken + 1}"), _turn=spoken + 1)
            seat = await next_speaker(view, spoken)
            if seat is None:
                break
            spoken += 1
            if seat.index not in self._state.failures:
                talk.add([await speak(view, seat)])
                # Those who have yet to speak may make up the quorum.
                if self._state.has_quorum() and _stops(talk, stop):
                    break
        if not self._state.has_quorum():
            raise NoQuorumError

    def verdict(
        self,
        talk: Talk | Iterable[Reply],
        winner: Reply | Answer | None = None,
        *,
        confidence: float | None = None,
        confidence_kind: str = "agreement",
        stop: str = "",
        tie: bool = False,
        details: Mapping[str, Any] | None = None,
    ) -> Verdict:
        """Close the discussion. By default the winner is the plurality, and the confidence its share of backers."""
        talk = talk if isinstance(talk, Talk) else Talk(self.question, talk)
        verdict = self._conclude(talk, winner, {seat.index for seat in self.failed})
        verdict.stop = stop or talk.stop or "decided"
        verdict.tie |= tie
        verdict.details = dict(details or {})
        if confidence is not None:
            verdict.confidence, verdict.confidence_kind = confidence, confidence_kind
        return verdict

    def best_so_far(self, needed: int) -> Verdict:
        """Close a discussion that was broken off, if `needed` members have answered."""
        roll = self._roll
        finished = (reply for reply in self.transcript if all(reply is not cut for cut in roll.cut_short))
        talk = Talk.replayed(self.question, finished).without(roll.guests)
        cut_short = {reply.seat for reply in roll.cut_short} - roll.guests
        heard = {reply.seat for reply in self.transcript}
        # Members whose turn had yet to come count too. Samples that were never drawn do not.
        counted = cut_short | heard if roll.samples else set(range(len(self._state.seats))) - roll.excused
        verdict = Verdict(status="no_answer")
        if len(talk.latest) >= (min(needed, len(counted)) if roll.excused else needed):
            verdict = self._conclude(as_it_stood(talk, roll.cut_short), None, counted - roll.guests)
        verdict.details = {"silent": [self._state.seats[seat].name for seat in sorted(cut_short - heard)]}
        return verdict

    def _conclude(self, talk: Talk, winner: Reply | Answer | None, counted: set[int]) -> Verdict:
        """`counted` are seats that count even if they are not in the talk."""
        talk = talk.without(self._roll.guests)
        absent: dict[int, Reply | None] = dict.fromkeys(counted - talk.latest.keys())
        absent |= {reply.seat: reply for reply in self.transcript if reply.seat in absent and reply.answer is not None}
        verdict = conclude(self.question, talk, winner, absent)
        if talk.latest and talk.latest.keys() <= self._roll.samples:
            verdict.confidence_kind = "samples"
        return verdict

    def _expected_answer(self, opening: bool) -> Expect:
        if opening and self.question.brief and self._answer.ending:
            return replace(self._answer, ending=structs.replace(self._answer.ending, alone=True))
        if opening or not self._settled:
            return self._answer
        disputed = tuple(field for field in self.question.fields if field.name not in self._settled)
        rest = an_answer(Form(answer_type="fields", fields=disputed))

        def read(text: str) -> Answer | None:
            found = rest.read(text)
            return found and {f.name: (self._settled | found)[f.name] for f in self.question.fields}

        names = ", ".join(field.name for field in disputed)
        return replace(rest, read=read, instruction=f"Only this is still in dispute: {names}. {rest.instruction}")


def _stops(talk: Talk, stop: StopRule) -> bool:
    if reason := stop(talk):
        talk.stop = reason if isinstance(reason, str) else getattr(stop, "__name__", "stop rule")
    return bool(reason)


def _settled_fields(talk: Talk) -> dict[str, Any]:
    settled = {name: lead.answer for name, lead in talk.lead.fields.items() if lead.share == 1}
    return settled if len(settled) < len(talk.form.fields) else {}
