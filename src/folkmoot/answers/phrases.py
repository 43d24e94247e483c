"""Turns of phrase and typography that every reader has to see through, and the patterns for them."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(*self._arguments), name)
        setattr(self, name, value)
        return value


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Compile on first use. All the readers' patterns take longer than the rest of start-up, and a run needs few."""
    return cast(re.Pattern[str], _Lazy(source, flags))


# A value, or the close of a reply, is looked for in this many characters. That keeps every reader linear.
WINDOW = 2000

_LOOK_ALIKES = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–‐‑‒﹣‘’ʼ“”„«»\u00a0\u202f\u2009\u3000【】「」、⁄٫٬،", '------\'\'\'"""""    []"",/.,,'
)
_INVISIBLE = pattern("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff]")
STRUCK_OUT = r"(?<![\w~}])~~[^\s~][^~\n]{0,200}~~"
_MARKUP = pattern("[*_`<~]")
_EMPHASIS = pattern(
    rf"(?<![\w)])\*\*|\*\*(?![\w(])|(?<=:)\*\*|(?<!\w)__|__(?!\w)|`|</?(?:[biu]|em|strong)>|{STRUCK_OUT}"
)
_ITALICS = pattern(r"(?<![\w*)])([*_])(?=\S)([^*_\n]{1,80})(?<=\S)\1(?![\w*])")
_SENTENCE_END = pattern(r"(?<=[.!?])(?<!\bvs\.)(?<!\bapprox\.)(?<!\bRs\.)(?<!\\!)\s+(?![a-z])|(?<=。)|\n")
_ASIDE = pattern(r"(?<=\s)\([^()]{0,200}\)")
_SIGN_OFF = pattern(
    r"(?:\s(?:I hope (?:this|that|it) (?:helps|is correct)|Hope (?:this|that) helps)"
    r"|(?:\n|(?<=[.!]) )(?:Let me know if|Confidence:))"
    r"[^\n]{0,120}\Z"
)

HEDGES = (
    r"(?:(?:therefore|thus|then|indeed|clearly|definitely|certainly|probably|most likely|likely|still|now|actually"
    r"|simply|just|also|exactly|approximately|approx\.|about|around|roughly|nearly|i think|i believe)[ ,]+){0,3}"
)
OR = r"(?:or|oder|ou|o|或者?|还是|または|или)"
AND = r"(?:and|und|et|y|e|和|и|&)"
BECAUSE = r"(?:because|since|as|given|which|weil|denn|porque|pois|car|parce|perché|потому|因为)"
REFUSAL = pattern(
    r"\b(?:(?:can ?not|can't|could not|couldn't|unable to|impossible to|not possible to|no way (?:to|of)|won't)"
    r" (?:be |really |reliably )?(?:say|tell|know|help|answer|determin|decid|choos|pick|work|solv|comput|calculat"
    r"|assess|judg|giv|provid|find|rank)"
    r"|(?:(?:not|\w+n't(?: have)?) enough|insufficient|need more) (?:information|data|context)|(?-i:N/A)"
    r"|(?:don't|do not) know|i (?:won't|will not|refuse)"
    r"|not sure|no idea|rather not|abstain|no puedo|no se puede|kann (?:ich )?nicht"
    r"|ne (?:peux|sais) pas)|无法|不知道|不确定",
    re.IGNORECASE,
)
# A sentence with one of these words may name a value without choosing it.
DOUBT = pattern(
    r"\b(?:not|no|nor|neither|never|cannot|except|unlike|wrong|incorrect|false|tempting|rule[sd]? out|eliminat\w+"
    r"|if|unless|whether|either|might|unknown|unclear|sorry|nicht|kein\w*|pas|não|не)\b|n't|不|\?$",
    re.IGNORECASE,
)
# A gloss that opens so takes back the value before it, or adds a rival.
QUALIFIES = rf"(?:{OR}|if|unless|maybe|possibly|perhaps|in part|part(?:ial)?ly|mostly|somewhat|only (?:if|when|part))\b"
CONTRAST = pattern(r"\b(?:but|however|though|although)\b", re.IGNORECASE)
CONCLUDES = pattern(r"^(?:so|i get|that (?:makes|gives|leaves)|donc)\b|\b(?:thus|hence|therefore)\b|所以|因此", re.I)


class Unclear(Exception):
    """A reply commits to something that is no single valid answer, so nothing else may stand in for it."""


def same_width(text: str) -> str:
    """Replace look-alike characters one for one, so that positions still match the original."""
    return text if text.isascii() else text.translate(_LOOK_ALIKES)


def plain(text: str) -> str:
    """Drop Markdown emphasis, what is struck out, and characters that are invisible or only look like others."""
    if not text.isascii():
        text = _INVISIBLE.sub("", same_width(text))
    return _ITALICS.sub(r"\2", _EMPHASIS.sub("", text)) if _MARKUP.search(text) else text


def bare(text: str) -> str:
    """Drop the quotes, emphasis and full stop around a value."""
    return text.strip(" \t\r\n.。!*_`\"'")


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if any(map(str.isalnum, part))]


def first_sentence(text: str) -> str:
    return next(iter(sentences(text)), "")


def without_asides(text: str) -> str:
    """Drop remarks in round brackets."""
    return _ASIDE.sub("", text)


def without_sign_off(text: str) -> str:
    return _SIGN_OFF.sub("", text).strip()
