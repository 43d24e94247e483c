"""Calling async code from plain code, also inside a notebook's running loop."""

import asyncio
import gc
import signal
import threading
import time
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeVar

Result = TypeVar("Result")

_YOUNG_OBJECTS = 20_000
_ECHO_SECONDS = 1.0  # a wrapper such as `uv run` passes on the Ctrl-C that the terminal has sent us too


def wait_for(coroutine: Coroutine[Any, Any, Result]) -> Result:
    with _collecting_seldom():
        return _on_a_thread(coroutine) if _loop_is_running() else _run(coroutine)


def _run(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Like `asyncio.run`, whose first Ctrl-C is lost on a prompt or a lock, and whose second can wreck the loop."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return asyncio.run(coroutine)
    runner = asyncio.Runner()
    loop = runner.get_loop()
    task = loop.create_task(coroutine)
    interrupted_at: float | None = None

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal interrupted_at
        if interrupted_at is not None:
            if time.monotonic() - interrupted_at > _ECHO_SECONDS:
                raise KeyboardInterrupt
            return
        interrupted_at = time.monotonic()
        if asyncio.current_task(loop) is task:  # it may be blocked, where no cancellation would reach it
            raise KeyboardInterrupt
        if not task.done():
            loop.call_soon_threadsafe(task.cancel)

    try:
        with runner:
            signal.signal(signal.SIGINT, interrupt)
            result = loop.run_until_complete(task)
    except asyncio.CancelledError:
        if interrupted_at is None:
            raise
        raise KeyboardInterrupt from None
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if interrupted_at is not None:
        raise KeyboardInterrupt
    return result


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Calls in flight hold many objects that die soon anyway. Scanning them for cycles took a tenth of the CPU."""
    usual, *_ = gc.get_threshold()
    if not 0 < usual < _YOUNG_OBJECTS:
        yield
        return
    gc.set_threshold(_YOUNG_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(usual)


def _on_a_thread(coroutine: Coroutine[Any, Any, Result]) -> Result:
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)
    try:
        with ThreadPoolExecutor(1, "folkmoot") as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)  # interrupting the cell must stop the spending
    finally:
        loop.close()


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
