"""An OpenAI-compatible server on loopback, with delays, limits and faults on demand."""

import asyncio
import math
import random
import socket
import ssl
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self

from aiohttp import web
from msgspec import json

from folkmoot.core import prompt_text, unknown
from folkmoot.testing.answers import answer
from folkmoot.testing.completions import completion, events
from folkmoot.testing.faults import ERRORS, FAULTS, error_body

Script = Callable[[str, dict[str, Any]], str | dict[str, Any] | web.Response | None]

_COUNTERS = ("calls", "answered", "refusals", "faults", "prompt_tokens", "completion_tokens", "peak_concurrency")


class Received(NamedTuple):
    """A chat request as it arrived."""

    body: dict[str, Any]
    headers: Mapping[str, str]


class StandIn:
    """A server that runs on a thread of its own inside `with`. Its settings may be changed while it runs.

    agree: the share of questions on which all models agree at once.
    delay: seconds before each reply; or seconds by model name, with "*" for the rest.
    rate, burst: calls a second that are let in, and how many at once (a second's worth unless given).
    key: the key that callers must send.
    loading: seconds after the start during which it says that the model is loading.
    faults: the share of calls that meet each of FAULTS, drawn from `seed`.
    queue: faults for the next calls, in turn; None lets a call through.
    reply: a function of the model's name and the request body. It returns the text, an assistant message,
        a whole aiohttp response, or None for the usual reply.
    record: whether to keep every request in `requests`.
    """

    def __init__(
        self,
        *,
        agree: float = 0.7,
        delay: float | Mapping[str, float] = 0,
        rate: float | None = None,
        burst: float | None = None,
        key: str | None = None,
        loading: float = 0,
        faults: Mapping[str, float] | None = None,
        queue: Iterable[str | None] = (),
        seed: int = 0,
        reply: Script | None = None,
        record: bool = True,
        port: int = 0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.agree, self.delay, self.rate, self.burst, self.key, self.loading = agree, delay, rate, burst, key, loading
        self.faults, self.queue, self.reply = dict(faults or {}), deque(queue), reply
        for fault in (*self.faults, *self.queue):
            if fault is not None and fault not in FAULTS:
                raise unknown("fault", fault, FAULTS)
        self.requests: list[Received] = []
        self._record, self._port, self._tls = record, port, tls
        self._dice = random.Random(seed)
        self._counts: Counter[str] = Counter()
        self._distinct: set[int] = set()
        self._active = 0
        self._allowance, self._allowed_at = math.inf, 0.0

    def __enter__(self) -> Self:
        listener = socket.create_server(("127.0.0.1", self._port))
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}/v1"
        self._started = time.monotonic()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="folkmoot-standin", daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(listener), self._loop).result()
        return self

    def __exit__(self, *exception: object) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def spec(self, name: str) -> str:
        return f"{name}@{self.url}"

    @property
    def stats(self) -> dict[str, int]:
        """The counters. `refusals` are calls over the rate; `distinct` counts different request bodies."""
        return {**{name: self._counts[name] for name in _COUNTERS}, "distinct": len(self._distinct)}

    def reset(self) -> None:
        """Zero the counters and forget the requests."""
        self._counts.clear()
        self._distinct.clear()
        self.requests.clear()

    async def _start(self, listener: socket.socket) -> None:
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=4096, ssl_context=self._tls).start()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path in ("/stats", "/v1/stats"):
            response = _json(self.stats)
            if request.query.get("reset"):
                self.reset()
            return response
        if request.path == "/v1/models":
            return self._turn_away(request) or _json({"object": "list", "data": [{"id": "standin", "object": "model"}]})
        if request.path != "/v1/chat/completions":
            return _error(404, "not_found", "No such route.")
        data = await request.content.read()
        try:
            body = json.decode(data)
            model, prompt = str(body["model"]), prompt_text(body["messages"])
        except (ValueError, TypeError, LookupError, AttributeError):
            return _error(400, "invalid_request_error", "This is not a chat request.")
        self._counts["calls"] += 1
        self._distinct.add(hash(data))
        if self._record:
            self.requests.append(Received(body, request.headers))
        if (refusal := self._turn_away(request) or self._limit_rate()) is not None:
            return refusal
        self._active += 1
        self._counts["peak_concurrency"] = max(self._counts["peak_concurrency"], self._active)
        try:
            return await self._chat(request, model, body, prompt)
        finally:
            self._active -= 1

    async def _chat(
        self, request: web.BaseRequest, model: str, body: dict[str, Any], prompt: str
    ) -> web.StreamResponse:
        fault = self._next_fault()
        if fault in ERRORS:
            return _error(*ERRORS[fault])
        if delay := self.delay.get(model, self.delay.get("*", 0)) if isinstance(self.delay, Mapping) else self.delay:
            await asyncio.sleep(delay)
        said = self.reply(model, body) if self.reply else None
        if isinstance(said, web.Response):
            return said
        if said is None:
            turns = [prompt_text([message]) for message in body["messages"] if message.get("role") != "system"]
            said = answer(model, turns or [""], self.agree)
        whole = completion(body, None if fault == "null" else said, prompt)
        self._counts["prompt_tokens"] += whole["usage"]["prompt_tokens"]
        self._counts["completion_tokens"] += whole["usage"]["completion_tokens"]
        self._counts["answered"] += fault is None
        kind = "text/event-stream" if body.get("stream") else "application/json"
        data = b"".join(events(body, whole)) if body.get("stream") else json.encode(whole)
        if fault in ("reset", "stall", "cut"):
            return await _break_off(request, fault, kind, data)
        return web.Response(body=data, content_type=kind)

    def _turn_away(self, request: web.BaseRequest) -> web.Response | None:
        if self.key and request.headers.get("Authorization") != f"Bearer {self.key}":
            # Real servers echo the key too, and a client must cope with that.
            return _error(401, "invalid_api_key", f"Incorrect API key: {request.headers.get('Authorization', 'none')}")
        if self.loading and time.monotonic() - self._started < self.loading:
            return _error(503, "unavailable_error", "Loading model")
        return None

    def _limit_rate(self) -> web.Response | None:
        if not self.rate:
            return None
        now = time.monotonic()
        self._allowance = min(self._allowance + (now - self._allowed_at) * self.rate, self.burst or max(self.rate, 1))
        self._allowed_at = now
        if self._allowance >= 1:
            self._allowance -= 1
            return None
        self._counts["refusals"] += 1
        response = _error(*ERRORS["429"])
        response.headers["Retry-After"] = str(math.ceil((1 - self._allowance) / self.rate))
        return response

    def _next_fault(self) -> str | None:
        fault = None
        if self.queue:
            fault = self.queue.popleft()
        elif self.faults:
            shares = list(self.faults.values())
            fault = self._dice.choices([*self.faults, None], [*shares, max(1 - sum(shares), 0)])[0]
        self._counts["faults"] += fault is not None
        return fault


async def _break_off(request: web.BaseRequest, fault: str, kind: str, data: bytes) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": kind})
    if fault == "reset" and request.transport:
        request.transport.abort()
        return response
    await response.prepare(request)
    while fault == "stall":  # keep-alive bytes, so that only a total deadline ends the wait
        await response.write(b"\n")
        await asyncio.sleep(0.05)
    await response.write(data[: len(data) // 2])
    return response


def _json(value: object, status: int = 200) -> web.Response:
    return web.Response(body=json.encode(value), status=status, content_type="application/json")


def _error(status: int, code: str, message: str) -> web.Response:
    return _json(error_body(code, message), status)
