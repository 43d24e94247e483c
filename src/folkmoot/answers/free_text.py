"""The answer type `text`, in which any words at all might be the answer, or a refusal."""

import re

from folkmoot.answers.answer_type import AnswerType, after_working
from folkmoot.answers.numbers import exact_number
from folkmoot.answers.parts import same_parts
from folkmoot.answers.patterns import pattern
from folkmoot.answers.phrases import same_width
from folkmoot.answers.reading import Value
from folkmoot.answers.restatement import without_echo
from folkmoot.answers.texts import LONG_CHARACTERS, read_text, same_text, undecorated
from folkmoot.core import Answer, Form, Question

_PLAIN_WORDS = pattern(r"[^\W_]+(?:[ -][^\W_]+){0,5}")
_APOLOGY = (
    r"(?i:(?:(?:i'm |i am )?(?:(?:so|very|really) )?sorry|i apologi[sz]e|(?:my )?apologies|unfortunately|i'm afraid"
    r"|as an ai[\w ]{0,30}|lo siento|(?:je suis )?désolée?|(?:es )?tut mir leid|desculpe|извините|很?抱歉|对不起)"
    r"[,.! ]*(?:(?:but|pero|mais|aber|mas|но) |但是?)?){0,2}"
)
# Letter case counts from here on, because "I Can't Help Myself" is a song.
_DECLINES = (
    r"(?:[Ii](?: can ?not| can't| won't| will not|(?:'m| am) (?:unable|not able) to)(?: be able to)?"
    r" (?:help|assist|answer|provide|comply|fulfill?|determine|share|discuss|do|give|say|tell)"
    r"|[Ii] (?:(?:must|have to) decline|(?:don't|do not) (?:know|have (?:\w+ ){0,2}(?:information|access|context)))"
    r"|[Nn]o puedo (?:ayudar|responder)\w*|[Jj]e ne peux pas (?:vous |t')?(?:aider|répondre)"
    r"|[Ii]ch kann [\w ]{0,30}nicht (?:helfen|beantworten)|[Nn]ão posso (?:ajudar|responder)"
    r"|[Яя] не могу (?:помочь|ответить))\b|我(?:无法|不能)(?:回答|提供|帮助|协助)"
)
_REFUSAL = pattern(rf"{_APOLOGY}(?:{_DECLINES})")
_THE_TASK = pattern(r"(?: (?:you|with|that|this|the|your|an|it|request|question|answer|information))*[.!]?")
_ANSWERS_ANYWAY = pattern(r"\b(?:but|however|though)\b(?!,? (?:I can|I'm happy|I'd be|if you|feel free))", re.I)


class Text(AnswerType):
    description = "a few words"
    free_text = True

    def instruction(self, form: Form) -> str:
        return (
            "your answer, complete in itself. Where a name, a number or a few words answer the"
            " question, write only those there; otherwise write the whole answer there, at any length."
        )

    def same(self, form: Form, a: str, b: str) -> bool:
        return same_text(a, b) or same_parts(form, a, b)

    def read(self, form: Form, reply: str) -> Answer | None:
        answer = super().read(form, reply)
        if isinstance(form, Question) and form.chat:
            return answer  # in a chat, a refusal is a reply that the user has to get
        if not isinstance(answer, str) or is_refusal(answer, marked=not reply.startswith(answer)):
            return None
        return without_echo(form.text, answer) if isinstance(form, Question) else answer

    def _reference(self, form: Form, cell: object, text: str) -> Value | None:
        return worked if exact_number(worked := after_working(text)) else text

    def _clean(self, form: Form, value: str) -> Value | None:
        return value if _PLAIN_WORDS.fullmatch(value) else None

    def _read(self, form: Form, reply: str, depth: int = 0) -> Value | None:
        return read_text(reply)

    def _given(self, form: Form, text: str, depth: int) -> Value | None:
        return undecorated(text)


def is_refusal(answer: str, marked: bool) -> bool:
    """Say whether a short text only declines. A marked one may be a translation, so it must name nothing else."""
    text = same_width(answer) if len(answer) <= LONG_CHARACTERS else ""
    if not (opening := _REFUSAL.match(text)):
        return False
    return bool(_THE_TASK.fullmatch(text, opening.end())) if marked else not _ANSWERS_ANYWAY.search(text, opening.end())
