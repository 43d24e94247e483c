"""The web application, and running it until it is told to stop."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from folkmoot.core import InputError, dollars
from folkmoot.server import page
from folkmoot.server.endpoint import VERDICT, Endpoint
from folkmoot.server.guards import HEALTH_PATH, MOST_BODY_BYTES, SAFE_HEADERS, Guards, check_address, too_large
from folkmoot.server.metrics import Metrics
from folkmoot.server.responses import Refusal, json_response
from folkmoot.server.service import Service
from folkmoot.server.signals import stop_signal

GRACE_SECONDS = 8.0  # Docker kills after 10
_HUNG_UP = 499
_SOCKETS = 10_240  # the most that macOS allows

log = logging.getLogger("folkmoot")


def make_app(service: Service, key: str | None = None, show_discussion: bool = False) -> web.Application:
    guards, metrics = Guards(key), Metrics(service)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        began, status = time.perf_counter(), _HUNG_UP
        try:
            response = await _answer(request, handler, guards)
            status = response.status
            return response
        finally:
            # The route's pattern, never the path or the query, which are the client's own words.
            resource = request.match_info.route.resource
            route = resource.canonical if resource else "unknown"
            metrics.requests.labels(route, status).inc()
            quiet = status == 200 and route in (HEALTH_PATH, "/metrics")
            took = (time.perf_counter() - began) * 1000
            level = logging.DEBUG if quiet else logging.INFO
            log.log(level, "%s %s %d %.0f ms%s", request.method, route, status, took, _outcome(request))

    async def health(request: web.Request) -> web.Response:
        state = "stopping" if service.stopping else "store failed" if service.disk.broken else "ok"
        return json_response({"status": state}, 200 if state == "ok" else 503)

    app = web.Application(middlewares=[guard], client_max_size=MOST_BODY_BYTES)
    app.on_response_prepare.append(_add_safe_headers)
    app.add_routes([web.get(HEALTH_PATH, health), web.get("/metrics", metrics.route)])
    app.add_routes(Endpoint(service, show_discussion).routes())
    page.add_routes(app, service)
    return app


@asynccontextmanager
async def listening(
    service: Service,
    host: str = "127.0.0.1",
    port: int = 0,
    key: str | None = None,
    *,
    show_discussion: bool = False,
    grace: float = GRACE_SECONDS,
) -> AsyncIterator[str]:
    """Open the service and serve it. Yields its URL."""
    check_address(host, key)
    async with service:
        app = make_app(service, key, show_discussion)
        # Cancelling a handler when its client hangs up is what stops the spending.
        runner = web.AppRunner(app, handler_cancellation=True, access_log=None, logger=log, shutdown_timeout=0.5)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, host, port, backlog=2048).start()
            except OSError as error:
                raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. Give another --port.") from None
            yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
        finally:
            await service.stop(grace)
            await runner.cleanup()


async def serve(service: Service, host: str, port: int, key: str | None, show_discussion: bool) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    _allow_more_sockets()
    async with listening(service, host, port, key, show_discussion=show_discussion) as url:
        told = stop_signal()
        log.info("The page is at %s and the OpenAI base URL is %s/v1", url, url)
        await told
        log.info("Stopping. Discussions under way: %d.", len(service.under_way))


async def _answer(request: web.Request, handler: Handler, guards: Guards) -> web.StreamResponse:
    try:
        guards.check(request)
        return await handler(request)
    except ConnectionError:
        raise asyncio.CancelledError from None  # the client hung up between two writes
    except web.RequestPayloadError:
        return Refusal(400, "The body cannot be decoded. Check its Content-Encoding.").response()
    except web.HTTPRequestEntityTooLarge:
        return too_large().response()
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
        return Refusal(error.status, f"{error.reason}. Chat requests go to POST /v1/chat/completions.").response()
    except web.HTTPException as response:
        return web.Response(status=response.status, headers=response.headers, body=response.body)
    except Exception as error:
        return Refusal.of(error).response()


def _allow_more_sockets() -> None:
    """The usual limits of 256 or 1,024 open files are too few for a full queue."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _SOCKETS if hard == resource.RLIM_INFINITY else min(hard, _SOCKETS)
        if 0 < soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _outcome(request: web.Request) -> str:
    if (verdict := request.get(VERDICT)) is None:
        return ""
    return f" {verdict.id} {verdict.status}, {verdict.calls} calls, {dollars(verdict.cost_usd)}"


async def _add_safe_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in SAFE_HEADERS.items():
        response.headers.setdefault(name, value)
