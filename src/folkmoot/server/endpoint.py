"""OpenAI's chat completions and models routes."""

import asyncio
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from aiohttp import web
from msgspec import json, to_builtins

from folkmoot.answers import show_answer
from folkmoot.core import Event, Question, Reply, Verdict
from folkmoot.server.chat_request import ChatRequest, question_of, read_request
from folkmoot.server.content import said_to_user
from folkmoot.server.responses import Refusal, json_response, known_tokens, summary
from folkmoot.server.service import DEFAULT_PANEL, Service, has_images

# A stream's headers wait this long, so that a quick failure still gets its own status.
QUIET_SECONDS = 2.0
VERDICT = web.RequestKey("verdict", Verdict)
_REFUSED = re.compile(r"^HTTP (?:400|413|422)|reads only text|image", re.IGNORECASE)

Discuss = Callable[..., Awaitable[Verdict]]


class Endpoint:
    def __init__(self, service: Service, show_discussion: bool) -> None:
        self._service, self._show_discussion = service, show_discussion
        self._started = int(time.time())
        # By name, the panel and the method. The operator's panels win over methods.
        self._models: dict[str, tuple[str, str | None]] = {name: (name, None) for name in service.panels}
        self._models |= {name: (DEFAULT_PANEL, name) for name in service.methods if name not in service.panels}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/chat/completions", self._complete),
            web.get("/v1/models", self._list_models),
            web.get("/v1/models/{model:.+}", self._one_model),
        ]

    async def _list_models(self, request: web.Request) -> web.Response:
        return json_response({"object": "list", "data": [self._model(name) for name in self._models]})

    async def _one_model(self, request: web.Request) -> web.Response:
        self._find(request.match_info["model"])
        return json_response(self._model(request.match_info["model"]))

    def _model(self, name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": self._started, "owned_by": "folkmoot"}

    def _find(self, name: str) -> tuple[str, str | None]:
        if found := self._models.get(name) or (name == "default" and self._models[DEFAULT_PANEL]):
            return found
        message = f"The model {name[:100]!r} is not served here. Choose from: {', '.join(self._models)}."
        raise Refusal(404, message, code="model_not_found", param="model")

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        self._service.check_room()
        asked, chat = read_request(await request.read())
        panel, method = self._find(asked.model)
        extras = asked.folkmoot
        method = extras.method or method
        question = question_of(asked, chat, self._service.usual_answer_type(panel, method))
        discuss = partial(
            self._service.discuss,
            question,
            panel,
            members=extras.members,
            method=method,
            rounds=extras.rounds,
            params=asked.params(),
            seed=asked.seed,
            keep=asked.store,
        )
        shown = self._show_discussion if extras.show_discussion is None else extras.show_discussion
        if asked.stream:
            return await _Stream(request, asked, question).send(discuss, shown)
        request[VERDICT] = verdict = await discuss()
        message, finish = _message(asked, question, verdict)
        if shown:
            message["reasoning_content"] = "".join(_told(question, reply) for reply in verdict.transcript)
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": finish}
        head = _head(verdict.id, asked, "chat.completion")
        return json_response(head | {"choices": [choice], "usage": _usage(verdict), "folkmoot": summary(verdict)})


class _Stream:
    """The winner is known only at the end. Until then a stream carries the talk, or comments that keep it alive."""

    def __init__(self, request: web.Request, asked: ChatRequest, question: Question) -> None:
        self._request, self._asked, self._question = request, asked, question
        self._head = _head(secrets.token_hex(12), asked, "chat.completion.chunk")
        if asked.stream_options.include_usage:
            self._head["usage"] = None
        self._response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
        self._unsent = [self._chunk({"role": "assistant", "content": ""})]
        self._news = asyncio.Event()

    async def send(self, discuss: Discuss, shown: bool) -> web.StreamResponse:
        talk = asyncio.ensure_future(discuss(on_event=self._hear if shown else None))
        talk.add_done_callback(lambda _: self._news.set())
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(QUIET_SECONDS):
                        await self._news.wait()
                self._news.clear()
                if talk.done():
                    break
                await self._flush()
            self._finish(talk)
            await self._flush()
        finally:
            talk.cancel()
        return self._response

    def _finish(self, talk: "asyncio.Future[Verdict]") -> None:
        try:
            self._request[VERDICT] = verdict = talk.result()
            message, finish = _message(self._asked, self._question, verdict)
        except Exception as error:
            if not self._response.prepared:
                raise
            self._unsent.append(_event(Refusal.of(error).body()))
            return
        self._unsent += [self._chunk({key: message[key]}) for key in ("content", "refusal") if message[key]]
        if calls := message.get("tool_calls"):
            self._unsent.append(self._chunk({"tool_calls": [call | {"index": n} for n, call in enumerate(calls)]}))
        self._unsent.append(self._chunk({}, finish, folkmoot=summary(verdict)))
        if self._asked.stream_options.include_usage:
            self._unsent.append(_event(self._head | {"choices": [], "usage": _usage(verdict)}))
        self._unsent.append(b"data: [DONE]\n\n")

    def _hear(self, event: Event) -> None:
        # Whole replies only: members speak at once, and there is one line of text to put them on.
        if event.kind == "reply":
            self._unsent.append(self._chunk({"reasoning_content": _told(self._question, event.reply)}))
            self._news.set()

    def _chunk(self, delta: dict[str, Any], finish: str | None = None, **more: object) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
        return _event(self._head | {"choices": [choice]} | more)

    async def _flush(self) -> None:
        data, self._unsent = b"".join(self._unsent), []
        await self._response.prepare(self._request)
        await self._response.write(data or b": the members are talking\n\n")


def _message(asked: ChatRequest, question: Question, verdict: Verdict) -> tuple[dict[str, Any], str]:
    """Return the assistant's message and its finish reason."""
    said = said_to_user(question, verdict)
    if said is None:
        raise _no_reply(question, verdict)
    message: dict[str, Any] = {"role": "assistant", "content": said.content, "refusal": said.refusal}
    if said.tool_calls:
        return message | {"tool_calls": [to_builtins(call) for call in said.tool_calls]}, "tool_calls"
    if said.refusal:
        return message, "stop"
    # Applied here and not by the members, whose ballots and last lines must stay whole.
    for stop in filter(None, [asked.stop] if isinstance(asked.stop, str) else asked.stop):
        message["content"] = message["content"].partition(stop)[0]
    return message, "length" if said.cut_off and message["content"] == said.content else "stop"


def _no_reply(question: Question, verdict: Verdict) -> Refusal:
    # Each member was retried already, so a client's own retries would only spend more.
    refusal = partial(Refusal, x_should_retry="false")
    notes = " ".join(verdict.notes)
    if verdict.status == "over_budget":
        return refusal(429, notes, code="insufficient_quota")
    if verdict.stop == "deadline":
        return refusal(504, "No member answered before the server's deadline.", code="deadline")
    if verdict.status == "failed":
        reasons = " ".join(f"{member}: {reason}" for member, reason in verdict.failures.items())
        if has_images(question) and all(map(_REFUSED.search, verdict.failures.values())):
            return refusal(400, f"No member takes this image_url. {reasons}", param="messages")
        if all(map(_REFUSED.search, verdict.failures.values())):
            return refusal(400, f"The members refused the request. {reasons}")
        return refusal(502, f"Too few members are left to decide. {reasons}", code="members_failed")
    chat = question.chat
    wanted = "response_format" if chat and chat.response_format else "tool_choice" if chat and chat.tools else None
    problem = f"no reply that fits {wanted}" if wanted else f"no answer ({verdict.stop})"
    return refusal(502, f"The panel gave {problem}. {notes}".strip(), code="no_answer", param=wanted)


def _told(question: Question, reply: Reply) -> str:
    """Write one reply as a part of the reasoning text."""
    said = f"Left out: {reply.error}" if reply.error else reply.text.strip() or show_answer(question, reply.answer)
    return f"**{reply.member}, {reply.step}**\n\n{said}\n\n"


def _usage(verdict: Verdict) -> dict[str, int]:
    sent, written = known_tokens(verdict)
    return {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}


def _head(id: str, asked: ChatRequest, kind: str) -> dict[str, Any]:
    return {"id": f"chatcmpl-{id}", "object": kind, "created": int(time.time()), "model": asked.model}


def _event(value: object) -> bytes:
    return b"data: %s\n\n" % json.encode(value)
