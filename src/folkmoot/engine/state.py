"""The state of one question's discussion, and the making of one reply."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from typing import Any

from msgspec import json
from msgspec.structs import replace

from folkmoot.core import Completion, Event, FolkmootError, Message, ModelError, Reply, Request
from folkmoot.engine.caller import Call, Caller
from folkmoot.engine.comparing import compare_ahead
from folkmoot.engine.expect import Expect
from folkmoot.engine.latency import Clock
from folkmoot.engine.prompt import Prompt, repair
from folkmoot.engine.reading import read_into
from folkmoot.engine.seat import Seat
from folkmoot.engine.wait import ON_REQUEST, LeftOutError, Wait

REPAIR_TOKENS = 2048  # one line, after whatever a reasoning model thinks first


def digest(*parts: object) -> bytes:
    return blake2b(json.encode(parts, order="deterministic"), digest_size=16).digest()


@dataclass(frozen=True)
class Speech:
    """All that decides what a seat is asked."""

    seat: Seat
    label: str
    prompt: Prompt
    expect: Expect
    params: dict[str, Any]
    logprobs: bool


@dataclass
class State:
    caller: Caller
    seats: list[Seat]
    address: bytes  # the seed, the question and the repeat
    priority: int = 0
    quorum: int | None = None
    on_event: Callable[[Event], None] | None = None
    in_haste: bool = False
    transcript: list[Reply] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set
    clock: Clock = field(default_factory=Clock)
    _made: dict[bytes, tuple[Reply, asyncio.Event, float]] = field(default_factory=dict)
    _waits: list[tuple[int, Wait]] = field(default_factory=list)  # with the seat of each
    _left_out: dict[int, str] = field(default_factory=dict)

    def needed_of(self, members: int) -> int:
        usual = members // 2 + 1 if self.quorum is None else min(self.quorum, members)
        # Whoever leaves a member out wants the rest to decide, however few they are.
        return min(usual, max(members - len(self._left_out), 1))

    def has_quorum(self) -> bool:
        """Only those who were asked count, as a method need not ask everyone."""
        asked = len({reply.seat for reply in self.transcript})
        return not self.failures or asked - len(self.failures) >= self.needed_of(asked)

    def leave_out(self, seat: int, why: str = ON_REQUEST) -> None:
        """Have a member's calls, under way or yet to come, end as failed replies."""
        self._left_out.setdefault(seat, why)
        for its_seat, wait in self._waits:
            if its_seat == seat:
                wait.leave_out(why)

    async def fill(self, reply: Reply, speech: Speech) -> Reply:
        """Complete `reply`. A method that asks for the same thing twice gets the first reply again."""
        messages = speech.prompt.messages()
        call = self._call(reply, speech, messages)
        same = call.key + speech.seat.index.to_bytes(4)
        if same in self._made:
            reply, done, began = self._made[same]
            await done.wait()
            self.clock.count(began, reply.seconds)
            return reply
        done, began = asyncio.Event(), self.clock.branch.now
        self._made[same] = reply, done, began
        self.transcript.append(reply)
        try:
            await self._speak(reply, speech, call)
            await compare_ahead(speech.prompt.question, reply, self.transcript)
        except ModelError as error:
            reply.error = self.failures[reply.seat] = str(error)
            if isinstance(error, LeftOutError):
                self._left_out.setdefault(reply.seat, reply.error)
                reply.add(error.usage(speech.seat.model))
        finally:
            done.set()
            self.clock.count(began, reply.seconds)
            if not (reply.calls or reply.error):  # cancelled, or stopped by the budget
                self.transcript[:] = [other for other in self.transcript if other is not reply]
                del self._made[same]
        self._emit(Event("reply", reply))
        return reply

    async def _speak(self, reply: Reply, speech: Speech, call: Call) -> None:
        call, completion = await self._fit(reply, speech, call)
        self._take(reply, speech, completion)
        expect, model = speech.expect, speech.seat.model
        if reply.answer is None and reply.value is None and expect.instruction and not model.recorded:
            messages = repair(call.request.messages, reply.text, expect.instruction, bool(expect.params))
            self._take(reply, speech, await self.caller.call(self._call(reply, speech, messages, is_repair=True)))

    async def _fit(self, reply: Reply, speech: Speech, call: Call) -> tuple[Call, Completion]:
        """Make the call, dropping old talk for as long as the prompt overflows the model's context."""
        prompt = speech.prompt
        while True:
            try:
                return call, await self.caller.call(call)
            except ModelError as error:
                shorter = prompt.shortened() if error.fault == "overflow" else None
                if shorter is None:
                    raise
                self.notes[f"{reply.member} was shown only the newest talk, to fit its context."] = None
                prompt = shorter
                call = self._call(reply, speech, prompt.messages())

    def _take(self, reply: Reply, speech: Speech, completion: Completion) -> None:
        reply.add_call(completion)
        before, took = reply.seconds, completion.seconds
        reply.seconds = None if before is None or took is None else round(before + took, 4)
        read_into(reply, completion, speech.expect, speech.prompt.question)
        for note in completion.notes:
            self.notes[note] = None
        if completion.cut_off:
            self.notes[f"{reply.member} was cut off at its cap; --param max_tokens=N raises it."] = None

    def _call(self, reply: Reply, speech: Speech, messages: Sequence[Message], is_repair: bool = False) -> Call:
        seat, ending = speech.seat, speech.expect.ending
        one_line = is_repair and not speech.expect.params
        request = Request(
            messages=messages,
            max_tokens=min(seat.max_tokens, REPAIR_TOKENS) if one_line else seat.max_tokens,
            params=speech.params,
            ending=replace(ending, alone=True) if ending and is_repair else ending,
            logprobs=speech.logprobs,
        )
        own = digest(self.address, speech.label, is_repair, seat.sample, seat.identity, request)
        key = self.address[:4] + own  # so that a question's calls share a page of the store's index
        seed = int.from_bytes(own[:4]) >> 1
        request = replace(request, seed=seed, question_id=speech.prompt.question.id, sample=seat.sample)
        hopeless = self.caller.working(self.seats) < self.needed_of(len(self.seats))
        call = Call(seat.model, request, key, self.priority, is_repair, hopeless, speech.expect.dearest)
        call.wait.seats = self.seats
        self._waits.append((seat.index, call.wait))
        if seat.index in self._left_out:
            call.wait.leave_out(self._left_out[seat.index])
        if self.on_event:
            self._listen_to(call, reply)
        return call

    def _listen_to(self, call: Call, reply: Reply) -> None:
        loop, wait = asyncio.get_running_loop(), call.wait

        def hear(text: str) -> None:
            wait.hear()
            self._emit(Event("text", reply, text))

        def leave_out() -> None:
            with suppress(RuntimeError):  # the loop has closed, so the discussion is over
                loop.call_soon_threadsafe(self._leave_out_unless_done, reply)

        wait.on_news = lambda why: self._emit(Event("waiting", reply, why, leave_out))
        if not call.is_repair:
            call.on_start, call.on_text = partial(self._emit, Event("start", reply)), hear

    def _leave_out_unless_done(self, reply: Reply) -> None:
        if any(made is reply and not done.is_set() for made, done, _ in self._made.values()):
            self.leave_out(reply.seat)

    def _emit(self, event: Event) -> None:
        try:
            if self.on_event:
                self.on_event(event)
        except OSError as error:  # it must not pass for a broken connection to the model, and be paid for again
            raise FolkmootError(f"Progress could not be shown: {error}.") from error
