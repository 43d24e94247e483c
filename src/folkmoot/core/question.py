"""A question and the form of its answer."""

from typing import Any, TypeAlias

from msgspec import Struct, convert
from msgspec.structs import force_setattr

from folkmoot.core.messages import Image, Message, Turns

Answer: TypeAlias = str | list[str] | dict[str, str | list[str] | None]
"""A string, except for `labels` (the names, in the order of the choices) and `fields` (each field's answer)."""


class Form(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How to ask for, read and compare an answer."""

    answer_type: str = "text"  # the name of an `AnswerType`
    choices: tuple[str, ...] = ()
    descriptions: tuple[str, ...] = ()  # one for each choice, or none
    named: bool = False  # a `choice` is answered with its name, not a letter
    fields: tuple["Field", ...] = ()


class Field(Form, frozen=True):
    """One of several answers that a single call gives."""

    name: str


class Chat(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Marks a question whose winning reply is passed on whole. The fields are those of an OpenAI request."""

    tools: tuple[dict[str, Any], ...] = ()
    tool_choice: str | dict[str, Any] | None = None
    parallel_tool_calls: bool | None = None
    response_format: dict[str, Any] | None = None  # of type json_object or json_schema


class Question(Form, frozen=True):
    """What a panel is asked. It never carries the reference answer."""

    text: str
    id: str = ""
    context: str = ""
    instruction: str = ""
    brief: bool = False  # round 0 asks for the answer without reasoning
    turns: Turns = ()  # the conversation so far
    images: tuple[Image, ...] = ()  # that go with the text
    tool_turns: Turns = ()  # the tools called since the text was asked, and their results
    chat: Chat | None = None

    def __post_init__(self) -> None:
        if self.turns or self.tool_turns or self.images:  # the store gives plain dicts, and so may a user
            force_setattr(self, "turns", tuple(map(Message.of, self.turns)))
            force_setattr(self, "tool_turns", tuple(map(Message.of, self.tool_turns)))
            force_setattr(self, "images", convert(self.images, tuple[Image, ...]))


class Gold(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What metrics need to know beyond one reference answer."""

    references: tuple[str, ...] | None = None  # every accepted answer; an empty tuple means unanswerable
    rules: tuple[tuple[str, dict[str, Any]], ...] = ()  # IFEval's instruction ids, each with its arguments


class Item(Struct, frozen=True):
    """One row of a data set: the question, and beside it what members must not see."""

    question: Question
    reference: Answer | None = None  # None means unscored
    row: dict[str, Any] = {}  # the input's columns, unchanged
    gold: Gold = Gold()
