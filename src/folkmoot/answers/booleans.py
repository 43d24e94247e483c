"""The answer type `boolean`: yes or no."""

import re

from folkmoot.answers.answer_type import AnswerType, after_working
from folkmoot.answers.numbers import exact_number
from folkmoot.answers.phrases import AND, HEDGES, OR, QUALIFIES, Unclear, bare, pattern
from folkmoot.answers.reading import Value
from folkmoot.core import Form

_YES = "yes|yep|yeah|true|correct|sí|si|sì|sim|ja|oui|да|是的|是|对|正确|はい|네|verdadero|vrai|wahr"
_NO = "no|nope|false|incorrect|untrue|nein|non|não|nee|нет|不是|不对|否|错误|错|いいえ|아니요|falso|faux|falsch"
WORDS = dict.fromkeys(_YES.split("|"), "yes") | dict.fromkeys(_NO.split("|"), "no")
FLAGS = {"1": "yes", "t": "yes", "y": "yes", "0": "no", "f": "no", "n": "no"}

# "No" answers only when it stands apart: "no doubt" and "no way of knowing" say something else.
_APART = (
    r"(?=[\"')\]}$]*\s*(?:$|[,.;:!(—。]|- "
    r"|(?:because|since|as|but|and|it|they|i|the|that|this|there|he|she)\b)|(?<=yes) )"
)
_OPENING = pattern(
    rf"(?:[\s\"'(\[{{$:#-]|\\\w+\{{)*(?:(?:so|hence|overall|in short)\b[ ,:]*)?{HEDGES}(?:an? (?:clear |firm )?)?"
    rf"(?P<not>not )?(?P<word>{_YES}|{_NO})"
    rf"(?:(?P<rival>[ ,(]*(?:/ ?|{OR} |{AND} )(?:{_YES}|{_NO})\b|[ ,(]+(?:but )?{QUALIFIES})|{_APART})",
    re.IGNORECASE,
)
_JUDGEMENT = pattern(
    r"(?:(?:so|thus|hence|therefore|no doubt),? )?(?:the|this|that) (?:statement|claim|assertion|proposition) is "
    rf"{HEDGES}((?:not )?(?:true|false|untrue|correct|incorrect))[.!]?"
    r"|.*(?:\b(?:so|therefore|thus|hence)[,:]?) (yes|no)[.!]?",
    re.IGNORECASE,
)


class Boolean(AnswerType):
    description = "yes or no"
    _asked_for = "only the word yes or the word no."
    _rule = '("yes" | "no")'
    _is_a_word = True

    def options(self, form: Form) -> tuple[str, ...]:
        return "yes", "no"

    def _reference(self, form: Form, cell: object, text: str) -> Value | None:
        word = bare(after_working(text)).lower()
        return WORDS.get(word) or FLAGS.get(exact_number(word) or word)

    def _clean(self, form: Form, value: str) -> Value | None:
        return WORDS.get(value.lower())

    def _value(self, form: Form, line: str) -> Value | None:
        if (word := bare(line).lower()) in ("1", "y", "0", "n"):
            return FLAGS[word]
        match = _OPENING.match(line)
        if match and match["rival"]:
            raise Unclear
        return match and ("yes" if (WORDS.get(match["word"].lower()) == "yes") != bool(match["not"]) else "no")

    def _edges(self, lines: list[str], sentences: list[str]) -> list[str]:
        return [lines[0], lines[-1], sentences[-1]]

    def _bare(self, form: Form, line: str) -> Value | None:
        return None if line[1:] in ("", ".") else self._stated(form, line)

    def _concluded(self, form: Form, sentence: str, earlier: str = "") -> Value | None:
        """Read a closing sentence that calls the claim true or false, or that comes to yes or no."""
        said = _JUDGEMENT.fullmatch(sentence)
        return self._value(form, said[1] or said[2]) if said else None
