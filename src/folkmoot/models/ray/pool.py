"""The driver's side: its one connection to Ray, and the workers that it keeps there until it exits."""

import asyncio
import logging
import os
import time
from functools import cache
from typing import Any

from huggingface_hub import get_token

from folkmoot.core import InputError, ModelError
from folkmoot.core.extras import require
from folkmoot.models.local.waiting import Once
from folkmoot.models.ray import address as addresses
from folkmoot.models.ray.placement import Place, places
from folkmoot.models.ray.worker import Failure, Wanted, Worker
from folkmoot.models.rotation import Rotation

_START_SECONDS, _PING_SECONDS = 60.0, 2.0

log = logging.getLogger("folkmoot")


class Remote:
    """A worker as the driver sees it. Ray restarts one that dies, on another node if its own is gone."""

    def __init__(self, ray: Any, place: Place) -> None:
        self._ray, self._place = ray, place
        self._actor = (
            ray.remote(Worker)
            .options(
                num_cpus=place.cpus,
                num_gpus=place.gpus,
                max_restarts=-1,
                scheduling_strategy=ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(
                    place.node, soft=True
                ),
            )
            .remote(max(place.cpus, 1), get_token())
        )
        self._start_by = time.monotonic() + _START_SECONDS
        self._is_up = False

    async def call(self, wanted: Wanted, method: str, *arguments: Any) -> Any:
        try:
            if not self._is_up:  # Ray would hold a call for ever while other jobs have the worker's CPUs
                async with asyncio.timeout(max(self._start_by - time.monotonic(), _PING_SECONDS)):
                    has_gpu = await self._result(self._actor.has_gpu.remote())
                if self._place.gpus and not has_gpu:
                    reason = f"The engine on {self._place.host} sees no GPU. Install a GPU build of xllamacpp there"
                    raise ModelError(f"{reason}, or start Ray with --num-gpus=0.", "fatal")
                self._is_up, self._start_by = True, 0.0
            result = await self._result(self._actor.call.remote(wanted, method, *arguments))
        except TimeoutError:
            reason = "A Ray worker has not started. See with `ray status` whether its CPUs or GPU are free."
            raise ModelError(reason, "unreachable") from None
        except self._ray.exceptions.RayError as error:
            self._is_up = False
            if "No module named" in str(error):
                raise ModelError("A Ray node lacks folkmoot. Install this version on every node.", "fatal") from None
            raise ModelError(f"A Ray worker was lost ({type(error).__name__}).", "unreachable") from None
        if isinstance(result, Failure):
            raise ModelError(*result)
        return result

    async def _result(self, reference: Any) -> Any:
        try:
            return await reference
        except asyncio.CancelledError:
            self._ray.cancel(reference)
            raise


class Crew:
    """The workers on one cluster. Making it touches no network."""

    def __init__(self, address: str) -> None:
        if address != addresses.AUTO:
            addresses.split(address)
        # Ray would answer SIGTERM, which is our orderly stop, with a stack trace.
        os.environ.setdefault("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", "1")
        self._ray = require("ray", extra="ray", purpose="Running on a cluster")
        self._address = address
        self._workers = Once(self._start, stale=lambda _: not self._ray.is_initialized())

    async def workers(self) -> Rotation[Remote]:
        return await self._workers.result()

    def _start(self) -> Rotation[Remote]:
        self._connect()
        planned = places(self._ray.nodes())
        if not planned:
            raise InputError(f"The Ray cluster at {self._address} has no CPU or GPU to work with. Add a node.")
        log.info("Local models run on %d Ray workers, on %s.", len(planned), "GPUs" if planned[0].gpus else "CPUs")
        return Rotation((f"worker {n} ({place.host})", Remote(self._ray, place)) for n, place in enumerate(planned, 1))

    def _connect(self) -> None:
        if self._ray.is_initialized():
            if self._address == addresses.AUTO:
                return
            raise InputError('This process is connected to Ray already. Give ray="auto" to use that cluster.')
        if self._address != addresses.AUTO:
            addresses.check_answers(self._address)
        try:
            self._ray.init(self._address, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, RuntimeError, ValueError, self._ray.exceptions.RayError) as error:
            why = " ".join(str(error).split())[:300].rstrip(".")
            raise InputError(
                f"Cannot join the Ray cluster at {self._address}: {why}. Run folkmoot on one of its nodes."
            ) from None


crew_at = cache(Crew)
