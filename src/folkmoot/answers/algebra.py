"""Compare expressions with math-verify, in a process of its own.

One step of algebra can hold the interpreter for hours, and neither a signal nor a thread can interrupt it.
A process can be killed, from any thread.
"""

import atexit
import json
import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from folkmoot.core import FolkmootError

SECONDS_TO_COMPARE = 5.0
_SECONDS_TO_START = 120.0
_LONGEST_EXPRESSION = 1000

log = logging.getLogger("folkmoot")


class _Worker:
    """Starts on first use, and again after it was killed or this process was forked."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, reference: str, answer: str) -> bool:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start()
            reply = self._exchange([reference, answer], SECONDS_TO_COMPARE)
        if reply is None:
            log.warning("Gave up comparing %.60r with %.60r, so they count as different.", reference, answer)
        return reply == b"True"

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:  # closes the pipes and waits
                pass

    def _start(self) -> None:
        self.stop()
        # -P keeps the script's folder off the path, where our numbers.py would hide Python's own.
        command = [sys.executable, "-P", str(Path(__file__).with_name("algebra_worker.py"))]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        if self._exchange(["1+1", "2"], _SECONDS_TO_START) != b"True":
            self.stop()
            raise FolkmootError("math-verify did not start. Reinstall it with: pip install -U math-verify")

    def _exchange(self, pair: list[str], seconds: float) -> bytes | None:
        process = self._process
        assert process and process.stdin and process.stdout
        deadline = threading.Timer(seconds, process.kill)
        deadline.daemon = True
        deadline.start()
        reply = b""
        try:
            with suppress(OSError):
                process.stdin.write(json.dumps(pair).encode() + b"\n")
                process.stdin.flush()
                reply = process.stdout.readline().strip()
        finally:
            deadline.cancel()
            if not reply:  # also on Ctrl-C: a late reply must not answer the next pair
                self.stop()
        return reply or None


_worker = _Worker()
atexit.register(_worker.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Worker.__init__(_worker))  # a child starts its own


@lru_cache(maxsize=20_000)
def _cached(reference: str, answer: str) -> bool:
    return _worker.ask(reference, answer)


def equivalent(reference: str, answer: str) -> bool:
    """Say whether math-verify accepts `answer` for `reference`. What it cannot settle in time is different."""
    return max(len(reference), len(answer)) <= _LONGEST_EXPRESSION and _cached(reference, answer)
