"""What Prometheus reads."""

from contextlib import suppress

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from folkmoot.core import StorageError, Verdict
from folkmoot.server.responses import known_tokens
from folkmoot.server.service import Service

_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Metrics:
    """No label holds anything that a client wrote, so the number of series is fixed."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, help: str, *labels: str) -> Counter:
            return Counter(f"folkmoot_{name}", help, labels, registry=registry)

        def gauge(name: str, help: str) -> Gauge:
            return Gauge(f"folkmoot_{name}", help, registry=registry)

        self.requests = counter("requests", "HTTP requests.", "route", "status")
        self._verdicts = counter("verdicts", "Discussions that ended.", "status")
        self._calls = counter("model_calls", "Calls behind those verdicts.")
        self._tokens = counter("tokens", "Their tokens, where members counted them.", "direction")
        self._cost = counter("cost_usd", "Their cost, where it is known.")
        self._failures = counter("member_failures", "Members left out of a discussion.", "member")
        self._seconds = Histogram(
            "folkmoot_discussion_seconds", "Time to a verdict.", buckets=_SECONDS, registry=registry
        )
        gauge("discussions_under_way", "Requests in the queue.").set_function(lambda: len(service.under_way))
        gauge("spent_today_usd", "Counted against the daily budget.").set_function(lambda: service.day.spent)
        gauge("daily_budget_usd", "The daily budget.").set_function(lambda: service.day.limit)
        service.on_verdict.append(self._count)

    async def route(self, request: web.Request) -> web.Response:
        with suppress(StorageError):  # then the last known figure must do
            await self._service.day.read_spent()
        kind = "text/plain; version=0.0.4; charset=utf-8"
        return web.Response(body=generate_latest(self._registry), headers={"Content-Type": kind})

    def _count(self, verdict: Verdict) -> None:
        self._verdicts.labels(verdict.status).inc()
        self._calls.inc(verdict.calls)
        for direction, tokens in zip(("input", "output"), known_tokens(verdict), strict=True):
            self._tokens.labels(direction).inc(tokens)
        self._cost.inc(sum(reply.cost_usd or 0 for reply in verdict.transcript))
        self._seconds.observe(verdict.seconds)
        for member in verdict.failures:
            self._failures.labels(member).inc()
