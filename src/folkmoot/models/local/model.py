"""A model that runs on this machine."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from folkmoot.core import DEFAULT_MAX_TOKENS, Completion, Message, Model, ModelError, Price, Request
from folkmoot.core.messages import alternating
from folkmoot.models.local import ending, resources
from folkmoot.models.local.client import Client
from folkmoot.models.local.host import host_for
from folkmoot.models.local.waiting import Once
from folkmoot.models.local.weights import Weights, fetch, locate

DEFAULT_MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"

# Warm enough for seats to differ; a small model's unlikely tokens are mostly mistakes.
_SAMPLING = {"temperature": 0.6, "min_p": 0.1}
_SMALL_CAP, _LARGE_CAP = 384, 2048
_CONTEXT = 8192
_SEEDS = 2**32 - 1  # the last 32-bit value asks llama.cpp for a random seed


class LocalModel(Model):
    """`local/SOURCE`: a Hugging Face repository, a GGUF file, or a folder of either kind of weights.

    `max_tokens` and `context_tokens` depend on the weights, so they are final once `identify` has returned.
    """

    def __init__(self, source: str, *, most_threads: int | None = None, context_tokens: int | None = None) -> None:
        self.name = f"local/{source}"
        self.price = Price(0, 0)
        self.parallel = 2  # it has one slot, and more questions under way would only evict cached prefixes
        self.max_tokens = _SMALL_CAP
        self.context_tokens = _CONTEXT
        self._place = locate(source)
        self._threads = min(resources.threads(), most_threads) if most_threads else resources.threads()
        self._chosen_context = context_tokens or resources.chosen_context()
        self._weights: Weights | None = None

    def __repr__(self) -> str:
        return f"LocalModel({self.name.removeprefix('local/')!r})"

    async def identify(self) -> str:
        return f"local/{(await self._fetch()).digest}"

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Completion:
        if any(message.attachments for message in request.messages):
            raise ModelError(f"{self.name} reads only text. Name a hosted model or a server for images.", "refused")
        request = replace(request, params={**_SAMPLING, "seed": request.seed % _SEEDS, **request.params})
        weights = await self._fetch()
        async with self._turn() as client:
            began = time.perf_counter()
            completion = await ending.answer(
                client.ask, request, on_text or (lambda _: None), thinks=weights.thinks, small=weights.small
            )
        return replace(completion, seconds=round(time.perf_counter() - began, 4))

    async def vocabulary(self) -> str:
        """Return a hash of the token list. Token ids mean the same to models whose hashes are equal."""
        return (await self._fetch()).vocabulary

    async def render(self, messages: Sequence[Message]) -> list[int]:
        """Return the token ids of a conversation, up to where the reply begins."""
        rendered = await self.post("/apply-template", {"messages": alternating(messages)})
        return list((await self.post("/tokenize", {"content": rendered["prompt"], "add_special": True}))["tokens"])

    async def next_tokens(self, ids: Sequence[int], top: int = 40) -> dict[int, float]:
        """Return the log-probabilities of the `top` likeliest tokens after `ids`. A prefix is read only once."""
        # The server reports nothing when it samples half a character. The bias comes after what it reports.
        body = {"prompt": list(ids), "n_predict": 1, "n_probs": top, "temperature": 0, "logit_bias": [["a", 1000]]}
        step = await self.post("/completion", body)
        return {rival["id"]: rival["logprob"] for rival in step["completion_probabilities"][0]["top_logprobs"]}

    async def end_tokens(self) -> frozenset[int]:
        """Return the ids that end a reply."""
        # Told to ignore them, the server lists the tokens that it bans.
        step = await self.post("/completion", {"prompt": "a", "n_predict": 1, "ignore_eos": True})
        return frozenset(banned["token"] for banned in step["generation_settings"]["logit_bias"])

    async def decode(self, ids: Sequence[int]) -> str:
        return str((await self.post("/detokenize", {"tokens": list(ids)}))["content"])

    async def post(self, route: str, body: dict[str, Any]) -> Any:
        """Call one of llama.cpp's own routes."""
        async with self._turn() as client:
            return await client.post(route, **body)

    async def _fetch(self) -> Weights:
        if self._weights is None:
            weights = await _fetching(self._place).result()
            cap = DEFAULT_MAX_TOKENS if weights.thinks else _SMALL_CAP if weights.small else _LARGE_CAP
            wanted = self._chosen_context or (_CONTEXT + cap if weights.thinks else _CONTEXT)
            self.context_tokens = min(wanted, weights.trained_context)
            self.max_tokens = min(cap, self.context_tokens // 2)
            self._weights = weights
        return self._weights

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[Client]:
        weights = await self._fetch()
        async with host_for(weights, self.context_tokens or _CONTEXT, self._threads).turn(self.name) as client:
            yield client


@cache
def _fetching(place: Path | tuple[str, str]) -> Once[Weights]:
    """Seats that ask at once share one fetch. A later one looks again, since a file may have changed."""
    return Once(partial(fetch, place), stale=lambda _: True)
