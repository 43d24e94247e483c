"""Several copies of one model: a call goes to the least busy, and on to the next if that one fails or freezes."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from folkmoot.core import Completion, Model, ModelError, Request
from folkmoot.models.openai_chat.model import OpenAIChatModel
from folkmoot.models.rotation import Rotation


class Replicas(Model):
    """Servers that hold the same model under one identity. Each has its own concurrency and pace."""

    def __init__(self, servers: Sequence[OpenAIChatModel]) -> None:
        self.servers = servers
        for server in servers:
            server.replicas = servers
        first = servers[0]
        self.name, self.price, self.context_tokens = first.name, first.price, first.context_tokens
        self.paid = any(server.paid for server in servers)
        self.parallel = sum(server.parallel for server in servers)
        self._rotation = Rotation((server.url, server) for server in servers)

    def __repr__(self) -> str:
        return f"Replicas({list(self.servers)})"

    async def identify(self) -> str:
        return await self.servers[0].identify()

    def worst_cost(self, request: Request) -> float | None:
        return self.servers[0].worst_cost(request)

    async def ask_context_tokens(self) -> int | None:
        await asyncio.gather(*(server.ask_context_tokens() for server in self.servers))
        return self._note_window()

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Completion:
        speaker: OpenAIChatModel | None = None  # of two that have the call, the first to write is the one that is heard
        heard_at = -math.inf

        def hear(server: OpenAIChatModel, text: str) -> None:
            nonlocal speaker, heard_at
            speaker, heard_at = speaker or server, time.monotonic()
            if on_text and server is speaker:
                on_text(text)

        try:
            return await self._rotation.call(
                lambda server: server.complete(request, partial(hear, server) if on_text else None),
                # These go back to the engine, which counts what may be billed and restarts a stream.
                may_repeat=lambda error: not (speaker or error.cost_usd or (error.billed and self.paid)),
                is_paid=self.paid,
                heard_at=lambda: heard_at,
            )
        except ModelError:
            self._note_window()
            raise

    def _note_window(self) -> int | None:
        """A prompt must fit whichever replica gets it."""
        self.context_tokens = min(filter(None, (server.context_tokens for server in self.servers)), default=None)
        return self.context_tokens
