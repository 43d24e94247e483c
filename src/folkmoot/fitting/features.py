"""What is kept of one question's replies. Fitting and answering see them through this alone."""

import math
import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

from folkmoot import voting
from folkmoot.answers import type_of
from folkmoot.core import Answer, Form, Question, Reply
from folkmoot.fitting.policy import Part

UNREADABLE, ABSENT = -1, -2
CUES = (
    *("length", "doubt", "variety", "answer length", "answer worked out", "answer copied", "numbers used"),
    *("question length", "context length"),
)

_DOUBTS = (
    *("however", "wait", "but ", " not ", "cannot", "none of", "closest", "approximat", "assum"),
    *("seems", "likely", "might", "unclear", "mistake", "error", "recheck", "re-evaluat"),
)
_CLOSING_CHARACTERS, _SEARCHED_CHARACTERS, _SOUGHT = 800, 4000, 30
_TOKEN = re.compile(r"\w+")
_YES_OR_NO = Form(answer_type="boolean")
_DIGITS, _LETTERS, _WORD = re.compile(r"\d+"), re.compile(r"[^\W\d]+"), re.compile(r"[^\W\d]{2,24}")


class Split(NamedTuple):
    """How the members divide on one part."""

    camps: list[int]  # each member's place in `answers`, or UNREADABLE or ABSENT
    answers: list[Answer]
    kinds: list[str]
    options: int  # how many answers are possible; 0 where there is no limit


class Observation(NamedTuple):
    splits: list[Split]
    cues: list[tuple[float, ...]]


def observe(question: Question, parts: Sequence[Part], replies: Sequence[Reply]) -> Observation:
    asked = question.text[-_SEARCHED_CHARACTERS:].lower()
    words, numbers = set(_TOKEN.findall(asked)), list(dict.fromkeys(_DIGITS.findall(asked)))[-_SOUGHT:]
    sizes = math.log1p(len(question.text)), math.log1p(len(question.context) + sum(map(len, question.choices)))
    cues = [(*_manner(reply), *_grounds(question, reply, words, numbers), *sizes) for reply in replies]
    return Observation([_split(question, part, replies) for part in parts], cues)


def parts_of(form: Form) -> list[Part]:
    named: list[tuple[str, Form]] = [(field.name, field) for field in form.fields] or [("", form)]
    return [
        Part(name, label)
        for name, own in named
        for label in (own.choices if type_of(own).shape is list and own.choices else [""])
    ]


def form_of(form: Form, part: Part) -> Form:
    if part.label:
        return _YES_OR_NO
    return next(field for field in form.fields if field.name == part.field) if part.field else form


def piece_of(answer: Any, part: Part) -> Answer | None:
    """Return what an answer says about one part."""
    piece = answer.get(part.field) if part.field and answer is not None else answer
    if part.label and piece is not None:
        return "yes" if part.label in piece else "no"
    return piece  # type: ignore[no-any-return]


def join(parts: Sequence[Part], pieces: Sequence[Answer | None]) -> dict[str, Any]:
    """Return each field's answer from those of its parts. A plain answer is the field ""."""
    joined: dict[str, Any] = {}
    for part, piece in zip(parts, pieces, strict=True):
        if part.label and piece is not None:
            joined[part.field] = (joined.get(part.field) or []) + ([part.label] if piece == "yes" else [])
        else:
            joined.setdefault(part.field, piece)
    return joined


def words_of(question: Question) -> set[str]:
    return set(_WORD.findall(" ".join((question.text, question.context[-4000:], *question.choices)).lower()))


def _split(question: Question, part: Part, replies: Sequence[Reply]) -> Split:
    form = form_of(question, part)
    found = voting.camps(form, [{at: piece_of(reply.answer, part) for at, reply in enumerate(replies)}])
    camps = [ABSENT if reply.error else UNREADABLE for reply in replies]
    for number, camp in enumerate(found):
        for at in camp.seats:
            camps[at] = number
    options = len(type_of(form).options(form))
    answers = [camp.answer for camp in found]
    return Split(camps, answers, [str(answer) if options else _shape(answer) for answer in answers], options)


def _shape(answer: Answer) -> str:
    """Return how an open answer begins: `12.5` and `3.75` are both `9.9`."""
    return _LETTERS.sub("a", _DIGITS.sub("9", str(answer)[:80]))[:3]


def _manner(reply: Reply) -> tuple[float, float, float]:
    closing = reply.text[-_CLOSING_CHARACTERS:].lower()
    words = closing.split()
    length = math.log1p(reply.output_tokens or len(reply.text) / 4)
    return length, math.sqrt(sum(map(closing.__contains__, _DOUBTS))), len(set(words)) / max(len(words), 1)


def _grounds(question: Question, reply: Reply, asked: set[str], numbers: list[str]) -> tuple[float, ...]:
    """Return how an answer stands to the reasoning before it, and both to the question."""
    text, answer = reply.text[-_SEARCHED_CHARACTERS:].lower(), str(reply.answer).lower()
    reasoning = text.rpartition(answer)[0] or text
    if type_of(question).shape is str and not question.named:
        answer = dict(zip(ascii_lowercase, question.choices, strict=False)).get(answer, answer).lower()
    words = _TOKEN.findall(answer)[:_SOUGHT]
    return math.log1p(len(answer)), _share_in(reasoning, words), asked.issuperset(words), _share_in(text, numbers)


def _share_in(text: str, sought: list[str]) -> float:
    return (sum(map(text.__contains__, sought)) + 1) / (len(sought) + 1)
