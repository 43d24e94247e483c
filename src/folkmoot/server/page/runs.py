"""The runs in the store, whichever process makes them, and their reports."""

import asyncio
from typing import Any

from aiohttp import web

from folkmoot.core import InputError, dollars
from folkmoot.experiments.outcomes import load_outcomes
from folkmoot.report import html_report
from folkmoot.server.responses import Refusal, json_response
from folkmoot.server.service import Service
from folkmoot.store import History, Run

MOST_LISTED = 50
_KINDS = ("run", "experiment")

# A report is one file with its scripts inside. The sandbox gives it an origin of its own, so it can neither ask the
# panel nor read history, and the rest lets it load nothing.
REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class Runs:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._drawing = asyncio.Lock()  # a report takes a core for a while, and discussions need the other ones

    async def listing(self, request: web.Request) -> web.Response:
        return json_response({"runs": await self._service.read(_newest)})

    async def report(self, request: web.Request) -> web.Response:
        async with self._drawing:
            html = await self._service.read(lambda history: _report(history, request.match_info["id"]))
        return web.Response(text=html, content_type="text/html", headers={"Content-Security-Policy": REPORT_POLICY})


def _report(history: History, id: str) -> str:
    try:
        run = history.run(id)
    except InputError:
        raise Refusal(404, "There is no such run in this server's store.") from None
    return html_report(load_outcomes(run.id, history.path))


def _newest(history: History) -> list[dict[str, Any]]:
    runs = [run for kind in _KINDS for run in history.runs(MOST_LISTED, kind)]
    runs.sort(key=lambda run: run.started_at, reverse=True)
    return [_entry(history, run) for run in runs[:MOST_LISTED]]


def _entry(history: History, run: Run) -> dict[str, Any]:
    progress = history.progress(run.id)
    return {
        "id": run.id,
        "title": run.title,
        "method": run.setup.get("method"),
        "started_at": run.started_at,
        "state": run.state,
        "questions": run.questions,
        "finished": progress.finished,
        "scored": progress.scored,
        # One figure for an experiment would mix its arms.
        "accuracy": progress.correct / progress.scored if progress.scored and run.kind == "run" else None,
        "cost": dollars(progress.cost_usd),
    }
