"""Ways to wait that hold across threads and event loops, and never delay an exit."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from folkmoot.models.delays import QUEUED, held_back

T = TypeVar("T")


def _promise() -> Future[T]:
    """Return a future that a cancelled waiter cannot cancel for the others."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    return future


class Once(Generic[T]):
    """Blocking work that all its waiters share, done again only if it failed or its result went stale.

    It runs in a daemon thread: Python would wait for `asyncio.to_thread` to finish a download after Ctrl-C.
    """

    def __init__(self, work: Callable[[], T], stale: Callable[[T], bool] = lambda _: False) -> None:
        self._work = work
        self._stale = stale
        self._lock = threading.Lock()
        self._future: Future[T] | None = None

    async def result(self) -> T:
        with self._lock:
            future = self._future
            if future is None or (future.done() and (future.exception() or self._stale(future.result()))):
                future = self._future = _promise()
                threading.Thread(target=self._run, args=(future,), daemon=True).start()
        return await asyncio.wrap_future(future)

    def _run(self, future: Future[T]) -> None:
        try:
            future.set_result(self._work())
        except Exception as error:
            future.set_exception(error)


class Line:
    """One at a time, in order of arrival."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._places: deque[Future[None]] = deque()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        place: Future[None] = _promise()
        try:
            with self._lock:
                self._places.append(place)
                self._call_first()
            with held_back(QUEUED):
                await asyncio.wrap_future(place)
            yield
        finally:
            with self._lock:
                self._places.remove(place)
                self._call_first()

    def _call_first(self) -> None:
        if self._places and not self._places[0].done():
            self._places[0].set_result(None)
