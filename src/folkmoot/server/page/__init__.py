"""The web page: its files, and the routes under /page that it calls."""

from pathlib import Path

from aiohttp import web

from folkmoot.server.page.discussions import Discussions, read_body
from folkmoot.server.page.offer import Seating, methods_for, offer
from folkmoot.server.page.runs import Runs
from folkmoot.server.responses import json_response
from folkmoot.server.service import Service

_STATIC = Path(__file__).parents[1] / "static"
_SHARED = Path(__file__).parents[2] / "report" / "static"

# The renderer lets nothing in a reply run or load. If it ever did, the browser would still refuse.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# Python takes these from the system, and some Windows machines call a script text/plain, which browsers refuse.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def add_routes(app: web.Application, service: Service) -> None:
    """Add the page and the routes that it calls."""
    discussions, runs = Discussions(service), Runs(service)
    files = {
        prefix + path.relative_to(folder).as_posix(): path
        for prefix, folder in (("", _STATIC), ("shared/", _SHARED))
        for path in folder.rglob("*")
        if path.is_file()
    }

    async def file(request: web.Request) -> web.FileResponse:
        if (path := files.get(request.match_info.get("name", "index.html"))) is None:
            raise web.HTTPNotFound
        headers = {"Content-Security-Policy": POLICY, "Cache-Control": "no-cache", "X-DNS-Prefetch-Control": "off"}
        if path.suffix in _TYPES:
            headers["Content-Type"] = f"{_TYPES[path.suffix]}; charset=utf-8"
        return web.FileResponse(path, headers=headers)

    async def offered(request: web.Request) -> web.Response:
        return json_response(offer(service))

    async def methods(request: web.Request) -> web.Response:
        return json_response({"methods": await methods_for(service, await read_body(request, Seating))})

    app.add_routes(
        [
            web.get("/", file),
            web.get("/static/{name:.+}", file),
            web.get("/page/offer", offered),
            web.post("/page/methods", methods),
            web.get("/page/history", discussions.history),
            web.post("/page/discussions", discussions.start),
            web.get("/page/discussions/{id}/events", discussions.events, allow_head=False),
            web.post("/page/discussions/{id}/stop", discussions.stop),
            web.post("/page/discussions/{id}/leave-out", discussions.leave_out),
            web.get("/page/discussions/{id}/thread", discussions.thread),
            web.get("/page/discussions/{id}/export.{ending:md|html}", discussions.export),
            web.post("/page/forget", discussions.forget),
            web.get("/page/runs", runs.listing),
            web.get("/page/runs/{id}/report", runs.report),
        ]
    )
