"""Several local models that write one reply together, a token at a time."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from random import Random
from typing import Protocol, runtime_checkable

from msgspec.structs import replace

from folkmoot.core import Completion, InputError, Message, Model, ModelError, Price, Request
from folkmoot.models.local import ending
from folkmoot.models.local.waiting import Line
from folkmoot.models.placeholder import Placeholder

Combine = Callable[[Sequence[dict[int, float]]], dict[int, float]]
"""From each model's probabilities for the next token to the blend's."""

_LIKELIEST = 100  # tokens asked of each model at every step
# An engine keeps one prefix, so replies that took turns by the token would each read their prompt again and again.
_one_reply_at_a_time = Line()


@runtime_checkable
class TokenModel(Protocol):
    """A model that can be driven a token at a time."""

    async def vocabulary(self) -> str: ...
    async def render(self, messages: Sequence[Message]) -> list[int]: ...
    async def next_tokens(self, ids: Sequence[int], top: int = ...) -> dict[int, float]: ...
    async def end_tokens(self) -> frozenset[int]: ...
    async def decode(self, ids: Sequence[int]) -> str: ...


class Blend(Model):
    """It picks the likeliest token unless a request gives a temperature."""

    def __init__(self, models: Sequence[Model], combine: Combine) -> None:
        # A forecast builds a blend too, so a dry run refuses these.
        for model in models:
            if not isinstance(model, TokenModel | Placeholder):
                raise _not_local(model)
        self.name = "+".join(model.name for model in models)
        self.price = Price(0, 0)
        self._models, self._combine = models, combine

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Completion:
        models = await self._alike()

        async def write(request: Request, on_text: Callable[[str], None]) -> Completion:
            return await self._write(models, request, on_text)

        async with _one_reply_at_a_time.turn():
            began = time.perf_counter()
            reply = await ending.answer(write, request, on_text or (lambda _: None), thinks=False, small=True)
        return replace(reply, seconds=round(time.perf_counter() - began, 4))

    async def _alike(self) -> list[TokenModel]:
        models: list[TokenModel] = []
        for model in self._models:
            if not isinstance(model, TokenModel):
                raise _not_local(model)
            if models and await model.vocabulary() != await models[0].vocabulary():
                pair = f"{self._models[0].name} and {model.name}"
                raise InputError(f"{pair} have different vocabularies. Blend models of one family, or use pool.")
            models.append(model)
        return models

    async def _write(self, models: list[TokenModel], request: Request, on_text: Callable[[str], None]) -> Completion:
        prompts = [await model.render(request.messages) for model in models]
        window = min(model.context_tokens or math.inf for model in self._models)
        if max(map(len, prompts)) + request.max_tokens > window:
            raise ModelError(
                f"The prompt leaves {self.name} too little room. Shorten it, or lower max_tokens.", "overflow"
            )
        ends = frozenset().union(*[await model.end_tokens() for model in models])
        stops, dice = _stops(request), Random(request.seed)
        written: list[int] = []
        text, finished = "", False
        while not finished and len(written) < request.max_tokens:
            steps = (
                model.next_tokens([*ids, *written], _LIKELIEST) for model, ids in zip(models, prompts, strict=True)
            )
            odds = [
                {token: math.exp(logprob) for token, logprob in step.items()} for step in await asyncio.gather(*steps)
            ]
            written.append(_pick(self._combine(odds), request.params.get("temperature") or 0, dice))
            if written[-1] in ends:
                finished = True
                break
            # Half a character decodes as a replacement mark, which the next token mends.
            whole = (await models[0].decode(written)).rstrip("\ufffd")
            if _is_value(request):  # it may begin on the line after its marker
                whole = whole.lstrip()
            cut = min((whole.index(stop) for stop in stops if stop in whole), default=None)
            on_text(whole[len(text) : cut])
            text, finished = whole[:cut], cut is not None
        return Completion(text, sum(map(len, prompts)), len(written), 0.0, cut_off=not finished)


def _not_local(model: Model) -> InputError:
    return InputError(f"{model.name} does not run here, so blend cannot drive it. Name local/ models, or use pool.")


def _stops(request: Request) -> list[str]:
    given = request.params.get("stop") or []
    return [*([given] if isinstance(given, str) else given), *(["\n"] if _is_value(request) else [])]


def _is_value(request: Request) -> bool:
    """No grammar can hold several engines at once, but a value that would have one is a single line."""
    return bool("grammar" in request.params and request.ending and request.ending.grammar)


def _pick(odds: dict[int, float], temperature: float, dice: Random) -> int:
    best = max(odds, key=odds.__getitem__)
    if not temperature:
        return best
    return dice.choices(list(odds), [(p / odds[best]) ** (1 / temperature) for p in odds.values()])[0]
