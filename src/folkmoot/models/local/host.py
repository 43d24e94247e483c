"""The one engine that this process keeps for each set of weights."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from folkmoot.core import ModelError
from folkmoot.models.local.client import Client
from folkmoot.models.local.engine import Engine
from folkmoot.models.local.waiting import Line, Once
from folkmoot.models.local.weights import Weights
from folkmoot.models.network import Connections

_MOST_DEATHS = 3


class Host:
    """Starts the engine when it is needed, again if it dies, and lends it to one call at a time."""

    def __init__(self, weights: Weights, context_tokens: int, threads: int) -> None:
        self._engine = Once(
            lambda: Engine(weights.path, context_tokens=context_tokens, threads=threads),
            stale=lambda engine: engine.exit_status() is not None,
        )
        self._line = Line()
        self._deaths = 0  # with no finished call between them

    @asynccontextmanager
    async def turn(self, name: str) -> AsyncIterator[Client]:
        """Hold the engine, so that the steps of one call find their prefix still cached."""
        async with Connections(), self._line.turn():
            engine = await self._engine.result()
            try:
                yield Client(engine, name)
            except ModelError as error:
                if error.fault not in ("transient", "unreachable"):
                    raise
                status = await asyncio.to_thread(engine.exit_status, 0.5)
                if status is None:
                    raise
                self._deaths += 1
                raise ModelError(
                    f"The embedded engine of {name} died (exit status {status}). "
                    "If memory ran out, free some, lower FOLKMOOT_CONTEXT or name a smaller model.",
                    "transient" if self._deaths < _MOST_DEATHS else "fatal",
                ) from None
            self._deaths = 0


_hosts: dict[tuple[str, int], Host] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_hosts.clear)


def host_for(weights: Weights, context_tokens: int, threads: int) -> Host:
    key = (weights.digest, context_tokens)
    return _hosts.get(key) or _hosts.setdefault(key, Host(weights, context_tokens, threads))
