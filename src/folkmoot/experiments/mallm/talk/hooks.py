"""What only the user can supply: background text for a question, and embeddings."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import TypeAlias

from folkmoot.core import Catalog, Question
from folkmoot.engine import tagged
from folkmoot.parts import maybe_await

BACKGROUNDS = Catalog["Background"]("background function", "backgrounds", takes=("question",), awaited=True)
EMBEDDERS = Catalog["Embed"]("embedding function", "embedders", takes=("texts",), awaited=True)
NO_BACKGROUND = "it needs text from `background`"

Vectors: TypeAlias = Sequence[Sequence[float]]
Background: TypeAlias = Callable[[Question], str | Awaitable[str]]
Embed: TypeAlias = Callable[[list[str]], Vectors | Awaitable[Vectors]]


@dataclass
class Hooks:
    question: Question
    background: Background | None
    embed: Embed | None
    _text: str | None = None

    async def background_text(self) -> str:
        """Return the background as a prompt shows it, or nothing. It is fetched once."""
        if self._text is None:
            found = await maybe_await(self.background(self.question)) if self.background else ""
            self._text = tagged("background", found) if found else ""
        return self._text

    async def similarity(self, texts: list[str]) -> float | None:
        """Return the mean cosine similarity of all pairs."""
        if self.embed is None or len(texts) < 2:
            return None
        vectors: Vectors = await maybe_await(self.embed(texts))
        return fmean(_cosine(a, b) for a, b in combinations(vectors, 2))


def _cosine(a: Sequence[float], b: Sequence[float]) -> float:
    lengths = math.hypot(*a) * math.hypot(*b)
    return math.fsum(x * y for x, y in zip(a, b, strict=True)) / lengths if lengths else 0.0
