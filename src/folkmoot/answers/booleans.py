"""Read yes or no."""

import re

from folkmoot.answers.patterns import pattern
from folkmoot.answers.phrases import AND, HEDGES, OR, QUALIFIES, Unclear, bare

_YES = "yes|yep|yeah|true|correct|sí|si|sì|sim|ja|oui|да|是的|是|对|正确|はい|네|verdadero|vrai|wahr"
_NO = "no|nope|false|incorrect|untrue|nein|non|não|nee|нет|不是|不对|否|错误|错|いいえ|아니요|falso|faux|falsch"
WORDS = dict.fromkeys(_YES.split("|"), "yes") | dict.fromkeys(_NO.split("|"), "no")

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


def stated_boolean(line: str) -> str | None:
    if (word := bare(line).lower()) in ("1", "y", "0", "n"):
        return "yes" if word in "1y" else "no"
    match = _OPENING.match(line)
    if match and match["rival"]:
        raise Unclear
    return match and ("yes" if (WORDS.get(match["word"].lower()) == "yes") != bool(match["not"]) else "no")


def concluded_boolean(sentence: str) -> str | None:
    """Read a closing sentence that calls the claim true or false, or that comes to yes or no."""
    said = _JUDGEMENT.fullmatch(sentence)
    return stated_boolean(said[1] or said[2]) if said else None
