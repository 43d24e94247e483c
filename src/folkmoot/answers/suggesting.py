"""Suggest an answer type for a column of references."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from folkmoot.answers.answer_type import after_working, cell_text
from folkmoot.answers.booleans import WORDS
from folkmoot.answers.expressions import first_word
from folkmoot.answers.numbers import exact_number
from folkmoot.answers.phrases import bare, pattern

_SURELY_MATH = pattern(
    r"\\(?:[dt]?frac|sqrt|pi|boxed|text|left|begin|infty|circ|cdot|times|pm|cup|le|ge|sin|cos|log|ln)(?![a-z])"
    r"|[\w)]\^[-\w{(\\]|[√π]|^-?\d+_\{?\d+\}?$|^\$[^$]+\$$|sqrt\(|^-?\d*[a-z] ?[-+] ?\d+[a-z]?$"
)


def suggest_type(references: Iterable[object]) -> str:
    """Return the answer type that fits a column of references, in one pass and constant memory."""
    kinds = Counter(_kind(text) for text in map(cell_text, references) if text)
    if kinds["boolean"] and kinds.keys() <= {"boolean", "flag"}:
        return "boolean"
    if kinds and kinds.keys() <= {"number", "flag"}:
        return "number"
    # Mathematics has the odd answer in words, but is not a column of words with the odd formula.
    if kinds["math"] and 4 * (kinds["words"] + kinds["boolean"]) <= kinds.total() and kinds["math"] > kinds["literal"]:
        return "math"
    return "text"


@lru_cache(maxsize=256)  # labels repeat
def _kind(text: str) -> str:
    text = after_working(text)
    if text in ("0", "1"):
        return "flag"
    if bare(text).lower() in WORDS and text[0] not in "'\"":
        return "boolean"
    if exact_number(text.removesuffix("%")) is not None:
        return "number"
    if text.startswith(("'", '"', "['", "{'", '["', '{"')):
        return "literal"
    if "\\boxed" in text:
        return "math"
    if len(text) > 400 or first_word(text):
        return "words"
    return "math" if _SURELY_MATH.search(text) else "symbols"
