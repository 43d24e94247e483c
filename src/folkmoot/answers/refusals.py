"""Tell a refusal from an answer in free text, where any words at all might be the answer."""

import re

from folkmoot.answers.patterns import pattern
from folkmoot.answers.phrases import same_width
from folkmoot.answers.texts import LONG_CHARACTERS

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


def is_refusal(answer: str, marked: bool) -> bool:
    """Say whether a short text only declines. A marked one may be a translation, so it must name nothing else."""
    text = same_width(answer) if len(answer) <= LONG_CHARACTERS else ""
    if not (opening := _REFUSAL.match(text)):
        return False
    return bool(_THE_TASK.fullmatch(text, opening.end())) if marked else not _ANSWERS_ANYWAY.search(text, opening.end())
