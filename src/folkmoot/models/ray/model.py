"""A local model whose engines run on a cluster."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from folkmoot.core import Completion, Request
from folkmoot.models.local import LocalModel
from folkmoot.models.ray.pool import crew_at
from folkmoot.models.ray.worker import Wanted


class ClusterModel(LocalModel):
    """The driver reads the weights too, so identity, cap and context are just what they are without a cluster."""

    def __init__(self, source: str, address: str) -> None:
        self._crew = crew_at(address)
        super().__init__(source)
        self._source = str(self._place) if isinstance(self._place, Path) else source
        self._parallel_on_one = self.parallel

    async def identify(self) -> str:
        self.parallel = self._parallel_on_one * len(await self._crew.workers())
        return await super().identify()

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Completion:
        completion: Completion = await self._remotely("complete", request)
        if on_text:
            on_text(completion.text)
        return completion

    async def post(self, route: str, body: dict[str, Any]) -> Any:
        return await self._remotely("post", route, body)

    async def _remotely(self, method: str, *arguments: Any) -> Any:
        wanted = Wanted(self._source, await super().identify(), self.context_tokens)
        return await (await self._crew.workers()).call(lambda worker: worker.call(wanted, method, *arguments))
