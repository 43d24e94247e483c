"""What a method works with: a question, members to ask, and the one loop over rounds."""

import asyncio
import dataclasses
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from functools import partial
from typing import TypeAlias, TypeVar, overload

from msgspec import Struct
from msgspec.structs import replace

from folkmoot.answers import read_answer
from folkmoot.core import Answer, Event, FolkmootError, Form, InputError, Message, Question, Reply, Verdict
from folkmoot.engine.budget import OverBudgetError
from folkmoot.engine.caller import Caller
from folkmoot.engine.expect import Expect, an_answer, idle_tools
from folkmoot.engine.generate import Query, generate
from folkmoot.engine.prompt import Prompt, quote
from folkmoot.engine.seat import Seat, take_seats
from folkmoot.engine.state import NoQuorumError, State, digest
from folkmoot.engine.stragglers import Enough, hastened
from folkmoot.engine.talk import StopRule, Talk
from folkmoot.engine.verdicts import account, best_so_far, conclude, is_stale, one_vote_each

OPENING = "opening"

Item = TypeVar("Item")
Result = TypeVar("Result")

Speak: TypeAlias = Callable[["Discussion", Seat], Awaitable[object]]
"""Has one member speak, through the view that it is given."""

# Set once a task has repeated a request, so that what it asks next is told apart from what its siblings ask.
_repeated = ContextVar("repeated", default="")


class Hook:
    """Steps in at fixed points of one talk, as a moderator or a planted member does. Override what you need."""

    def after_opening(self, d: "Discussion", talk: Talk) -> None:
        """Round 0 is over."""

    def holds_open(self, talk: Talk) -> bool:
        """Whether the talk must go on, whatever its stop rule says."""
        return False

    async def before_round(self, d: "Discussion", r: "Discussion") -> "Discussion":
        """Return the view in which the round `r` of `d` is held."""
        return r

    async def respond(self, r: "Discussion", speak: Speak) -> bool:
        """Have members speak in some other way than all at once, and return True; or else return False."""
        return False

    def is_settled(self, d: "Discussion", talk: Talk) -> bool:
        """Whether the outcome is certain, whatever those who back nothing in this talk may yet say."""
        return False

    def before_decision(self, d: "Discussion") -> "Discussion":
        """Return the view in which the decision is made."""
        return d

    def after_decision(self, talk: Talk, verdict: Verdict) -> None:
        """Add to the verdict."""


class Discussion(Struct, frozen=True):
    """One question before a panel. `within`, `among`, `rounds` and the like give views of it, so that methods nest."""

    question: Question
    _state: State
    _seats: Sequence[Seat]
    _answer: Expect
    round: int = 0
    is_last: bool = False  # this round is the last, as the limit is reached or nobody could revise
    hooks: Sequence[Hook] = ()
    _turn: int = 0
    _path: str = ""
    _talk: Talk | None = None  # that which answers enter
    _settled: Mapping[str, str | list[str] | None] = {}  # the fields on which all agreed before this round

    @property
    def seats(self) -> list[Seat]:
        """The members that have not failed, in the user's order. In a round, only those that still speak."""
        return [seat for seat in self._seats if seat.index not in self._state.failures]

    @property
    def live(self) -> list[Seat]:
        """Those of `seats` that can respond to what they are shown, as a replayed model cannot."""
        return [seat for seat in self.seats if not seat.model.recorded]

    @property
    def failed(self) -> list[Seat]:
        """The members of the whole panel that have failed. They back nothing, but every share must count them."""
        return [self._state.seats[seat] for seat in sorted(self._state.failures.keys() - self._state.guests)]

    @property
    def talk(self) -> Talk:
        """The talk that this round belongs to."""
        if self._talk is None:
            raise InputError("Only a round has a talk. Use the `r` of `async for r in d.rounds(talk, limit)`.")
        return self._talk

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
        """Return a random generator that is the same whenever this seed, question, step and label come round again."""
        return random.Random(digest(self._state.address, self._path, label))

    def within(self, label: str, *, round: int | None = None) -> "Discussion":
        """Return a view whose steps are labelled apart from all others."""
        return replace(self, _path=f"{self._path}{label}/", round=self.round if round is None else round)

    def later(self, label: str, *, round: int | None = None) -> "Discussion":
        """Like `within`, for replies that come after all that has been said in their round."""
        view = self.within(label, round=round)
        return replace(view, _turn=1 + max((r.turn for r in self.transcript if r.round == view.round), default=0))

    def aside(self) -> "Discussion":
        """Return a view of this round whose replies do not enter the talk."""
        return replace(self, _talk=None, _settled={})

    def among(self, seats: Iterable[Seat]) -> "Discussion":
        """Return a view in which only these members sit."""
        return replace(self, _seats=tuple(seats))

    def seating(self, seats: Sequence[Seat]) -> "Discussion":
        """Like `among`, but a seat that is repeated, or has new settings, becomes a member of its own."""
        return self.among(take_seats(seats, self._state.seats))

    def sampling(self, seat: Seat, samples: int) -> "Discussion":
        """Return a view whose seats are draws from one member. A verdict's confidence then says so."""
        view = self.seating([seat] * samples)
        self._state.samples.update(seat.index for seat in view._seats)
        return view

    def alone(self, seat: Seat) -> "Discussion":
        """Return a view for a method that asks no other member, so that a verdict broken off does not count them."""
        self._state.excused.update(other.index for other in self._seats if other.index != seat.index)
        return self.among([seat])

    def about(self, question: Question) -> "Discussion":
        """Return a view on another question, whose calls count toward this verdict."""
        return replace(self, question=question, _answer=an_answer(question), _talk=None, _settled={})

    def with_hooks(self, *hooks: Hook) -> "Discussion":
        """Return a view for one talk, in which these hooks, and no others, step in."""
        return replace(self, hooks=hooks)

    def guest(self, like: Seat, role: str) -> Seat:
        """Return a new seat, named for its role, that can be asked but never counts in a verdict."""
        table = self._state.seats
        table.append(dataclasses.replace(like, index=len(table), name=f"{like.model.name} ({role})"))
        self._state.guests.add(table[-1].index)
        return table[-1]

    async def open(self) -> Talk:
        """Round 0: all answer at once and alone. It is the same in every method, so methods share its calls."""
        talk = Talk(self.question)
        talk.add(await self.together(self.opening, enough=self._enough(talk)))
        for hook in self.hooks:
            hook.after_opening(self, talk)
        return talk

    async def opening(self, seat: Seat) -> Reply:
        """Return one member's reply of round 0. It is made once, however often it is asked for."""
        state, expect = self._state, self._answer
        key = seat.index, seat.settings, self._subject
        if key in state.openings:
            reply, done, began = state.openings[key]
            await done.wait()
            state.clock.count(began, reply.seconds)
            return reply
        if self.question.brief and expect.ending:
            expect = dataclasses.replace(expect, ending=replace(expect.ending, alone=True))
        prompt = Prompt(self.question, seat.persona, expect.instruction, close=expect.instruction)
        reply, done = Reply(seat=seat.index, member=seat.name, step=OPENING, round=0), asyncio.Event()
        state.openings[key] = reply, done, state.clock.branch.now
        try:
            await generate(state, reply, Query(seat, OPENING, prompt, expect, self._params(seat, expect)))
        finally:
            done.set()
            if not (reply.calls or reply.error):  # cancelled, or stopped by the budget
                del state.openings[key]
        return reply

    async def rounds(
        self, talk: Talk, limit: int | None, *, stop: StopRule | str | None = None
    ) -> AsyncIterator["Discussion"]:
        """Yield a view of each round, until `stop` holds or `limit` have passed: with None 2, or 1 on long text.

        An answer asked for through that view enters the talk, as its member's new position.
        """
        first = max(talk.round, max((reply.round for reply in talk.latest.values()), default=self.round)) + 1
        last = first - 1 + ((1 if talk.is_long else 2) if limit is None else limit)
        self._state.clock.branch.held = None  # this talk cannot wait for any that runs beside it
        for number in range(first, last + 1):
            if talk.latest and self._is_over(talk, stop):
                return
            if not self.live and any(reply.calls for reply in talk.latest.values()):
                talk.stop = "replayed members cannot revise"
                return
            r = self.within(f"round {number}", round=number)
            r = replace(r, is_last=number == last or not self.live, _talk=talk, _settled=talk.settled_fields)
            talk.begin_round()
            talk.stop = ""  # that of an earlier loop
            for hook in self.hooks:
                r = await hook.before_round(self, r)
            talk.add(reply for reply in self.transcript if reply.error)  # whoever failed at some other task
            said = len(self.transcript)
            yield r.among(filter(talk.still_speaks, r.seats))
            answered = any(reply.states_answer and reply.step != OPENING for reply in self.transcript[said:])
            if answered and not any(reply.step.startswith(r._path) for reply in self.transcript[said:]):
                raise InputError("In `async for r in d.rounds(...)`, ask with r.ask: the talk does not hear d.ask.")
        if not self._is_over(talk, stop):
            talk.stop = "round limit"

    async def ask(
        self,
        seat: Seat,
        task: str = "",
        *,
        step: str = "answer",
        peers: Iterable[Reply] = (),
        captions: Mapping[int, str] | None = None,
        history: Sequence[Message] = (),
        heard: Iterable[int] | None = None,
        expect: Expect | None = None,
        params: Mapping[str, object] | None = None,
        logprobs: bool = False,
        bare: bool = False,
    ) -> Reply:
        """Ask one member. A failure comes back as a reply with an `error`. To ask the same again is another sample.

        The member sees the question, its `history` of dialogue, the replies of `peers` (anonymous and shuffled,
        each under its caption) and the `task`. It answers the question, unless something else is `expect`ed.
        A history follows on from round 0's request for an answer, or with `bare` from the question alone; `heard`
        names the seats whose words it holds. The member's own request fields win over `params`.
        """
        state, expect = self._state, expect or self._expected_answer()
        peers = [peer for peer in peers if not peer.error]
        if len(peers) > 1:
            peers = self.dice(step, seat.settings, seat.sample).sample(peers, len(peers))
        reply = Reply(seat=seat.index, member=seat.name, step=self._path + step, round=self.round, turn=self._turn)
        reply.heard = tuple(peer.seat for peer in peers) if heard is None else tuple(heard)
        reply.states_answer = expect.states_answer
        if peers and not self.round:
            reply.round = max(peer.round for peer in peers) + 1
        if seat.model.recorded:
            if task or peers or history or not reply.states_answer:
                self.note("A replayed model says the same whatever it is asked, so it cannot revise or vote.")
            if reply.states_answer:
                reply = await self.about(state.question).opening(seat)
        else:
            quotes = [quote(self.question, peer, captions) for peer in peers]
            first_close = "" if bare else self._answer.instruction
            prompt = Prompt(self.question, seat.persona, first_close, history, quotes, task, expect.instruction)
            fields = self._params(seat, expect, params)
            same = digest(seat.index, seat.persona, self._subject, history, quotes, task, expect.instruction, fields)
            label = self._label(reply.step, same)
            if reply.states_answer and not self.round:
                self._place(reply, seat, same)
                (state.informed if peers or history else state.blind).append(reply)
                if not (reply.round or task or history or params or self._subject) and expect is self._answer:
                    reply.step = OPENING  # it is the member's answer alone, which reports compare the panel with
            await generate(state, reply, Query(seat, label, prompt, expect, fields, logprobs))
        if self._talk and seat.index not in state.guests:
            if state.clock.branch.held is None:
                await asyncio.sleep(0)  # any that were gathered with this one must first read the talk as it was
            self._enter([(self._talk, reply)])
        return reply

    @overload
    async def together(
        self, speak: Callable[[Seat], Awaitable[Result]], *, enough: Enough | None = None, more_to_ask: bool = False
    ) -> list[Result]: ...
    @overload
    async def together(
        self, speak: Callable[[Item], Awaitable[Result]], items: Iterable[Item], *, more_to_ask: bool = False
    ) -> list[Result]: ...
    async def together(
        self,
        speak: Callable[..., Awaitable[object]],
        items: Iterable[object] | None = None,
        *,
        enough: Enough | None = None,
        more_to_ask: bool = False,
    ) -> Sequence[object]:
        """Await `speak` for every member at once, or for each of `items`. Answers enter the talk when all are in.

        If the user will not wait for all, slow members are left out after `enough`.
        With `more_to_ask`, the discussion goes on though too few have answered so far.
        """
        state = self._state
        if enough and not state.wait_for_all:
            speak = hastened(speak, enough, state, state.needed_of(len(self._seats)))
        # If one is stopped, say by the budget, the others are paid for already and must reach the store.
        results, held = await state.clock.side_by_side([speak(one) for one in (self.seats if items is None else items)])
        self._enter(held)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        if not (more_to_ask or state.has_quorum()):
            raise NoQuorumError
        return results

    async def respond(self, speak: Speak) -> None:
        """Have this round's members take their new positions: `together`, unless a moderator calls on them."""
        for hook in self.hooks:
            if await hook.respond(self, speak):
                return
        await self.together(partial(speak, self), enough=self._enough(self.talk))

    async def turns(
        self,
        talk: Talk,
        next_speaker: Callable[["Discussion", int], Awaitable[Seat | None]],
        speak: Speak,
        *,
        stop: StopRule | None = None,
    ) -> None:
        """Have members speak one by one within the present round, until none is named or `stop` holds.

        `next_speaker` is told how many have spoken so far. A reply that `speak` returns enters the talk.
        """
        spoken = 0
        while seat := await next_speaker(view := replace(self.within(f"turn {spoken + 1}"), _turn=spoken + 1), spoken):
            spoken += 1
            if seat.index not in self._state.failures:
                if isinstance(reply := await speak(view, seat), Reply):
                    talk.add([reply])
                if self.has_quorum and talk.reason_to_stop(stop):  # those yet to speak may make up the quorum
                    break
        if not self.has_quorum:
            raise NoQuorumError

    def verdict(
        self,
        talk: Talk | Iterable[Reply],
        winner: Reply | Answer | float | None = None,
        *,
        confidence: float | None = None,
        confidence_kind: str = "agreement",
        stop: str = "",
        tie: bool = False,
        details: Mapping[str, object] | None = None,
    ) -> Verdict:
        """Close the discussion. By default the winner is the plurality, and the confidence its share of backers."""
        if not isinstance(talk, Talk):
            talk = Talk(self.question, one_vote_each(self._state, talk))
        elif winner is None and confidence is None and is_stale(self._state, talk):
            cure = "Ask within `async for r in d.rounds(talk, limit)`, or give d.verdict the replies that count."
            raise InputError(f"Every member answered again, but the talk did not hear it. {cure}")
        if isinstance(winner, int | float):
            winner = read_answer(self.question, f"Final answer: {winner}") or str(winner)
        verdict = conclude(self._state, self.question, talk, winner, {seat.index for seat in self.failed})
        verdict.stop = stop or talk.stop or talk.ended or "decided"
        verdict.tie |= tie
        verdict.rounds = talk.round  # for a method that nests this one
        verdict.details = dict(details or {})
        if confidence is not None:
            verdict.confidence, verdict.confidence_kind = confidence, confidence_kind
        return verdict

    @property
    def _subject(self) -> bytes:
        return b"" if self.question is self._state.question else digest(self.question)

    def _is_over(self, talk: Talk, stop: StopRule | str | None) -> bool:
        if any(hook.holds_open(talk) for hook in self.hooks):
            return False
        reason = talk.ended or talk.reason_to_stop(stop)
        talk.stop = reason or talk.stop
        return bool(reason)

    def _enough(self, talk: Talk) -> Enough | None:
        if self._state.wait_for_all:
            return None
        seats = self.seats
        return lambda heard: any(hook.is_settled(self, talk.at_worst(seats, heard)) for hook in self.hooks)

    def _enter(self, said: Iterable[tuple[Talk, Reply]]) -> None:
        """Members who speak together must not hear each other, so their replies are held until all are in."""
        if (held := self._state.clock.branch.held) is not None:
            held.extend(said)
        else:
            for talk, reply in said:
                talk.add([reply])

    def _place(self, reply: Reply, seat: Seat, request: bytes) -> None:
        """Outside a round, an answer comes after its member's last; but another sample gets a seat of its own."""
        state, key = self._state, (request, reply.round)
        if key in state.sampled:
            state.seat_apart(reply, seat)
        else:
            state.sampled[key] = max(reply.round, state.answered.get(seat.index, -1) + 1)
        reply.round = state.sampled[key]

    def _label(self, step: str, request: bytes) -> str:
        """Return the step, numbered if it repeats a request. Equal requests can swap numbers without harm."""
        after = _repeated.get()
        repeats = self._state.asked[step, after, request]
        self._state.asked[step, after, request] += 1
        label = f"{step}#{after}#{repeats}" if after or repeats else step
        if repeats:
            _repeated.set(digest(label, request).hex())
        return label

    def _params(self, seat: Seat, expect: Expect, params: Mapping[str, object] | None = None) -> Mapping[str, object]:
        fields = {**params, **seat.params} if params else seat.params
        return {**fields, **(expect.params or idle_tools(self.question))} if self.question.chat else fields

    def _expected_answer(self) -> Expect:
        if not self._settled:
            return self._answer
        disputed = tuple(field for field in self.question.fields if field.name not in self._settled)
        rest = an_answer(Form(answer_type="fields", fields=disputed))

        def read(text: str) -> Answer | None:
            found = rest.read(text)
            if not isinstance(found, dict):
                return None
            return {f.name: {**self._settled, **found}[f.name] for f in self.question.fields}

        names = ", ".join(field.name for field in disputed)
        return dataclasses.replace(
            rest, read=read, instruction=f"Only this is still in dispute: {names}. {rest.instruction}"
        )


async def _run(method: Callable[[Discussion], Awaitable[Verdict]], d: Discussion, state: State) -> Verdict:
    """A method may run members at once by asyncio's own means, and must then end as it would with `together`."""
    try:
        try:
            return await method(d)
        except ExceptionGroup as group:
            if group.split((FolkmootError, NoQuorumError, OverBudgetError))[1]:
                raise
            first: Exception = group
            while isinstance(first, ExceptionGroup):
                first = first.exceptions[0]
            raise first from None
    except OverBudgetError:
        while state.waits:  # `gather` leaves the other calls running, and they are paid for
            await asyncio.sleep(0.01)
        raise


async def discuss(
    caller: Caller,
    seats: Sequence[Seat],
    method: Callable[[Discussion], Awaitable[Verdict]],
    question: Question,
    *,
    seed: int = 0,
    repeat: int = 0,
    priority: int = 0,
    quorum: int | None = None,
    deadline: float | None = None,
    on_event: Callable[[Event], None] | None = None,
    wait_for_all: bool = True,
) -> Verdict:
    """Run a method on one question. Failing members, a spent budget and the deadline give a verdict too."""
    began = time.perf_counter()
    # A question is known by its content, so moving or renaming a row costs nothing.
    address = digest(seed, replace(question, id=""), repeat)
    state = State(caller, question, list(seats), address, priority, quorum, on_event, wait_for_all)
    d = Discussion(question, state, tuple(seats), an_answer(question))
    clock, token = asyncio.timeout(deadline), _repeated.set("")
    try:
        async with clock:
            verdict = await _run(method, d, state)
        if not isinstance(verdict, Verdict):
            raise FolkmootError(f"The method returned {verdict!r}. End it with `return d.verdict(...)`.")
        if not state.has_quorum():
            raise NoQuorumError
    except NoQuorumError:
        verdict = Verdict(status="failed", stop="too few members left")
    except OverBudgetError as error:
        d.note(str(error))
        verdict = best_so_far(state, state.needed_of(len(seats)))
        verdict.status, verdict.stop = "over_budget", "budget"
    except TimeoutError:
        if not clock.expired():
            raise
        d.note(f"The deadline of {deadline:g} s ended the talk.")
        verdict = best_so_far(state, 1)
        verdict.stop = "deadline"
    finally:
        _repeated.reset(token)
    account(verdict, question, state)
    verdict.id, verdict.question, verdict.seconds = question.id, question.text, time.perf_counter() - began
    return verdict
