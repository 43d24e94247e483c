"""The routes that start, stream, stop and list discussions."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress
from itertools import islice
from typing import Any

from aiohttp import web
from msgspec import DecodeError, json

from folkmoot.answers import show_answer
from folkmoot.core import Event, Form, InputError, Verdict
from folkmoot.server.page.live import Live, line
from folkmoot.server.page.questions import Asking, describe
from folkmoot.server.responses import Refusal, json_response
from folkmoot.server.service import Service
from folkmoot.store import History
from folkmoot.store.history import Asked

MOST_LISTED = 50
MOST_SEARCHED = 200  # characters
_MOST_ENDED = 20  # kept for a page that comes back late; a verdict is in the store anyway
_CHECK_SECONDS = 2.0
_TITLE = 160
_STREAM = {"Content-Type": "application/x-ndjson", "X-Accel-Buffering": "no"}


class Discussions:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._live: dict[str, Live] = {}

    async def start(self, request: web.Request) -> web.Response:
        asking, service = await _read_form(request), self._service
        earlier = self._live.get(asking.again or "")
        question = earlier.question if earlier else await service.read(asking.question)

        async def discuss(on_event: Callable[[Event], None]) -> Verdict:
            return await service.discuss(
                question, asking.panel, members=asking.members, method=asking.method, on_event=on_event
            )

        panel = service.panel(asking.panel)
        method, members = asking.method or panel.method.name, len(asking.members or panel.members)
        live = Live(question, line("asked", live=True, method=method, members=members, **describe(question)), discuss)
        # A refusal comes at once, and the page should get it while the question is still in its box.
        with suppress(TimeoutError):
            await asyncio.wait_for(live.has_begun.wait(), _CHECK_SECONDS)
        if live.refusal:
            raise live.refusal
        for ended in [id for id, other in self._live.items() if other.has_ended][:-_MOST_ENDED]:
            del self._live[ended]
        self._live[live.id] = live
        return json_response({"id": live.id}, 201)

    async def events(self, request: web.Request) -> web.StreamResponse:
        """Tell a discussion from its start, whether it is under way or in the store."""
        id = request.match_info["id"]
        if id not in self._live:
            return web.Response(body=await self._service.read(lambda history: _stored(history, id)), headers=_STREAM)
        live, response = self._live[id], web.StreamResponse(headers=_STREAM)
        with suppress(ConnectionError):
            await response.prepare(request)
            async with aclosing(live.listen()) as stream:
                async for events in stream:
                    await response.write(events)
        return response

    async def stop(self, request: web.Request) -> web.Response:
        if (live := self._live.get(request.match_info["id"])) is None:
            raise _not_found()
        live.stop("at your request")
        return json_response({})

    async def history(self, request: web.Request) -> web.Response:
        words = request.query.get("search", "")
        if len(words) > MOST_SEARCHED:
            raise InputError(f"A search has at most {MOST_SEARCHED} characters. Use fewer words.")
        kinds = ("ask", "mcp", self._service.kind)
        found = await self._service.read(lambda history: list(islice(history.search(words, kinds), MOST_LISTED + 1)))
        under_way = [
            {"id": live.id, "title": live.question.text[:_TITLE], "started_at": live.started_at, "live": True}
            for live in reversed(self._live.values())
            if not (live.has_ended or words)
        ]
        questions = [*under_way, *map(_entry, found[:MOST_LISTED])]
        return json_response({"questions": questions, "more": len(found) > MOST_LISTED})


async def _read_form(request: web.Request) -> Asking:
    # Another site cannot send this type without the server's leave, which it never gives.
    if request.content_type != "application/json":
        raise Refusal(415, "Send the question as application/json.")
    try:
        return json.decode(await request.read(), type=Asking)
    except (DecodeError, UnicodeError) as error:
        raise InputError(f"The question cannot be read: {error}.") from None


def _stored(history: History, id: str) -> bytes:
    try:
        setup, result = history.run(id).setup, history.result(id)
    except InputError:
        raise _not_found() from None
    panel = {"method": setup.get("method"), "members": len(setup.get("members", ()))}
    return line("asked", live=False, **panel, **describe(result.question)) + line("end", verdict=result.verdict)


def _entry(asked: Asked) -> dict[str, Any]:
    answer = asked.verdict.choice or asked.verdict.answer
    if isinstance(answer, dict):
        answer = [f"{name} = {show_answer(Form(), value)}" for name, value in answer.items()]
    shown = asked.verdict.status.replace("_", " ") if answer is None else show_answer(Form(), answer)
    return {"id": asked.id, "title": asked.text[:_TITLE], "started_at": asked.started_at, "answer": shown[:_TITLE]}


def _not_found() -> Refusal:
    return Refusal(404, "This discussion is not here. It was stopped before its verdict, or is in another store.")
