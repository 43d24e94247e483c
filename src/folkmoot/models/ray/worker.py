"""What runs on a node: the embedded engine, on that node's loopback and behind its key. Calls come through Ray."""

import os
from functools import cache
from typing import Any, NamedTuple

from folkmoot.core import Fault, InputError, ModelError
from folkmoot.models.local import LocalModel


class Wanted(NamedTuple):
    """A model as the driver knows it."""

    source: str
    identity: str
    context_tokens: int | None


class Failure(NamedTuple):
    """A ModelError as a value, which Ray passes on without a traceback around it."""

    reason: str
    fault: Fault


class Worker:
    """A Ray actor. All models share it, so that none can take the whole cluster from the others."""

    def __init__(self, threads: int, hub_token: str | None) -> None:
        self._threads = threads
        if hub_token:  # an argument, as Ray shows a runtime environment to whoever opens its dashboard
            os.environ["HF_TOKEN"] = hub_token

    async def has_gpu(self) -> bool:
        """PyPI's build of the engine knows no GPU but Apple's."""
        import xllamacpp  # type: ignore[import-untyped]

        return any("GPU" in device["type"].name for device in xllamacpp.get_device_info())

    async def call(self, wanted: Wanted, method: str, *arguments: Any) -> Any:
        try:
            model = _model(wanted, self._threads)
            # Its replies are stored as those of the driver's weights.
            if await model.identify() != wanted.identity:
                reason = f"{model.name} has other weights on this node than on the driver. Give both the same files."
                return Failure(reason, "fatal")
            return await getattr(model, method)(*arguments)
        except ModelError as error:
            return Failure(str(error), error.fault)
        except InputError as error:
            return Failure(f"On a Ray node: {error}", "fatal")


@cache
def _model(wanted: Wanted, threads: int) -> LocalModel:
    return LocalModel(wanted.source, most_threads=threads, context_tokens=wanted.context_tokens)
