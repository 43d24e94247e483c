"""What a reply should end on, and how code reads it."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from folkmoot.answers import ending, how_to_end, in_asked_form, parts_of, read_answer, same_answer, type_of
from folkmoot.answers.structured import read_calls, read_json, schema_of
from folkmoot.core import Answer, Chat, Ending, Form, Question, ToolCall

if TYPE_CHECKING:  # so that a bare `Expect` reads anything
    import typing_extensions

    Value = typing_extensions.TypeVar("Value", covariant=True, default=object)
else:
    Value = TypeVar("Value")

_TO_THE_USER = "Write your whole reply to the user, who sees nothing else, so mention no other member or draft."
_SHORT_ANSWER = (
    'If it comes down to a name, a number or a few words, add a last line that starts with "Final answer:" and '
    "repeats only those."
)
_CALL_OR_NOT = "Where a tool is needed, call it; never write the call out as text."
_MUST_CALL = "Answer by calling {}, with valid arguments."


@dataclass(frozen=True)
class Expect(Generic[Value]):
    """What a reply is asked for and read as, where that is not the question's answer.

    `read` returns None for an unreadable reply, which gets one repair request if there is an `instruction`.
    """

    read: Callable[[str], Value | None]
    instruction: str = ""  # the prompt's closing words, which say how to end the reply
    ending: Ending | None = None  # the same, for models that can be held to it
    states_answer: bool = False  # what is read is the member's answer to the question
    params: Mapping[str, object] = field(default_factory=dict)  # request fields that shape the whole reply
    read_calls: Callable[[Sequence[ToolCall]], str | None] | None = None  # reads a reply that calls tools
    dearest: str = ""  # the reply that leads to most further calls, if a forecast could not guess it


PROSE = Expect(lambda text: text.strip() or None)
"""Any text will do, as for a critique."""


def an_answer(form: Form) -> Expect[Answer]:
    if isinstance(form, Question) and form.chat:
        return _a_chat_reply(form, form.chat)
    return Expect(_reader(form), how_to_end(form), ending(form), states_answer=True)


def _reader(form: Form) -> Callable[[str], Answer | None]:
    return partial(_read_text if type_of(form).free_text else read_answer, form)


def _read_text(form: Form, reply: str) -> Answer | None:
    """`GRADE: I`, which the question asked for, outranks the `Final answer: It is wrong` that we asked for."""
    answer = read_answer(form, reply)
    asked = None if parts_of(form, answer) else in_asked_form(form, reply)
    return answer if asked is None or (answer is not None and same_answer(form, answer, asked)) else asked


def _a_chat_reply(question: Question, chat: Chat) -> Expect[Answer]:
    """The answer is its tool calls, or else the JSON that was asked for, or else what the reply comes to."""
    params = _tool_fields(chat) | ({"response_format": chat.response_format} if chat.response_format else {})
    calls = partial(read_calls, chat) if chat.tools else None
    if chat.tool_choice not in (None, "auto", "none"):
        tool = chat.tool_choice["function"]["name"] if isinstance(chat.tool_choice, dict) else "a tool"
        return Expect(lambda _: None, _MUST_CALL.format(tool), None, True, params, calls)
    tools = f" {_CALL_OR_NOT}" if chat.tools and chat.tool_choice != "none" else ""
    if chat.response_format:
        schema = schema_of(chat)
        wanted = f"JSON that fits this schema: {json.dumps(schema, ensure_ascii=False)}" if schema else "a JSON object."
        return Expect(partial(read_json, chat), f"Reply with nothing but {wanted}{tools}", None, True, params, calls)
    close = _SHORT_ANSWER if type_of(question).free_text else how_to_end(question)
    return Expect(_reader(question), f"{_TO_THE_USER} {close}{tools}", ending(question), True, params, calls)


def idle_tools(question: Question) -> dict[str, object]:
    """Return the request fields of a ballot or critique. Some providers refuse past calls of undeclared tools."""
    if question.chat and question.chat.tools and any(t.role == "tool" for t in question.turns + question.tool_turns):
        return {"tools": question.chat.tools, "tool_choice": "none"}
    return {}


def _tool_fields(chat: Chat) -> dict[str, object]:
    fields = {"tools": chat.tools, "tool_choice": chat.tool_choice, "parallel_tool_calls": chat.parallel_tool_calls}
    return {name: value for name, value in fields.items() if value is not None} if chat.tools else {}
