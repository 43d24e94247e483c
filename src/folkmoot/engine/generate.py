"""The making of one reply: a call, a shorter one if that overflows, and a repair request if it cannot be read."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from folkmoot.core import Completion, Event, Message, ModelError, Reply, Request
from folkmoot.engine.budget import OverBudgetError
from folkmoot.engine.caller import Call
from folkmoot.engine.comparing import compare_ahead, is_slow_to_compare
from folkmoot.engine.expect import Expect
from folkmoot.engine.prompt import Prompt, repair
from folkmoot.engine.reading import read_into
from folkmoot.engine.seat import Seat
from folkmoot.engine.state import State, digest
from folkmoot.engine.wait import LeftOutError

REPAIR_TOKENS = 2048  # one line, after whatever a reasoning model thinks first
_LONG_CONTEXT = 100_000  # characters


class Query(Struct, frozen=True):
    """All that decides what a seat is asked."""

    seat: Seat
    label: str
    prompt: Prompt
    expect: Expect
    params: Mapping[str, object]
    logprobs: bool = False


async def generate(state: State, reply: Reply, query: Query) -> None:
    """Complete `reply`, and put it in the transcript. A failure becomes its `error`."""
    seat, expect, began = query.seat, query.expect, state.clock.branch.now
    state.transcript.append(reply)
    if reply.states_answer:
        state.answered[reply.seat] = max(reply.round, state.answered.get(reply.seat, 0))
    try:
        prompt: Prompt | None = query.prompt
        while prompt:
            call = _call(state, reply, query, _written(state, prompt))
            try:
                _take(state, reply, query, await state.caller.call(call))
                break
            except ModelError as error:
                if not (prompt := prompt.shortened() if error.fault == "overflow" else None):
                    raise
                state.notes[f"{reply.member} was shown only the newest talk, to fit its context."] = None
        if reply.answer is None and reply.value is None and expect.instruction and not seat.model.recorded:
            messages = repair(call.request.messages, reply.text, expect.instruction, bool(expect.params))
            _take(state, reply, query, await state.caller.call(_call(state, reply, query, messages, True)))
        if is_slow_to_compare(query.prompt.question):
            await compare_ahead(query.prompt.question, reply, state.transcript)
    except ModelError as error:
        reply.error = state.failures[reply.seat] = str(error)
        if isinstance(error, LeftOutError):
            state.left_out.setdefault(reply.seat, reply.error)
            reply.add(error.usage(seat.model))
    except (asyncio.CancelledError, OverBudgetError):
        state.cut_short.append(reply)
        raise
    finally:
        state.waits.pop(id(reply), None)
        state.clock.count(began, reply.seconds)
        if not (reply.calls or reply.error):
            state.transcript[:] = [other for other in state.transcript if other is not reply]
    if state.on_event:
        state.emit(Event("reply", reply))


def _written(state: State, prompt: Prompt) -> list[Message]:
    """A prompt holds a copy of the context, so seats that are sent the same long message share it."""
    messages = prompt.messages()
    if len(prompt.question.context) > _LONG_CONTEXT:
        place = max(range(len(messages)), key=lambda place: len(messages[place].text))
        if messages[place] != state.long_message:
            state.long_message = messages[place]
        messages[place] = state.long_message or messages[place]
    return messages


def _take(state: State, reply: Reply, query: Query, completion: Completion) -> None:
    reply.add_call(completion)
    before, took = reply.seconds, completion.seconds
    reply.seconds = None if before is None or took is None else round(before + took, 4)
    read_into(reply, completion, query.expect, query.prompt.question)
    for note in completion.notes:
        state.notes[note] = None
    if completion.cut_off:
        state.notes[f"{reply.member} was cut off at its cap; --param max_tokens=N raises it."] = None


def _call(state: State, reply: Reply, query: Query, messages: Sequence[Message], is_repair: bool = False) -> Call:
    seat, ending = query.seat, query.expect.ending
    one_line = is_repair and not query.expect.params
    request = Request(
        messages=messages,
        max_tokens=min(seat.max_tokens, REPAIR_TOKENS) if one_line else seat.max_tokens,
        params=dict(query.params),
        ending=replace(ending, alone=True) if ending and is_repair else ending,
        logprobs=query.logprobs,
    )
    own = digest(state.address, query.label, is_repair, seat.sample, seat.identity, request)
    key = state.address[:4] + own  # so that a question's calls share a page of the store's index
    seed = int.from_bytes(own[:4]) >> 1
    request = replace(request, seed=seed, question_id=query.prompt.question.id, sample=seat.sample)
    working = state.caller.working(state.seats)
    hopeless = working < len(state.seats) and working < state.needed_of(len(state.seats))
    call = Call(seat.model, request, key, state.priority, is_repair, hopeless, query.expect.dearest)
    call.brief = query.prompt.question.brief
    call.wait.seats = state.seats
    state.waits[id(reply)] = reply.seat, call.wait
    if reply.seat in state.left_out:
        call.wait.leave_out(state.left_out[reply.seat])
    if state.on_event:
        _listen_to(state, call, reply)
    return call


def _listen_to(state: State, call: Call, reply: Reply) -> None:
    loop, wait = asyncio.get_running_loop(), call.wait

    def hear(text: str) -> None:
        wait.hear()
        state.emit(Event("text", reply, text))

    def leave_out_unless_done() -> None:
        if id(reply) in state.waits:
            state.leave_out(reply.seat)

    def leave_out() -> None:
        with suppress(RuntimeError):  # the loop has closed, so the discussion is over
            loop.call_soon_threadsafe(leave_out_unless_done)

    wait.on_news = lambda why: state.emit(Event("waiting", reply, why, leave_out))
    if not call.is_repair:
        call.on_start, call.on_text = partial(state.emit, Event("start", reply)), hear
