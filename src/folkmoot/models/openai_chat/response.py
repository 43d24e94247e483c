"""Gather one reply from a chat completion, whole or streamed."""

import json
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec

from folkmoot.core import ModelError, Token
from folkmoot.core.text import all_well_formed
from folkmoot.models.delays import note_thinking
from folkmoot.models.openai_chat.errors import ProviderError

if TYPE_CHECKING:
    from aiohttp import ClientResponse

MAX_REPLY_BYTES = 64 * 2**20

_FAILED = ("error", "aborted", "abort", "insufficient_system_resource")


def _decode(data: bytearray) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:  # a model can stop in the middle of a character, which the fast parser refuses
        return all_well_formed(json.loads(data.decode(errors="replace")))


class Reply:
    """The parts of a reply so far. A whole completion is taken as a stream of one event."""

    def __init__(self, on_text: Callable[[str], None] | None) -> None:
        self._on_text = on_text
        self._done = False
        self.pieces: list[str] = []
        self.tokens: list[Token] = []
        self.tool_calls: dict[Any, dict[str, Any]] = {}
        self.usage: dict[str, Any] = {}
        self.finish: str | None = None
        self.refusal = ""
        self.seconds: float | None = None  # that the server took
        self.heard_at = 0.0  # when bytes last came, on the monotonic clock

    async def read(self, response: "ClientResponse") -> None:
        """Read a response to its end. Raise ProviderError or ModelError unless it is a finished reply."""
        streamed = response.status == 200 and "event-stream" in response.headers.get("Content-Type", "")
        body, size = bytearray(), 0
        while chunk := await response.content.readany():
            self.heard_at = time.monotonic()
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise ModelError(f"The reply is over the limit of {MAX_REPLY_BYTES >> 20} MB.", "refused", billed=True)
            body += chunk
            if streamed and b"\n" in chunk:
                lines, _, body = body.rpartition(b"\n")
                self._take_lines(lines)
        if response.status != 200:
            raise ProviderError.from_body(response.status, bytes(body), response.headers)
        if streamed or body.startswith(b"data:"):
            self._take_lines(body)
            if not (self.finish or self._done):
                raise ModelError("The stream ended before the reply did.", "transient", billed=True)
        else:
            self._take(body)
        if self.finish == "content_filter" or (self.refusal and not self.pieces):
            raise ModelError(self.refusal or "The provider's content filter stopped the reply.", "refused", billed=True)
        if self.finish in _FAILED:
            raise ModelError(f"The provider gave up on the reply ({self.finish}).", "transient", billed=True)

    @property
    def cut_off(self) -> bool:
        return self.finish in ("length", "model_length", "max_tokens")

    def fills(self, cap: int) -> bool:
        """Some servers say "stop" of a reply that ran into its cap. One that is longer was not held to it."""
        return _count(self.usage, "completion_tokens") == cap

    def counts(self, reasoning_apart: bool) -> tuple[int | None, int | None, int]:
        """Return the input, output and cached tokens."""
        usage = self.usage
        sent, written = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
        if not sent and not written:  # some servers fill in zeros for what they did not count
            return None, None, 0
        total = _count(usage, "total_tokens")
        if written is not None and sent is not None and total is not None and total > sent + written:
            written = total - sent  # the surplus is reasoning that was counted apart
        elif written is not None and reasoning_apart and total is None:
            written += _count(usage.get("completion_tokens_details"), "reasoning_tokens") or 0
        cached = _count(usage.get("prompt_tokens_details"), "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
        return sent, written, min(cached or 0, sent or 0)

    @property
    def cost(self) -> float | None:
        cost = self.usage.get("cost")
        return float(cost) if type(cost) in (int, float) and cost is not None and 0 <= cost < math.inf else None

    def _take_lines(self, lines: bytearray) -> None:
        for line in lines.splitlines():
            field, _, data = line.partition(b":")
            data = data.strip()
            if field == b"error":
                raise ProviderError.from_body(200, bytes(data), {})
            if data == b"[DONE]":
                self._done = True
            elif field == b"data" and data:
                self._take(data)

    def _take(self, data: bytearray) -> None:
        try:
            text = self._take_event(_decode(data))
        except (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError):
            reason = "The reply is not a chat completion. Check that the URL is the server's API, such as …/v1."
            raise ModelError(reason, "transient", billed=True) from None
        if text:
            self.pieces.append(text)
            if self._on_text:
                self._on_text(text)

    def _take_event(self, event: Any) -> str:
        if isinstance(event, list):
            raise ProviderError(200, event, {})
        groq = event.get("x_groq") or {}
        self.usage.update(event.get("usage") or groq.get("usage") or {})
        choice = event["choices"][0] if event.get("choices") else {}
        for part in (event, choice, groq):
            if part.get("error") or (part is event and not choice and event.get("message")):
                error = part if part is event else part["error"]
                raise ProviderError(200, error, {}, billed=bool(self.pieces or self.usage or choice))
        self.finish = choice.get("finish_reason") or self.finish
        message = choice.get("delta") or choice.get("message") or {}
        self.refusal += message.get("refusal") or ""
        if message.get("reasoning_content") or message.get("reasoning"):
            note_thinking()
        if logprobs := choice.get("logprobs"):
            self.tokens += msgspec.convert(_tokens(logprobs), list[Token])
        for call in message.get("tool_calls") or ():
            self._take_tool_call(call)
        content = message.get("content") or ""
        if isinstance(content, str):
            return content
        return "".join(part["text"] for part in content if part.get("type", "text") == "text")

    def _take_tool_call(self, piece: dict[str, Any]) -> None:
        calls, function = self.tool_calls, piece.get("function") or {}
        place = piece.get("index", piece.get("id") or len(calls))
        call = calls.setdefault(place, {"id": "", "type": "function", "function": {"name": "", "arguments": ""}})
        call["id"] = str(piece.get("id") or call["id"])
        if isinstance(signature := piece.get("extra_content"), dict):
            call["extra_content"] = signature
        arguments = function.get("arguments")
        if arguments is not None and not isinstance(arguments, str):
            arguments = msgspec.json.encode(arguments).decode()
        call["function"]["name"] = str(function.get("name") or call["function"]["name"])
        call["function"]["arguments"] += arguments or ""


def _count(usage: Any, name: str) -> int | None:
    value = usage.get(name) if isinstance(usage, dict) else None
    return int(value) if isinstance(value, int | float) and 0 <= value < 1e12 else None


def _tokens(logprobs: Any) -> list[tuple[Any, float, dict[Any, float]]]:
    if not isinstance(logprobs, dict):
        return []
    if "token_logprobs" in logprobs:  # Together keeps parallel lists
        texts = logprobs["tokens"]
        rivals = logprobs.get("top_logprobs") or [None] * len(texts)
        rows = zip(texts, logprobs["token_logprobs"], rivals, strict=False)
        return [
            (text, _logprob(own), {rival: _logprob(p) for rival, p in (top or {}).items()}) for text, own, top in rows
        ]
    return [
        (
            entry["token"],
            _logprob(entry["logprob"]),
            {rival["token"]: _logprob(rival["logprob"]) for rival in entry.get("top_logprobs") or ()},
        )
        for entry in logprobs.get("content") or ()
    ]


def _logprob(value: float | None) -> float:
    """JSON has no minus infinity, so servers write null."""
    return float(value) if value is not None and math.isfinite(value) else -9999.0
