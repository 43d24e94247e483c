"""Drop the part of a one-sentence answer that only says the question again, so that wordings of one fact agree."""

import re
from contextlib import suppress

from folkmoot.answers.numbers import stated_number
from folkmoot.answers.patterns import pattern
from folkmoot.answers.phrases import WINDOW, Unclear, sentences

_LONGEST = 200
_ASKS_FOR_A_THING = pattern(r"(?:^|, )(?:\w+ )?(?:what|which|who|where|when)\b", re.IGNORECASE)
_ASKS_FOR_A_COUNT = pattern(r"\bhow many\b", re.IGNORECASE)
_COPULA = pattern(r" (?:is|are|was|were) ")
_WORD = pattern(r"\d[\d,]*(?:\.\d+)?|[^\W\d]+|[^\w\s.,'’]")
_FILLER = frozenset(
    ("the", "a", "an", "of", "in", "s", "is", "are", "was", "were", "has", "have", "had", "there", "number", "total")
)
_HEDGE = pattern(r"(?:not|no|never|either|neither|un\w+|probably|perhaps)\b")


def without_echo(question: str, answer: str) -> str:
    """Make "The capital of Peru is Lima." into "Lima", and "Eight sheep are left." into "8". English only."""
    if len(answer) > _LONGEST or " " not in answer or len(question) > WINDOW or len(sentences(answer)) != 1:
        return answer
    asking = [sentence for sentence in sentences(question) if sentence.endswith("?")]
    if len(asking) != 1:
        return answer
    sentence = answer.removesuffix(".")
    if _ASKS_FOR_A_COUNT.search(asking[0]):
        # With two things to count, "8 apples" and "8 pears" would both come to 8.
        return answer if re.search(r"\b(?:and|or)\b", asking[0]) else _count(question, sentence) or answer
    return (_ASKS_FOR_A_THING.search(asking[0]) and _new_side(asking[0], sentence)) or answer


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.casefold()) if word not in _FILLER]


def _count(question: str, sentence: str) -> str | None:
    known = set(_words(question))
    with suppress(Unclear):
        numbers = [word for word in _words(sentence) if stated_number(word)]
        if len(numbers) == 1 and set(_words(sentence)) - set(numbers) <= known - {"not", "no", "more", "less", "-"}:
            return stated_number(numbers[0])
    return None


def _new_side(question: str, sentence: str) -> str | None:
    """Return the side of "X is Y" that the question does not hold already."""
    sides, known = _COPULA.split(sentence), set(_words(question))
    if len(sides) != 2 or _HEDGE.match(sides[1]):
        return None
    old = [bool(words) and words <= known for words in (set(_words(side)) for side in sides)]
    new = sides[old[0]]
    return new if old[0] != old[1] and _words(new) and new.casefold() not in ("it", "this", "that", "they") else None
