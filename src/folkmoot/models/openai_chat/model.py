"""A model behind any server that speaks the OpenAI chat wire format."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from folkmoot.core import Completion, Model, ModelError, Price, Request, ToolCall, prompt_text
from folkmoot.core.text import strip_thinking
from folkmoot.models.delays import held_back
from folkmoot.models.keys import ScrubbedStream, scrub
from folkmoot.models.network import current_connections
from folkmoot.models.openai_chat.errors import ProviderError, connection_fault
from folkmoot.models.openai_chat.request import Dialect
from folkmoot.models.openai_chat.response import Reply
from folkmoot.models.prices import Tariff, list_prices
from folkmoot.models.providers import ANY_SERVER, Provider
from folkmoot.models.rate_limit import Limiter, Ticket

LOADING_SECONDS = 600
_UNBOUNDED_REASONING = 128_000  # tokens; xAI's caps bound only the visible reply, and this is its default
_MOST_RESENDS = 16
_LONGEST_MESSAGE = 500
_WINDOW_FIELDS = ("max_model_len", "n_ctx", "context_window", "context_length", "max_context_length")

_log = logging.getLogger("folkmoot")


class OpenAIChatModel(Model):
    """`OpenAIChatModel("qwen3", "http://127.0.0.1:8080/v1", key)` is all that a plain server needs."""

    def __init__(
        self,
        model: str,
        url: str,
        key: str | None = None,
        *,
        provider: Provider = ANY_SERVER,
        name: str | None = None,
        identity: str | None = None,
        price: Price | None = None,
        concurrency: int | None = None,
        deadline: float | None = None,
    ) -> None:
        self.model, self.url, self.provider = model, url.rstrip("/"), provider
        self.name = name or model
        self.parallel = self.concurrency = concurrency or provider.concurrency
        self.deadline = deadline or provider.deadline
        self._identity = identity or f"{model}@{self.url}"
        self._key = key
        self._headers = {"Content-Type": "application/json", "User-Agent": "folkmoot", **provider.headers}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._dialect = Dialect(provider, model)
        self._loading_since: float | None = None
        self.replicas: Sequence[OpenAIChatModel] = ()  # that can answer while this one loads

        listed = list_prices(provider.price_list, model) if provider.price_list and price is None else None
        self._listed = listed is not None
        self.price = listed.price(0) if listed else price
        self.context_tokens = listed.context_tokens if listed else None
        # A key may open a gateway that charges, even on this machine. A price of nothing says that it does not.
        self.paid = provider.hosted or (bool(key) if price is None else price.input + price.output > 0)
        is_unbounded = (provider.reasoning_apart or "grok" in model.lower()) and "non-reasoning" not in model
        self._beyond_cap = _UNBOUNDED_REASONING if is_unbounded else 0

    def __repr__(self) -> str:
        return f"OpenAIChatModel({self.model!r}, {self.url!r})"

    async def identify(self) -> str:
        return self._identity

    def worst_cost(self, request: Request) -> float | None:
        output = request.max_tokens + self._beyond_cap
        if not self._listed:
            return self.price.of(request.most_input_tokens, output) if self.price else None
        tariff = self._tariff(request)
        return tariff.worst_cost(request.most_input_tokens, output) if tariff else None

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Completion:
        stream = ScrubbedStream(on_text, self._key) if on_text and self._key else None
        cap, resends = self._dialect.cap(request), 0
        try:
            while True:
                body, dropped = self._dialect.body(request, cap, on_text is not None)
                reply = Reply(stream.write if stream else on_text)
                try:
                    await self._post(body, reply)
                    break
                except ProviderError as refusal:
                    if refusal.loading:
                        await self._wait_for_loading()
                        continue
                    lower = None if refusal.billed else self._dialect.adapt(refusal, body)
                    self.context_tokens = self._dialect.window or self.context_tokens
                    if lower is None or resends == _MOST_RESENDS:
                        raise self._explain(refusal) from None
                    cap, resends = lower, resends + 1
            self._loading_since = None
            if stream:
                stream.close()
            sent = request if cap == request.max_tokens else msgspec.structs.replace(request, max_tokens=cap)
            return self._completion(sent, reply, dropped)
        except ModelError as error:
            failure = self._scrubbed(error)
        raise failure  # out here, so that no chained exception keeps the key

    async def ask_context_tokens(self) -> int | None:
        with suppress(ModelError):
            listing = await self.listing(5)
            # A server with one model answers to any name.
            row = next(iter(listing.values())) if len(listing) == 1 else listing.get(self.model, {})
            facts = row | row["meta"] if isinstance(row.get("meta"), dict) else row
            self.context_tokens = next((facts[f] for f in _WINDOW_FIELDS if isinstance(facts.get(f), int)), None)
        return self.context_tokens

    async def listing(self, seconds: float) -> dict[str, dict[str, Any]]:
        """Return what the server says of each model that it offers. This spends nothing."""
        import aiohttp

        pool, headers = current_connections(), dict(self._headers)
        if self.provider.name == "anthropic" and self._key:  # only its chat route is OpenAI-compatible
            headers["x-api-key"] = headers.pop("Authorization").removeprefix("Bearer ")
        try:
            async with (
                asyncio.timeout(seconds),
                pool.session.get(f"{self.url}/models", headers=headers, **pool.route(self.url)) as response,
            ):
                body = await response.read()
            if response.status == 200:
                listing = msgspec.json.decode(body)
                rows = listing if isinstance(listing, list) else listing["data"] or []
                return {scrub(row["id"], self._key).removeprefix("models/"): row for row in rows}
            failure = self._explain(ProviderError.from_body(response.status, body, response.headers))
        except (aiohttp.ClientError, OSError) as error:
            failure = connection_fault(error, self.url, seconds)
        except (ValueError, TypeError, LookupError, AttributeError):
            failure = ModelError(f"{self.url}/models is not a list of models. Check the URL.", "refused")
        raise self._scrubbed(failure)

    async def _post(self, body: dict[str, Any], reply: Reply) -> None:
        import aiohttp

        pool = current_connections()
        session, route, limiter = pool.session, pool.route(self.url), pool.limiter(self.url, self.concurrency)
        headers = self._headers
        if "stream" in body and not self.provider.hosted:  # llama.cpp drops the connection afterwards, unannounced
            headers = {**headers, "Connection": "close"}
        tokens = len(prompt_text(body["messages"])) // 4
        ticket = await limiter.enter((self.model, self._key), tokens, own_limits=self.provider.hosted)
        began, url = time.perf_counter(), f"{self.url}/chat/completions"
        try:
            async with (
                self._time_limit(limiter, ticket),
                # Encoded only now, as a long prompt would otherwise be held twice by every call that waits.
                session.post(url, data=msgspec.json.encode(body), headers=headers, **route) as response,
            ):
                ticket.lane.heard(ticket, response.headers)
                await reply.read(response)
            limiter.answered(ticket)
        except ProviderError as refusal:
            if refusal.too_fast and not refusal.loading:
                ticket.lane.refused(ticket, self._scrubbed(self._explain(refusal)))
            raise
        except (aiohttp.ClientError, OSError) as error:
            raise connection_fault(error, self.url, self.deadline) from None
        finally:
            limiter.leave(ticket)
        reply.seconds = round(time.perf_counter() - began, 4)

    def _time_limit(self, limiter: Limiter, ticket: Ticket) -> "_MovingLimit":
        return _MovingLimit(self.deadline, lambda: self._counted_from(limiter, ticket))

    def _counted_from(self, limiter: Limiter, ticket: Ticket) -> float:
        """A server of one's own may queue calls, so there the time-out counts from when the queue last moved."""
        return ticket.time if self.provider.hosted else limiter.moved_up_at(ticket)

    async def _wait_for_loading(self) -> None:
        if self._loading_since is None:
            self._loading_since = time.monotonic()
            _log.info("Waiting for %s to load %s.", self.url, self.model)
        if any(replica._loading_since is None for replica in self.replicas):
            raise ModelError(f"{self.url} is still loading.", "transient")
        waited = time.monotonic() - self._loading_since
        if waited > LOADING_SECONDS:
            raise ModelError(f"{self.url} is still loading after {LOADING_SECONDS} s. Check its log.", "fatal")
        with held_back("waiting for its server to load it"):
            await asyncio.sleep(min(0.05 + waited / 10, 2))

    def _completion(self, request: Request, reply: Reply, dropped: list[str]) -> Completion:
        said = "".join(reply.pieces)
        text = scrub(said, self._key)
        sent, written, cached = reply.counts(self.provider.reasoning_apart)
        cost = self._cost(request, sent, written, cached) if reply.cost is None else reply.cost
        cut_off = reply.cut_off or reply.fills(request.max_tokens)
        if not (strip_thinking(text).strip() or reply.tool_calls or cut_off):
            raise ModelError("The reply was empty.", "transient", billed=True, cost_usd=cost)
        notes = [f"{self.name} refused the request field {field!r}, so it was left out." for field in dropped]
        if sent and _was_cut(prompt_text(request.messages), sent, self.provider.cuts_prompts):
            cut = f"{self.name} read only {sent} tokens of a longer prompt. Raise the server's context length"
            if self.provider.cuts_prompts:
                variable = " (OLLAMA_CONTEXT_LENGTH)" if self.provider.name == "ollama" else ""
                raise ModelError(f"{cut}{variable}.", "overflow", billed=True, cost_usd=cost)
            notes.append(f"{cut}.")
        calls: tuple[ToolCall, ...] = ()
        if reply.tool_calls:
            written_calls = scrub(msgspec.json.encode(list(reply.tool_calls.values())).decode(), self._key)
            calls = msgspec.json.decode(written_calls, type=tuple[ToolCall, ...])
        tokens = tuple(reply.tokens) if text == said else ()
        return Completion(text, sent, written, cost, cut_off, tokens, calls, tuple(notes), reply.seconds)

    def _cost(self, request: Request, sent: int | None, written: int | None, cached: int) -> float | None:
        price = self.price
        if price is not None and price.input == price.output == 0:
            return 0.0
        if sent is None or written is None:
            return None
        if self._listed:
            tariff = self._tariff(request)
            price = tariff.price(sent) if tariff else None
        return price.of(sent, written, cached) if price else None

    def _tariff(self, request: Request) -> Tariff | None:
        return list_prices(self.provider.price_list or "", self.model, str(request.params.get("service_tier", "")))

    def _explain(self, refusal: ProviderError) -> ModelError:
        reason = f"HTTP {refusal.status}: {refusal.reason or 'no reason given'}"
        if refusal.status == 401 and not self._key:
            cure = f"name one with --key-env {self.name}=VARIABLE (`key_env` in Python)"
            reason = f"{reason.rstrip('.')}. No key was sent; {cure}."
        elif refusal.status in (404, 405) and "model" not in refusal.text:
            reason = f"{reason.rstrip('.')}. Check that {self.url} is the server's API, which usually ends in /v1."
        billed = refusal.billed or (self.paid and refusal.gateway_gave_up)
        return ModelError(reason, refusal.fault, retry_after=refusal.retry_after, billed=billed)

    def _scrubbed(self, error: ModelError) -> ModelError:
        reason = scrub(str(error), self._key)[:_LONGEST_MESSAGE]
        line = "".join(character if character.isprintable() else " " for character in reason)
        return ModelError(
            line, error.fault, retry_after=error.retry_after, billed=error.billed, cost_usd=error.cost_usd
        )


class _MovingLimit:
    """A time-out whose start may move on. A closure would name itself, and keep each call alive until a collection."""

    def __init__(self, seconds: float, counted_from: Callable[[], float]) -> None:
        self._seconds, self._counted_from, self._timeout = seconds, counted_from, asyncio.timeout(None)

    def __aenter__(self) -> Awaitable[object]:
        self._timer = asyncio.get_running_loop().call_later(self._seconds, self._check)
        return self._timeout.__aenter__()

    def __aexit__(self, *raised: Any) -> Awaitable[bool | None]:
        self._timer.cancel()
        return self._timeout.__aexit__(*raised)

    def _check(self) -> None:
        loop, due = asyncio.get_running_loop(), self._counted_from() + self._seconds
        if due > loop.time():
            self._timer = loop.call_at(due, self._check)
        else:
            self._timeout.reschedule(due)


def _was_cut(prompt: str, counted: int, known_to_cut: bool) -> bool:
    """Say whether a server counted too few tokens to have read all of this prompt."""
    if len(prompt) < max(4.2 * counted, 2000):
        return False
    # A cut prompt fills the window or half of it, and windows come in powers of two.
    if known_to_cut and any(abs(counted - 2**power) <= 4 for power in range(11, 19)):
        return True
    # A word takes at least one token. They are not listed, as a long prompt has millions.
    return any(islice(re.finditer(r"\w{1,12}", prompt), int(counted / 0.8), None))
