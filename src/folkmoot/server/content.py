"""The winning reply as its member wrote it, but for the `Final answer:` that the discussion asked for."""

import re
import secrets
from collections import deque
from typing import NamedTuple

from msgspec.structs import replace

from folkmoot.answers import same_answer, show_answer
from folkmoot.answers.parts import in_asked_form
from folkmoot.answers.structured import json_text, read_json
from folkmoot.answers.texts import is_refusal, undecorated
from folkmoot.core import Answer, Chat, Question, Reply, ToolCall, Verdict, prompt_text

_NOT_SURE = "The panel is not sure enough to answer."
_LONGEST_SUMMING_UP = 60  # characters

_MARKER = re.compile(r"(?:^[#> \t]*|(?<=[.!?]) )[*_]*final answer[*_]*(?::(?:[*_]+(?=\s|$))?|$)", re.I | re.M)
_PANEL_TALK = re.compile(
    r"\b(?:members? \d|(?:other|fellow) members?|the other (?:answers|replies|responses|solutions)"
    r"|my (?:previous|earlier|original|initial) (?:answer|reply|reasoning)|I (?:keep|stand by) my answer)",
    re.I,
)


class Said(NamedTuple):
    content: str | None
    tool_calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    refusal: str | None = None  # stands in for content that had to be JSON or a tool call


def said_to_user(question: Question, verdict: Verdict) -> Said | None:
    """Return None where the verdict has no reply of the kind that was asked for."""
    if verdict.answer is None:
        return _declined(question, verdict)
    backing = [reply for reply in verdict.transcript if _backs(question, reply, verdict.answer)]
    backing.sort(key=lambda reply: reply.text != verdict.reply)
    if caller := next((reply for reply in backing if reply.tool_calls), None):
        calls = tuple(replace(call, id=call.id or f"call_{secrets.token_hex(12)}") for call in caller.tool_calls)
        is_bare = caller.text in (caller.answer, caller.value)  # it wrote nothing, so its calls stand in
        return Said(None if is_bare else caller.text.strip() or None, calls)
    if _must_call(chat := question.chat):
        return None
    if chat and chat.response_format:
        texts = [*(reply.text for reply in backing), str(verdict.answer)]
        return next((Said(json_text(text)) for text in texts if read_json(chat, text) is not None), None)
    # Whatever the user wrote of members or final answers is the subject, and must stay.
    asked = f"{prompt_text(question.turns)}\n{question.text}".casefold()
    chosen = next((reply for reply in backing if reply.text == verdict.reply), None)
    text = verdict.reply
    if _PANEL_TALK.search(text) and not _PANEL_TALK.search(asked) and not (chosen and _spoke_alone(chosen)):
        chosen = next((reply for reply in backing if _spoke_alone(reply)), chosen)
        text = chosen.text if chosen and _spoke_alone(chosen) else text
    if "final answer" not in asked:
        # A program reads the grade or JSON that it asked for, and our line would only sum that up.
        body = in_asked_form(question, text)
        is_summed_up = body and 0 < len(text.strip()) - len(body) <= _LONGEST_SUMMING_UP
        text = body if body and is_summed_up else _without_marker(text, verdict.choice)
    content = text.strip() or verdict.choice or show_answer(question, verdict.answer)
    return Said(content, cut_off=bool(chosen and chosen.cut_off))


def _declined(question: Question, verdict: Verdict) -> Said | None:
    """An abstention is a reply, and so is what members say in place of an answer. Neither is the server's fault."""
    chat, text = question.chat or Chat(), _without_marker(_said_once(verdict.reply.strip()), None).strip()
    if verdict.status == "abstained":
        text = _NOT_SURE
    elif verdict.status != "no_answer" or not text:
        return None
    elif (chat.response_format or chat.tools) and not is_refusal(text, marked=False):
        return None  # it is broken JSON, or stands beside a broken call
    return Said(None, refusal=text) if chat.response_format or _must_call(chat) else Said(text)


def _said_once(text: str) -> str:
    """The repair request often gets the same words again."""
    half = text[: len(text) // 2]
    return half if text == f"{half}\n{half}" else text


def _must_call(chat: Chat | None) -> bool:
    return chat is not None and chat.tool_choice not in (None, "auto", "none")


def _backs(question: Question, reply: Reply, answer: Answer) -> bool:
    if reply.answer is None:
        return bool(reply.value == answer)  # as a judge does
    return same_answer(question, reply.answer, answer)


def _spoke_alone(reply: Reply) -> bool:
    return reply.round == 0 and reply.states_answer and not reply.heard


def _without_marker(text: str, choice: str | None) -> str:
    """Drop the marked last line if the reply says it already, and otherwise only its label."""
    last = next(iter(deque(_MARKER.finditer(text), 1)), None)
    if last is None or text.count("```", 0, last.start()) % 2:
        return text
    body, stated = text[: last.start()], text[last.end() :].strip()
    if stated.count("**") == 1:  # the bold opened before the label
        stated = stated.replace("**", "")
    if choice and len(stated.strip("*().")) == 1:  # the user never saw the letters
        stated = choice
    core = (undecorated(stated) or "").removesuffix(".")
    if not core or (len(core) < 300 and re.search(rf"(?<![\w.-]){re.escape(core)}(?!\w|[.,]\d)", body, re.I)):
        return body
    return f"{body.rstrip()}\n\n{stated}"
