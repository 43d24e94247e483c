"""Working on many tasks at once, and using their outcomes in order."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# How far finished tasks may run ahead of a slow one, and how large all that are held may be. Both bound the memory.
_MOST_AHEAD = 2048
_MOST_BYTES = 64 << 20


async def in_order(
    tasks: Iterable[Task],
    work: Callable[[int, Task], Awaitable[Outcome]],
    use: Callable[[Outcome], None],
    at_once: int,
    size: Callable[[Task], int] = lambda _: 0,
) -> None:
    """Work on `at_once` tasks at a time, or on fewer where their `size` in bytes is large."""
    started: deque[tuple[asyncio.Future[Outcome], int]] = deque()
    running = held = 0
    changed = asyncio.Event()
    failures: list[BaseException] = []

    def finished(future: asyncio.Future[Outcome]) -> None:
        nonlocal running
        running -= 1
        if not future.cancelled() and (error := future.exception()):
            failures.append(error)
        changed.set()

    async def advance() -> None:
        nonlocal held
        await changed.wait()
        changed.clear()
        if failures:
            raise failures[0]
        while started and started[0][0].done():
            future, weight = started.popleft()
            held -= weight
            use(future.result())

    try:
        for position, task in enumerate(tasks):
            weight = size(task)
            while running >= at_once or len(started) >= at_once + _MOST_AHEAD or (held and held + weight > _MOST_BYTES):
                await advance()
            started.append((asyncio.ensure_future(work(position, task)), weight))
            started[-1][0].add_done_callback(finished)
            running, held = running + 1, held + weight
        while started:
            await advance()
    except Exception:
        # What is in flight is paid for, so it must reach the store.
        await asyncio.gather(*(future for future, _ in started), return_exceptions=True)
        raise
    finally:
        for future, _ in started:
            future.cancel()
        await asyncio.gather(*(future for future, _ in started), return_exceptions=True)
