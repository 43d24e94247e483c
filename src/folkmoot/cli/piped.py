"""Text that is piped to the command without being announced.

A silent pipe may be a slow program's, or one that our caller left open and will never write to. We wait without limit
only where a shell's pipeline can be seen. Elsewhere we wait briefly, say so, and look again when the work is done.
"""

import os
import select
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

from folkmoot.cli.terminal import log

PATIENCE_SECONDS = 5
_QUIET_SECONDS = 1  # before anything is said of a wait


def is_redirected() -> bool:
    """Return whether standard input is a pipe, socket or file, and so no terminal or null device."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (AttributeError, OSError, ValueError):  # closed, or replaced by a host program
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or stat.S_ISREG(mode)


def is_input(file: str | Path) -> bool:
    """Return whether the path, such as /dev/stdin, is another name for standard input."""
    try:
        return os.path.samestat(Path(file).stat(), os.fstat(sys.stdin.fileno()))
    except (OSError, ValueError):
        return False


def wait_for_input() -> bool:
    """Return whether standard input brought something, or ended."""
    if _is_ready(_QUIET_SECONDS):
        return True
    if _in_pipeline():
        log.info("Waiting for the text that is piped in. To ask without it, add </dev/null.")
        return True
    return _is_ready(PATIENCE_SECONDS - _QUIET_SECONDS)


def has_text_now() -> bool:
    return _is_ready(0) and bool(os.read(sys.stdin.fileno(), 1 << 16).strip())


def _is_ready(seconds: float) -> bool:
    if sys.platform != "win32":
        return bool(select.select([sys.stdin], [], [], seconds)[0])
    import _winapi
    import msvcrt

    # Windows cannot select on a pipe, and a thread that blocks on one can hang the loading of libraries.
    handle, deadline = msvcrt.get_osfhandle(sys.stdin.fileno()), time.monotonic() + seconds
    with suppress(OSError):  # it has ended, or is a file
        while not _winapi.PeekNamedPipe(handle)[0]:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.02)
    return True


def _in_pipeline() -> bool:
    """Return whether a program that was started along with this one writes to its input."""
    if sys.platform == "win32":
        return False
    parent = os.getppid()
    with suppress(OSError):
        # An interactive shell gives a pipeline a process group of its own, led by its first program.
        if parent and os.getsid(parent) == os.getsid(0) and os.getpgrp() not in (os.getpid(), os.getpgid(parent)):
            return True
    ours = os.fstat(sys.stdin.fileno())
    for process in Path("/proc").glob("[0-9]*"):  # Linux shows a script's pipelines too
        with suppress(OSError):
            its_parent = int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])
            if its_parent in (parent, os.getpid()) and os.path.samestat((process / "fd" / "1").stat(), ours):
                return stat.S_ISFIFO(ours.st_mode)
    return False
