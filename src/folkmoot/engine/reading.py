"""From what a model returned to what its member said."""

from typing import cast

from folkmoot.answers import by_name, type_of
from folkmoot.core import Answer, Completion, Question, Reply
from folkmoot.core.text import strip_thinking
from folkmoot.engine.expect import Expect

_ONE_WORD, _LONG_VALUE = 20, 80  # characters


def read_into(reply: Reply, completion: Completion, expect: Expect, question: Question) -> None:
    """Give a reply its text and its answer. A repair request's line goes below the text that it repairs."""
    text = strip_thinking(completion.text)
    adds_a_line = reply.text and not expect.params
    reply.text = f"{reply.text.rstrip()}\n{text}" if adds_a_line else text
    reply.tokens, reply.tool_calls, reply.cut_off = completion.tokens, completion.tool_calls, completion.cut_off
    read: object
    if completion.tool_calls and expect.read_calls:
        read = called = expect.read_calls(completion.tool_calls)
        reply.text = reply.text.strip() or called or ""
    elif completion.cut_off and expect.ending and not question.chat:
        read = expect.read(text) if _answered_before_cut(text, expect.ending.marker, question) else None
    else:
        read = expect.read(text)
    if reply.states_answer:
        reply.answer = cast("Answer | None", read)
    else:
        reply.value = read


def _answered_before_cut(text: str, marker: str, question: Question) -> bool:
    """A cut may leave "12" of "1234", or "card" of "card arrival". A long text is an answer, though cut short."""
    _, marked, value = text.lower().rpartition(marker.lower())
    value = value.lstrip(":* \n")
    if marked and ("\n" in value or (len(value) > _LONG_VALUE and type_of(question).free_text)):
        return True
    word = value.strip("().*")
    if not type_of(question).options(question) or not word.isalpha() or not (marked or len(text) <= _ONE_WORD):
        return False
    names = map(str.lower, question.choices if by_name(question) else ())
    return not any(name != word and name.startswith(word) for name in names)
