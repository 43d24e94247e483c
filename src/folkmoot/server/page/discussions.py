"""The routes that start, stream, stop and list discussions."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from functools import partial
from itertools import islice
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

from aiohttp import web
from msgspec import DecodeError, Meta, Struct, json

from folkmoot.core import InputError, StorageError
from folkmoot.core.account import account_of, gist
from folkmoot.report.discussion import as_html, as_markdown
from folkmoot.report.forgotten import describe_forgotten
from folkmoot.report.transcript import view_of
from folkmoot.server.page.live import Live, line
from folkmoot.server.page.questions import Asking, Id, describe
from folkmoot.server.page.threads import Lineage, lineages, thread_of
from folkmoot.server.responses import Refusal, json_response, summary
from folkmoot.server.service import Service
from folkmoot.store import Asked, History, Result, Run

MOST_LISTED = 50
MOST_SEARCHED = 200  # characters
_MOST_ENDED = 20  # kept for a page that comes back late; a verdict is in the store anyway
_CHECK_SECONDS = 2.0
_TITLE = 160
_EXPORTS = {"md": (as_markdown, "text/markdown"), "html": (as_html, "text/html")}
_STREAM = {"Content-Type": "application/x-ndjson", "X-Accel-Buffering": "no"}

Body = TypeVar("Body")


class Card(Struct):
    key: str


class Forget(Struct, forbid_unknown_fields=True):
    ids: Annotated[list[Id], Meta(min_length=1, max_length=1000)]
    preview: bool = False


class Discussions:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._kinds = ("ask", "mcp", service.kind)
        self._live: dict[str, Live] = {}

    async def start(self, request: web.Request) -> web.Response:
        live = await self._begin(await read_body(request, Asking))
        # A refusal comes at once, and the page should get it while the question is still in its box.
        with suppress(TimeoutError):
            await asyncio.wait_for(live.has_begun.wait(), _CHECK_SECONDS)
        if live.refusal:
            raise live.refusal
        for ended in [id for id, other in self._live.items() if other.has_ended][:-_MOST_ENDED]:
            del self._live[ended]
        # Under the server's --seed, the same question is the same discussion.
        if (twin := self._live.pop(live.id, None)) and not twin.has_ended:
            live.stop("it was under way already")
            live = twin
        self._live[live.id] = live
        return json_response({"id": live.id}, 201)

    async def events(self, request: web.Request) -> web.StreamResponse:
        """Tell a discussion as it stands, whether it is under way or in the store, and then all that follows."""
        id = request.match_info["id"]
        await self._drop_forgotten([id])
        if id not in self._live:
            return web.Response(body=await self._service.read(partial(_replay, id)), headers=_STREAM)
        live, response = self._live[id], web.StreamResponse(headers=_STREAM)
        with suppress(ConnectionError):
            await response.prepare(request)
            async with aclosing(live.listen()) as stream:
                async for events in stream:
                    await response.write(events)
        return response

    async def export(self, request: web.Request) -> web.Response:
        id, ending = request.match_info["id"], request.match_info["ending"]
        write, kind = _EXPORTS[ending]
        await self._drop_forgotten([id])
        if (live := self._live.get(id)) and live.result:
            text = await asyncio.to_thread(write, live.result, live.members)
        else:
            run, result = await self._service.read(partial(_stored, id))
            text = await asyncio.to_thread(write, result, _members(run))
        headers = {"Content-Disposition": f'attachment; filename="folkmoot-{quote(id)}.{ending}"'}
        return web.Response(text=text, content_type=kind, headers=headers)

    async def thread(self, request: web.Request) -> web.Response:
        recent = {id: live.lineage for id, live in self._live.items()}
        ids = await self._service.read(lambda history: self._thread(history, request.match_info["id"], recent))
        return json_response({"ids": ids})

    async def stop(self, request: web.Request) -> web.Response:
        if live := self._live.get(request.match_info["id"]):
            live.stop("at your request")
        return json_response({})

    async def leave_out(self, request: web.Request) -> web.Response:
        """A member that has spoken up in the meantime stays."""
        card, live = await read_body(request, Card), self._live.get(request.match_info["id"])
        return json_response({"left_out": bool(live and not live.has_ended and live.transcript.leave_out(card.key))})

    async def forget(self, request: web.Request) -> web.Response:
        """A discussion that is not in the store may still be in memory, or in the browser."""
        asked = await read_body(request, Forget)
        if any(not live.has_ended for live in self._linked(asked.ids)):
            raise InputError("The panel is still talking in this thread. Wait for its verdict, or stop it.")
        gone = await self._service.read(
            lambda history: history.forget([id for id in asked.ids if _is_run(history, id)], preview=asked.preview)
        )
        ids = [*asked.ids, *(run.id for run in gone.runs)]
        for live in () if asked.preview else self._linked(ids):
            if live.has_ended:
                del self._live[live.id]
        return json_response({"ids": ids, "rows": list(describe_forgotten(gone))})

    async def history(self, request: web.Request) -> web.Response:
        words = request.query.get("search", "")
        if len(words) > MOST_SEARCHED:
            raise InputError(f"A search has at most {MOST_SEARCHED} characters. Use fewer words.")
        under_way = {
            id: {"id": id, "title": live.question.text[:_TITLE], "started_at": live.started_at, "live": True}
            for id, live in reversed(self._live.items())
            if not (live.has_ended or words)
        }
        found = await self._service.read(
            lambda history: list(islice(history.search(words, self._kinds), MOST_LISTED + 1))
        )
        questions = [*under_way.values(), *(_entry(a) for a in found[:MOST_LISTED] if a.id not in under_way)]
        return json_response({"questions": questions, "more": len(found) > MOST_LISTED})

    async def _begin(self, asking: Asking) -> Live:
        service, follows = self._service, [turn.id for turn in asking.thread]
        await self._drop_forgotten(follows)
        recent = {id: self._live[id] for id in follows if id in self._live}
        if not all(live.has_ended for live in recent.values()):
            raise InputError("The panel is still talking. Wait for its verdict, or stop it.")
        question = await service.read(partial(asking.question, {id: live.said for id, live in recent.items()}))
        members = [seat.name for seat in service.seats_of(asking.panel, asking.members)]
        method = asking.method or service.panel(asking.panel).method.name
        asked = {"method": method, "written": asking.written, **describe(question)}
        discuss = partial(service.discuss, question, asking.panel, members=asking.members, method=asking.method)
        return Live(question, members, asked, follows, discuss)

    async def _drop_forgotten(self, ids: Sequence[str]) -> None:
        """Another process may have made the store forget what is still in memory here."""
        ended = [id for id in ids if id in self._live and self._live[id].has_ended]
        if ended and self._service.store.exists():
            with suppress(StorageError):
                gone = await self._service.read(lambda history: [id for id in ended if not _is_run(history, id)])
                self._live = {id: live for id, live in self._live.items() if id not in gone}

    def _linked(self, ids: Sequence[str]) -> list[Live]:
        return [live for live in self._live.values() if not {*live.lineage.ids}.isdisjoint(ids)]

    def _thread(self, history: History, id: str, recent: Mapping[str, Lineage]) -> list[str]:
        first = recent[id].ids[0] if id in recent else id
        return thread_of(id, lineages(history.with_same_opening(first, self._kinds)) | dict(recent))


async def read_body(request: web.Request, kind: type[Body]) -> Body:
    # Another site cannot send this type without the server's leave, which it never gives.
    if request.content_type != "application/json":
        raise Refusal(415, "Send the request as application/json.")
    try:
        return json.decode(await request.read(), type=kind)
    except (DecodeError, UnicodeError) as error:
        raise InputError(f"The request cannot be read: {error}.") from None


def _is_run(history: History, id: str) -> bool:
    try:
        return history.run(id).id == id
    except InputError:
        return False


def _stored(id: str, history: History) -> tuple[Run, Result]:
    try:
        run = history.run(id)
    except InputError:
        raise Refusal(404, "This discussion is not here. It may be in another store.") from None
    try:
        return run, history.result(run.id)
    except InputError:
        raise Refusal(404, f"“{run.title[:_TITLE]}” has no verdict. Its state is: {run.state}.") from None


def _members(run: Run) -> list[str]:
    return [member["name"] for member in run.setup.get("members", ())]


def _replay(id: str, history: History) -> bytes:
    run, result = _stored(id, history)
    view = view_of(result, account_of(result.verdict, _members(run)))
    asked = line("asked", live=False, method=run.setup.get("method"), **describe(result.question))
    return asked + line("end", view=view, verdict=summary(result.verdict))


def _entry(asked: Asked) -> dict[str, Any]:
    return {"id": asked.id, "title": asked.text[:_TITLE], "started_at": asked.started_at, "answer": gist(asked.verdict)}
