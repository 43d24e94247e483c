"""All that outlives a job: opened models and their health, connections and rate limits, and the open store."""

import asyncio
import os
import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeVar

from folkmoot.core import Member, Model
from folkmoot.core.sync import close_loop, wait_for
from folkmoot.engine import Seat
from folkmoot.engine.budget import Budget
from folkmoot.engine.retries import Outage
from folkmoot.models import Connections, open_models
from folkmoot.runs.members import seat
from folkmoot.store import Disk, default_store

Result = TypeVar("Result")


@dataclass(eq=False)
class Session:
    """What the jobs on one event loop share. A later loop takes it over, with the rate limits that it has learned."""

    connections: Connections = field(default_factory=Connections)
    outages: dict[int, Outage] = field(default_factory=dict)  # by the id of the model
    disk: Disk | None = None  # open while it has users
    users: int = 0
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)


class Runtime:
    """A panel has one; a server, or a grid and its judges, share one. It needs no closing.

    Inside `async with runtime`, the store stays open between jobs.
    lock_seconds: how long a job waits for another process's lock on the store.
    """

    def __init__(
        self,
        store: str | Path | None = None,
        *,
        concurrency: int | None = None,
        ray: str | None = None,
        lock_seconds: float | None = None,
    ) -> None:
        self.store = Path(store or default_store()).expanduser()
        self.concurrency, self.ray, self.lock_seconds = concurrency, ray, lock_seconds
        self.daily_budget: Budget | None = None
        self.disk: Disk | None = None  # inside `async with`
        self._models: dict[object, Model] = {}
        self._loops = _Loops()
        weakref.finalize(self, self._loops.close)

    async def __aenter__(self) -> Self:
        self._entered = AsyncExitStack()
        self.disk = await self._entered.enter_async_context(self.open_store())
        return self

    async def __aexit__(self, *_: object) -> None:
        self.disk = None
        await self._entered.aclose()
        await (await self.session()).connections.close()

    def open(self, members: Sequence[Member]) -> list[tuple[Member, Model]]:
        """Return each seat's member with its model. A model is opened once, so that all share what is known of it."""
        opened = []
        for member, model in open_models(members, concurrency=self.concurrency, ray=self.ray):
            if isinstance(member.model, str):
                model = self._models.setdefault((member.model, member.key_env, model.price, member.endpoint), model)
            opened.append((member, model))
        return opened

    async def seats(self, members: Sequence[Member], *, identify: bool = True) -> list[Seat]:
        """Seat the members, fetching local models if need be. Without `identify` they do only for a forecast."""
        with (await self.session()).connections.in_use():
            return await seat(self.open(members), identify=identify)

    def wait(self, coroutine: Coroutine[object, object, Result]) -> Result:
        """Block until it is done, on a loop that keeps its connections for the next such call."""
        return self._loops.wait(coroutine)

    async def session(self) -> Session:
        return await self._loops.session()

    async def flush(self) -> None:
        """Return once every verdict given so far is in the store."""
        if self.disk:
            await self.disk.commit()

    @asynccontextmanager
    async def open_store(self) -> AsyncIterator[Disk]:
        """Jobs that overlap share the open file. The last one closes it, so it may then be moved or deleted."""
        session = await self.session()
        async with session.opening:
            disk = session.disk = session.disk or await Disk(self.store, self.lock_seconds).__aenter__()
        session.users += 1
        ended_by: type[BaseException] | None = None
        try:
            yield disk
            if session.users > 1 and not self.disk:
                await disk.commit()
        except BaseException as error:
            ended_by = type(error)
            raise
        finally:
            session.users -= 1
            if not session.users:
                session.disk = None
                await disk.__aexit__(ended_by)


class _Loops:
    """A runtime's sessions by event loop, and the loops of its own on which blocking calls run."""

    def __init__(self) -> None:
        self._idle: list[asyncio.AbstractEventLoop] = []
        self._sessions: dict[asyncio.AbstractEventLoop, tuple[Session, AsyncGenerator[None, None]]] = {}
        self._spare: list[Session] = []
        _ALL.add(self)

    def wait(self, coroutine: Coroutine[object, object, Result]) -> Result:
        try:
            loop = self._idle.pop()
        except IndexError:
            loop = asyncio.new_event_loop()
        try:
            return wait_for(coroutine, loop)
        except KeyboardInterrupt:  # it may have struck in the midst of the loop's own work
            if not loop.is_running():
                close_loop(loop)
            raise
        finally:
            if not (loop.is_closed() or loop.is_running()):
                self._idle.append(loop)

    async def session(self) -> Session:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            try:
                session = self._spare.pop()
            except IndexError:
                session = Session()
            self._sessions[loop] = session, (held := self._hold(loop, session))
            await anext(held)
        return self._sessions[loop][0]

    async def _hold(self, loop: asyncio.AbstractEventLoop, session: Session) -> AsyncGenerator[None, None]:
        """A loop closes its async generators as it ends, which is the only word of its end that it gives."""
        try:
            yield
        finally:
            self._sessions.pop(loop, None)
            await session.connections.close()
            self._spare.append(Session(session.connections, session.outages))

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                close_loop(self._idle.pop())

    def disown(self) -> None:
        """In a forked child, the loops that were in use are the parent's, and must not be touched."""
        self._inherited, self._sessions = self._sessions, {}

    def close(self) -> None:
        self.close_idle()
        for loop, (_, held) in list(self._sessions.items()):  # on loops that are not ours
            if loop.is_running():
                asyncio.run_coroutine_threadsafe(held.aclose(), loop)
            else:
                wait_for(held.aclose(), None if loop.is_closed() else loop)


_ALL: weakref.WeakSet[_Loops] = weakref.WeakSet()


def _before_fork() -> None:
    """A child would share the sockets and the selector of an idle loop with its parent."""
    for loops in list(_ALL):
        loops.close_idle()


def _in_child() -> None:
    for loops in _ALL:
        loops.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
