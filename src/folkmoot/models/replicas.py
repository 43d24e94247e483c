"""Several copies of one model: a call goes to the least busy, and on to the next if that one fails."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from folkmoot.core import Completion, Model, ModelError, Request
from folkmoot.models.wire import WireModel

Target = TypeVar("Target")
Result = TypeVar("Result")

_FIRST_REST, _LONGEST_REST = 0.5, 30.0
_MILDEST_FIRST = ("transient", "unreachable", "timeout", "fatal")  # the faults that may be one replica's own

log = logging.getLogger("folkmoot")


@dataclass(eq=False)
class _Replica(Generic[Target]):
    name: str
    target: Target
    busy: int = 0
    last_call: int = 0
    rest: float = 0.0  # seconds for which it is skipped; none while it answers
    failed_at: float = 0.0
    reported: bool = False

    def is_resting(self, now: float) -> bool:
        """After its rest it is tried with one call at a time, so that a dead one holds up no more."""
        return bool(self.rest) and (self.busy > 0 or now < self.failed_at + self.rest)

    def note_failure(self, error: ModelError, began: float) -> None:
        if began < self.failed_at:  # calls that were under way together are one failure
            return
        self.rest, self.failed_at = min(2 * self.rest or _FIRST_REST, _LONGEST_REST), time.monotonic()
        if not self.reported and (error.fault != "transient" or self.rest > _FIRST_REST):
            self.reported = True
            log.warning("Skipping %s until it answers again: %s", self.name, error)


class Rotation(Generic[Target]):
    """Shares work among named targets that can each do all of it."""

    def __init__(self, targets: Iterable[tuple[str, Target]]) -> None:
        self._replicas = [_Replica(name, target) for name, target in targets]
        self._calls = 0

    def __len__(self) -> int:
        return len(self._replicas)

    async def call(
        self, work: Callable[[Target], Awaitable[Result]], may_repeat: Callable[[ModelError], bool] = lambda _: True
    ) -> Result:
        """Try each target at most once. If all fail, raise the most hopeful of their errors."""
        untried, errors = list(self._replicas), list[ModelError]()
        while untried:
            now = time.monotonic()
            awake = [replica for replica in untried if not replica.is_resting(now)]
            if not awake and any(error.fault == "transient" for error in errors):
                break  # one that is only overloaded is a better hope than those known to be down
            replica = min(awake or untried, key=lambda r: (0 if awake else r.rest, r.busy, r.last_call))
            untried.remove(replica)
            replica.last_call = self._calls = self._calls + 1
            replica.busy += 1
            try:
                result = await work(replica.target)
            except ModelError as error:
                if error.fault not in _MILDEST_FIRST:
                    raise
                replica.note_failure(error, now)
                if not may_repeat(error):
                    raise
                errors.append(error)
            else:
                replica.rest, replica.reported = 0.0, False
                return result
            finally:
                replica.busy -= 1
        raise min(errors, key=lambda error: _MILDEST_FIRST.index(error.fault))


class Replicas(Model):
    """Servers that hold the same model under one identity. Each has its own concurrency and pace."""

    def __init__(self, servers: Sequence[WireModel]) -> None:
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
        has_streamed = False

        def hear(text: str) -> None:
            nonlocal has_streamed
            has_streamed = True
            if on_text:
                on_text(text)

        try:
            return await self._rotation.call(
                lambda server: server.complete(request, hear if on_text else None),
                # These go back to the engine, which counts what may be billed and restarts a stream.
                may_repeat=lambda error: not (has_streamed or error.cost_usd or (error.billed and self.paid)),
            )
        except ModelError:
            self._note_window()
            raise

    def _note_window(self) -> int | None:
        """A prompt must fit whichever replica gets it."""
        self.context_tokens = min(filter(None, (server.context_tokens for server in self.servers)), default=None)
        return self.context_tokens
