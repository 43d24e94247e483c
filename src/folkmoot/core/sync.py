"""Calling async code from plain code, also inside a notebook's running loop."""

import asyncio
import signal
import sys
import threading
import time
from collections.abc import Callable, Coroutine
from types import FrameType
from typing import TypeVar

Result = TypeVar("Result")

_ECHO_SECONDS = 1.0  # a wrapper such as `uv run` passes on the Ctrl-C that the terminal has sent us too


def wait_for(coroutine: Coroutine[object, object, Result], loop: asyncio.AbstractEventLoop | None = None) -> Result:
    """Like `asyncio.run`, whose first Ctrl-C is lost on a prompt or a lock, and whose second can wreck the loop.

    A `loop` that is given stays open. It runs on the caller's thread, unless another is running there.
    """
    if loop is None:
        loop = asyncio.new_event_loop()
        try:
            return wait_for(coroutine, loop)
        finally:
            close_loop(loop)
    task = loop.create_task(coroutine)
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and not _loop_is_running() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        return _run_interruptibly(loop, task)
    # Interrupting a notebook's cell must stop the spending.
    _beside_running_loop(lambda: _finish(loop, task), lambda: loop.call_soon_threadsafe(task.cancel))
    return task.result()


def close_loop(loop: asyncio.AbstractEventLoop) -> None:
    """Close a loop that is not running, and let its async generators tidy up first."""
    try:
        _beside_running_loop(lambda: _finish(loop, loop.create_task(loop.shutdown_asyncgens())), lambda: None)
    finally:
        loop.close()


def _finish(loop: asyncio.AbstractEventLoop, task: "asyncio.Task[Result]") -> None:
    """Run the loop until the task has ended, and then until those that it left behind are cancelled."""
    try:
        loop.run_until_complete(asyncio.wait([task]))
    finally:
        if left := asyncio.all_tasks(loop):
            for each in left:
                each.cancel()
            loop.run_until_complete(asyncio.gather(*left, return_exceptions=True))


def _run_interruptibly(loop: asyncio.AbstractEventLoop, task: "asyncio.Task[Result]") -> Result:
    interrupted_at: float | None = None
    usual_hook = sys.unraisablehook

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal interrupted_at
        if interrupted_at is not None:
            if time.monotonic() - interrupted_at > _ECHO_SECONDS:
                raise KeyboardInterrupt
            return
        interrupted_at = time.monotonic()
        loop.call_soon_threadsafe(task.cancel)
        if asyncio.current_task(loop) is task:  # it may be blocked, where no cancellation would reach it
            raise KeyboardInterrupt

    def unraisable(report: "sys.UnraisableHookArgs") -> None:
        """An interrupt that lands in a finalizer cannot be raised there. The task has been cancelled anyway."""
        if report.exc_type is not KeyboardInterrupt:
            usual_hook(report)

    try:
        sys.unraisablehook = unraisable
        signal.signal(signal.SIGINT, interrupt)
        _finish(loop, task)
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = usual_hook
        if task.done() and not task.cancelled():
            task.exception()  # or the loop would log it as never retrieved
    if interrupted_at is not None:
        raise KeyboardInterrupt
    return task.result()


def _beside_running_loop(work: Callable[[], None], on_interrupt: Callable[[], object]) -> None:
    if not _loop_is_running():
        return work()
    done = threading.Event()

    def run() -> None:
        try:
            work()
        finally:
            done.set()

    threading.Thread(target=run, name="folkmoot").start()
    try:
        done.wait()
    except BaseException:
        on_interrupt()
        done.wait()
        raise


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
