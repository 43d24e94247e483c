"""The wire client, with what only the embedded engine needs."""

from collections.abc import Callable
from typing import Any

from msgspec import json

from folkmoot.core import Completion, ModelError, Price, Request
from folkmoot.models.local.engine import Engine
from folkmoot.models.network import current_connections
from folkmoot.models.openai_chat.errors import ProviderError, connection_fault
from folkmoot.models.openai_chat.model import OpenAIChatModel
from folkmoot.models.openai_chat.response import Reply
from folkmoot.models.rate_limit import Limiter, Ticket

# Of silence. Reading a long prompt is slow on a CPU, and a reply may go on for as long as words keep coming.
_DEADLINE = 1800


class Client(OpenAIChatModel):
    def __init__(self, engine: Engine, name: str) -> None:
        super().__init__("local", f"{engine.url}/v1", engine.key, name=name, price=Price(0, 0), deadline=_DEADLINE)
        self._root = engine.url
        self._reply = Reply(None)
        # The server drops a connection after a stream without saying so, and the next request would be lost.
        self._headers["Connection"] = "close"

    async def ask(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        """Stream a reply, which lets the server see at the next token that a call was cancelled."""
        reply = await self.complete(request, on_text)
        if reply.cut_off and (reply.output_tokens or 0) < request.max_tokens:
            raise ModelError(
                f"The prompt ({reply.input_tokens} tokens) leaves {self.name} too little room to finish its reply. "
                "Shorten it, or raise FOLKMOOT_CONTEXT.",
                "overflow",
            )
        return reply

    async def post(self, route: str, **body: Any) -> Any:
        """Call one of llama.cpp's own routes."""
        import aiohttp

        pool = current_connections()
        try:
            async with pool.session.post(
                self._root + route, data=json.encode(body), headers=self._headers, **pool.route(self.url)
            ) as response:
                content = await response.read()
        except (aiohttp.ClientError, OSError) as error:
            raise connection_fault(error, self.url, self.deadline) from None
        if response.status != 200:
            raise self._explain(ProviderError.from_body(response.status, content, response.headers))
        return json.decode(content)

    async def _post(self, body: dict[str, Any], reply: Reply) -> None:
        self._reply = reply  # a client serves one call at a time
        await super()._post(body, reply)

    def _counted_from(self, limiter: Limiter, ticket: Ticket) -> float:
        return max(ticket.time, self._reply.heard_at)

    def _completion(self, request: Request, reply: Reply, dropped: list[str]) -> Completion:
        if reply.tool_calls or "".join(reply.pieces).strip():
            return super()._completion(request, reply, dropped)
        # No fault here: the model went straight to its marker, and the same seed would do so again.
        sent, written, _ = reply.counts(reasoning_apart=False)
        return Completion("", sent, written, 0.0, reply.cut_off)
